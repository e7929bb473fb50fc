//! A thread on which no system call that takes a path or a socket is performed.
//!
//! The kernel lets through only the calls listed here, and fails every other with `EPERM`. Threads
//! inherit that, so the real server can be given any request: it reaches nothing but memory files.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    sync::{LazyLock, mpsc},
    thread,
};

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const MEMORY: [c_long; 6] = [SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap];

#[rustfmt::skip]
const THREADS: [c_long; 17] = [
    SYS_clock_gettime, SYS_clock_nanosleep, SYS_clone, SYS_clone3, SYS_exit, SYS_exit_group,
    SYS_futex, SYS_getpid, SYS_getrandom, SYS_gettid, SYS_rseq, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_sched_getaffinity, SYS_sched_yield, SYS_set_robust_list, SYS_sigaltstack,
];

#[rustfmt::skip]
const OPEN_FILES: [c_long; 9] = [
    SYS_close, SYS_fcntl, SYS_fstat, SYS_ftruncate, SYS_lseek, SYS_memfd_create, SYS_pread64,
    SYS_read, SYS_write,
];

fn confine() -> Result<(), seccompiler::Error> {
    let calls = MEMORY.into_iter().chain(THREADS).chain(OPEN_FILES);
    let mut allowed: BTreeMap<_, _> = calls.map(|call| (call, Vec::new())).collect();
    // This is how `std` asks about a file that is open.
    let flag = AT_EMPTY_PATH as u64;
    let of_descriptor =
        SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag)?;
    allowed.insert(SYS_statx, vec![SeccompRule::new(vec![of_descriptor])?]);
    let (refuse, arch) = (SeccompAction::Errno(EPERM as u32), std::env::consts::ARCH.try_into()?);
    let filter = SeccompFilter::new(allowed, refuse, SeccompAction::Allow, arch)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

type Job = Box<dyn FnOnce() + Send>;

/// Does `work` on that thread.
pub fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static JOBS: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (sender, jobs) = mpsc::channel::<Job>();
        let own_file = tempfile::NamedTempFile::new().unwrap();
        assert!(fs::metadata(&own_file).is_ok());
        let (ready, readiness) = mpsc::channel();
        let path = own_file.path().to_owned();
        thread::spawn(move || {
            confine().expect("cannot confine the server, so it is given no request");
            assert_eq!(fs::metadata(path).unwrap_err().kind(), ErrorKind::PermissionDenied);
            ready.send(()).unwrap();
            jobs.into_iter().for_each(|job| job());
        });
        readiness.recv().expect("the server is not confined");
        sender
    });
    let (sender, result) = mpsc::channel();
    JOBS.send(Box::new(move || _ = sender.send(work()))).expect("the server has panicked");
    result.recv().expect("the server has panicked")
}
