//! Uses files in the working directory. It also runs on the host, where the assertions meet `std`.

#![no_std]
#![no_main]

#[path = "../../../std/src/write_sequence.rs"]
mod write_sequence;

use gpu_rt::{
    self as platform, format,
    fs::{self, File},
    grid,
    io::{BufReader, ErrorKind, SeekFrom, prelude::*},
    println,
    string::{String, ToString},
    vec,
    vec::Vec,
};
use gpu_rt_test_programs::{argument, cases, hash};

cases![basics, errors, sizes, one_each, shared_log, sequence];

fn basics() {
    let mut file = File::options().read(true).write(true).create_new(true).open("notes").unwrap();
    writeln!(file, "first {}", 1).unwrap();
    file.write_all(b"second\r\nthird").unwrap();
    // Each call sees the writes before it, with no flush.
    assert_eq!(fs::read_to_string("notes").unwrap(), "first 1\nsecond\r\nthird");
    assert_eq!(file.seek(SeekFrom::End(-5)).unwrap(), 16);
    file.write_all(b"TH").unwrap();
    assert_eq!(file.seek(SeekFrom::Current(-2)).unwrap(), 16);
    let mut rest = String::from(">");
    assert_eq!(file.read_to_string(&mut rest).unwrap(), 5);
    assert_eq!(rest, ">THird");

    File::options().append(true).open("notes").unwrap().write_all(b"!").unwrap();
    let lines = BufReader::with_capacity(4, File::open("notes").unwrap()).lines();
    assert_eq!(lines.map(Result::unwrap).collect::<Vec<_>>(), ["first 1", "second", "THird!"]);

    file.set_len(3).unwrap();
    file.sync_all().unwrap();
    let metadata = file.metadata().unwrap();
    assert!(metadata.len() == 3 && metadata.is_file() && fs::metadata(".").unwrap().is_dir());
    fs::remove_file("notes").unwrap();
    assert_eq!(fs::metadata("notes").unwrap_err().kind(), ErrorKind::NotFound);
    // This one has contents but no length.
    assert!(fs::read_to_string("/proc/version").unwrap().starts_with("Linux"));
}

fn errors() {
    let missing = File::open("missing").unwrap_err();
    assert_eq!(missing.to_string(), "No such file or directory (os error 2)");
    assert_eq!(
        format!("{missing:?}"),
        r#"Os { code: 2, kind: NotFound, message: "No such file or directory" }"#
    );

    fs::write("binary", [0xff]).unwrap();
    let kinds = [
        (fs::read(".").err(), ErrorKind::IsADirectory),
        (fs::read("binary/below").err(), ErrorKind::NotADirectory),
        (fs::read_to_string("binary").err(), ErrorKind::InvalidData),
        (
            File::options().write(true).create_new(true).open("binary").err(),
            ErrorKind::AlreadyExists,
        ),
        (File::options().open("binary").err(), ErrorKind::InvalidInput),
        (File::open("nul\0byte").err(), ErrorKind::InvalidInput),
        (File::open("long".repeat(10_000)).err(), ErrorKind::InvalidFilename),
        (File::open("binary").unwrap().read_exact(&mut [0; 2]).err(), ErrorKind::UnexpectedEof),
        (File::open("binary").unwrap().seek(SeekFrom::Current(-1)).err(), ErrorKind::InvalidInput),
        (fs::write("/dev/full", "text").err(), ErrorKind::StorageFull),
    ];
    for (index, (error, kind)) in kinds.into_iter().enumerate() {
        assert_eq!(error.map(|error| error.kind()), Some(kind), "case {index}");
    }
    assert_eq!(File::open("binary").unwrap().write(b"x").unwrap_err().raw_os_error(), Some(9));
}

/// Sizes on both sides of each change of path: mailbox, ring, copy engine, several threads.
fn sizes() {
    let data: Vec<u8> = (0..(5 << 20) + 4).map(|index| hash(index) as u8).collect();
    for len in [0, 1, 6, 7, 8, 240, 241, 4096, 4097, 1 << 20, (1 << 20) + 1, (5 << 20) + 3] {
        fs::write("data", &data[1..=len]).unwrap();
        assert!(fs::read("data").unwrap() == data[1..=len], "{len} bytes");
        let mut buffer = vec![7; len + 2];
        File::open("data").unwrap().read_exact(&mut buffer[1..=len]).unwrap();
        assert!(buffer[1..=len] == data[1..=len] && buffer[0] == 7 && buffer[len + 1] == 7);
    }
    // The copy engine cannot reach the hardware stack.
    let mut local = [0; 400];
    File::open("data").unwrap().read_exact(&mut local).unwrap();
    assert_eq!(local, data[1..=400]);
}

/// The lanes of a warp make different calls at once.
fn one_each() {
    let index = grid::thread_index();
    let (name, text) = (format!("file{index}"), index.to_string().repeat(index % 3 * 200));
    if index % 2 == 1 {
        assert_eq!(File::open(&name).unwrap_err().kind(), ErrorKind::NotFound);
    }
    File::create(&name).unwrap().write_all(text.as_bytes()).unwrap();
    assert_eq!(fs::read_to_string(&name).unwrap(), text);
}

/// One thread's lines go in turn to both streams and to a file, which are all the same file.
fn shared_log() {
    let mut log = File::options().append(true).open("log").unwrap();
    for line in (0..3000).step_by(3) {
        println!("{line}");
        gpu_rt::eprintln!("{}", line + 1);
        writeln!(log, "{}", line + 2).unwrap();
    }
}

fn sequence() {
    write_sequence::run_sequence(argument(2).parse().unwrap(), &mut gpu_rt::io::stdout()).unwrap();
}
