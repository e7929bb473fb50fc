//! Writes mean what they mean on Linux, also on a full disk, at a size limit, and on a closed,
//! non-blocking or shared pipe.

use std::{
    fs::{self, File},
    io::{self, PipeReader, PipeWriter, Read, Seek},
    os::{
        fd::AsRawFd,
        unix::{fs::FileExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use gpu_rt_testing::{C_PROGRAMS, PLAIN, Run, command};
use tempfile::tempdir;

use crate::{Device, cases};

cases![
    random_sequences_match_native_runs,
    a_failed_copy_keeps_its_source,
    nothing_follows_a_failed_print,
    an_ignored_error_changes_no_status,
    c_streams_report_errors_as_natively,
    c_leaves_unread_input,
    printing_waits_for_a_non_blocking_pipe,
    processes_that_share_a_pipe_keep_their_lines_whole,
    a_large_append_stays_whole,
    closing_stdout_ends_the_readers_input,
];

/// The largest file that a limited process may write. It exceeds the CPU device's own files.
const SIZE_LIMIT: u64 = 1 << 36;

/// The files that start a little below [`SIZE_LIMIT`], and how far below.
const LIMITED_FILES: [(&str, u64); 3] =
    [("positioned", 30_000), ("appended", 10_000), ("stdout", 50_000)];

#[derive(Clone, Copy, Debug)]
enum StdoutFault {
    SizeLimit,
    FullDisk,
    ClosedPipe,
    NonBlockingPipe,
}

/// All that a run leaves behind.
#[derive(PartialEq)]
struct Effects {
    status: Option<i32>,
    stderr: String,
    piped_bytes: Vec<u8>,
    /// The length and the last bytes of each of [`LIMITED_FILES`].
    files: [(u64, Vec<u8>); 3],
}

fn make_native_command(line: &str) -> Command {
    static DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| PLAIN.natives());
    let mut native = command(DIRECTORY.join("writes"));
    native.args(line.split(' '));
    native
}

fn open_full_disk() -> File {
    File::create("/dev/full").unwrap()
}

fn create_closed_pipe() -> PipeWriter {
    io::pipe().unwrap().1
}

fn create_non_blocking_pipe() -> (PipeReader, PipeWriter) {
    let (reader, writer) = io::pipe().unwrap();
    // SAFETY: the descriptor is open, and the command takes an integer.
    assert_eq!(unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) }, 0);
    (reader, writer)
}

/// Has `command` run in `directory` under [`SIZE_LIMIT`], with the sparse [`LIMITED_FILES`].
fn limit_file_size(command: &mut Command, directory: &Path) {
    for (name, remaining_bytes) in LIMITED_FILES {
        File::create(directory.join(name)).unwrap().set_len(SIZE_LIMIT - remaining_bytes).unwrap();
    }
    let apply_limit = || {
        let limit = libc::rlimit { rlim_cur: SIZE_LIMIT, rlim_max: SIZE_LIMIT };
        // SAFETY: `limit` outlives the call, and ignoring a signal installs no handler.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
        }
        Ok(())
    };
    // SAFETY: both functions may be called between `fork` and `exec`.
    unsafe { command.pre_exec(apply_limit) }.current_dir(directory);
}

fn collect_effects(mut command: Command, fault: StdoutFault) -> Effects {
    let directory = tempdir().unwrap();
    limit_file_size(&mut command, directory.path());
    let (mut reader, writer) = create_non_blocking_pipe();
    command.stdout::<Stdio>(match fault {
        StdoutFault::SizeLimit => {
            File::options().append(true).open(directory.path().join("stdout")).unwrap().into()
        }
        StdoutFault::FullDisk => open_full_disk().into(),
        StdoutFault::ClosedPipe => create_closed_pipe().into(),
        StdoutFault::NonBlockingPipe => writer.try_clone().unwrap().into(),
    });
    let run = command.run();
    drop((command, writer));
    let mut piped_bytes = Vec::new();
    reader.read_to_end(&mut piped_bytes).unwrap();
    let files = LIMITED_FILES.map(|(name, _)| {
        let file = File::open(directory.path().join(name)).unwrap();
        let (len, mut tail) = (file.metadata().unwrap().len(), vec![0; 128 << 10]);
        file.read_exact_at(&mut tail, len - (128 << 10)).unwrap();
        (len, tail)
    });
    Effects { status: run.output.status.code(), stderr: run.err(), piped_bytes, files }
}

fn random_sequences_match_native_runs(device: &Device) {
    use StdoutFault::*;
    let mut logs = String::new();
    for (seed, fault) in (1..).zip([SizeLimit, FullDisk, ClosedPipe, NonBlockingPipe]) {
        // Without `std`, stdout has no buffer.
        for (native_line, command) in [
            (
                "buffered_sequence",
                device.command(PLAIN, "", &format!("writes buffered_sequence {seed}")),
            ),
            ("unbuffered_sequence", device.program("", &format!("files sequence {seed}"))),
        ] {
            let context = format!("{native_line} with seed {seed} and {fault:?}");
            let expected =
                collect_effects(make_native_command(&format!("{native_line} {seed}")), fault);
            let actual = collect_effects(command, fault);
            for (actual, expected) in actual.stderr.lines().zip(expected.stderr.lines()) {
                assert_eq!(actual, expected, "{context}");
            }
            assert_eq!((actual.status, expected.status), (Some(0), Some(0)), "{context}");
            assert!(actual == expected, "the output or the files differ: {context}");
            logs += &actual.stderr;
        }
    }
    for errno in [libc::EFBIG, libc::ENOSPC, libc::EPIPE, libc::EAGAIN, libc::EBADF] {
        assert!(logs.contains(&format!("Err(Some({errno}))")), "no write has failed with {errno}");
    }
}

