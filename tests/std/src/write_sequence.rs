//! A seeded sequence of file and stream operations, which logs each result on stderr.
//!
//! The programs with and without `std` share this file. The test has made `positioned` and
//! `appended` almost as long as the size limit allows.

use crate::platform::{
    eprintln,
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    vec::Vec,
};

const STEP_COUNT: usize = 120;

/// The lengths on both sides of each change of path, and one that is longer than a pipe.
const LENGTHS: [usize; 9] = [0, 1, 7, 32, 1000, 4096, 4097, 9000, 70_000];

struct Random(u64);

impl Random {
    fn next_below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}

pub fn run_sequence(seed: u64, stream: &mut dyn Write) -> io::Result<()> {
    let mut random = Random(seed);
    let text = Vec::from_iter(0..251).repeat(300);
    let mut positioned = File::options().write(true).open("positioned")?;
    let mut appended = File::options().append(true).open("appended")?;
    let mut full_disk = File::options().write(true).open("/dev/full")?;
    let mut read_only = File::open("positioned")?;
    positioned.seek(SeekFrom::End(0))?;
    for step in 0..STEP_COUNT {
        let bytes = &text[random.next_below(251)..][..LENGTHS[random.next_below(LENGTHS.len())]];
        let (target, operation) = (random.next_below(7), random.next_below(8));
        let writer: &mut dyn Write = match target {
            0 | 1 => &mut positioned,
            2 => &mut appended,
            3 => &mut full_disk,
            4 => &mut read_only,
            _ => &mut *stream,
        };
        let result = match operation {
            0..3 => writer.write(bytes).map(|count| count as u64),
            3 | 4 => writer.write_all(bytes).map(|()| 0),
            5 => writer.flush().map(|()| 0),
            6 => positioned.seek(SeekFrom::End(-(random.next_below(20_000) as i64))),
            _ => fs::metadata("appended").map(|metadata| metadata.len()),
        };
        let result = result.map_err(|error| error.raw_os_error());
        eprintln!("{step}: operation {operation} on {target} with {}: {result:?}", bytes.len());
    }
    Ok(())
}
