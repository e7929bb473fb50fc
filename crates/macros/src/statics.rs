//! The `static` that an attribute stands on.

use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::{
    Attribute, Error, Expr, Ident, Result, Token, Type, Visibility,
    parse::{ParseStream, Parser},
};

/// `static NAME: TYPE;` or `static NAME: TYPE = VALUE;`
pub struct Static {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    pub name: Ident,
    pub contents: Type,
    pub value: Option<Expr>,
}

impl Static {
    /// `no_value` is why the item may have no value. Without a reason, it must have one.
    pub fn parse(attribute: &str, no_value: Option<&str>, item: Tokens) -> Result<Self> {
        let parse = |input: ParseStream<'_>| {
            let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
            if input.parse::<Token![static]>().is_err() {
                return Err(input.error(format!("`#[gpu_rt::{attribute}]` needs a `static`")));
            }
            if input.peek(Token![mut]) {
                return Err(input.error(format!("`#[gpu_rt::{attribute}]` needs no `mut`")));
            }
            let (name, _, contents) = (input.parse()?, input.parse::<Token![:]>()?, input.parse()?);
            let value = match (input.peek(Token![=]), no_value) {
                (true, Some(reason)) => {
                    return Err(
                        input.error(format!("this variable has no initial value: {reason}"))
                    );
                }
                (true, None) => Some(input.parse::<Token![=]>().and_then(|_| input.parse())?),
                (false, Some(_)) => None,
                (false, None) => {
                    return Err(Error::new_spanned(name, "this variable needs an initial value"));
                }
            };
            input.parse::<Token![;]>()?;
            Ok(Self { attributes, visibility, name, contents, value })
        };
        parse.parse2(item)
    }

    /// The item with another type and value.
    pub fn with(&self, contents: Tokens, value: Tokens) -> Tokens {
        let Self { attributes, visibility, name, .. } = self;
        quote!(#(#attributes)* #visibility static #name: #contents = #value;)
    }

    /// The item as an empty `wrapper`, whose type knows the `address`. So no reference to it has an
    /// address in a special memory, which would mean something else elsewhere.
    pub fn at(&self, wrapper: Tokens, address: Tokens) -> Tokens {
        let Self { visibility, name, contents, .. } = self;
        let variable = self.with(quote!(#wrapper<#contents, #name>), quote!(#wrapper::DECLARED));
        quote! {
            #variable

            #[doc(hidden)]
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            #visibility enum #name {}

            // SAFETY: the address is that of a variable of this type.
            unsafe impl ::gpu_rt::__private::Place<#contents> for #name {
                #[inline(always)]
                fn address() -> *mut #contents {
                    #address
                }
            }
        }
    }
}
