//! The attributes of `gpu-rt`, which re-exports and documents them.

mod exports;
mod shared;
mod statics;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Item, ItemFn, LitInt, Result, ReturnType, parse::Parser, spanned::Spanned};

/// See the `gpu-rt` crate for an example.
#[proc_macro_attribute]
pub fn entry(args: TokenStream, item: TokenStream) -> TokenStream {
    expand("entry", item, |function| entry_point(args.into(), function))
}

/// See the `gpu-rt` crate for an example.
#[proc_macro_attribute]
pub fn ctor(args: TokenStream, item: TokenStream) -> TokenStream {
    expand("ctor", item, |function| array_entry("ctor", ".init_array", args.into(), function))
}

/// See the `gpu-rt` crate for an example.
#[proc_macro_attribute]
pub fn dtor(args: TokenStream, item: TokenStream) -> TokenStream {
    expand("dtor", item, |function| array_entry("dtor", ".fini_array", args.into(), function))
}

/// See the `gpu-rt` crate for an example.
#[proc_macro_attribute]
pub fn kernel(args: TokenStream, item: TokenStream) -> TokenStream {
    expand("kernel", item, |function| exports::kernel(args.into(), function))
}

macro_rules! on_statics {
    ($($name:ident => $expand:path,)*) => {$(
        /// See the `gpu-rt` crate for an example.
        #[proc_macro_attribute]
        pub fn $name(args: TokenStream, item: TokenStream) -> TokenStream {
            $expand(args.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
        }
    )*};
}

on_statics! {
    shared => shared::expand,
    global => exports::global,
    constant => exports::constant,
    managed => exports::managed,
    external => exports::external,
    texture => exports::texture,
    surface => exports::surface,
}

fn no_arguments(name: &str, args: Tokens) -> Result<()> {
    if args.is_empty() {
        return Ok(());
    }
    Err(Error::new_spanned(args, format!("`#[gpu_rt::{name}]` takes no arguments")))
}

/// Keeps the item as it is, so that a mistake causes no further errors, and adds to it.
fn expand(
    name: &str,
    item: TokenStream,
    add: impl FnOnce(&ItemFn) -> Result<Tokens>,
) -> TokenStream {
    let item = Tokens::from(item);
    let added = plain_function(name, item.clone())
        .and_then(|function| add(&function))
        .unwrap_or_else(Error::into_compile_error);
    quote!(#item #added).into()
}

/// Parses a function that the runtime can call, knowing nothing about it.
fn plain_function(name: &str, item: Tokens) -> Result<ItemFn> {
    let refuse = |part: &dyn ToTokens, rule: &str| {
        Err(Error::new_spanned(part, format!("`#[gpu_rt::{name}]` needs a function{rule}")))
    };
    let function = match syn::parse2(item)? {
        Item::Fn(function) => function,
        other => return refuse(&other, ""),
    };
    let signature = &function.sig;
    if let Some(keyword) = &signature.asyncness {
        return refuse(keyword, " that is not `async`");
    }
    if let syn::Safety::Unsafe(keyword) = &signature.safety {
        return refuse(keyword, " that is not `unsafe`: no caller could uphold its contract");
    }
    if !signature.generics.params.is_empty() {
        return refuse(&signature.generics, " that is not generic");
    }
    if !signature.inputs.is_empty() && name != "kernel" {
        return refuse(&signature.inputs, " with no parameters; use `gpu_rt::env::args()`");
    }
    Ok(function)
}

fn entry_point(args: Tokens, function: &ItemFn) -> Result<Tokens> {
    no_arguments("entry", args)?;
    let name = &function.sig.ident;
    let report = quote_spanned!(function.sig.output.span()=> ::gpu_rt::__private::report(#name()));
    Ok(quote! {
        // Exported macros share one namespace, so a second entry is an error in any module.
        #[doc(hidden)]
        #[macro_export]
        macro_rules! a_program_has_only_one_entry { () => {} }

        const _: () = {
            // Under `cargo test`, the harness has the `main`, and `std` has the rest.
            #[cfg_attr(not(test), unsafe(export_name = "main"))]
            extern "C" fn __gpu_rt_main(_: i32, _: *const *const u8, _: *const *const u8) -> i32 {
                #report
            }
            #[cfg(not(test))]
            ::gpu_rt::__freestanding!();
        };
    })
}

fn array_entry(name: &str, array: &str, args: Tokens, function: &ItemFn) -> Result<Tokens> {
    if let ReturnType::Type(_, returned) = &function.sig.output {
        let message = format!("`#[gpu_rt::{name}]` needs a function that returns nothing");
        return Err(Error::new_spanned(returned, message));
    }
    let section = match priority(args)? {
        Some(priority) => format!("{array}.{priority:05}"),
        None => array.to_owned(),
    };
    let function = &function.sig.ident;
    Ok(quote! {
        const _: () = {
            const __GPU_RT_FUNCTION: fn() = #function;
            #[used]
            #[unsafe(link_section = #section)]
            static ENTRY: extern "C" fn() = {
                // `gpu-rt inspect` shows this one's name.
                extern "C" fn #function() {
                    __GPU_RT_FUNCTION()
                }
                #function
            };
        };
    })
}

fn priority(args: Tokens) -> Result<Option<u16>> {
    let mut priority = None;
    let parser = syn::meta::parser(|meta| {
        if !meta.path.is_ident("priority") || priority.is_some() {
            return Err(meta.error("the only argument is `priority = N`"));
        }
        let literal: LitInt = meta.value()?.parse()?;
        let out_of_range = |_| Error::new(literal.span(), "a priority is from 0 to 65535");
        priority = Some(literal.base10_parse().map_err(out_of_range)?);
        Ok(())
    });
    parser.parse2(args)?;
    Ok(priority)
}
