//! The attributes that export a kernel or a variable to the host.

use std::ffi::CString;

use proc_macro2::TokenStream as Tokens;
use quote::{quote, quote_spanned};
use syn::{
    Error, FnArg, GenericArgument, Ident, ItemFn, PathArguments, Result, ReturnType, Type,
    ext::IdentExt, spanned::Spanned,
};

use crate::{no_arguments, statics::Static};

fn on_device() -> Tokens {
    quote!(any(target_arch = "nvptx64", target_arch = "amdgpu"))
}

/// The attributes that make an item the image's symbol `name`.
fn symbol(name: &str, section: &str) -> Tokens {
    let on_device = on_device();
    quote!(#[cfg_attr(#on_device, unsafe(export_name = #name), unsafe(link_section = #section))])
}

fn exported_name(name: &Ident) -> Result<String> {
    Some(name.unraw().to_string())
        .filter(|text| text.is_ascii())
        .ok_or_else(|| Error::new(name.span(), "an exported name must be ASCII"))
}

/// The offload entry of `variable`. `rest` is the other arguments of `Export::new`.
fn entry(item: &Static, variable: Tokens, rest: Tokens) -> Result<Tokens> {
    let (name, on_device, contents) = (exported_name(&item.name)?, on_device(), &item.contents);
    let symbol = symbol(&format!("__gpu_rt_entry_{name}"), ".gpu_rt.export.entry");
    let name =
        syn::LitCStr::new(&CString::new(name).expect("an identifier has no NUL"), item.name.span());
    let has_size = quote_spanned! {contents.span()=>
        const _: () = assert!(::core::mem::size_of::<#contents>() != 0, "an exported variable must have a size, since a size of 0 marks a kernel");
    };
    Ok(quote! {
        #has_size
        #[cfg(#on_device)]
        const _: () = {
            use ::gpu_rt::__private::{Export as __Export, Flags as __Flags, Kind as __Kind};
            #symbol
            static __ENTRY: __Export = __Export::new(#name, &#variable, #rest);
        };
    })
}

/// A variable that is itself the symbol.
fn direct(item: &Static, contents: Tokens, value: Tokens, rest: Tokens) -> Result<Tokens> {
    let (name, symbol) = (&item.name, symbol(&exported_name(&item.name)?, ".gpu_rt.export"));
    let (variable, entry) = (item.with(contents, value), entry(item, quote!(#name), rest)?);
    Ok(quote!(#symbol #variable #entry))
}

/// A block that has the symbol as `__VALUE`, and ends in `result`.
fn storage(item: &Static, section: &str, rest: Tokens, result: Tokens) -> Result<Tokens> {
    let (Static { contents, value, .. }, symbol) =
        (item, symbol(&exported_name(&item.name)?, section));
    let entry = entry(item, quote!(__VALUE), rest)?;
    Ok(quote!({
        #symbol
        static __VALUE: ::gpu_rt::host::Global<#contents> = ::gpu_rt::host::Global::new(#value);
        #entry
        #result
    }))
}

pub fn global(args: Tokens, item: Tokens) -> Result<Tokens> {
    no_arguments("global", args)?;
    let item = Static::parse("global", None, item)?;
    let (Static { contents, value, .. }, global) = (&item, quote!(::gpu_rt::host::Global));
    direct(
        &item,
        quote!(#global<#contents>),
        quote!(#global::new(#value)),
        quote!(__Kind::Global, __Flags::empty(), 0, &[]),
    )
}

pub fn external(args: Tokens, item: Tokens) -> Result<Tokens> {
    no_arguments("external", args)?;
    let item = Static::parse("external", Some("the host supplies it"), item)?;
    let (contents, external) = (&item.contents, quote!(::gpu_rt::host::External));
    direct(
        &item,
        quote!(#external<#contents>),
        quote!(#external::new()),
        quote!(__Kind::Global, __Flags::EXTERN, 0, &[]),
    )
}

pub fn constant(args: Tokens, item: Tokens) -> Result<Tokens> {
    no_arguments("constant", args)?;
    let item = Static::parse("constant", None, item)?;
    let rest = quote!(__Kind::Global, __Flags::CONSTANT, 0, &[]);
    let address = storage(&item, ".gpu_rt.export.constant", rest, quote!(__VALUE.as_ptr()))?;
    Ok(item.at(quote!(::gpu_rt::host::Constant), address))
}

pub fn managed(args: Tokens, item: Tokens) -> Result<Tokens> {
    no_arguments("managed", args)?;
    let item = Static::parse("managed", None, item)?;
    let (contents, managed) = (&item.contents, quote!(::gpu_rt::host::Managed));
    let rest = quote!(__Kind::Managed, __Flags::empty(), ::core::mem::align_of::<#contents>(), &[]);
    let variable = item.with(
        quote!(#managed<#contents>),
        storage(&item, ".gpu_rt.export", rest, quote!(#managed::new(&__VALUE)))?,
    );
    let symbol =
        symbol(&format!("__gpu_rt_managed_{}", exported_name(&item.name)?), ".gpu_rt.export");
    Ok(quote!(#symbol #variable))
}

pub fn texture(args: Tokens, item: Tokens) -> Result<Tokens> {
    let normalized = !args.is_empty();
    if normalized && args.to_string() != "normalized" {
        return Err(Error::new_spanned(args, "the only argument is `normalized`"));
    }
    array("texture", quote!(Texture), Some(normalized), item)
}

pub fn surface(args: Tokens, item: Tokens) -> Result<Tokens> {
    no_arguments("surface", args)?;
    array("surface", quote!(Surface), None, item)
}

fn array(attribute: &str, kind: Tokens, normalized: Option<bool>, item: Tokens) -> Result<Tokens> {
    let mut item = Static::parse(attribute, Some("the host binds an array to it"), item)?;
    let message =
        format!("expected the texel's type and the dimensions, such as `{kind}<[f32; 4], 2>`");
    let mistake = Error::new_spanned(&item.contents, message);
    let Type::Path(path) = &mut item.contents else { return Err(mistake) };
    let arguments = match path.path.segments.last_mut().map(|last| &mut last.arguments) {
        Some(PathArguments::AngleBracketed(list)) if list.args.len() == 2 => &mut list.args,
        _ => return Err(mistake),
    };
    let (texel, dimensions) = (arguments[0].clone(), arguments[1].clone());
    arguments
        .extend(normalized.map(|normalized| -> GenericArgument { syn::parse_quote!(#normalized) }));

    let flags = if normalized == Some(true) { quote!(NORMALIZED) } else { quote!(empty()) };
    let rest = quote!(__Kind::#kind, __Flags::#flags, #dimensions, &[1, <#texel as ::gpu_rt::host::Texel>::FORMAT.encode()]);
    let contents = &item.contents;
    direct(&item, quote!(#contents), quote!(::gpu_rt::host::#kind::unbound()), rest)
}

pub fn kernel(args: Tokens, function: &ItemFn) -> Result<Tokens> {
    no_arguments("kernel", args)?;
    if let ReturnType::Type(_, returned) = &function.sig.output {
        return Err(Error::new_spanned(
            returned,
            "a kernel returns nothing; it can write to a slice or a variable",
        ));
    }
    let types = function.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => Ok(&typed.ty),
        FnArg::Receiver(receiver) => Err(Error::new_spanned(receiver, "a kernel is not a method")),
    });
    let types = types.collect::<Result<Vec<_>>>()?;
    let (function, name) = (&function.sig.ident, exported_name(&function.sig.ident)?);
    let (on_device, private, len) = (on_device(), quote!(::gpu_rt::__private), types.len() + 1);
    let arguments = types.iter().map(|_| quote!(__arguments.take()));
    let (body, signature) = (
        symbol(&name, ".gpu_rt.region.named"),
        symbol(&format!("__gpu_rt_signature_{name}"), ".gpu_rt.export"),
    );
    Ok(quote! {
        // Under a plain `cargo run`, nothing launches it.
        const _: fn(#(#types),*) = #function;

        #[cfg(#on_device)]
        const _: () = {
            #body
            unsafe extern "C" fn __kernel(__parameter: &#private::Parameter) {
                // SAFETY: the loader has checked the arguments against the signature below.
                #[allow(unused_mut, unused_unsafe)]
                #private::run_kernel(__parameter, |mut __arguments| #function(#(unsafe { #arguments }),*));
            }
            #signature
            static __SIGNATURE: [u32; #len] = #private::signature(&[#(#private::parameter::<_, #types>()),*]);
        };
    })
}
