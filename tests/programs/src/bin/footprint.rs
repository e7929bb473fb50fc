//! Workloads for the heap's size. Each takes a seed and the mebibytes to aim for, and the destructor
//! prints the most bytes that were allocated at once.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::alloc::{Layout, alloc, dealloc, realloc};
use core::{
    hint::black_box,
    mem, ptr,
    sync::atomic::{
        AtomicPtr, AtomicUsize,
        Ordering::{AcqRel, Relaxed},
    },
};

use gpu_rt::{grid, println, vec::Vec};
use gpu_rt_test_programs::{argument, cases, hash};

cases![vectors, vector_after_blocks, changing_sizes, worst_sizes, replacements, other_threads];

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[gpu_rt::dtor]
fn report() {
    println!("{}", PEAK.load(Relaxed));
}

/// A block that starts with its size, and has a mark at its end.
struct Block(*mut usize);

impl Block {
    fn layout(size: usize) -> Layout {
        Layout::from_size_align(size, 8).unwrap()
    }

    /// # Safety
    ///
    /// `start` must be null or a block of `size` bytes, at least 9, that has had `before` until now.
    unsafe fn noted(start: *mut u8, before: usize, size: usize) -> Self {
        assert!(!black_box(start).is_null());
        let change = size.wrapping_sub(before);
        PEAK.fetch_max(LIVE.fetch_add(change, Relaxed).wrapping_add(change), Relaxed);
        // SAFETY: the caller vouches for the block.
        unsafe { (*start.cast(), *start.add(size - 1)) = (size, hash(size) as u8) };
        Self(start.cast())
    }

    fn new(size: usize) -> Self {
        // SAFETY: the layout is not empty, and the block is new.
        unsafe { Self::noted(alloc(Self::layout(size.max(16))), 0, size.max(16)) }
    }

    fn size(&self) -> usize {
        // SAFETY: the block is this one's, and `noted` has written both places.
        unsafe {
            assert_eq!(*self.0.cast::<u8>().add(*self.0 - 1), hash(*self.0) as u8);
            *self.0
        }
    }

    /// Even where this moves the block, only its new size counts.
    fn grow(&mut self, size: usize) {
        let before = self.size();
        // SAFETY: the block has this layout, and the moved one takes its place.
        unsafe {
            self.0 = realloc(self.0.cast(), Self::layout(before), size).cast();
            assert_eq!(self.size(), before);
            mem::forget(Self::noted(self.0.cast(), before, size));
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        LIVE.fetch_sub(self.size(), Relaxed);
        // SAFETY: the block has this layout, and is not used again.
        unsafe { dealloc(self.0.cast(), Self::layout(self.size())) }
    }
}

struct Dice(usize);

impl Dice {
    /// The thread's own, and the bytes to aim for.
    fn from_arguments() -> (Self, usize) {
        let [seed, mebibytes] = [2, 3].map(|index| argument(index).parse::<usize>().unwrap());
        (Self(hash(seed << 32 | grid::thread_index())), mebibytes << 20)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0 = hash(self.0);
        (self.0 >> 8) % limit
    }

    /// From 2 to the power of `least` to below that of `most`, as likely in each doubling.
    fn size(&mut self, least: usize, most: usize) -> usize {
        let low = 1 << (least + self.below(most - least));
        low + self.below(low)
    }

    fn drop_in_any_order(&mut self, mut blocks: Vec<Block>) {
        while !blocks.is_empty() {
            blocks.swap_remove(self.below(blocks.len()));
        }
    }
}

fn has_room(goal: usize) -> bool {
    LIVE.load(Relaxed) < goal
}

fn fill(goal: usize, mut size: impl FnMut() -> usize) -> Vec<Block> {
    core::iter::from_fn(|| has_room(goal).then(|| Block::new(size()))).collect()
}

/// Some vectors double, the smallest of two first, while small blocks come and stay.
fn vectors() {
    let (mut dice, goal) = Dice::from_arguments();
    let mut vectors: Vec<_> = (0..dice.size(0, 7)).map(|_| Block::new(dice.size(4, 8))).collect();
    let mut others = Vec::new();
    while has_room(goal) {
        let pair = [(); 2].map(|()| dice.below(vectors.len()));
        let chosen = pair.into_iter().min_by_key(|&index| vectors[index].size()).unwrap();
        let vector = &mut vectors[chosen];
        vector.grow(2 * vector.size());
        others.push(Block::new(dice.size(4, 12)));
    }
}

/// A vector that lies behind what has been freed grows to as much.
fn vector_after_blocks() {
    let (mut dice, goal) = Dice::from_arguments();
    let size = dice.size(11, 22);
    let blocks = fill(goal, || size);
    let mut vector = Block::new(goal / 64);
    dice.drop_in_any_order(blocks);
    while has_room(goal) {
        vector.grow(2 * vector.size());
    }
}

fn changing_sizes() {
    let (mut dice, goal) = Dice::from_arguments();
    for _ in 0..6 {
        let size = dice.size(10, 21);
        dice.drop_in_any_order(fill(goal, || size));
    }
}

/// Those that are rounded up the most.
fn worst_sizes() {
    let (mut dice, goal) = Dice::from_arguments();
    for kibibytes in [4, 8, 32, 64, 80, 112, 128, 160, 192, 256] {
        dice.drop_in_any_order(fill(goal, || (kibibytes << 10) + 1));
    }
}

/// Blocks of all sizes take each other's places, each five times on average.
fn replacements() {
    let (mut dice, goal) = Dice::from_arguments();
    let most = 14 + dice.below(9);
    let mut blocks = fill(goal, || dice.size(most - 6, most));
    for _ in 0..5 * blocks.len() {
        let index = dice.below(blocks.len());
        blocks[index] = Block::new(dice.size(most - 6, most));
    }
}

/// Each block is freed by whichever thread comes to its place next, and the sizes change meanwhile.
fn other_threads() {
    static SHELF: [AtomicPtr<usize>; 1 << 15] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
    static STEP: AtomicUsize = AtomicUsize::new(0);
    let (mut dice, goal) = Dice::from_arguments();
    let usual = goal / SHELF.len();
    // Threads that start late find nothing left to do.
    while let step @ ..0x3_0000 = STEP.fetch_add(1, Relaxed) {
        let phase = step / SHELF.len();
        let block = Block::new(usual / 2 + usual * (phase % 3) / 3 + dice.below(usual / 4));
        let place = &SHELF[step * 12_345 % SHELF.len()];
        let taken = place.swap(mem::ManuallyDrop::new(block).0, AcqRel);
        if !taken.is_null() {
            drop(Block(taken));
        }
    }
}
