//! Uses the standard streams, and ends, in the way that its argument names.

use std::{
    backtrace::Backtrace,
    env, fmt,
    fs::File,
    hint::black_box,
    io::{self, IsTerminal, prelude::*},
    os::fd::AsFd,
    panic,
    process::{self, Command, ExitCode},
    thread,
    time::Duration,
};

use plain::{attempt, pattern, show};

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        print!(", and a thread-local is dropped");
    }
}

thread_local!(static FAREWELL: Farewell = const { Farewell });

fn main() -> io::Result<ExitCode> {
    match env::args().nth(1).unwrap_or_default().as_str() {
        "copy" => copy()?,
        "pipe" => pipe()?,
        "lines" => lines()?,
        "terminals" => {
            let streams = [io::stdin().is_terminal(), io::stdout().is_terminal()];
            show! { streams; }
        }
        "flood" => loop {
            println!("anyone there?");
        },
        "flush" => {
            print!("anyone there?");
            eprintln!("{:?}", io::stdout().flush().map_err(|error| error.kind()));
        }
        "late_rest" => {
            println!("a whole line");
            // Its answer comes once the line has been tried.
            let _ = io::stdout().is_terminal();
            print!("and half of one");
        }
        "unsupported" => {
            let (reader, _writer) = io::pipe()?;
            let status = Command::new("true").stdin(reader).status();
            println!("a process: {:?}", status.map_err(|error| error.kind()));
            println!("a backtrace: {:?}", Backtrace::force_capture().status());
        }
        ending => return end(ending),
    }
    Ok(ExitCode::SUCCESS)
}

fn copy() -> io::Result<()> {
    let mut first = String::new();
    io::stdin().read_line(&mut first)?;
    eprint!("{first}");
    io::copy(&mut io::stdin(), &mut io::stdout())?;
    io::stdout().flush()?;
    File::from(io::stdout().as_fd().try_clone_to_owned()?).write_all(b"by another descriptor")
}

/// A second descriptor shows when each piece has left stdout's buffer.
fn lines() -> io::Result<()> {
    let mut past = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let nested = fmt::from_fn(|f| {
        print!("<nested>");
        f.write_str("two\nlines")
    });
    for width in [0, 1, 15, 31, 32, 33, 500, 1021, 1022, 1023, 1024, 1025, 3000] {
        print!("{width:width$}|{:é<3}|{:\n>2}{nested}{}", 'ß', "", "x".repeat(width));
        write!(past, "<{width}>")?;
        writeln!(io::stdout().lock(), "{:y^width$}", "")?;
        past.write_all(b"<end>")?;
    }

    let text = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789".repeat(2);
    for (start, len) in (0..8).flat_map(|start| (0..75).map(move |len| (start, len))) {
        past.write_all(&text.as_bytes()[start..][..len])?;
    }

    // The first thread starts in the middle of a line, and must wait for its end.
    let spawned = std::sync::OnceLock::new();
    let spawning = fmt::from_fn(|f| {
        spawned.set(thread::spawn(|| println!("the other thread's line"))).unwrap();
        thread::sleep(Duration::from_millis(50));
        f.write_str("middle")
    });
    println!("start {spawning} end");
    spawned.into_inner().unwrap().join().unwrap();
    Ok(())
}

fn pipe() -> io::Result<()> {
    let (mut reader, mut writer) = io::pipe()?;
    let mut bytes = Vec::new();
    attempt! {
        writer.write(b"short");
        writer.try_clone()?.write(&pattern(5000));
    }
    drop(writer);
    attempt! { reader.try_clone()?.read_to_end(&mut bytes); reader.read(&mut [0]); }
    show! { bytes == [&b"short"[..], &pattern(5000)].concat(); }
    let (_, mut writer) = io::pipe()?;
    attempt! { writer.write(b"to nobody"); }
    Ok(())
}

fn end(how: &str) -> io::Result<ExitCode> {
    FAREWELL.with(|_| print!("a whole line\nand half of one"));
    match how {
        "return" => Ok(ExitCode::from(7)),
        "error" => File::open("missing").map(|_| ExitCode::SUCCESS),
        "exit" => process::exit(300),
        "abort" => process::abort(),
        "allocate" => Ok(black_box(Vec::<u8>::with_capacity(1 << 60)).pop().unwrap_or(0).into()),
        "hook" => {
            panic::set_hook(Box::new(|info| eprintln!("hooked {:?}", info.payload_as_str())));
            panic!("on purpose")
        }
        "variable" => {
            // SAFETY: there is no other thread.
            unsafe { env::set_var("A=B", "C") };
            Ok(ExitCode::SUCCESS)
        }
        other => panic!("no such way to end: {other}"),
    }
}
