//! Writes under the faults that `tests/e2e/writes.rs` injects. The first argument names a case.

#[path = "../write_sequence.rs"]
mod write_sequence;

use std::{
    self as platform, env,
    fs::{self, File},
    io::{self, Read, Write},
    os::fd::{AsFd, FromRawFd},
};

use write_sequence::run_sequence;

fn main() -> io::Result<()> {
    let args: Vec<_> = env::args().collect();
    let get_number = || args[2].parse::<u64>().expect("the second argument is a number");
    match &*args[1] {
        "buffered_sequence" => run_sequence(get_number(), &mut io::stdout()),
        "unbuffered_sequence" => {
            run_sequence(get_number(), &mut File::from(io::stdout().as_fd().try_clone_to_owned()?))
        }
        "move_file" => {
            io::copy(&mut File::open("source")?, &mut File::create("/dev/full")?)?;
            fs::remove_file("source")
        }
        "print_then_remove" => {
            println!("{}", fs::read_to_string("source")?);
            fs::remove_file("source")
        }
        "ignore_errors" => {
            let _ = (writeln!(io::stdout(), "ignored"), writeln!(io::stderr(), "ignored"));
            Ok(())
        }
        "print_lines" => {
            (0..get_number()).for_each(|number| println!("{} {number:050}", args[3]));
            Ok(())
        }
        "append_records" => {
            let mut log = File::options().append(true).open("log")?;
            let record = vec![args[3].as_bytes()[0]; get_number() as usize];
            println!("ready");
            io::stdin().read_to_end(&mut Vec::new())?;
            (0..8).try_for_each(|_| log.write_all(&record))
        }
        "close_stdout" => {
            println!("closing");
            // SAFETY: nothing uses stdout after this.
            drop(unsafe { File::from_raw_fd(1) });
            io::stdin().read_to_end(&mut Vec::new()).map(drop)
        }
        other => panic!("no case is named `{other}`"),
    }
}
