//! What one thread does with or without `std`, and in `c/bench_c.c`. Sizes are bytes.

use core::hint::black_box;

use crate::{
    meter::Meter,
    platform::{
        fs::{self, File},
        io::{self, Read, Write},
        println, vec,
        vec::Vec,
    },
};

/// A vector grows by this many bytes at a time, or by an eighth of its final size.
const LONGEST_STEP: usize = 1 << 20;

pub fn run(meter: &Meter) {
    let (size, bytes) = (meter.size, || vec![b'x'; meter.size]);
    match &*meter.case {
        "print" => meter.time(|line| println!("thread {:10} block {:7}", line, line / 256)),
        "print-text" => {
            let text = "x".repeat(size - 1);
            meter.time(|_| println!("{text}"));
        }
        "flush" => meter.time(|_| io::stdout().flush().unwrap()),
        "write" => meter.time_with(
            |_| (File::create("file").unwrap(), bytes()),
            |(file, bytes), _| file.write_all(bytes).unwrap(),
        ),
        "read" => meter.time_with(
            |repeats| {
                fs::write("file", vec![b'x'; size * repeats]).unwrap();
                (File::open("file").unwrap(), bytes())
            },
            |(file, bytes), _| file.read_exact(bytes).unwrap(),
        ),
        "allocate" => meter.time(|_| drop(black_box(Vec::<u8>::with_capacity(size)))),
        "copy" => meter
            .time_with(|_| (bytes(), bytes()), |(to, from), _| black_box(to).copy_from_slice(from)),
        "fill" => meter.time_with(|_| bytes(), |to, repeat| black_box(to).fill(repeat as u8)),
        "zeroed" => meter.time(|_| drop(black_box(vec![0_u8; size]))),
        "grow" => meter.time_with(
            |_| vec![b'x'; (size / 8).min(LONGEST_STEP)],
            |step, _| {
                let mut all = Vec::new();
                (0..size / step.len()).for_each(|_| all.extend_from_slice(step));
                black_box(all);
            },
        ),
        other => panic!("no case `{other}`"),
    }
}
