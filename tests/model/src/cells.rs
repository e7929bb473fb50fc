//! The loom atomic behind each address.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use loom::sync::atomic::AtomicU64;

/// How many atomics that start at zero an execution may touch.
const MOST: usize = 256;

#[derive(Default)]
struct Cells {
    by_address: HashMap<usize, Rc<AtomicU64>>,
    /// Loom counts making an atomic as a write, so these are made before there is a second thread.
    zeroed: Vec<AtomicU64>,
}

thread_local! {
    /// All of loom's threads run on the one that called it.
    static CELLS: RefCell<Cells> = RefCell::default();
}

pub fn reset() {
    let zeroed = (0..MOST).map(|_| AtomicU64::new(0)).collect();
    CELLS.set(Cells { by_address: HashMap::new(), zeroed });
}

/// An atomic whose `first` value is not zero must be touched before threads share it.
pub fn at(address: usize, first: u64) -> Rc<AtomicU64> {
    CELLS.with_borrow_mut(|Cells { by_address, zeroed }| {
        let mut make = || match first {
            0 => zeroed.pop().expect("the model touches too many atomics"),
            _ => AtomicU64::new(first),
        };
        by_address.entry(address).or_insert_with(|| Rc::new(make())).clone()
    })
}

pub fn existing(address: usize) -> Option<Rc<AtomicU64>> {
    CELLS.with_borrow(|cells| cells.by_address.get(&address).cloned())
}
