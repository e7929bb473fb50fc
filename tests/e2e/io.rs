//! Output, input and files.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read, Write},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use gpu_rt_testing::{Finished, PLAIN, Run};
use tempfile::tempdir;

use crate::{Device, cases};

cases![
    lines_are_whole_and_in_order,
    long_lines_are_whole,
    a_thread_keeps_its_order_across_streams,
    a_thread_keeps_its_order_across_streams_and_files,
    a_full_ring_loses_nothing,
    a_blocked_stream_holds_up_only_its_writers,
    a_call_sees_another_threads_write,
    a_closed_pipe_ends_the_program,
    a_full_disk_is_reported,
    stdin_has_lines,
    each_line_of_stdin_goes_to_one_thread,
    a_pipe_is_copied_whole,
    files_work,
    all_threads_use_files_at_once,
];

/// These run only on a GPU and in one mode of the CPU device.
pub const LONG_CASES: &[crate::Case] = &[(
    "io::a_slow_reader_gets_ten_million_lines_from_bounded_memory",
    a_slow_reader_gets_ten_million_lines_from_bounded_memory,
)];

/// Checks the lines of the `output` program: each whole, none missing, each thread's in order.
fn check_lines(text: &str, threads: usize, rounds: usize) {
    let mut next = vec![0; threads];
    for line in text.lines() {
        let fields: Vec<_> = line.split(' ').collect();
        let number = |index: usize| {
            fields[index].parse::<usize>().unwrap_or_else(|_| panic!("torn: {line:.200}"))
        };
        assert!(fields.len() == 4 && fields[3] == "x".repeat(number(2)), "torn: {line:.200}");
        assert_eq!(number(1), next[number(0)], "out of order: {line:.200}");
        next[number(0)] += 1;
    }
    assert!(next.iter().all(|&count| count == rounds), "lines are missing");
}

fn lines_are_whole_and_in_order(device: &Device) {
    check_lines(
        &device.program("--blocks 40 --threads 100", "output lines 3").run().succeeds().out(),
        4000,
        3,
    );
}

fn long_lines_are_whole(device: &Device) {
    check_lines(
        &device.program("--blocks 3 --threads 40", "output long_lines 2").run().succeeds().out(),
        120,
        2,
    );
}

fn a_thread_keeps_its_order_across_streams(device: &Device) {
    let (reader, writer) = io::pipe().unwrap();
    let mut command = device.program("--blocks 9 --threads 50", "output both_streams 6");
    let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    drop(command);
    check_lines(&io::read_to_string(reader).unwrap(), 450, 6);
    assert!(child.wait().unwrap().success());
}

fn a_thread_keeps_its_order_across_streams_and_files(device: &Device) {
    let folder = tempdir().unwrap();
    let log = || File::options().create(true).append(true).open(folder.path().join("log")).unwrap();
    device
        .program("", "files shared_log")
        .current_dir(&folder)
        .stdout(log())
        .stderr(log())
        .run()
        .succeeds();
    let expected: String = (0..3000).map(|line| format!("{line}\n")).collect();
    assert!(fs::read_to_string(folder.path().join("log")).unwrap() == expected);
}

/// Writes more than the ring and the backlog hold, to a reader that starts late.
fn a_full_ring_loses_nothing(device: &Device) {
    let rounds = if device.is_hardware() { 200_000 } else { 300_000 };
    let threads = if device.is_hardware() { 4 } else { 1 };
    let mut command =
        device.program(&format!("--blocks {threads}"), &format!("output lines {rounds}"));
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    thread::sleep(Duration::from_secs(2));
    let run =
        Finished { command: format!("{command:?}"), output: child.wait_with_output().unwrap() };
    check_lines(&run.succeeds().out(), threads, rounds);
}

