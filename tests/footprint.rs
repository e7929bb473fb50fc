//! The heap's size, against the bytes that a program has allocated.

use std::{fs, num::NonZero};

use gpu_rt_host::{Config, DeviceId, End, Grid, Image, Process};
use gpu_rt_testing::{CHECKED, PROGRAMS};

/// What the manual allows for a program of one thread. These grids stay within it too.
const RESERVE: u64 = 32 << 20;

/// Runs a case of the program `footprint` with some seeds. `--nocapture` shows the figures.
fn check(case: &str, mebibytes: u32, seeds: u32, grid: Grid) {
    let image = Image::read(&PROGRAMS.image("footprint", CHECKED)).unwrap();
    for seed in 1..=seeds {
        let output = tempfile::NamedTempFile::new().unwrap();
        let arguments = format!("footprint {case} {seed} {mebibytes}");
        let mut config = Config::inherit(arguments.split(' ')).unwrap();
        (config.grid, config.stdio[1]) = (grid, output.reopen().unwrap().into());
        config.cpu.resident_blocks = NonZero::new(4).unwrap();
        let mut process = Process::load(&image, DeviceId::Cpu, config).unwrap();
        assert_eq!(process.run().unwrap().end, End::Exit(0), "{arguments}");

        let peak: u64 = fs::read_to_string(output).unwrap().trim().parse().unwrap();
        let memory = process.heap_memory();
        let figures = format!("{arguments}: {} MiB for {}", memory >> 20, peak >> 20);
        println!("{figures}");
        assert!(peak >= u64::from(mebibytes) << 20 && memory >= peak, "{figures}");
        assert!(memory <= peak + peak / 2 + RESERVE, "{figures}");
    }
}

#[test]
fn vectors_grow() {
    check("vectors", 128, 4, Grid::SINGLE);
    check("vector_after_blocks", 128, 2, Grid::SINGLE);
}

#[test]
fn one_size_follows_another() {
    check("changing_sizes", 128, 1, Grid::SINGLE);
    check("worst_sizes", 256, 1, Grid::SINGLE);
}

#[test]
fn blocks_of_all_sizes_replace_each_other() {
    check("replacements", 128, 2, Grid::SINGLE);
}

#[test]
fn other_threads_free_the_blocks() {
    check("other_threads", 256, 1, Grid::new([4, 1, 1], [32, 1, 1]).unwrap());
}
