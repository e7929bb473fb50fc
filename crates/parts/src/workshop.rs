//! Works on parts with all cores, and keeps the results in a folder.

use std::{
    cmp::Reverse,
    fs::File,
    hash::Hash,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::SystemTime,
};

use crate::digest;

/// Compilers recurse deeply.
const STACK_SIZE: usize = 64 << 20;

/// Where compiled code is kept, and how far the compiling has come. Its clones share both.
///
/// The default one keeps nothing.
#[derive(Clone, Debug, Default)]
pub struct Workshop {
    cache: Option<(PathBuf, u128)>,
    /// The size of the parts that are finished, and of all.
    progress: Arc<[AtomicUsize; 2]>,
}

impl Workshop {
    /// Keeps results as files in `folder`, which only the user may be able to write to. They are
    /// found again only under the same `version`. A file's time says when it was last used.
    pub fn caching_in(folder: PathBuf, version: impl Hash) -> Self {
        Self { cache: Some((folder, digest(version))), ..Self::default() }
    }

    /// The share of the parts that is finished, from 0 to 1, while there are any.
    pub fn progress(&self) -> Option<f64> {
        let [done, all] = self.progress.each_ref().map(|size| size.load(Relaxed));
        (done < all).then(|| done as f64 / all as f64)
    }

    /// The result of `make`, which `inputs` must determine. A cache that is damaged, full or
    /// read-only costs only time.
    pub fn remember<E>(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Vec<u8>, E> {
        let Some((folder, version)) = &self.cache else { return make() };
        let key = digest((version, inputs));
        let path = folder.join(format!("{key:032x}"));
        if let Some(bytes) = recall(&path, key) {
            return Ok(bytes);
        }
        let bytes = make()?;
        let _ = keep(folder, &path, key, &bytes);
        Ok(bytes)
    }

    /// The results of `work` for all `parts`, in their order. The largest are begun first.
    pub fn each<P: AsRef<[u8]> + Sync, R: Send>(
        &self,
        parts: &[P],
        work: impl Fn(&P) -> R + Sync,
    ) -> Vec<R> {
        let [done, all] = &*self.progress;
        let size = |index: usize| parts[index].as_ref().len();
        done.store(0, Relaxed);
        all.store((0..parts.len()).map(size).sum(), Relaxed);

        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_key(|&index| Reverse(size(index)));
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let worker = || {
            while let Some(&index) = order.get(next.fetch_add(1, Relaxed)) {
                let result = work(&parts[index]);
                results.lock().expect("pushing does not panic").push((index, result));
                done.fetch_add(size(index), Relaxed);
            }
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, worker);
            if (0..cores.min(parts.len())).flat_map(spawn).count() == 0 {
                worker();
            }
        });
        let mut results = results.into_inner().expect("pushing does not panic");
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// What ends a file. It covers the key, so a file under another's name counts as damaged.
fn seal(key: u128, bytes: &[u8]) -> [u8; 16] {
    digest((key, bytes)).to_le_bytes()
}

fn recall(path: &Path, key: u128) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.read_to_end(&mut bytes).ok()?;
    let end = bytes.split_off(bytes.len().checked_sub(16)?);
    let _ = file.set_modified(SystemTime::now());
    (end == seal(key, &bytes)).then_some(bytes)
}

fn keep(folder: &Path, path: &Path, key: u128, bytes: &[u8]) -> io::Result<()> {
    // A draft that a killed process leaves is named like an entry, and so is evicted like one.
    let mut draft = tempfile::Builder::new().prefix(&format!("{key:032x}.")).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    draft.write_all(&seal(key, bytes))?;
    draft.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The result, which is `made` only if the cache has none.
    fn ask(workshop: &Workshop, inputs: &str, made: &str) -> String {
        let bytes = workshop.remember(inputs, || Ok::<_, ()>(made.into()));
        String::from_utf8(bytes.unwrap()).unwrap()
    }

    #[test]
    fn a_result_is_found_only_by_its_inputs_and_version() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = [1, 2].map(|version| Workshop::caching_in(folder.path().into(), version));
        assert_eq!(old.remember("a", || Err("failed")), Err("failed"));
        assert_eq!(ask(&old, "a", "first"), "first");
        assert_eq!(ask(&old, "a", "second"), "first");
        assert_eq!(ask(&old, "b", "third"), "third");
        assert_eq!(ask(&new, "a", "fourth"), "fourth");
    }

    #[test]
    fn a_damaged_result_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let workshop = Workshop::caching_in(folder.path().into(), 1);
        ask(&workshop, "a", "first");
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        let whole = fs::read(&file).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            for damaged in [&flipped, &whole[..place]] {
                fs::write(&file, damaged).unwrap();
                assert_eq!(ask(&workshop, "a", "again"), "again");
            }
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_no_error() {
        let workshop = Workshop::caching_in("/dev/null/cache".into(), 1);
        assert_eq!([ask(&workshop, "a", "first"), ask(&workshop, "a", "next")], ["first", "next"]);
    }

    #[test]
    fn results_come_in_the_order_of_the_parts() {
        let (workshop, parts) = (Workshop::default(), ["a", "ccc", "bb", "dddd"]);
        let results = workshop.each(&parts, |part| (part.len(), workshop.progress().is_some()));
        assert_eq!(results, [(1, true), (3, true), (2, true), (4, true)]);
        assert_eq!(workshop.progress(), None);
    }
}
