//! The `wc` example, against the system's `wc`.

use std::{fs, path::Path, process::Command};

use gpu_rt_testing::{EXAMPLES, Run};
use tempfile::tempdir;

use crate::{Device, cases};

cases![
    agrees_on_odd_files,
    agrees_on_100_megabytes,
    unprintable_bytes_are_neither_word_nor_space,
    names_a_missing_file
];

fn agrees(device: &Device, flags: &str, file: &Path) {
    let expected = Command::new("wc").env("LC_ALL", "C").arg(file).run().succeeds().out();
    let expected = expected.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    device.command(EXAMPLES, flags, "wc").arg(file).run().stdout(&expected).stderr("").succeeds();
}

fn agrees_on_odd_files(device: &Device) {
    let folder = tempdir().unwrap();
    let long_word = "x".repeat(1000);
    for text in [
        "",
        "\n",
        "no final newline",
        "one\r\ntwo three\r\n\r\n",
        " \t\x0b\x0c a\tb ",
        "\u{feff}naïve café\n",
        &long_word,
    ] {
        fs::write(folder.path().join("input"), text).unwrap();
        agrees(device, "", &folder.path().join("input"));
        agrees(device, "--blocks 3 --threads 33", &folder.path().join("input"));
    }
}

fn agrees_on_100_megabytes(device: &Device) {
    // The project's own prose and code, an odd number of bytes long, so that pieces start anywhere.
    let text = [include_str!("../../src/lib.rs"), include_str!("io.rs")]
        .concat()
        .replace(|letter: char| !letter.is_ascii(), "?");
    let text = if text.len() % 2 == 0 { text + "." } else { text };
    let file = tempdir().unwrap();
    fs::write(file.path().join("input"), text.repeat(100_000_000 / text.len() + 1)).unwrap();
    agrees(device, "--blocks 200 --threads 256", &file.path().join("input"));
}

/// As in GNU `wc` up to 9.4; later releases count them as parts of words.
fn unprintable_bytes_are_neither_word_nor_space(device: &Device) {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("input"),
        [&b"one"[..], &[0x80; 1000], b"word \x01\xff two\n"].concat(),
    )
    .unwrap();
    device
        .command(EXAMPLES, "--threads 4", "wc input")
        .current_dir(&folder)
        .run()
        .stdout("1 2 1015 input\n")
        .succeeds();
}

fn names_a_missing_file(device: &Device) {
    let run = device.command(EXAMPLES, "--threads 4", "wc no-such-file").run();
    run.stdout("").stderr("wc: no-such-file: No such file or directory (os error 2)\n").status(1);
}
