//! The heap, with so few pages and blocks that two threads must use each other's.
//!
//! Each owner of a block writes to cells that stand for its bytes. So loom fails a model in which two
//! threads have a block at once, or the next owner is not ordered after the last.

#![allow(dead_code, unused_imports, reason = "the models use only a part of each file")]

extern crate gpu_rt_model as core;

#[path = "../../../../src/heap/class.rs"]
#[allow(clippy::duplicate_mod, reason = "the heap keeps its own private")]
mod class;
#[path = "../../../../src/heap/mod.rs"]
mod heap;
mod surroundings;
#[path = "../../../../src/warp.rs"]
mod warp;

use core::loom::cell::UnsafeCell;
use std::{
    alloc::{GlobalAlloc, Layout},
    rc::Rc,
};

use gpu_rt_abi::heap::PAGE_SIZE;

use crate::{heap::Heap, surroundings::*};

const PAGE: usize = PAGE_SIZE as usize;

/// The bytes that a cell stands for. With one shard, a slab of such blocks is a page.
const UNIT: usize = PAGE / 8;

/// The largest class, of which a slab has 6 blocks in 16 pages, and is listed at its first free.
const LARGEST: usize = 160 << 10;

/// Parts of the lines whose orderings several models need.
const CLAIM: &str = "word(page).try_update";
const RELEASE: &str = "word(page).fetch_and";
const REDEEM: &str = "bits(word).fetch_and";
const MARK: &str = "bits(number / 64).fetch_or";
const COUNT: &str = "count.fetch_add";

/// For each unit of the heap, whether a block has it.
#[derive(Clone)]
struct Memory(Rc<[UnsafeCell<bool>]>);

struct Block {
    start: *mut u8,
    size: usize,
}

impl Block {
    fn layout(&self) -> Layout {
        Layout::from_size_align(self.size, 1).unwrap()
    }
}

impl Memory {
    fn new() -> Self {
        let units = handover::config().heap.max_pages as usize * PAGE / UNIT;
        Self((0..units).map(|_| UnsafeCell::new(false)).collect())
    }

    fn set(&self, block: &Block, is_used: bool) {
        for unit in &self.0[(block.start.addr() - BASE as usize) / UNIT..][..block.size / UNIT] {
            // SAFETY: loom checks that no other thread is at the cell.
            let was_used = unit.with_mut(|unit| unsafe { unit.replace(is_used) });
            assert_ne!(was_used, is_used, "two blocks overlap");
        }
    }

    fn try_allocate(&self, size: usize) -> Option<Block> {
        let mut block = Block { start: std::ptr::null_mut(), size };
        // SAFETY: no model asks for an empty block.
        block.start = unsafe { Heap.alloc(block.layout()) };
        (!block.start.is_null()).then_some(block).inspect(|block| self.set(block, true))
    }

    #[track_caller]
    fn allocate(&self, size: usize) -> Block {
        self.try_allocate(size).expect("the heap has lost memory")
    }

    fn allocate_many(&self, count: usize, size: usize) -> Vec<Block> {
        (0..count).map(|_| self.allocate(size)).collect()
    }

    fn free(&self, block: Block) {
        self.set(&block, false);
        // SAFETY: the block has this layout, and is consumed.
        unsafe { Heap.dealloc(block.start, block.layout()) }
    }

    /// Runs two threads to their ends, the second on `processor`, and frees what they still have.
    fn race(
        &self,
        processor: u32,
        first: impl FnOnce(&Self) -> Vec<Block>,
        second: impl FnOnce(&Self) -> Vec<Block> + 'static,
    ) {
        let own = self.clone();
        let other = spawn_on(processor, move || second(&own));
        let blocks = first(self);
        blocks.into_iter().chain(other.join().unwrap()).for_each(|block| self.free(block));
    }

    /// Checks that nothing is lost, once all blocks are free.
    fn take_all(&self) {
        self.allocate(self.0.len() * UNIT);
    }
}

/// Checks `model` on a heap of this shape, and that it fails without each of the `needed` orderings.
#[track_caller]
fn check(pages: u64, shards: u64, model: fn(&Memory), needed: &[&str]) {
    configure(pages, shards);
    let found = core::needed_orderings(move || {
        let memory = Memory::new();
        model(&memory);
        memory.take_all();
    });
    let is_as_expected = found.len() == needed.len()
        && found.iter().zip(needed).all(|(line, part)| line.contains(part));
    assert!(is_as_expected, "{found:#?}");
}

#[test]
fn a_run_goes_to_one_thread_at_a_time() {
    let model = |memory: &Memory| {
        let work = |memory: &Memory| {
            memory.try_allocate(2 * PAGE).into_iter().for_each(|block| memory.free(block));
            Vec::new()
        };
        memory.race(0, work, work);
    };
    check(3, 1, model, &[CLAIM, RELEASE]);
}

