//! `gpu-rt inspect`.

use std::{
    fmt::Write as _,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use gpu_rt_host::{Bundle, Entry, Flags, Image, Kind};
use gpu_rt_link::demangle;
use serde_json::{Value, json};

/// How many functions are listed.
const LARGEST: usize = 20;

pub fn run(path: &Path, as_json: bool) -> Result<()> {
    let text = match (images(path)?, as_json) {
        (images, true) => {
            let describe = |(name, image): &(String, Option<Image>)| {
                image.as_ref().map_or(json!({ "name": name }), |image| to_json(name, image))
            };
            format!("{:#}\n", json!({ "images": images.iter().map(describe).collect::<Vec<_>>() }))
        }
        (images, false) => {
            let describe = |(name, image): &(String, Option<Image>)| match image {
                Some(image) => to_text(name, image),
                None => format!("{name}\n  The loader cannot read this kind of image.\n"),
            };
            // Symbols may have anything in them, and a terminal must not act on it.
            let text = images.iter().map(describe).collect::<Vec<_>>().join("\n");
            text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
        }
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// The file's images by their names. A bundle may hold some that are not for the loader.
fn images(path: &Path) -> Result<Vec<(String, Option<Image>)>> {
    let name = path.display().to_string();
    if !crate::run::is_bundle(path) {
        return Ok(vec![(name, Some(Image::read(path)?))]);
    }
    let image = |(arch, bytes): (&str, &[u8])| {
        let name = format!("{name}({arch})");
        (name.clone(), Image::new(name, bytes.into()).ok())
    };
    Ok(Bundle::read(path)?.images().map(image).collect())
}

/// A constructor's symbol is that of the attribute's wrapper.
fn function_name(symbol: &str) -> String {
    demangle(symbol).replace("::_::ENTRY::", "::")
}

fn flag_names(flags: Flags) -> Vec<String> {
    flags.iter_names().map(|(name, _)| name.to_lowercase()).collect()
}

fn to_json(name: &str, image: &Image) -> Value {
    let details = image.details();
    let names =
        |symbols: &[String]| symbols.iter().map(|symbol| function_name(symbol)).collect::<Vec<_>>();
    let entry = |entry: &Entry| {
        json!({
            "name": entry.name,
            "kind": if entry.is_kernel() { "kernel".into() } else { format!("{:?}", entry.kind).to_lowercase() },
            "flags": flag_names(entry.flags),
            "size": entry.size,
            "data": entry.data,
            "texel": entry.format.map(|format| format.to_string()),
            "parameters": entry.parameters.as_ref().map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>()),
        })
    };
    let kernels = details.kernels.iter().map(|kernel| json!({ "name": kernel.name, "max_threads": kernel.threads, "registers": kernel.registers }));
    let functions = details.functions.iter().take(LARGEST).map(
        |(symbol, size)| json!({ "name": function_name(symbol), "symbol": symbol, "size": size }),
    );
    json!({
        "name": name,
        "target": details.needs.as_ref().map(ToString::to_string),
        "abi_version": details.abi_version,
        "kernels": kernels.collect::<Vec<_>>(),
        "entries": image.entries().iter().map(entry).collect::<Vec<_>>(),
        "constructors": names(&details.constructors),
        "destructors": names(&details.destructors),
        "largest_functions": functions.collect::<Vec<_>>(),
    })
}

fn describe(entry: &Entry) -> String {
    let texel = entry.format.map(|format| format!(" of {format}")).unwrap_or_default();
    let rest = match (entry.kind, &entry.parameters) {
        (_, Some(all)) => format!(
            " that takes ({})",
            all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        ),
        _ if entry.is_kernel() => " of the runtime's".into(),
        (Kind::Global, _) => format!(", {} bytes", entry.size),
        (Kind::Managed, _) => format!(", {} bytes, aligned to {}", entry.size, entry.data),
        _ if entry.flags.contains(Flags::NORMALIZED) => {
            format!("{texel}, {}D, normalized", entry.data)
        }
        _ => format!("{texel}, {}D", entry.data),
    };
    format!("{}{rest}", entry.what())
}

fn to_text(name: &str, image: &Image) -> String {
    let details = image.details();
    let target = details.needs.as_ref().map_or("unknown".into(), ToString::to_string);
    let abi = details
        .abi_version
        .map_or("none, as it is a foreign image".into(), |version| version.to_string());
    let mut text = format!("{name}\n  Target: {target}\n  ABI version: {abi}\n");

    let mut section = |title: &str, rows: Vec<(String, String)>| {
        let width = rows.iter().map(|(first, _)| first.chars().count()).max();
        let Some(width) = width else { return };
        text += &format!("  {title}:\n");
        for (first, second) in rows {
            let _ = writeln!(text, "    {first:width$}  {second}");
        }
    };
    let kernels = details.kernels.iter().map(|kernel| {
        let registers =
            kernel.registers.map(|count| format!(", {count} registers")).unwrap_or_default();
        let threads = if kernel.threads == 1 {
            "1 thread".into()
        } else {
            format!("up to {} threads in a block", kernel.threads)
        };
        (kernel.name.clone(), threads + &registers)
    });
    section("Kernels", kernels.collect());
    section(
        "Entries",
        image.entries().iter().map(|entry| (entry.name.clone(), describe(entry))).collect(),
    );
    for (title, symbols) in
        [("Constructors", &details.constructors), ("Destructors", &details.destructors)]
    {
        section(
            title,
            (1..)
                .zip(symbols)
                .map(|(number, symbol): (u32, _)| (number.to_string(), function_name(symbol)))
                .collect(),
        );
    }
    let functions = details.functions.iter().take(LARGEST);
    section(
        "Largest functions, in bytes",
        functions.map(|(symbol, size)| (format!("{size:>8}"), function_name(symbol))).collect(),
    );
    text
}
