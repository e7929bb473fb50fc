//! Walks the tables of constructors and destructors, which the link step has sorted by priority.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::env::{self, Strings};

type Entry = unsafe extern "C" fn(i32, Strings, Strings);

unsafe extern "C" {
    // Each is the start of a null-terminated array.
    static __gpu_rt_init_array: [Option<Entry>; 0];
    static __gpu_rt_fini_array: [Option<Entry>; 0];
}

/// The body of `_begin`.
#[unsafe(export_name = "__gpu_rt_init")]
unsafe extern "C" fn init(argc: i32, argv: Strings, envp: Strings) {
    // SAFETY: `_begin` passes the loader's arrays. The table ends in a null, and the link step
    // gave each of its entries this signature.
    unsafe {
        env::store(argv, envp);
        let mut entry = (&raw const __gpu_rt_init_array).cast::<Option<Entry>>();
        while let Some(constructor) = *entry {
            constructor(argc, argv, envp);
            entry = entry.add(1);
        }
    }
}

/// Runs the last destructor that has not been started, and says whether there was one.
///
/// Only the thread that won `exit` calls this, though a destructor may call `exit` again.
pub fn run_next_destructor() -> bool {
    static STARTED: AtomicUsize = AtomicUsize::new(0);

    let table = (&raw const __gpu_rt_fini_array).cast::<Option<Entry>>();
    // SAFETY: the search stops at the null that ends the table.
    let len = (0..).take_while(|&index| unsafe { *table.add(index) }.is_some()).count();
    let Some(index) = len.checked_sub(STARTED.fetch_add(1, Relaxed) + 1) else { return false };
    // SAFETY: the entry is before the null, and the link step made it ignore its arguments.
    unsafe { (*table.add(index)).unwrap_unchecked()(0, core::ptr::null(), core::ptr::null()) };
    true
}