#[test]
fn one_thread_refills_a_bin_for_all() {
    let model = |memory: &Memory| {
        // The slab may then have the page of a run that only the first thread has touched.
        let first = |memory: &Memory| {
            memory.try_allocate(2 * PAGE).into_iter().for_each(|run| memory.free(run));
            memory.try_allocate(UNIT).into_iter().collect()
        };
        memory.race(0, first, |memory| memory.try_allocate(UNIT).into_iter().collect());
    };
    check(
        2,
        1,
        model,
        &["word.fetch_add", "offer.store", "OFFERED.fetch_or", "OFFERED.fetch_and", CLAIM, RELEASE],
    );
}

/// Of `count` blocks the last is freed, and then the first while another thread allocates.
fn free_beside_an_allocation(memory: &Memory, count: usize) {
    let mut blocks = memory.allocate_many(count, LARGEST);
    memory.free(blocks.pop().unwrap());
    let lowest = blocks.remove(0);
    memory.race(
        1,
        |memory| {
            memory.free(lowest);
            blocks
        },
        |memory| vec![memory.allocate(LARGEST)],
    );
}

/// The credit for the first block is good for the bit of the second too.
#[test]
fn a_block_is_used_again_while_another_is_being_freed() {
    let model = |memory: &Memory| free_beside_an_allocation(memory, 6);
    check(16, 2, model, &[REDEEM, MARK]);
}

/// Its last block may be freed before or after it is taken off its list.
#[test]
fn a_slab_starts_afresh_only_when_all_of_it_is_free() {
    let model = |memory: &Memory| {
        let mut blocks = memory.allocate_many(6, LARGEST);
        let lowest = blocks.remove(0);
        blocks.into_iter().for_each(|block| memory.free(block));
        memory.race(
            1,
            |memory| {
                memory.free(lowest);
                Vec::new()
            },
            |memory| {
                // A bit that was set too late would give the first of these out again.
                let mut blocks = memory.allocate_many(5, LARGEST);
                blocks.extend(memory.try_allocate(LARGEST));
                memory.free(blocks.pop().unwrap());
                blocks.extend(memory.try_allocate(LARGEST));
                blocks
            },
        );
    };
    check(16, 2, model, &["count.swap", REDEEM, MARK, COUNT]);
}

#[test]
fn a_list_loses_no_slab() {
    let model = |memory: &Memory| free_beside_an_allocation(memory, 12);
    check(32, 2, model, &["self.0.update", "self.0.try_update"]);
}

/// The top of a list may be the same again when a thread comes to take it, but what follows is not.
#[test]
fn a_list_gives_no_slab_twice() {
    configure(32, 2);
    core::check(|| {
        let memory = Memory::new();
        let mut blocks = memory.allocate_many(12, LARGEST);
        [11, 0].into_iter().for_each(|index| memory.free(blocks.remove(index)));
        let first = |memory: &Memory| {
            let [top, next] = [(); 2].map(|()| memory.try_allocate(LARGEST));
            top.into_iter().for_each(|block| memory.free(block));
            blocks.into_iter().chain(next).collect()
        };
        memory.race(1, first, |memory| memory.try_allocate(LARGEST).into_iter().collect());
        memory.take_all();
    });
}

#[test]
fn a_sweep_takes_no_slab_that_is_in_use() {
    let model = |memory: &Memory| {
        let block = memory.allocate(UNIT);
        memory.race(
            0,
            |memory| {
                memory.free(block);
                Vec::new()
            },
            |memory| memory.try_allocate(2 * PAGE).into_iter().collect(),
        );
    };
    check(2, 1, model, &["count.load", COUNT]);
}

#[test]
fn a_sweep_withdraws_no_ticket_that_has_been_drawn() {
    let model = |memory: &Memory| {
        memory.free(memory.allocate(UNIT));
        let take = |size| move |memory: &Memory| memory.try_allocate(size).into_iter().collect();
        memory.race(0, take(UNIT), take(2 * PAGE));
    };
    check(2, 1, model, &[]);
}

/// This is no model, but here the heap's arithmetic runs on the host.
#[test]
fn every_block_of_every_class_is_found_by_its_offset() {
    for shards in [1, 2] {
        configure(0, shards);
        for class in class::Class::all() {
            let (size, bytes) = (class.size(), class.slab_pages() * PAGE as u32);
            assert!(class::Class::of(Layout::array::<u8>(size as usize).unwrap()) == Some(class));
            assert_eq!(class.capacity(), bytes / size);
            assert!((0..bytes / size).all(|number| class.block_at(number * size) == number));
        }
    }
}

fn config() -> &'static gpu_rt_abi::heap::HeapConfig {
    &handover::config().heap
}
