//! `#[shared]`.

use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::{Result, Type};

use crate::{no_arguments, statics::Static};

pub fn expand(args: Tokens, item: Tokens) -> Result<Tokens> {
    no_arguments("shared", args)?;
    let item = Static::parse("shared", Some("each block must write its own copy"), item)?;
    let (shared, contents) = (quote!(::gpu_rt::grid::Shared), &item.contents);
    Ok(match contents {
        Type::Slice(_) => item.with(
            quote!(#shared<#contents, ::gpu_rt::__private::Dynamic>),
            quote!(#shared::DECLARED),
        ),
        _ => item.at(shared, quote!(::gpu_rt::__shared_variable!(#contents).cast())),
    })
}
