//! Moves, fills and compares memory, and checks each byte by volatile accesses, which no optimizer
//! turns into the function under test.

#![no_std]
#![no_main]

use core::{
    ffi::{c_char, c_void},
    hint::black_box,
    ptr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use gpu_rt::{grid, vec, vec::Vec};
use gpu_rt_test_programs::{argument, cases, hash};

cases![short, comparisons, long, vectors, shared, every_thread];

unsafe extern "C" {
    fn memcmp(left: *const c_void, right: *const c_void, len: usize) -> i32;
    fn bcmp(left: *const c_void, right: *const c_void, len: usize) -> i32;
    fn strlen(text: *const c_char) -> usize;
}

/// Memory that is aligned to 16, in which every byte tells its place.
#[derive(Clone, Copy)]
struct Area(*mut u8, usize);

impl Area {
    fn new(len: usize) -> Self {
        let area = Self(Vec::<u128>::with_capacity(len / 16 + 1).leak().as_mut_ptr().cast(), len);
        area.restore(0, len);
        area
    }

    fn at(self, offset: usize) -> *mut u8 {
        assert!(offset <= self.1);
        black_box(self.0.wrapping_add(offset))
    }

    fn set(self, offset: usize, byte: u8) {
        assert!(offset < self.1);
        // SAFETY: the byte is in the area, which is the thread's own.
        unsafe { self.0.add(offset).write_volatile(byte) }
    }

    fn restore(self, start: usize, len: usize) {
        (start..start + len).for_each(|offset| self.set(offset, hash(offset) as u8));
    }

    /// Checks the bytes that were to be written and those around them, and restores them.
    fn expect(self, to: usize, len: usize, expected: impl Fn(usize) -> u8) {
        for offset in to.saturating_sub(32)..(to + len + 32).min(self.1) {
            let inside = offset.checked_sub(to).filter(|&index| index < len);
            // SAFETY: as in `set`.
            let found = unsafe { self.0.add(offset).read_volatile() };
            assert_eq!(
                found,
                inside.map_or(hash(offset) as u8, &expected),
                "{offset} of {to}+{len}"
            );
        }
        self.restore(to, len);
    }

    fn check_move(self, to: usize, from: usize, len: usize) {
        assert!(to.max(from) + len <= self.1);
        // SAFETY: both ranges are in the area, and the second call is for those that are apart.
        unsafe {
            match to.abs_diff(from) < len {
                true => ptr::copy(self.at(from), self.at(to), black_box(len)),
                false => ptr::copy_nonoverlapping(self.at(from), self.at(to), black_box(len)),
            }
        }
        self.expect(to, len, |index| hash(from + index) as u8);
    }

    fn check_fill(self, to: usize, len: usize) {
        assert!(to + len <= self.1);
        let byte = hash(to ^ len) as u8;
        // SAFETY: the range is in the area.
        unsafe { self.at(to).write_bytes(byte, black_box(len)) };
        self.expect(to, len, |_| byte);
    }
}

/// Every length that takes its own way through the code, at every pair of alignments, with and
/// without an overlap on either side.
fn short() {
    let area = Area::new(1024);
    for len in (0..100).chain([127, 128, 147, 148, 163, 211]) {
        for to in 400..416 {
            area.check_fill(to, len);
            let distances = (0..=17).chain([63, 64, 65, 300]);
            for from in distances.flat_map(|distance| [to - distance, to + distance]) {
                area.check_move(to, from, len);
            }
        }
    }
}

fn comparisons() {
    let (left, right) = (Area::new(256), Area::new(256));
    for (first, second) in (0..16).flat_map(|first| (0..16).map(move |second| (first, second))) {
        for index in 0..200 {
            left.set(first + index, index as u8 / 2 + 1);
            right.set(second + index, index as u8 / 2 + 1);
        }
        let (one, other) = (left.at(first), right.at(second));
        for place in 0..130 {
            // A difference of the other sign follows, and bytes compare as unsigned.
            right.set(second + place, 0x80 + place as u8 / 2);
            right.set(second + place + 1, 0);
            // SAFETY: both areas have 200 bytes from these places, and the right one a NUL in them.
            unsafe {
                for len in [place, place + 1, 150].map(black_box) {
                    let (one, other) = (one.cast(), other.cast());
                    let expected = -i32::from(len > place);
                    assert_eq!(memcmp(one, other, len).signum(), expected);
                    assert_eq!(memcmp(other, one, len).signum(), -expected);
                    assert_eq!(bcmp(one, other, len) != 0, len > place);
                }
                assert_eq!(strlen(other.cast()), place + 1);
            }
            right.set(second + place, place as u8 / 2 + 1);
        }
    }
}

fn size() -> usize {
    argument(2).parse().unwrap()
}

/// Lengths around the argument, at distances that take one launch, several, or a place between.
fn long() {
    let size = size();
    let area = Area::new(4 * size + 256);
    let distances = [1, 16, 4099, size / 2 + 5, size - 1, size + 64, size + 68];
    for (round, distance) in distances.into_iter().enumerate() {
        let (near, len) = (32 + 5 * round, size + 7 * round);
        area.check_move(near, near + distance, len);
        area.check_move(near + distance, near, len);
    }
    area.check_move(48, 48, size);
    for (to, len) in [(32, 4 * size), (33, 4 * size + 21)] {
        area.check_fill(to, len);
    }
}

/// What `alloc` makes of them, for vectors of the argument's bytes.
fn vectors() {
    let len = size() / 4;
    let is = |items: &[u32], expected: &dyn Fn(usize) -> u32| {
        // SAFETY: a reference can be read.
        (0..).zip(items).all(|(index, item)| unsafe { ptr::read_volatile(item) } == expected(index))
    };
    drop(black_box(vec![0xffff_ffff_u32; len]));
    assert!(is(&vec![0; len], &|_| 0));

    let mut items = vec![black_box(0x0102_0304); len];
    assert!(items.len() == len && is(&items, &|_| 0x0102_0304));
    items[3..len - 2].fill(black_box(7));
    items.resize(2 * len + 1, 9);
    let filled = |index| {
        if index >= len {
            9
        } else if (3..len - 2).contains(&index) {
            7
        } else {
            0x0102_0304
        }
    };
    assert!(items.len() == 2 * len + 1 && is(&items, &filled));

    let mut odd = vec![black_box([1_u8, 2, 3]); len];
    odd[1..].fill(black_box([4, 5, 6]));
    assert!(odd[0] == [1, 2, 3] && odd[1..].iter().all(|&item| black_box(item) == [4, 5, 6]));

    let mut counted: Vec<u32> = (0..len as u32).collect();
    // The clone lies behind it, so it must move to grow.
    let clone = black_box(counted.clone());
    counted.reserve(4 * len);
    counted.insert(0, u32::MAX);
    assert!(
        is(&counted, &|index| (index as u32).wrapping_sub(1)) && is(&clone, &|index| index as u32)
    );
}

/// Another kernel would find its own memory at these addresses.
fn shared() {
    #[gpu_rt::shared]
    static TILE: [u128; 2560];

    let area = Area(TILE.as_ptr().cast(), 40 << 10);
    area.restore(0, area.1);
    area.check_move(0, 20 << 10, 20 << 10);
    area.check_fill(0, 40 << 10);
}

/// All threads copy at once, and then all but one wait for it to copy.
fn every_thread() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let size = size();
    let area = Area::new(2 * size + 64);
    area.check_move(grid::thread_index() % 40, 20, 2 * size);
    if grid::thread_index() == 0 {
        area.check_move(size, 0, size);
        IS_DONE.store(true, Relaxed);
    } else if grid::block_index() != 0 {
        while !IS_DONE.load(Relaxed) {
            core::hint::spin_loop();
        }
    }
}
