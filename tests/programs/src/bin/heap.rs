//! Puts the heap to work. The cases that check for reuse run with a small `--heap-size`.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::alloc::{Layout, alloc, alloc_zeroed, dealloc, realloc};
use core::{
    hint::black_box,
    ptr,
    sync::atomic::{
        AtomicPtr, AtomicU64, AtomicUsize,
        Ordering::{AcqRel, Relaxed},
    },
};

use gpu_rt::{boxed::Box, grid, println, vec, vec::Vec};
use gpu_rt_test_programs::{argument, cases, hash};

cases![
    random,
    churn,
    kept,
    layouts,
    changing_class,
    sparse_survivors,
    growing_vector,
    full,
    exhausted
];

/// Words that all tell the block's length and owner, so that any overlap shows.
fn marked(seed: usize) -> Box<[usize]> {
    // Mostly small, and now and then whole pages.
    let len = 1
        + hash(seed) % [8, 8, 64, 64, 600, 600, 600, 3000][seed % 8]
        + if hash(seed).is_multiple_of(1024) { 20_000 } else { 0 };
    vec![seed; len].into()
}

fn check(block: &[usize]) {
    assert!(block.iter().all(|&word| word == block[0]), "a block was overwritten");
}

/// Each thread leaves blocks for others to free, and frees theirs.
fn churn() {
    static SHELF: [AtomicPtr<Box<[usize]>>; 2048] =
        [const { AtomicPtr::new(ptr::null_mut()) }; 2048];
    for round in 0..argument(2).parse().unwrap() {
        let seed = hash(grid::thread_index() << 20 | round);
        let taken =
            SHELF[seed / 8 % SHELF.len()].swap(Box::into_raw(Box::new(marked(seed))), AcqRel);
        if !taken.is_null() {
            // SAFETY: the shelf holds boxes, and the swap gave this one to this thread.
            check(&unsafe { Box::from_raw(taken) });
        }
    }
}

/// A bit for each 16 bytes of a heap of up to 256 MiB, which is set while a [`Tracked`] has them.
static IN_USE: [AtomicU64; 1 << 18] = [const { AtomicU64::new(0) }; _];

/// A block that starts with its layout, and has marks that depend on its size.
struct Tracked(*mut Layout);

impl Tracked {
    fn layout(&self) -> Layout {
        // SAFETY: `adopt` has written it.
        unsafe { self.0.read_unaligned() }
    }

    /// The places of the marks: a few, and the last byte.
    fn marks(size: usize) -> impl Iterator<Item = usize> {
        (16..size).rev().step_by(size / 5 + 1)
    }

    fn set_in_use(&self, is_used: bool) {
        let (mut unit, end) =
            (self.0.addr() / 16, (self.0.addr() + self.layout().size()).div_ceil(16));
        while unit < end {
            let count = (end - unit).min(64 - unit % 64);
            let bits = u64::MAX >> (64 - count) << (unit % 64);
            let before = IN_USE[unit / 64 % IN_USE.len()].fetch_xor(bits, Relaxed);
            assert_eq!(before & bits, if is_used { 0 } else { bits }, "two blocks overlap");
            unit += count;
        }
    }

    fn check(&self) {
        let size = self.layout().size();
        for at in Self::marks(size) {
            // SAFETY: `adopt` has written this byte.
            assert_eq!(unsafe { *self.0.cast::<u8>().add(at) }, hash(size + at) as u8);
        }
    }

    /// # Safety
    ///
    /// `start` must be null or a block with this layout, of at least 16 bytes.
    unsafe fn adopt(start: *mut u8, layout: Layout) -> Self {
        assert!(
            !start.is_null() && black_box(start).addr().is_multiple_of(layout.align()),
            "{layout:?}"
        );
        // SAFETY: all of these bytes are in the block.
        unsafe {
            start.cast::<Layout>().write_unaligned(layout);
            Self::marks(layout.size())
                .for_each(|at| *start.add(at) = hash(layout.size() + at) as u8);
        }
        let block = Self(start.cast());
        block.set_in_use(true);
        block
    }

    fn new(layout: Layout, is_zeroed: bool) -> Self {
        // SAFETY: the layout is not empty, and the marks are in a zeroed block.
        unsafe {
            let start = black_box(if is_zeroed { alloc_zeroed(layout) } else { alloc(layout) });
            assert!(
                !is_zeroed
                    || start.is_null()
                    || Self::marks(layout.size()).all(|at| *start.add(at) == 0)
            );
            Self::adopt(start, layout)
        }
    }

    fn resized(self, size: usize) -> Self {
        let old = self.layout();
        self.set_in_use(false);
        // SAFETY: the block has that layout, and the new one has its bytes up to both sizes.
        unsafe {
            let start = black_box(realloc(self.0.cast(), old, size));
            assert!(!start.is_null() && Self(start.cast()).layout() == old);
            let mut kept = Self::marks(old.size()).filter(|&at| at < size);
            assert!(kept.all(|at| *start.add(at) == hash(old.size() + at) as u8));
            Self::adopt(start, Layout::from_size_align(size, old.align()).unwrap())
        }
    }

    fn free(self) {
        self.check();
        self.set_in_use(false);
        // SAFETY: the block has this layout, and is not used again.
        unsafe { dealloc(self.0.cast(), self.layout()) }
    }
}

