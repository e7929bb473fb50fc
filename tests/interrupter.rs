//! An application stops a program, and keeps its signals to itself.

use std::{
    fs,
    io::{self, Read},
    num::NonZeroU8,
    thread,
};

use gpu_rt_host::{Config, DeviceId, End, Image, Process};
use gpu_rt_testing::{CHECKED, PROGRAMS};

#[test]
fn a_program_is_stopped_with_no_signal_handler() {
    let image = Image::read(&PROGRAMS.image("failures", CHECKED)).unwrap();
    let (mut reader, writer) = io::pipe().unwrap();
    let mut config = Config::inherit(["failures", "endless"]).unwrap();
    config.stdio[1] = writer.into();
    let mut process = Process::load(&image, DeviceId::Cpu, config).unwrap();
    let interrupter = process.interrupter();
    let watcher = thread::spawn(move || {
        reader.read_exact(&mut [0; "before\n".len()]).unwrap();
        let status = fs::read_to_string("/proc/self/status").unwrap();
        interrupter.interrupt(NonZeroU8::new(libc::SIGTERM as u8).unwrap());
        status
    });
    let outcome = process.run().unwrap();
    assert_eq!((outcome.status(), outcome.end), (143, End::Interrupted(15)));

    let status = watcher.join().unwrap();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t")).unwrap();
    let caught = u64::from_str_radix(caught, 16).unwrap();
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        assert_eq!(caught >> (signal - 1) & 1, 0, "signal {signal} has a handler");
    }
}
