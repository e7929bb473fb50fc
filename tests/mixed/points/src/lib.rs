//! A crate whose work is done in C.

use std::ffi::{CStr, c_char};

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Point {
    pub x: f64,
    pub tag: u8,
}

#[derive(Debug)]
#[repr(C)]
pub struct Color(u8, u8, u8);

#[unsafe(no_mangle)]
extern "C" fn rust_gray(level: u8) -> Color {
    Color(level, level, level)
}

unsafe extern "C" {
    #[link_name = "points_tint"]
    pub safe fn tint(level: u8) -> Color;
    fn points_describe(
        points: *mut Point,
        len: usize,
        order: extern "C" fn(&Point, &Point) -> i32,
    ) -> *mut c_char;
    fn free(block: *mut c_char);
}

pub fn describe(points: &mut [Point; 3]) -> String {
    extern "C" fn order(one: &Point, other: &Point) -> i32 {
        one.x.total_cmp(&other.x) as i32
    }
    // SAFETY: the points are an array that is not empty, and the text is from `malloc`.
    unsafe {
        let text = points_describe(points.as_mut_ptr(), points.len(), order);
        let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
        free(text);
        copy
    }
}

/// Passes a structure by value in both directions, which cannot be done for AMD.
#[cfg(not(target_arch = "amdgpu"))]
pub fn mirror_twice(point: Point) -> Point {
    #[unsafe(no_mangle)]
    extern "C" fn rust_mirror(point: Point) -> Point {
        Point { x: -point.x, tag: point.tag + 1 }
    }
    unsafe extern "C" {
        safe fn points_mirror_twice(point: Point) -> Point;
    }
    points_mirror_twice(point)
}
