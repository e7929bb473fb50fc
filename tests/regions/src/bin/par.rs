//! `gpu_rt::par`, against the iterators of `std`.

use std::{
    hint::black_box,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use gpu_rt::par::{self, prelude::*};
use regions::{LENGTHS, cases, hash};

cases![
    sources,
    reductions,
    searches,
    math,
    filters,
    few_of_many,
    scans,
    integer_sorts,
    other_sorts,
    owned_items,
    captures,
    nesting,
    threads,
    copy_beside_region,
    floats,
    past_four_billion,
    broken_order
];

fn numbers(len: usize) -> Vec<u64> {
    (0..len).map(hash).collect()
}

fn sources() {
    for len in LENGTHS {
        let x: Vec<_> = (0..len).into_par_iter().map(hash).collect();
        assert_eq!(x, numbers(len));

        let mut y = vec![1_u64; len + 3];
        y.par_iter_mut().zip(&x).enumerate().for_each(|(index, (y, x))| *y += x / 2 + index as u64);
        assert!(y.iter().copied().eq((0..len).map(|i| 1 + hash(i) / 2 + i as u64).chain([1; 3])));

        par::chunks_mut(&mut y, 7).for_each(|chunk| chunk.fill(chunk.len() as u64));
        assert!(y.chunks(7).all(|chunk| chunk.iter().all(|&item| item == chunk.len() as u64)));
        assert_eq!(par::chunks(&x, 5).collect::<Vec<_>>(), x.chunks(5).collect::<Vec<_>>());
        assert_eq!(x.par_windows(2).collect::<Vec<_>>(), x.windows(2).collect::<Vec<_>>());
    }
    assert_eq!(par::iter(i8::MIN..=i8::MAX).collect::<Vec<_>>(), Vec::from_iter(i8::MIN..=i8::MAX));
    assert_eq!(par::iter(black_box(5)..-5).count(), 0);
}

/// `x ↦ ax + b`. Composing these is associative, and not commutative.
type Affine = (u32, u32);

fn affine(seed: usize) -> Affine {
    (hash(seed) as u32 | 1, (hash(seed) >> 32) as u32)
}

fn compose((a, b): Affine, (c, d): Affine) -> Affine {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

fn reductions() {
    for len in LENGTHS {
        let x: Vec<_> = (0..len).map(|index| hash(index) % 50).collect();
        assert_eq!(x.par_iter().sum::<u64>(), x.iter().sum());
        assert_eq!(
            x.par_iter().filter(|&&item| item < 9).count(),
            x.iter().filter(|&&item| item < 9).count()
        );
        assert_eq!(x.par_iter().any(|&item| item == 7), x.contains(&7));
        // Of equal items, the same one.
        assert_eq!(
            x.par_iter().min().map(std::ptr::from_ref),
            x.iter().min().map(std::ptr::from_ref)
        );
        assert_eq!(
            par::iter(0..len).max_by_key(|&index| x[index]),
            (0..len).max_by_key(|&index| x[index])
        );
        assert_eq!(
            par::iter(0..len).map(affine).reduce(|| (1, 0), compose),
            (0..len).map(affine).fold((1, 0), compose)
        );
    }
    let digits = par::iter(0..3000)
        .map(|number| number.to_string())
        .reduce_with(|left, right| left + &right);
    assert_eq!(digits, Some((0..3000).map(|number| number.to_string()).collect()));
    let results =
        par::iter(0..100_000).map(|index| if index % 100 == 37 { Err(index) } else { Ok(1) });
    assert_eq!(results.sum::<Result<usize, usize>>(), Err(37));
    assert_eq!(par::iter(1..=20_u64).product::<u64>(), 2_432_902_008_176_640_000);
}

fn searches() {
    for len in LENGTHS.into_iter().chain([300_001]) {
        for wanted in [0, len / 3, len.saturating_sub(1), len] {
            assert_eq!(par::iter(0..len).any(|index| index == wanted), wanted < len);
            let odd = par::iter(0..len).filter(|index| index % 2 == 1);
            assert_eq!(odd.all(|index| index != wanted), wanted == len || wanted % 2 == 0);
        }
    }
    assert!(par::iter(0..1_usize << 40).any(|index| index == 12_345));
    // Without a find, each item is tested once. After one, those that start later are not.
    let tested = |len: usize, result| {
        let calls = AtomicUsize::new(0);
        assert_eq!(par::iter(0..len).any(|_| (calls.fetch_add(1, Relaxed), result).1), result);
        calls.into_inner()
    };
    assert_eq!(tested(100_003, false), 100_003);
    assert!(tested(1 << 24, true) < 1 << 23);
}

/// A kernel has libm inlined, and its caller does not.
fn math() {
    macro_rules! check {
        ($float:ident: $($function:ident($($more:expr)?))*) => {$({
            let apply = |index| $float::from_bits(hash(index) as _).$function($($more)?);
            let near = |index| (hash(index) as i16 as $float / 999.0).$function($($more)?);
            let bits = |x: $float| if x.is_nan() { 1 } else { x.to_bits() };
            let both = |index| [apply(index), near(index)].map(bits);
            assert!(par::iter(0..500).map(both).collect::<Vec<_>>().into_iter().eq((0..500).map(both)));
        })*};
    }
    check!(f64: sin() powf(1.7) acos() cbrt());
    check!(f32: tan() exp());
    assert_eq!(black_box(3.0_f64).hypot(4.0), 5.0);
    assert_eq!(black_box(1e22_f64).sin(), -0.852_200_849_767_188_8);
}

fn filters() {
    for len in LENGTHS.into_iter().chain([1_000_000]) {
        for one_in in [1, 3, 1000, u64::MAX] {
            let calls = AtomicUsize::new(0);
            let keep = |index: &usize| hash(*index).is_multiple_of(one_in);
            let counted = |index: &usize| {
                if index.is_multiple_of(64) {
                    calls.fetch_add(1, Relaxed);
                }
                keep(index)
            };
            let kept: Vec<_> = par::iter(0..len).filter(counted).collect();
            assert!(kept.into_iter().eq((0..len).filter(keep)));
            assert_eq!(calls.into_inner(), len.div_ceil(64));
        }
    }
}

/// The items would not all fit a small heap.
fn few_of_many() {
    let keep = |index: &usize| hash(*index).is_multiple_of(500);
    let kept: Vec<_> = par::iter(0..3_000_000).filter(keep).collect();
    assert!(kept.into_iter().eq((0..3_000_000).filter(keep)));
}

fn scans() {
    fn serial<T: Copy>(items: impl Iterator<Item = T>, combine: impl Fn(T, T) -> T) -> Vec<T> {
        items
            .scan(None, |total, item| {
                Some(*total.insert(total.map_or(item, |total| combine(total, item))))
            })
            .collect()
    }
    // The last has three levels of tiles.
    for len in LENGTHS.into_iter().chain([600_000]) {
        assert!(
            par::iter(0..len).map(affine).scan(compose) == serial((0..len).map(affine), compose)
        );
    }
    for len in LENGTHS {
        let bytes = || (0..len).map(|index| hash(index) as u8);
        assert_eq!(
            par::iter(Vec::from_iter(bytes())).scan(u8::wrapping_add),
            serial(bytes(), u8::wrapping_add)
        );
    }
}

fn integer_sorts() {
    macro_rules! check {
        ($($type:ty)*) => {$(
            for len in [0, 1, 2, 257, 4097, 70_001] {
                let mut keys: Vec<_> = (0..len).map(|index| hash(index) as $type >> (index % 3 * 3)).collect();
                keys.iter_mut().step_by(50).for_each(|key| *key = <$type>::MAX);
                let mut expected = keys.clone();
                expected.sort_unstable();
                keys.par_sort();
                assert!(keys == expected, "{len} of {}", stringify!($type));
            }
        )*};
    }
    check!(i8 u32);
    let mut wide: Vec<_> = (0..5000).map(|index| hash(index) as i64).collect();
    let mut expected = wide.clone();
    expected.sort_unstable();
    wide.par_sort();
    assert!(wide == expected);
}

fn other_sorts() {
    for len in LENGTHS {
        let mut pairs: Vec<_> = (0..len).map(|index| (hash(index) % 100, index)).collect();
        let mut expected = pairs.clone();
        expected.sort_by_key(|pair| pair.0);
        pairs.par_sort_by_key(|pair| pair.0);
        assert!(pairs == expected, "{len}");
    }
    let mut words: Vec<_> = (0..1500).map(|index| (hash(index) % 999).to_string()).collect();
    let mut expected = words.clone();
    expected.sort();
    words.par_sort();
    assert_eq!(words, expected);
}

/// Must panic, or keep every item.
fn broken_order() {
    let (mut items, calls) = (Vec::from_iter(0..5000), AtomicUsize::new(0));
    items.par_sort_by(|_, _| hash(calls.fetch_add(1, Relaxed)).cmp(&(u64::MAX / 2)));
    items.sort_unstable();
    assert!(items.into_iter().eq(0..5000));
}

fn owned_items() {
    let token = Arc::new(());
    let tokens = |len| vec![token.clone(); len];
    tokens(500).into_par_iter().for_each(drop);
    assert_eq!(tokens(500).into_par_iter().zip(tokens(300)).count(), 300);
    assert!(tokens(5000).into_par_iter().map(Box::new).any(|_| true));
    drop(tokens(10).into_par_iter().map(Box::new));
    let kept: Vec<_> =
        tokens(700).into_par_iter().enumerate().filter(|(index, _)| index % 7 == 0).collect();
    assert_eq!(Arc::strong_count(&token), 1 + kept.len());
    assert_eq!(kept.len(), 100);
}

fn captures() {
    // An atomic that moves into the closure must stay one atomic.
    let counter = AtomicUsize::new(0);
    let mut tickets: Vec<_> =
        par::iter(0..1000).map(move |_| counter.fetch_add(1, Relaxed)).collect();
    tickets.sort_unstable();
    assert!(tickets.into_iter().eq(0..1000));

    // This is too large for a kernel's parameter, and the next two just fit.
    let table: [u64; 100] = black_box(std::array::from_fn(hash));
    assert_eq!(par::iter(0..100).map(move |index| table[index]).collect::<Vec<_>>(), table);
    let (small, wide): ([u8; 101], u128) =
        black_box((std::array::from_fn(|index| index as u8), 1 << 100));
    assert_eq!(
        par::iter(0..101).map(move |index| u128::from(small[index]) + wide).sum::<u128>(),
        101 * wide + 5050
    );

    let on_the_stack = black_box([3, 1, 4, 1, 5]);
    let changes: [&(dyn Fn(i32) -> i32 + Sync); 2] = [&|x| x + on_the_stack[2], &|x| -x];
    assert_eq!(
        par::iter(&on_the_stack)
            .enumerate()
            .map(|(index, &x)| black_box(changes)[index % 2](x))
            .sum::<i32>(),
        22
    );
}

fn nesting() {
    #[inline(never)]
    fn sorted_sum(len: usize) -> u64 {
        let mut x: Vec<_> = par::iter(0..len)
            .filter(|index| index % 2 == 0)
            .map(|index| hash(index) >> 20)
            .collect();
        x.par_sort();
        par::iter(&x).copied().scan(u64::max).into_iter().sum()
    }
    let expected = |len| (0..len).step_by(2).map(|index| hash(index) >> 20).sum::<u64>();
    assert_eq!(sorted_sum(300), expected(300));
    assert_eq!(
        par::iter(0..300).map(sorted_sum).collect::<Vec<_>>(),
        Vec::from_iter((0..300).map(expected))
    );

    let triangle: usize = par::iter(0..500_usize).map(|row| par::iter(0..row).sum::<usize>()).sum();
    assert_eq!(triangle, 500 * 499 * 498 / 6);
}

fn threads() {
    thread::scope(|scope| {
        for thread in 1..=6_usize {
            scope.spawn(move || {
                for round in 0..3 {
                    let texts: Vec<_> = par::iter(0..600)
                        .map(|index| format!("{}", index * thread + round))
                        .collect();
                    assert!(texts.iter().zip(0..).all(
                        |(text, index): (_, usize)| text.parse() == Ok(index * thread + round)
                    ));
                }
            });
        }
    });
}

/// The region fills the device until the copy is done, so no other kernel could do that.
fn copy_beside_region() {
    let (stage, text) = (AtomicUsize::new(0), black_box(vec![7_u8; 3 << 20]));
    let wait_for = |awaited| {
        while stage.load(Relaxed) < awaited {
            std::hint::spin_loop();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            wait_for(1);
            assert!(black_box(text.clone()) == text);
            stage.store(2, Relaxed);
        });
        par::iter(0..1 << 20).for_each(|_| {
            if stage.load(Relaxed) == 0 {
                stage.fetch_max(1, Relaxed);
            }
            wait_for(2);
        });
    });
}

/// Prints the bits of sums whose value depends on their grouping.
fn floats() {
    let x: Vec<_> = (0..200_000).map(|index| (hash(index) as i64 >> (index % 40)) as f32).collect();
    let exact: f64 = x.iter().map(|&item| f64::from(item)).sum();
    let totals = [
        x.par_iter().sum(),
        x.par_iter().copied().reduce(|| 0.0, |a, b| a + b),
        x.par_iter().copied().scan(|a, b| a + b)[x.len() - 1],
    ];
    assert!(
        totals.iter().all(|&total| (f64::from(total) / exact - 1.0).abs() < 1e-3),
        "{totals:?} {exact}"
    );
    println!("{:x?}", totals.map(f32::to_bits));
}

fn past_four_billion() {
    let len = black_box((1 << 32) + 257_usize);
    assert_eq!(
        par::iter(0..len).map(|index| index as u128).sum::<u128>(),
        len as u128 * (len as u128 - 1) / 2
    );
    let last = AtomicUsize::new(0);
    par::iter(0..len)
        .filter(|&index| index >= len - 300)
        .for_each(|index| _ = last.fetch_add(len - index, Relaxed));
    assert_eq!(last.into_inner(), 300 * 301 / 2);
}
