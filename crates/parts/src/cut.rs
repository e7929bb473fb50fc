//! Boundaries that depend only on the items next to them.

use xxhash_rust::xxh3::xxh3_64;

/// Cuts `items` into runs of about `size`, and at most twice that unless a run is one item.
/// `measure` gives an item's name and size.
///
/// It is as if each run that is too large were cut before the item whose name has the least hash.
/// So adding, removing or changing one item changes its own run, and at times those beside it.
pub fn cut<T>(items: &[T], size: usize, measure: impl Fn(&T) -> (&str, usize)) -> Vec<&[T]> {
    let hashes: Vec<_> = items.iter().map(|item| xxh3_64(measure(item).0.as_bytes())).collect();
    let mut offsets = vec![0];
    items.iter().for_each(|item| offsets.push(offsets[offsets.len() - 1] + measure(item).1));

    // The run that a place would cut reaches to the nearest lesser hash on either side.
    let (mut starts, mut open) = (vec![0, items.len()], Vec::<usize>::new());
    for place in 1..=items.len() {
        let is_lesser = |other: &mut usize| hashes.get(place) < hashes.get(*other);
        while let Some(candidate) = open.pop_if(is_lesser) {
            let run = offsets[place] - offsets[open.last().copied().unwrap_or(0)];
            starts.extend((run > 2 * size).then_some(candidate));
        }
        open.push(place);
    }
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|ends| &items[ends[0]..ends[1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    type Item = (String, usize);

    fn runs(items: &[Item]) -> Vec<&[Item]> {
        cut(items, 1000, |(name, size)| (name, *size))
    }

    #[test]
    fn an_edit_changes_few_runs_and_none_is_far_too_large() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut item = |number| (format!("f{number}"), 1 << random.u32(0..12));
        let before: Vec<Item> = (0..500).map(&mut item).collect();
        let old = runs(&before);
        assert_eq!(old.concat(), before);
        assert!(
            old.len() < before.iter().map(|(_, size)| size).sum::<usize>() / 700
                && runs(&[]).is_empty()
        );
        for run in old.iter().filter(|run| run.len() > 1) {
            assert!(run.iter().map(|(_, size)| size).sum::<usize>() <= 2000);
        }

        for place in 0..before.len() {
            let mut after = before.clone();
            after.insert(place, item(500 + place));
            let changed = runs(&after).into_iter().filter(|run| !old.contains(run)).flatten();
            let size: usize = changed.map(|(_, size)| size).sum();
            // That is the item, and two runs beside it.
            assert!(size <= after[place].1 + 2 * 2048, "{size}");
        }
    }
}