static SHARED: [AtomicPtr<Layout>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// `random SEED STEPS BITS`: threads allocate, resize and free each other's blocks, of any alignment
/// and of sizes with up to that many bits.
fn random() {
    let [seed, steps, bits] = [2, 3, 4].map(|index| argument(index).parse::<usize>().unwrap());
    let mut state = seed << 32 | grid::thread_index();
    let mut below = |limit: usize| {
        state = hash(state);
        (state >> 8) % limit
    };
    for _ in 0..steps {
        let (doubling, place) = (below(bits), &SHARED[below(SHARED.len())]);
        // Half of them are at the edge of a class or a page.
        let size = 16
            + [
                below(2 << doubling),
                ((4 + below(4)) << doubling >> 2).saturating_sub(15 + below(3)),
            ][below(2)];
        let align = 1 << [below(5), below(5), below(5), below(bits + 2)][below(4)];
        let block = match place.swap(ptr::null_mut(), AcqRel) {
            taken if taken.is_null() => {
                Tracked::new(Layout::from_size_align(size, align).unwrap(), below(8) == 0)
            }
            taken if below(2) == 0 => Tracked(taken).resized(size),
            taken => {
                Tracked(taken).free();
                continue;
            }
        };
        let displaced = place.swap(block.0, AcqRel);
        if !displaced.is_null() {
            Tracked(displaced).free();
        }
    }
}

/// With a fifth argument, the heap has that many mebibytes, and must have all back in one piece.
#[gpu_rt::dtor]
fn take_all() {
    let left = SHARED.iter().map(|place| place.load(Relaxed)).filter(|block| !block.is_null());
    left.for_each(|block| Tracked(block).free());
    let mebibytes = gpu_rt::env::args().nth(5).map(|text| text.parse::<usize>().unwrap());
    black_box(Vec::<u8>::with_capacity(mebibytes.unwrap_or(0) << 20));
}

struct Node {
    thread: usize,
    next: *mut Node,
}

static KEPT: AtomicPtr<Node> = AtomicPtr::new(ptr::null_mut());

/// Each thread keeps a block, and the destructor adds them up.
fn kept() {
    let node =
        Box::into_raw(Box::new(Node { thread: grid::thread_index(), next: ptr::null_mut() }));
    // SAFETY: the node is this thread's; the destructor reads it only after the kernel has ended.
    unsafe { (*node).next = KEPT.swap(node, Relaxed) };
}

#[gpu_rt::dtor]
fn add_up() {
    // SAFETY: the list holds leaked nodes, and all threads have finished.
    let follow = |node: *mut Node| unsafe { node.as_ref() };
    let nodes = core::iter::successors(follow(KEPT.load(Relaxed)), |node| follow(node.next));
    let (count, sum) = nodes.fold((0, 0), |(count, sum), node| (count + 1, sum + node.thread));
    if count != 0 {
        println!("{count} {sum}");
    }
}

/// Every alignment with sizes around every class boundary, through a reallocation.
fn layouts() {
    for align in (0..23).map(|shift| 1 << shift) {
        for size in (0..19).flat_map(|shift| {
            [1, 4, 5, 7].map(|quarters| ((quarters << shift) / 4_usize).max(1) + shift % 2)
        }) {
            let (layout, larger) =
                (Layout::from_size_align(size, align).unwrap(), size + size / 3 + 1);
            // SAFETY: the layouts are not empty, and each block is used within its size.
            unsafe {
                let (block, neighbour) = (black_box(alloc(layout)), black_box(alloc(layout)));
                assert!(
                    !block.is_null()
                        && block.addr().is_multiple_of(align)
                        && neighbour.addr().is_multiple_of(align),
                    "{layout:?}"
                );
                assert!(block.addr().abs_diff(neighbour.addr()) >= size, "{layout:?}");
                (*block, *block.add(size - 1)) = (1, 1);
                let block = black_box(realloc(block, layout, larger));
                assert!(
                    block.addr().is_multiple_of(align) && *block == 1 && *block.add(size - 1) == 1,
                    "{layout:?}"
                );
                assert!(
                    neighbour.addr() + size <= block.addr()
                        || block.addr() + larger <= neighbour.addr()
                );
                dealloc(block, Layout::from_size_align(larger, align).unwrap());
                dealloc(neighbour, layout);
            }
        }
    }
}

fn blocks(size: usize, total: usize) -> Vec<Vec<u8>> {
    black_box((0..total / size).map(|_| Vec::with_capacity(size)).collect())
}

/// 20 MiB of one size after another: the pages of each must serve the next.
fn changing_class() {
    for size in [256, 1000, 4096, 50_000, 1 << 20, 20 << 20, 320] {
        blocks(size, 20 << 20);
    }
}

/// One block in sixteen stays, so no slab ever empties: the holes must be used again.
fn sparse_survivors() {
    let mut survivors = Vec::new();
    for _ in 0..16 {
        survivors.extend(blocks(1024, 8 << 20).into_iter().step_by(16));
    }
}

/// Two thirds of the heap in one vector, which must grow where it lies.
fn growing_vector() {
    let mut vector = Vec::<u8>::new();
    for mebibytes in 1..=22 {
        vector.reserve_exact((mebibytes << 20) - vector.len());
        vector.push(mebibytes as u8);
    }
    assert!(vector.into_iter().eq(1..=22));
}

/// All threads allocate until the heap is full, and none hangs or gets another's block.
fn full() {
    static REFUSED: AtomicUsize = AtomicUsize::new(0);
    assert!(Vec::<u8>::new().try_reserve(isize::MAX as usize).is_err());
    let thread = grid::thread_index();
    let mut mine: [Vec<usize>; 64] = [const { Vec::new() }; 64];
    for (round, block) in mine.iter_mut().enumerate() {
        if block.try_reserve_exact(1 << (hash(thread * 64 + round) % 16)).is_ok() {
            block.push(thread);
        } else if REFUSED.fetch_add(1, Relaxed) == 0 {
            println!("refused");
        }
    }
    assert!(mine.iter().flatten().all(|&owner| owner == thread));
}

fn exhausted() {
    println!("before");
    black_box(Vec::<u8>::with_capacity(black_box(1 << 30)));
}
