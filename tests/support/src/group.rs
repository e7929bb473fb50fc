//! A command in a process group of its own, as a shell starts one, for the tests of signals.

use std::{
    ffi::c_int,
    fs,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::Finished;

/// Panics unless `holds` comes true long before anything but a hang would have.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A command that is running. Dropping it kills what is left of its group.
pub struct Group {
    command: String,
    id: c_int,
    child: Option<Child>,
}

impl Group {
    /// Starts `command`, with no signal ignored.
    pub fn start(command: &mut Command) -> Self {
        let reset = || {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
                // SAFETY: this installs no handler.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe { command.pre_exec(reset) };
        let child = command.stdin(Stdio::null()).process_group(0).spawn().unwrap();
        Self { command: format!("{command:?}"), id: child.id() as c_int, child: Some(child) }
    }

    /// Waits until `holds`, and panics if the command ends first.
    #[track_caller]
    pub fn runs_until(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        let child = self.child.as_mut().unwrap();
        wait_until(what, || holds() || child.try_wait().unwrap().is_some());
        if !holds() {
            self.finish().check(false, &format!("a run until {what}"));
        }
    }

    /// Sends `signal` to the command alone, as `kill` does.
    pub fn signal(&self, signal: c_int) {
        // SAFETY: the call has no conditions.
        assert_eq!(unsafe { libc::kill(self.id, signal) }, 0);
    }

    /// Sends `signal` to the whole group, as a terminal does.
    pub fn signal_all(&self, signal: c_int) {
        // SAFETY: the call has no conditions.
        assert_eq!(unsafe { libc::killpg(self.id, signal) }, 0);
    }

    /// Takes the command's piped output, and waits until no process of the group is left.
    pub fn finish(&mut self) -> Finished {
        let child = self.child.take().unwrap();
        let reader = thread::spawn(|| child.wait_with_output().unwrap());
        wait_until("the group has ended", || !self.is_alive());
        Finished { command: self.command.clone(), output: reader.join().unwrap() }
    }

    fn is_alive(&self) -> bool {
        let is_member = |stat: String| {
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
            fields[0] != "Z" && fields[2].parse() == Ok(self.id)
        };
        let is_process =
            |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit();
        let processes = fs::read_dir("/proc").unwrap().flatten().filter(is_process);
        processes.flat_map(|entry| fs::read_to_string(entry.path().join("stat"))).any(is_member)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.is_alive() {
            // SAFETY: the call has no conditions.
            unsafe { libc::killpg(self.id, libc::SIGKILL) };
        }
    }
}

impl Finished {
    /// Checks that the command has died of `signal`.
    #[track_caller]
    pub fn died_of(&self, signal: c_int) -> &Self {
        self.check(self.output.status.signal() == Some(signal), &format!("signal {signal}"))
    }
}