/// Runs `line`, which removes the file `source` unless a write fails, and checks that it is intact.
fn check_source_is_kept(device: &Device, line: &str, stdout: Stdio, message: &str, status: i32) {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("source"), "the only copy").unwrap();
    let mut command = device.command(PLAIN, "", line);
    command.current_dir(&directory).stdout(stdout).run().stderr_has(message).status(status);
    assert_eq!(fs::read_to_string(directory.path().join("source")).unwrap(), "the only copy");
}

fn a_failed_copy_keeps_its_source(device: &Device) {
    check_source_is_kept(device, "writes move_file", Stdio::null(), "StorageFull", 1);
}

fn nothing_follows_a_failed_print(device: &Device) {
    for (stdout, cause) in
        [(open_full_disk().into(), "No space left"), (create_closed_pipe().into(), "Broken pipe")]
    {
        let message = format!("failed printing to stdout: {cause}");
        check_source_is_kept(device, "writes print_then_remove", stdout, &message, 101);
    }
    let run = device.program("", "output no_newline").stdout(open_full_disk()).run();
    run.stderr_has("failed printing to stdout: No space left").status(101);
}

fn an_ignored_error_changes_no_status(device: &Device) {
    for (suite, line) in [(PLAIN, "writes ignore_errors"), (C_PROGRAMS, "c_writes ignore_errors")] {
        let mut command = device.command(suite, "", line);
        command.stdout(open_full_disk()).stderr(open_full_disk()).run().succeeds();
    }
}

fn c_streams_report_errors_as_natively(device: &Device) {
    for line in ["c_writes full_disk", "c_writes size_limit"] {
        let run = crate::c::compare(device, line, |command| {
            let directory = command.get_current_dir().unwrap().to_owned();
            limit_file_size(command, &directory);
            command.run()
        });
        run.succeeds().check(run.out().contains("fclose(file) == EOF: 1"), "a failed `fclose`");
    }
}

fn c_leaves_unread_input(device: &Device) {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("input"), "first\n".to_owned() + &"more\n".repeat(5000))
        .unwrap();
    let mut input = File::open(directory.path().join("input")).unwrap();
    let mut command = device.command(C_PROGRAMS, "", "c_writes read_one_line");
    command.stdin(input.try_clone().unwrap()).run().stdout("first\n").succeeds();
    assert_eq!(input.stream_position().unwrap(), 6);
}

const LINE_COUNT: usize = 5000;

/// Runs one process of `print_lines` for each of `labels` on the pipe, and checks all lines.
fn check_printed_lines(
    device: &Device,
    labels: &[&str],
    (reader, writer): (PipeReader, PipeWriter),
) {
    let spawn_printer = |label| {
        let line = format!("writes print_lines {LINE_COUNT} {label}");
        device.command(PLAIN, "", &line).stdout(writer.try_clone().unwrap()).spawn().unwrap()
    };
    let children: Vec<_> = labels.iter().map(spawn_printer).collect();
    drop(writer);
    // Small reads keep the pipe full, so that each process has a backlog to write in large batches.
    let output = io::read_to_string(OneByteReader(reader)).unwrap();
    for label in labels {
        let expected = (0..LINE_COUNT).map(|number| format!("{label} {number:050}"));
        assert!(output.lines().filter(|line| line.starts_with(label)).eq(expected), "{label}");
    }
    assert_eq!(output.lines().count(), labels.len() * LINE_COUNT);
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
}

/// Reads one byte in each system call.
struct OneByteReader(PipeReader);

impl Read for OneByteReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(1);
        self.0.read(&mut buffer[..len])
    }
}

fn printing_waits_for_a_non_blocking_pipe(device: &Device) {
    check_printed_lines(device, &["only"], create_non_blocking_pipe());
}

fn processes_that_share_a_pipe_keep_their_lines_whole(device: &Device) {
    check_printed_lines(device, &["first", "second", "third"], io::pipe().unwrap());
}

fn a_large_append_stays_whole(device: &Device) {
    const RECORD_LEN: usize = (3 << 20) + 5;
    let directory = tempdir().unwrap();
    File::create(directory.path().join("log")).unwrap();
    let mut children = ["a", "b", "c"].map(|letter| {
        let line = format!("writes append_records {RECORD_LEN} {letter}");
        let mut command = device.command(PLAIN, "", &line);
        command
            .current_dir(&directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    });
    // Each process reports that it is ready, and all start when their input ends.
    for child in &mut children {
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 6]).unwrap();
    }
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    let log = fs::read(directory.path().join("log")).unwrap();
    assert_eq!(log.len(), 3 * 8 * RECORD_LEN);
    let is_whole = |record: &[u8]| record[1..] == record[..RECORD_LEN - 1];
    assert!(log.chunks(RECORD_LEN).all(is_whole), "records are interleaved");
}

fn closing_stdout_ends_the_readers_input(device: &Device) {
    let mut command = device.command(PLAIN, "", "writes close_stdout");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // The program runs until its input ends, which is only after this read.
    assert_eq!(io::read_to_string(child.stdout.take().unwrap()).unwrap(), "closing\n");
    assert!(child.wait().unwrap().success());
}
