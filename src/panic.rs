//! The panic handler: the first few threads print their message, and the loader prints the count.

use core::{
    fmt::Arguments,
    panic::{Location, PanicInfo},
};

use gpu_rt_abi::handover::{Ending, PANIC_MESSAGES};

use crate::{ending, handover, io::print::last_words, region, thread, warp::Lanes};

/// Prints where and why the thread panicked, and ends the program with 101.
#[cold]
pub fn panic(info: &PanicInfo<'_>) -> ! {
    if thread::begin_panic() {
        report(Ending::Abort, format_args!("thread panicked while processing panic. aborting.\n"));
    }
    let ([thread, block], message) = (region::origin(), info.message());
    let location = info.location().unwrap_or(Location::caller());
    report(
        Ending::Panic,
        format_args!("thread {thread} of block {block} panicked at {location}:\n{message}\n"),
    )
}

/// What the link step puts in place of `alloc`'s handler, which would panic where `std` aborts.
#[unsafe(export_name = "__gpu_rt_alloc_error")]
extern "C" fn alloc_error(size: usize, _align: usize) -> ! {
    let help = "help: `--heap-size` sets the heap's limit";
    report(Ending::Abort, format_args!("memory allocation of {size} bytes failed\n{help}\n"))
}

/// Ends the program with 101, once `std` has printed a panic's message.
#[unsafe(export_name = "__gpu_rt_panicked")]
extern "C" fn panicked() -> ! {
    handover::count_panic();
    ending::fail(Ending::Panic)
}

fn report(ending: Ending, message: Arguments<'_>) -> ! {
    let lanes = Lanes::active();
    if handover::count_panic() < PANIC_MESSAGES.into() {
        last_words(message);
        ending::announce(ending, 0);
    }
    // On AMD a lane that leaves takes its wave along, so all wait for those that print.
    lanes.sync();
    thread::exit()
}

/// The two items that a program without `std` must have once.
#[doc(hidden)]
#[macro_export]
macro_rules! __freestanding {
    () => {
        #[panic_handler]
        fn panic(info: &::core::panic::PanicInfo<'_>) -> ! {
            $crate::__private::panic(info)
        }

        #[global_allocator]
        static HEAP: $crate::__private::Heap = $crate::__private::Heap;
    };
}
