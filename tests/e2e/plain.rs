//! Programs on the real `std`, compared with their native runs.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Write},
    os::unix::{ffi::OsStrExt, process::ExitStatusExt},
    path::PathBuf,
    process::Command,
    sync::LazyLock,
    time::UNIX_EPOCH,
};

use gpu_rt_testing::{Finished, PLAIN, Run, command};
use tempfile::tempdir;

use crate::{Device, cases};

cases![
    files_behave_as_natively,
    sockets_behave_as_natively,
    the_surroundings_are_as_natively,
    streams_carry_any_bytes,
    lines_are_buffered_and_locked_as_natively,
    a_terminal_is_known_as_one,
    a_closed_stdout_is_reported,
    programs_end_as_natively,
    a_panic_flushes_stdout_and_gives_101,
    what_cannot_work_is_unsupported
];

fn native(name: &str) -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| PLAIN.natives());
    command(FOLDER.join(name))
}

/// The native run and the device's, each in an empty folder.
fn both(device: &Device, name: &str, run: impl Fn(&mut Command) -> Finished) -> [Finished; 2] {
    [native(name), device.command(PLAIN, "", name)].map(|mut program| {
        let folder = tempdir().unwrap();
        run(program.current_dir(&folder).env_remove("RUST_BACKTRACE"))
    })
}

/// The status as a shell shows it.
pub fn status(run: &Finished) -> i32 {
    let status = run.output.status;
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
}

/// Checks that stdout and the status are the same in both runs, and returns the device's.
#[track_caller]
fn compare(device: &Device, name: &str, run: impl Fn(&mut Command) -> Finished) -> Finished {
    let [native, ours] = both(device, name, run);
    for (expected, line) in native.out().lines().zip(ours.out().lines()) {
        assert_eq!(line, expected, "the device (left) differs from a native run");
    }
    ours.check(ours.output.stdout == native.output.stdout, &native.out());
    ours.status(status(&native));
    ours
}

fn files_behave_as_natively(device: &Device) {
    compare(device, "files", Run::run).succeeds();
}

fn sockets_behave_as_natively(device: &Device) {
    compare(device, "network", Run::run).succeeds();
}

fn the_surroundings_are_as_natively(device: &Device) {
    let not_unicode = OsStr::from_bytes(b"\xff\xfe");
    let run = |program: &mut Command| {
        program.args(["grüße", "", "two words", "--threads"]).arg(not_unicode);
        program
            .env("PLAIN_EMPTY", "")
            .env("PLAIN_TEXT", "=日本語=")
            .env("PLAIN_BYTES", not_unicode);
        program.env("STARTED", UNIX_EPOCH.elapsed().unwrap().as_secs().to_string()).run()
    };
    let [first, second] = [(); 2].map(|()| compare(device, "surroundings", run).succeeds().err());
    assert_ne!(first, second, "a map's keys are the same in two runs");
}

fn streams_carry_any_bytes(device: &Device) {
    let input = [&b"first line\n"[..], &Vec::from_iter(0..=255).repeat(300)].concat();
    compare(device, "streams", |program| program.arg("copy").run_with_input(&input))
        .stderr("first line\n")
        .succeeds();
    compare(device, "streams", |program| {
        let (reader, mut writer) = io::pipe().unwrap();
        writer.write_all(b"from\na pipe, ").unwrap();
        drop(writer);
        program.arg("copy").stdin(reader).run()
    })
    .stdout("a pipe, by another descriptor");
    compare(device, "streams", |program| program.arg("pipe").run()).succeeds();
}

fn lines_are_buffered_and_locked_as_natively(device: &Device) {
    compare(device, "streams", |program| program.arg("lines").run()).succeeds();
}

fn a_terminal_is_known_as_one(device: &Device) {
    let terminal = || File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    compare(device, "streams", |program| program.arg("terminals").stdin(terminal()).run())
        .stdout("streams: [true, false]\n");
}

fn a_closed_stdout_is_reported(device: &Device) {
    let closed = || io::pipe().unwrap().1;
    for (mode, message, status) in [
        ("flood", "failed printing to stdout: Broken pipe (os error 32)", 101),
        ("flush", "Err(BrokenPipe)", 0),
    ] {
        let [native, ours] =
            both(device, "streams", |program| program.arg(mode).stdout(closed()).run());
        native.stderr_has(message);
        ours.stderr_has(message).status(status);
    }
}

fn programs_end_as_natively(device: &Device) {
    let end = |how| compare(device, "streams", |program| program.arg(how).run());
    end("return").stdout("a whole line\nand half of one, and a thread-local is dropped").status(7);
    end("exit").status(44);
    end("error").stderr_has("Error: Os { code: 2, kind: NotFound, message: \"No such file");
    end("abort").stdout("a whole line\n").status(134);
    end("allocate").stderr_has("bytes failed\nhelp: `--heap-size`").status(134);
}

fn a_panic_flushes_stdout_and_gives_101(device: &Device) {
    for (how, message) in [
        ("other", "no such way to end: other\n"),
        ("hook", "hooked Some(\"on purpose\")\n"),
        ("variable", "variable `\"A=B\"` to `\"C\"`: Invalid argument (os error 22)\n"),
    ] {
        let [native, ours] = both(device, "streams", |program| program.arg(how).run());
        native.stderr_has(message);
        ours.stderr_has(message).stdout("a whole line\nand half of one").status(101);
    }
    device
        .command(PLAIN, "", "streams")
        .run()
        .stderr_has("thread 'main' (1) panicked at src/bin/streams.rs:");
}

fn what_cannot_work_is_unsupported(device: &Device) {
    let run = device.command(PLAIN, "", "streams").arg("unsupported").run();
    run.stdout("a process: Err(Unsupported)\na backtrace: Unsupported\n").succeeds();
}
