//! How a program ends. With no host to tell, its status goes where `_start`'s `ret` points.

use core::{
    fmt::NumBuffer,
    panic::{Location, PanicInfo},
    ptr,
    sync::atomic::{
        AtomicI32, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use gpu_rt_abi::{call::STDERR, handover::Ending, status};

use crate::{arch, exit::run_next_handler, grid, init::run_next_destructor};

/// Zero, then the first [`Ending`] with its status.
static ENDING: AtomicU64 = AtomicU64::new(0);

/// The `ret` of `_start`, which `_end` is not given.
static RET: AtomicPtr<i32> = AtomicPtr::new(ptr::null_mut());

/// The place of a panic, and what is still to be printed of a failure.
static mut LAST_WORDS: (Option<&Location<'_>>, &str) = (None, "");
static HAS_LAST_WORDS: AtomicU32 = AtomicU32::new(0);

fn status() -> Option<i32> {
    Ending::decode(ENDING.load(Relaxed)).map(|(_, status)| status)
}

/// Ends the program, and says whether it had not ended already.
fn announce(ending: Ending, status: i32) -> bool {
    ENDING.compare_exchange(0, ending.encode(status), Relaxed, Relaxed).is_ok()
}

#[unsafe(export_name = "__gpu_rt_spirv_has_exited")]
extern "C" fn has_ended() -> bool {
    status().is_some()
}

#[unsafe(export_name = "__gpu_rt_spirv_exit")]
pub extern "C" fn exit(code: i32) -> ! {
    /// One more than the index of the thread that called first.
    static WINNER: AtomicUsize = AtomicUsize::new(0);
    static CODE: AtomicI32 = AtomicI32::new(0);

    let me = grid::thread_index() + 1;
    let winner = WINNER.compare_exchange(0, me, Relaxed, Relaxed);
    if winner.is_ok() {
        CODE.store(code, Relaxed);
    }
    if winner.is_ok() || winner == Err(me) {
        while !has_ended() && (run_next_handler() || run_next_destructor()) {}
        announce(Ending::Exit, CODE.load(Relaxed));
    }
    arch::exit_thread()
}

#[unsafe(export_name = "__gpu_rt_spirv_abort")]
pub extern "C" fn abort() -> ! {
    abort_with("")
}

#[unsafe(export_name = "__gpu_rt_spirv_alloc_error")]
extern "C" fn alloc_error(_size: usize, _align: usize) -> ! {
    abort_with("memory allocation failed\nhelp: the heap of a SPIR-V image has 16 MiB")
}

/// What the link step puts in the place of a call that it has no more copies of a function for.
#[unsafe(export_name = "__gpu_rt_spirv_too_deep")]
extern "C" fn too_deep() -> ! {
    abort_with("stack overflow: calls through pointers nest deeper than a SPIR-V image allows")
}

fn abort_with(message: &'static str) -> ! {
    fail(Ending::Abort, None, message)
}

/// The panic handler. It keeps only a message that is a literal, so that no function that can panic
/// needs `core::fmt` and its calls through pointers.
pub fn panic(info: &PanicInfo<'_>) -> ! {
    // SAFETY: every location is a constant.
    let place = info.location().map(|place| unsafe { &*ptr::from_ref(place).cast() });
    fail(Ending::Panic, place, info.message().as_str().unwrap_or_default())
}

/// Calls nothing, since a consumer may follow every path that leads here.
#[cold]
#[inline(never)]
fn fail(ending: Ending, place: Option<&'static Location<'static>>, message: &'static str) -> ! {
    let status = if ending == Ending::Panic { status::PANIC } else { status::ABORT };
    if announce(ending, status.into()) {
        // SAFETY: only the thread that ends the program writes this, and none reads it yet.
        unsafe { LAST_WORDS = (place, message) };
        HAS_LAST_WORDS.store(1, Release);
    }
    arch::exit_thread()
}

fn print_last_words() {
    if HAS_LAST_WORDS.swap(0, Acquire) == 0 {
        return;
    }
    // SAFETY: the flag says that the one write is done.
    let (place, message) = unsafe { LAST_WORDS };
    let say =
        |parts: &[&str]| parts.iter().for_each(|part| _ = super::write(STDERR, part.as_bytes()));
    if let Some(place) = place {
        let (line, column) = (&mut NumBuffer::new(), &mut NumBuffer::new());
        let (line, column) = (place.line().format_into(line), place.column().format_into(column));
        say(&["a thread panicked at ", place.file(), ":", line, ":", column, "\n"]);
    }
    if !message.is_empty() {
        say(&[message, "\n"]);
    }
}

/// The last thing that each thread of `_start` does, however it has ended.
#[unsafe(export_name = "__gpu_rt_spirv_after_start")]
unsafe extern "C" fn after_start(ret: *mut i32) {
    if grid::thread_index() == 0 {
        RET.store(ret, Relaxed);
    }
    if let Some(status) = status() {
        // SAFETY: `ret` is an aligned `i32` in device memory, which threads access atomically.
        unsafe { AtomicI32::from_ptr(ret) }.fetch_or(status, Relaxed);
        print_last_words();
    }
}

/// The last thing that `_end` does.
#[unsafe(export_name = "__gpu_rt_spirv_after_end")]
extern "C" fn after_end() {
    print_last_words();
    // SAFETY: the launcher keeps `ret` until `_end` has finished, and this is its only thread.
    if let (Some(ret), Some(status)) = (unsafe { RET.load(Relaxed).as_mut() }, status()) {
        *ret = status;
    }
}
