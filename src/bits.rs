//! Any value as 32-bit words, which is how lanes exchange it.

use core::mem::MaybeUninit;

unsafe extern "C" {
    /// LLVM's `freeze`: bits that are not initialized become some fixed ones.
    safe fn __gpu_rt_link_freeze(word: MaybeUninit<u32>) -> u32;
}

#[repr(C)]
struct Padded<T>(MaybeUninit<T>, [u32; 0]);

/// The number of words that hold a `T`.
pub const fn words<T>() -> usize {
    size_of::<Padded<T>>() / 4
}

/// Replaces each of `len` words by what `change` makes of its index and its frozen bits.
///
/// # Safety
///
/// The words must be aligned, and the caller's to read and write.
#[inline(always)]
pub unsafe fn map_words(
    start: *mut MaybeUninit<u32>,
    len: usize,
    mut change: impl FnMut(usize, u32) -> u32,
) {
    for index in 0..len {
        // SAFETY: the caller vouches for the words.
        let word = unsafe { &mut *start.add(index) };
        word.write(change(index, __gpu_rt_link_freeze(*word)));
    }
}

/// [`map_words`] for a copy of `value`.
#[inline(always)]
pub fn map<T>(value: &MaybeUninit<T>, change: impl FnMut(usize, u32) -> u32) -> MaybeUninit<T> {
    let mut copy = MaybeUninit::<Padded<T>>::uninit();
    let start = copy.as_mut_ptr().cast::<MaybeUninit<T>>();
    // SAFETY: the copy starts with room for a `T`, and is a whole number of aligned words.
    unsafe {
        start.copy_from_nonoverlapping(value, 1);
        map_words(start.cast(), words::<T>(), change);
        start.read()
    }
}
