//! The kernels of `bench_regions` and of its peer in CUDA C++, assembled for an H100.

use std::{collections::BTreeSet, fs};

use anyhow::{Context, Result};
use gpu_rt_abi::region::{KERNEL_PREFIX, Region, TABLE};
use gpu_rt_link::demangle;
use gpu_rt_runner::chart::{Bar, render_chart};
use gpu_rt_testing::{BENCH_PROGRAMS, assemble_to, target_dir};

use crate::{
    listing::{Code, Listing, Marker},
    shared::{peer, print_table},
};

const ARCH: &str = "sm_90";

/// The case, a part of the name of its peer's kernel, and the marker of an item in a loop.
const CASES: &[(&str, &str, Option<Marker>)] = &[
    ("saxpy", "saxpy", None),
    ("sum", "3sum", Some((" FADD ", 1))),
    ("histogram", "histogram", Some((" ATOMS", 1))),
    ("collatz", "collatz", Some(("", 1))),
    ("nbody", "nbody", Some((" MUFU.RSQ", 1))),
    ("scan", "DeviceScanKernel", None),
    ("sort", "OnesweepKernel", Some((" VOTE.ANY", 8))),
    ("f64_sqrt", "f64_sqrt", None),
    ("f64_sin", "f64_sin", None),
    ("f64_exp", "f64_exp", None),
    ("f64_ln", "f64_ln", None),
    ("f64_pow", "f64_pow", None),
    ("f64_acos", "f64_acos", None),
    ("f32_sin", "f32_sin", None),
    ("f32_exp", "f32_exp", None),
];

pub fn report(filter: &str) -> Result<()> {
    let cases: Vec<_> =
        CASES.iter().filter(|(name, ..)| format!("kernel/{name}").contains(filter)).collect();
    if cases.is_empty() {
        return Ok(());
    }
    if let Err(reason) = peer::find_tool("nvcc").and(peer::find_tool("nvdisasm")) {
        println!("The kernels were skipped: {reason}.");
        return Ok(());
    }
    let (folder, image) = (tempfile::tempdir()?, BENCH_PROGRAMS.image("bench_regions", ARCH));
    let [ours, theirs] = ["ours", "theirs"].map(|name| folder.path().join(name));
    assemble_to(&image, &ours);
    peer::compile("cuda_regions", &["-cubin", &format!("-arch={ARCH}")], &theirs)?;
    let (ptx, ours, theirs) =
        (fs::read_to_string(image)?, Listing::read(&ours)?, Listing::read(&theirs)?);

    let (mut rows, mut bars) = (Vec::new(), Vec::new());
    for &(name, peer, marker) in cases {
        let kernels = kernels_of(&ptx, name);
        let both = ours
            .code(|kernel| kernels.contains(kernel), marker)
            .and_then(|ours| Ok([ours, theirs.code(|kernel| kernel.contains(peer), marker)?]));
        let both = both.with_context(|| format!("cannot count {name}"))?;
        let pair = |figure: fn(&Code) -> Option<f64>| both.each_ref().map(figure);
        let [registers, instructions, local, each] = [
            pair(|code| Some(code.registers as f64)),
            pair(|code| Some(code.instructions as f64)),
            pair(|code| Some(code.local as f64)),
            pair(|code| code.each.map(|each| (each * 10.0).round() / 10.0)),
        ];
        let show = |pair: [Option<f64>; 2]| {
            pair.map(|figure| figure.map_or("-".into(), |figure| figure.to_string())).join(" / ")
        };
        rows.push([name.into(), show(registers), show(instructions), show(local), show(each)]);
        let code =
            if marker.is_some() { ("code for an item", each) } else { ("all code", instructions) };
        for (what, pair) in [("registers", registers), code] {
            if let [Some(ours), Some(theirs)] = pair {
                let label = format!("{name}: {what}");
                bars.push(Bar { label, ratio: ours / theirs, note: show(pair) });
            }
        }
    }
    let headings = ["Kernel", "Registers", "Instructions", "Local accesses", "For each item"];
    print_table(headings, rows.into_iter());
    let heading = format!(
        "Registers and instructions of kernels for {ARCH}: gpu-rt / CUDA C++ or Thrust.\n\
         Counted in the machine code. These are not times."
    );
    let chart_path = target_dir().join("counts.svg");
    println!("{heading}\nThe chart is {}.", chart_path.display());
    Ok(fs::write(chart_path, render_chart(&heading, &bars))?)
}

/// The kernels that the function `cases::NAME` launches, by itself or through `gpu_rt::par`. Each
/// shows as a reference to its place in the table of regions.
fn kernels_of(ptx: &str, case: &str) -> BTreeSet<String> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|letter: char| !letter.is_alphanumeric() && !"_$+".contains(letter))
    }
    // A definition's text starts at the last `.func` before its end.
    let functions: Vec<_> =
        ptx.split("\n}").filter_map(|text| text.rsplit_once(".func ")).collect();
    let body_of = |is_wanted: &dyn Fn(&str) -> bool| {
        let symbol = |body| words(body).find(|word| word.starts_with("_R"));
        functions.iter().map(|&(_, body)| body).find(|&body| symbol(body).is_some_and(is_wanted))
    };
    let first = body_of(&|symbol| demangle(symbol).ends_with(&format!("cases::{case}")));
    let (mut pending, mut seen, mut kernels) =
        (Vec::from_iter(first), BTreeSet::new(), BTreeSet::new());
    while let Some(body) = pending.pop() {
        // Either a field of the place is read, or the table's address is made generic and offset.
        let mut offsets: Vec<usize> =
            words(body).filter_map(|word| word.strip_prefix(TABLE)?.parse().ok()).collect();
        let mut addresses = BTreeSet::from([TABLE]);
        for line in body.lines() {
            match words(line).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
                ["mov" | "cvta", .., to, from] if addresses.contains(from) => {
                    addresses.insert(to);
                }
                ["add", .., from, offset] if addresses.contains(from) => {
                    offsets.extend(offset.parse::<usize>());
                }
                _ => {}
            }
        }
        let kernel = |offset| format!("{KERNEL_PREFIX}{}", offset / size_of::<Region>());
        kernels.extend(offsets.into_iter().map(kernel));
        for word in words(body).filter(|&word| word.starts_with("_R") && seen.insert(word)) {
            if demangle(word).contains("gpu_rt::par") {
                pending.extend(body_of(&|symbol| symbol == word));
            }
        }
    }
    kernels
}
