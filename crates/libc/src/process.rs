//! The environment, and the ways in which a program ends.

use core::{ffi::c_void, iter};

use crate::{
    stdio::{self, STDERR},
    text::Text,
};

unsafe extern "C" {
    safe fn __gpu_rt_environment() -> *const Option<Text>;
    safe fn __gpu_rt_atexit(handler: extern "C" fn());
    safe fn __gpu_rt_destroy_at_exit(destructor: extern "C" fn(*mut c_void), object: *mut c_void);
    safe fn __gpu_rt_exit(code: i32) -> !;
    safe fn __gpu_rt_exit_at_once(code: i32) -> !;
    safe fn __gpu_rt_abort() -> !;
}

#[unsafe(no_mangle)]
extern "C" fn getenv(name: Text) -> Option<Text> {
    let mut places = iter::successors(Some(__gpu_rt_environment()), |at| Some(at.wrapping_add(1)));
    // SAFETY: the search stops at the null that ends the array.
    iter::from_fn(|| unsafe { *places.next()? }).find_map(|mut entry| {
        (name.into_iter().all(|byte| entry.eat(byte)) && entry.eat(b'=')).then_some(entry)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn atexit(handler: extern "C" fn()) -> i32 {
    __gpu_rt_atexit(handler);
    0
}

/// C++ names the shared object of each static that it registers, and an image is only one.
#[unsafe(no_mangle)]
static __dso_handle: u8 = 0;

#[unsafe(no_mangle)]
extern "C" fn __cxa_atexit(
    destructor: extern "C" fn(*mut c_void),
    object: *mut c_void,
    _handle: *const u8,
) -> i32 {
    __gpu_rt_destroy_at_exit(destructor, object);
    0
}

#[unsafe(no_mangle)]
extern "C" fn exit(code: i32) -> ! {
    __gpu_rt_exit(code)
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(code: i32) -> ! {
    __gpu_rt_exit_at_once(code)
}

#[unsafe(no_mangle)]
extern "C" fn abort() -> ! {
    __gpu_rt_abort()
}

#[cold]
#[inline(never)]
#[unsafe(no_mangle)]
extern "C" fn __assert_fail(condition: Text, place: Text, function: Text) -> ! {
    let (place, function) = (place.bytes(), function.bytes());
    let parts = [place, b": ", function, b": Assertion `", condition.bytes(), b"' failed.\n"];
    stdio::write_parts(&STDERR, &parts);
    abort()
}
