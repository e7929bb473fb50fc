//! Calls C and C++ from the threads of `std`, to be compared with a native run.

use std::{ffi::c_char, thread};

unsafe extern "C" {
    safe fn count(mark: i32) -> i32;
    fn snprintf(buffer: *mut c_char, size: usize, template: *const c_char, ...) -> i32;
}

fn main() {
    count(0);
    let keeps_errno = |mark| (count(mark), thread::yield_now(), count(0)).2 == mark;
    let threads: Vec<_> = (1..=4).map(|mark| thread::spawn(move || keeps_errno(mark))).collect();
    assert!(threads.into_iter().all(|thread| thread.join().unwrap()));

    let mut buffer = [0_u8; 8];
    // SAFETY: the size is that of `buffer`, and the arguments match the template.
    unsafe { snprintf(buffer.as_mut_ptr().cast(), buffer.len(), c"%d %.2f".as_ptr(), -7, 2.5) };
    assert_eq!(&buffer, b"-7 2.50\0");

    let mut points = [(3.5, 1), (-2.0, 2), (0.25, 3)].map(|(x, tag)| points::Point { x, tag });
    eprintln!("{}, {:?}", points::describe(&mut points), points::tint(7));
    #[cfg(not(target_arch = "amdgpu"))]
    eprintln!("{:?}", points::mirror_twice(points[0]));
}
