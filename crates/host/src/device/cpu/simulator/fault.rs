//! Ends the simulator with a reason that the loader can read.

use std::{
    ffi::{c_int, c_void},
    fmt::Arguments,
    mem, ptr,
    sync::{
        OnceLock,
        atomic::{
            AtomicBool,
            Ordering::{Relaxed, Release},
        },
    },
};

use super::{super::protocol::Status, stack};

static STATUS: OnceLock<&Status> = OnceLock::new();

pub fn install(status: &'static Status) {
    STATUS.get_or_init(|| status);
    // SAFETY: the handler has the signature that `SA_SIGINFO` asks for, and allocates nothing.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        for signal in
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT]
        {
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
        // These often reach the whole group, and are the loader's to act on. If it dies of one,
        // its socket closes, which ends this process too.
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
}

/// Gives the calling thread a stack for the handler, since the fault may be that of a full one.
pub fn prepare_thread() {
    let memory = vec![0_u8; 64 << 10].leak();
    let stack =
        libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
    // SAFETY: the memory is never freed.
    unsafe { libc::sigaltstack(&raw const stack, ptr::null_mut()) };
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes the details of the signal.
    let address = unsafe { (*info).si_addr() } as u64;
    match signal {
        libc::SIGSEGV | libc::SIGBUS => {
            if stack::is_guard(address) {
                STATUS.get().inspect(|status| status.overflowed.store(1, Release));
            }
            raise(format_args!("illegal address {address:#x}"))
        }
        libc::SIGFPE => raise(format_args!("arithmetic fault")),
        _ => raise(format_args!("illegal instruction or trap")),
    }
}

pub fn raise(reason: Arguments<'_>) -> ! {
    static RAISED: AtomicBool = AtomicBool::new(false);
    while RAISED.swap(true, Relaxed) {
        // Another thread is giving its reason, and will end the process.
        std::thread::yield_now();
    }
    STATUS.get().inspect(|status| status.explain(reason));
    leave()
}

pub fn leave() -> ! {
    // SAFETY: this ends the process at once, with no handler running beside the other threads.
    unsafe { libc::_exit(0) }
}
