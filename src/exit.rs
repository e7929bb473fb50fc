//! `exit`, `atexit` and `abort` on a device, where any number of threads may call them at once.

use alloc::boxed::Box;
use core::{
    ffi::c_void,
    ptr,
    sync::atomic::{
        AtomicI32, AtomicPtr, AtomicU32,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use gpu_rt_abi::handover::Ending;

use crate::{ending, init, thread, warp::Lanes};

enum Action {
    Call(extern "C" fn()),
    /// The destructor of a C++ object, and that object.
    Destroy(extern "C" fn(*mut c_void), *mut c_void),
}

struct Handler {
    action: Action,
    older: *mut Handler,
}

/// The newest handler. Nodes are never freed, so the list has no ABA problem.
static HANDLERS: AtomicPtr<Handler> = AtomicPtr::new(ptr::null_mut());

#[unsafe(export_name = "__gpu_rt_atexit")]
pub extern "C" fn atexit(run: extern "C" fn()) {
    register(Action::Call(run));
}

#[unsafe(export_name = "__gpu_rt_destroy_at_exit")]
extern "C" fn destroy_at_exit(destructor: extern "C" fn(*mut c_void), object: *mut c_void) {
    register(Action::Destroy(destructor, object));
}

fn register(action: Action) {
    let handler = Box::into_raw(Box::new(Handler { action, older: ptr::null_mut() }));
    HANDLERS.update(Release, Relaxed, |older| {
        // SAFETY: no other thread has the node until this update succeeds.
        unsafe { (*handler).older = older };
        handler
    });
}

/// Runs the newest handler that has not been started, and says whether there was one.
pub fn run_next_handler() -> bool {
    // SAFETY: a node on the list is complete, constant and never freed.
    let node = |handler: *mut Handler| unsafe { handler.as_ref() };
    let newest = HANDLERS.try_update(Acquire, Acquire, |newest| Some(node(newest)?.older));
    let run = |handler: &Handler| match handler.action {
        Action::Call(run) => run(),
        Action::Destroy(destructor, object) => destructor(object),
    };
    newest.ok().and_then(node).map(run).is_some()
}

/// The body of `_end`, and `process::exit`.
#[unsafe(export_name = "__gpu_rt_exit")]
pub extern "C" fn exit(code: i32) -> ! {
    /// One more than the slot of the thread that called first.
    static WINNER: AtomicU32 = AtomicU32::new(0);
    static CODE: AtomicI32 = AtomicI32::new(0);

    let me = thread::slot() + 1;
    let lanes = Lanes::active();
    let winner = WINNER.compare_exchange(0, me, Relaxed, Relaxed);
    if winner.is_ok() {
        CODE.store(code, Relaxed);
    }
    // A handler that calls `exit` comes here again, and carries on with the remaining ones.
    if winner.is_ok() || winner == Err(me) {
        while !ending::has_ended() && (run_next_handler() || init::run_next_destructor()) {}
        ending::announce(Ending::Exit, CODE.load(Relaxed));
    }
    // On AMD a lane that leaves takes its wave along, so the losers wait for a winner among them.
    lanes.sync();
    thread::exit()
}

/// C's `_Exit`, which runs no handlers.
#[unsafe(export_name = "__gpu_rt_exit_at_once")]
extern "C" fn exit_at_once(code: i32) -> ! {
    let lanes = Lanes::active();
    ending::announce(Ending::Exit, code);
    lanes.sync();
    thread::exit()
}

/// `process::abort`. The link step also turns each `llvm.trap` into a call of this.
#[unsafe(export_name = "__gpu_rt_abort")]
pub extern "C" fn abort() -> ! {
    ending::fail(Ending::Abort)
}