/// The lines come to 320 MB.
fn a_slow_reader_gets_ten_million_lines_from_bounded_memory(device: &Device) {
    const LINES: u32 = 10_000_000;
    let mut command = device.program("--timeout 10m", &format!("output counted {LINES}"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut reader = BufReader::with_capacity(64 << 10, child.stdout.take().unwrap());
    let status = format!("/proc/{}/status", child.id());
    // A process that has ended has no such line.
    let kilobytes = || {
        let status = fs::read_to_string(&status).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        line.map_or(0, |line| line.trim().trim_end_matches(" kB").parse::<u64>().unwrap())
    };
    let (mut line, mut sizes) = ([0; 32], Vec::new());
    for number in 0..LINES {
        reader.read_exact(&mut line).unwrap();
        assert_eq!(str::from_utf8(&line[24..31]).unwrap().parse(), Ok(number));
        if number % 20_000 == 0 {
            sizes.push(kilobytes());
            thread::sleep(Duration::from_millis(if number == 0 { 3000 } else { 5 }));
        }
    }
    assert!(reader.read(&mut line).unwrap() == 0 && child.wait().unwrap().success());
    let growth = sizes.iter().max().unwrap() - sizes[0];
    assert!(sizes[0] != 0 && growth < 32 << 10, "the loader has grown by {growth} KiB");
}

fn a_blocked_stream_holds_up_only_its_writers(device: &Device) {
    let folder = tempdir().unwrap();
    let mut command = device.program("--threads 65", "output blocked");
    let errors = folder.path().join("errors");
    let mut child = command
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .stderr(File::create(&errors).unwrap())
        .spawn()
        .unwrap();
    while !folder.path().join("passed").exists() {
        assert!(child.try_wait().unwrap().is_none(), "the other thread never got through");
        thread::sleep(Duration::from_millis(10));
    }
    // The writer's own later line is still behind its blocked ones.
    assert_eq!(fs::read_to_string(&errors).unwrap(), "");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout.len() == 2_000_000);
    assert_eq!(fs::read_to_string(&errors).unwrap(), "after the lines\n");
}

fn a_call_sees_another_threads_write(device: &Device) {
    let folder = tempdir().unwrap();
    let log = File::create(folder.path().join("log")).unwrap();
    device
        .program("--threads 65", "output handed_over")
        .current_dir(&folder)
        .stdout(log)
        .run()
        .succeeds();
}

fn a_closed_pipe_ends_the_program(device: &Device) {
    let mut command = device.program("--threads 40", "output endless");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    let run =
        Finished { command: format!("{command:?}"), output: child.wait_with_output().unwrap() };
    run.stderr_has("failed printing to stdout: Broken pipe").status(101);
}

fn a_full_disk_is_reported(device: &Device) {
    let on_full_disk =
        |mut command: Command| command.stdout(File::create("/dev/full").unwrap()).run();
    for endless in
        [device.program("", "output endless"), device.command(PLAIN, "", "streams flood")]
    {
        on_full_disk(endless).stderr_has("failed printing to stdout: No space left").status(101);
    }
    on_full_disk(device.command(PLAIN, "", "streams late_rest"))
        .stderr_has("failed printing to stdout: No space left")
        .status(101);
}

fn stdin_has_lines(device: &Device) {
    let run = device.program("", "surroundings lines").run_with_input(b"one\r\n\n\xff\nlast");
    run.stdout("Ok(\"one\")\nOk(\"\")\nErr(InvalidData)\nOk(\"last\")\n").succeeds();
}

fn each_line_of_stdin_goes_to_one_thread(device: &Device) {
    let input: String = (0..300).map(|line| format!("{line:060}\n")).collect();
    let out = device
        .program("--blocks 3 --threads 100", "surroundings line_each")
        .run_with_input(input.as_bytes())
        .succeeds()
        .out();
    let mut lines: Vec<_> = out.split_inclusive('\n').collect();
    lines.sort();
    assert_eq!(lines.concat(), input);
}

fn a_pipe_is_copied_whole(device: &Device) {
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u8> = (0..3_000_001).map(|_| random.u8(..)).collect();
    let mut child = device
        .program("", "surroundings copy")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout == input);
}

fn files_work(device: &Device) {
    for case in ["basics", "errors", "sizes"] {
        device
            .program("", &format!("files {case}"))
            .current_dir(tempdir().unwrap().path())
            .run()
            .stderr("")
            .succeeds();
    }
}

fn all_threads_use_files_at_once(device: &Device) {
    let folder = tempdir().unwrap();
    device
        .program("--blocks 6 --threads 70", "files one_each")
        .current_dir(&folder)
        .run()
        .succeeds();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 420);
}
