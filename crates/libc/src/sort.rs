//! `qsort` and `bsearch`.

use core::{cmp::Ordering, ptr};

type Compare = extern "C" fn(*const u8, *const u8) -> i32;

/// A heapsort, which needs neither memory nor a deep stack.
#[unsafe(no_mangle)]
unsafe extern "C" fn qsort(base: *mut u8, count: usize, size: usize, compare: Compare) {
    let at = |index: usize| base.wrapping_add(index * size);
    // SAFETY: each swap below is of two different elements of the caller's array.
    let swap = |one, other| unsafe { ptr::swap_nonoverlapping(at(one), at(other), size) };
    let is_less = |one, other| compare(at(one), at(other)) < 0;
    let sift_down = |mut parent: usize, len: usize| {
        while 2 * parent + 1 < len {
            let left = 2 * parent + 1;
            let child = left + usize::from(left + 1 < len && is_less(left, left + 1));
            if !is_less(parent, child) {
                break;
            }
            swap(parent, child);
            parent = child;
        }
    };
    (0..count / 2).rev().for_each(|parent| sift_down(parent, count));
    for last in (1..count).rev() {
        swap(0, last);
        sift_down(0, last);
    }
}

#[unsafe(no_mangle)]
extern "C" fn bsearch(
    key: *const u8,
    base: *const u8,
    count: usize,
    size: usize,
    compare: Compare,
) -> *const u8 {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        let element = base.wrapping_add(middle * size);
        match compare(key, element).cmp(&0) {
            Ordering::Less => high = middle,
            Ordering::Equal => return element,
            Ordering::Greater => low = middle + 1,
        }
    }
    ptr::null()
}
