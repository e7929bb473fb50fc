//! Shows that a model can fail, by taking the orderings out of its code one at a time.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    fs,
    panic::{self, AssertUnwindSafe, Location},
    path::Path,
    sync::atomic::Ordering,
};

type Site = &'static Location<'static>;

thread_local! {
    static SEEN: RefCell<BTreeSet<Site>> = RefCell::default();
    static WEAKENED: Cell<Option<Site>> = Cell::default();
}

/// The ordering that the caller gets for the one that it has asked for.
#[track_caller]
pub fn granted(asked: Ordering) -> Ordering {
    let site = Location::caller();
    if asked == Ordering::Relaxed || WEAKENED.get() == Some(site) {
        return Ordering::Relaxed;
    }
    SEEN.with_borrow_mut(|seen| seen.insert(site));
    asked
}

/// [Checks](crate::check) `model`, and then again with each ordering or fence that it reaches made
/// relaxed. Returns those without which it fails, each as `FILE: the line's text`.
pub fn needed_orderings(model: impl Fn() + Clone + Send + Sync + 'static) -> Vec<String> {
    SEEN.take();
    crate::check(model.clone());
    let is_needed = |&site: &Site| {
        WEAKENED.set(Some(site));
        let result = panic::catch_unwind(AssertUnwindSafe(|| crate::check(model.clone())));
        WEAKENED.set(None);
        result.is_err()
    };
    SEEN.take().into_iter().filter(is_needed).map(describe).collect()
}

/// Unlike a line's number, its text stays as it is while the file changes.
fn describe(site: Site) -> String {
    let path = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join(site.file());
    let source = fs::read_to_string(&path).expect("cannot read the model's source");
    let line = source.lines().nth(site.line() as usize - 1).unwrap_or_default();
    format!("{}: {}", path.file_name().unwrap_or_default().display(), line.trim())
}
