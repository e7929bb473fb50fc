//! The examples that use regions, each against an answer that owes nothing to it.

use std::{cmp::Reverse, collections::BTreeMap, fs, io::Cursor, path::Path, process::Command};

use gpu_rt_testing::{EXAMPLES, Run};
use tempfile::tempdir;

use crate::{Device, cases};

cases![
    grep_agrees_with_grep,
    words_agrees_with_a_map,
    words_keeps_a_separate_accent_in_its_word,
    words_refuses_other_encodings,
    nbody_agrees_with_double_precision,
    the_path_tracer_agrees_with_optics,
    the_path_tracer_names_a_bad_line,
];

const PROSE: &str = concat!(include_str!("../../src/lib.rs"), include_str!("io.rs"));

fn example(device: &Device, folder: &Path, line: &str) -> Command {
    let mut command = device.command(EXAMPLES, "", line);
    command.current_dir(folder);
    command
}

fn grep_agrees_with_grep(device: &Device) {
    let (folder, one_line) = (tempdir().unwrap(), "ab".repeat(3000));
    for (text, needles) in [
        (PROSE.as_bytes(), &["the ", "std::", "no such text", ""][..]),
        (b"", &[""]),
        (b"\n\nab\r\n\0\xffab\nno final newline: ab", &["ab", "", "b\r"]),
        (one_line.as_bytes(), &["ba", "bb"]),
    ] {
        fs::write(folder.path().join("input"), text).unwrap();
        for needle in needles {
            let mut grep = Command::new("grep");
            let expected =
                grep.args(["-aF", needle, "input"]).env("LC_ALL", "C").current_dir(&folder).run();
            let run = example(device, folder.path(), "grep").args([needle, "input"]).run();
            run.check(run.output == expected.output, &expected.out());
        }
    }
    example(device, folder.path(), "grep x missing")
        .run()
        .stderr_has("missing: No such file")
        .status(2);
}

fn words_agrees_with_a_map(device: &Device) {
    let folder = tempdir().unwrap();
    let odd = format!("\u{feff}Naïve “naïve” NAÏVE\r\nÜber über {} 一二三", "long".repeat(100));
    for text in [PROSE, &odd, ""] {
        let mut counts = BTreeMap::<_, usize>::new();
        for word in text.to_lowercase().split(|letter: char| !letter.is_alphanumeric()) {
            *counts.entry(word.to_owned()).or_default() += 1;
        }
        counts.remove("");
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let expected: String =
            counts.iter().map(|(word, count)| format!("{count} {word}\n")).collect();
        fs::write(folder.path().join("input"), text).unwrap();
        example(device, folder.path(), "words input 100000").run().stdout(&expected).succeeds();
    }
}

fn words_keeps_a_separate_accent_in_its_word(device: &Device) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("input"), "Re\u{301}sume\u{301}, re\u{301}sume\u{301}").unwrap();
    example(device, folder.path(), "words input").run().stdout("2 re\u{301}sume\u{301}\n");
}

fn words_refuses_other_encodings(device: &Device) {
    let folder = tempdir().unwrap();
    for text in [&b"caf\xe9 au lait"[..], b"t\0w\0o\0 \0"] {
        fs::write(folder.path().join("input"), text).unwrap();
        example(device, folder.path(), "words input")
            .run()
            .stdout("")
            .stderr_has("not UTF-8")
            .status(1);
    }
}

/// The same stars by another integrator, in steps a tenth as long.
fn nbody_agrees_with_double_precision(device: &Device) {
    const STARS: usize = 65;
    let steps = [0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902];
    let mut x: Vec<_> =
        (0..3 * STARS).map(|i| ((i / 3) as f64 * steps[i % 3]).fract() * 2.0 - 1.0).collect();
    let mut v = vec![0.0; 3 * STARS];
    let distance = |x: &[f64], a: usize, b: usize| {
        (0..3)
            .map(|axis| (x[3 * a + axis] - x[3 * b + axis]).powi(2))
            .fold(0.01, |sum, square| sum + square)
            .sqrt()
    };
    let pairs = (0..STARS).flat_map(|a| (0..a).map(move |b| (a, b)));
    let energy =
        -pairs.map(|(a, b)| 1.0 / distance(&x, a, b)).sum::<f64>() / (STARS * STARS) as f64;
    for step in 0..400 {
        for i in 0..3 * STARS {
            let pull: f64 = (0..STARS)
                .map(|b| (x[3 * b + i % 3] - x[i]) / distance(&x, i / 3, b).powi(3))
                .sum();
            v[i] += pull / STARS as f64 * if step == 0 { 0.0005 } else { 0.001 };
        }
        x.iter_mut().zip(&v).for_each(|(x, v)| *x += v * 0.001);
    }
    let radius = (x.iter().map(|x| x * x).sum::<f64>() / STARS as f64).sqrt();

    let run = device.command(EXAMPLES, "", "nbody 65 40").run();
    let figures: Vec<f64> =
        run.succeeds().out().split_whitespace().filter_map(|word| word.parse().ok()).collect();
    let agree = [(0, energy), (2, energy), (3, radius)]
        .iter()
        .all(|&(index, expected)| (figures[index] - expected).abs() < 1e-4);
    run.check(agree && figures[1] - figures[3] > 0.02, &format!("energy {energy} radius {radius}"));
}

/// The red, green and blue light at the middle of a picture that is 16 pixels wide.
fn middle_of(device: &Device, scene: &str, paths: u32) -> [f64; 3] {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("scene"), scene).unwrap();
    example(device, folder.path(), &format!("path_tracer scene out.png 16 {paths}"))
        .run()
        .succeeds();
    let file = Cursor::new(fs::read(folder.path().join("out.png")).unwrap());
    let mut pixels = [0; 16 * 9 * 3];
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    [0, 1, 2].map(|channel| (f64::from(pixels[(4 * 16 + 8) * 3 + channel]) / 255.0).powi(2))
}

fn the_path_tracer_agrees_with_optics(device: &Device) {
    for (scene, paths, expected, error) in [
        // Under an even sky, a lone sphere shows its own colour, and clear glass cannot be seen.
        ("sky 1 1 1\nmatte 0.25 0.5 0.75  0 0 4 1", 8, [0.25, 0.5, 0.75], 0.005),
        (
            "\u{feff}sky 1 1 1\r\nmetal 0.25 0.5 0.75  0 0 4 1 # a comment\r\n",
            8,
            [0.25, 0.5, 0.75],
            0.005,
        ),
        ("# old line ends\rsky 0.5 0.5 0.5\rglass 1 1 1  0 0 4 1", 8, [0.5; 3], 0.005),
        // A wall that faces a glowing sphere gets its light times (radius / distance)², a quarter.
        ("matte 1 0.5 0  0 0 101 100\nlight 2 2 2  0 0 -3 2", 4000, [0.5, 0.25, 0.0], 0.045),
    ] {
        let light = middle_of(device, scene, paths);
        assert!(
            light.iter().zip(expected).all(|(light, expected)| (light - expected).abs() < error),
            "{scene}: {light:?}"
        );
    }
}

fn the_path_tracer_names_a_bad_line(device: &Device) {
    let folder = tempdir().unwrap();
    for (scene, problem) in
        [("sky 1 1 1\nmatte 0,5 1 1 0 0 4 1\n", "scene: line 2: expected"), ("", "no spheres")]
    {
        fs::write(folder.path().join("scene"), scene).unwrap();
        example(device, folder.path(), "path_tracer scene out.png")
            .run()
            .stderr_has(problem)
            .status(1);
    }
}
