//! `<string.h>`, but for `memcpy`, `memmove`, `memset`, `memcmp` and `strlen`. Those are in
//! the runtime, where Rust's come from too.

use core::{cell::Cell, convert::identity, iter, ptr};

use memchr::arch::all::twoway;

use crate::{
    malloc::{Block, malloc},
    text::Text,
};

#[unsafe(no_mangle)]
unsafe extern "C" fn memchr(start: *const u8, wanted: i32, len: usize) -> *const u8 {
    let mut places = (0..len).map(|index| start.wrapping_add(index));
    // SAFETY: the caller's array goes on to the first match, or else has `len` bytes.
    places.find(|&place| unsafe { *place } == wanted as u8).unwrap_or(ptr::null())
}

#[unsafe(no_mangle)]
extern "C" fn strnlen(text: Text, limit: usize) -> usize {
    text.prefix(limit).len()
}

/// Copies `bytes` and a NUL to `to`, and returns the place of the NUL.
///
/// # Safety
///
/// There must be room for those at `to`, apart from `bytes`.
unsafe fn put(to: *mut u8, bytes: &[u8]) -> *mut u8 {
    // SAFETY: the caller vouches for the room.
    unsafe {
        to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        to.add(bytes.len()).write(0);
        to.add(bytes.len())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn stpcpy(to: *mut u8, from: Text) -> *mut u8 {
    // SAFETY: the caller has room for the string.
    unsafe { put(to, from.bytes()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strcpy(to: *mut u8, from: Text) -> *mut u8 {
    // SAFETY: the caller has room for the string.
    unsafe { put(to, from.bytes()) };
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncpy(to: *mut u8, from: Text, len: usize) -> *mut u8 {
    for (index, byte) in (0..len).zip(from.chain(iter::repeat(0))) {
        // SAFETY: the caller has room for `len` bytes.
        unsafe { to.add(index).write(byte) };
    }
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strcat(to: Text, from: Text) -> Text {
    // SAFETY: no string is as long as this limit.
    unsafe { strncat(to, from, usize::MAX) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncat(to: Text, from: Text, limit: usize) -> Text {
    // SAFETY: the caller has room for both strings at `to`.
    unsafe { put(to.as_ptr().add(to.count()), from.prefix(limit)) };
    to
}

#[unsafe(no_mangle)]
extern "C" fn strdup(text: Text) -> Block {
    strndup(text, usize::MAX)
}

#[unsafe(no_mangle)]
extern "C" fn strndup(text: Text, limit: usize) -> Block {
    let bytes = text.prefix(limit);
    // SAFETY: the block is new, and has room for the bytes and a NUL.
    malloc(bytes.len() + 1).inspect(|block| _ = unsafe { put(block.as_ptr(), bytes) })
}

fn compare(mut left: Text, mut right: Text, limit: usize, fold: impl Fn(u8) -> u8) -> i32 {
    for _ in 0..limit {
        let difference = i32::from(fold(left.peek())) - i32::from(fold(right.peek()));
        if difference != 0 || left.next().and(right.next()).is_none() {
            return difference;
        }
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn strcmp(left: Text, right: Text) -> i32 {
    strncmp(left, right, usize::MAX)
}

#[unsafe(no_mangle)]
extern "C" fn strncmp(left: Text, right: Text, limit: usize) -> i32 {
    compare(left, right, limit, identity)
}

#[unsafe(no_mangle)]
extern "C" fn strcasecmp(left: Text, right: Text) -> i32 {
    strncasecmp(left, right, usize::MAX)
}

#[unsafe(no_mangle)]
extern "C" fn strncasecmp(left: Text, right: Text, limit: usize) -> i32 {
    compare(left, right, limit, |byte| byte.to_ascii_lowercase())
}

/// The string from each of its bytes on, and last from its NUL.
fn suffixes(text: Text) -> impl Iterator<Item = Text> {
    iter::successors(Some(text), |&(mut rest)| rest.next().map(|_| rest))
}

fn contains(mut set: Text, byte: u8) -> bool {
    set.any(|member| member == byte)
}

#[unsafe(no_mangle)]
extern "C" fn strchr(text: Text, wanted: i32) -> Option<Text> {
    suffixes(text).find(|rest| rest.peek() == wanted as u8)
}

#[unsafe(no_mangle)]
extern "C" fn strrchr(text: Text, wanted: i32) -> Option<Text> {
    suffixes(text).filter(|rest| rest.peek() == wanted as u8).last()
}

#[unsafe(no_mangle)]
extern "C" fn strstr(haystack: Text, needle: Text) -> Option<Text> {
    let needle = needle.bytes();
    let finder = twoway::Finder::new(needle);
    // The searched prefix doubles, so the time is linear in the offset of the match, not in the
    // length of the haystack.
    let mut max_len = 2 * needle.len() + 64;
    loop {
        let prefix = haystack.prefix(max_len);
        if let Some(offset) = finder.find(prefix, needle) {
            // SAFETY: the offset is at or before the haystack's NUL.
            return unsafe { Text::from_ptr(haystack.as_ptr().add(offset)) };
        }
        if prefix.len() < max_len {
            return None;
        }
        max_len *= 2;
    }
}

#[unsafe(no_mangle)]
extern "C" fn strpbrk(text: Text, set: Text) -> Option<Text> {
    suffixes(text).find(|rest| contains(set, rest.peek()))
}

#[unsafe(no_mangle)]
extern "C" fn strspn(mut text: Text, set: Text) -> usize {
    text.eat_while(|byte| contains(set, byte))
}

#[unsafe(no_mangle)]
extern "C" fn strcspn(mut text: Text, set: Text) -> usize {
    text.eat_while(|byte| !contains(set, byte))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strtok(text: Option<Text>, separators: Text) -> Option<Text> {
    #[thread_local]
    static REST: Cell<Option<Text>> = Cell::new(None);
    // SAFETY: the caller's string can be written, and the place is this thread's own.
    unsafe { strtok_r(text, separators, REST.as_ptr()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strtok_r(
    text: Option<Text>,
    separators: Text,
    saved: *mut Option<Text>,
) -> Option<Text> {
    // SAFETY: without a string, the caller passes the place that the last call has filled.
    let mut rest = text.or_else(|| unsafe { *saved })?;
    rest.eat_while(|byte| contains(separators, byte));
    let token = rest;
    let len = rest.eat_while(|byte| !contains(separators, byte));
    // SAFETY: the caller's string and place can be written, and `rest` is past the new NUL.
    unsafe {
        rest.next().inspect(|_| token.as_ptr().add(len).write(0));
        saved.write(Some(rest));
    }
    (len != 0).then_some(token)
}
