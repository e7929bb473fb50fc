//! Closures on grids of their own, with barriers, warps and shared variables.

use std::{
    hint::black_box,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use gpu_rt::grid::{self, Disjoint, Launch, warp};
use regions::{FROM_LIBRARY, cases, hash, read_in_library};

cases![
    shapes,
    warps,
    shared,
    shared_slices,
    raw_shared,
    limits,
    lock,
    lock_and_barrier,
    shared_bounds
];

fn shapes() {
    let mut seen = vec![None; 2 * 3 * 2 * 5 * 4 * 3];
    let place = |seen: Option<&mut _>| *seen.unwrap() = Some((grid::block_id(), grid::thread_id()));
    Launch::new([2, 3, 2], (5, 4, 3)).run_over(&mut seen, place).unwrap();
    for (index, seen) in (0..).zip(seen) {
        let (block, thread) = seen.unwrap();
        assert_eq!(
            ((block.z * 3 + block.y) * 2 + block.x) * 60 + (thread.z * 4 + thread.y) * 5 + thread.x,
            index
        );
    }
    Launch::new(0, 64).run(|| unreachable!()).unwrap();
    let idle = AtomicUsize::new(0);
    Launch::new(2, 1024)
        .run_over(&mut [0; 1025], |item| _ = idle.fetch_add(item.is_none().into(), Relaxed))
        .unwrap();
    assert_eq!(idle.into_inner(), 1023);
}

fn warps() {
    for threads in [1, 31, 32, 33, 64, 77, 130] {
        let check = || {
            let (own, lane) = (grid::thread_index_in_block(), grid::lane_index());
            let lanes = own - lane..threads.min(own - lane + grid::lane_count());
            let votes = |thread: usize| hash(thread) & 4 != 0;
            let (ballot, any, all) =
                (warp::ballot(votes(own)), warp::any(votes(own)), warp::all(votes(own)));
            let (next, beyond) = (
                warp::shuffle([hash(own), 7], (lane + 1) % lanes.len()),
                warp::shuffle(own as u8, 64),
            );
            // Composing `x ↦ ax + b` is not commutative.
            let map = |thread: usize| [hash(thread) as u32 | 1, thread as u32];
            let compose = |[a, b]: [u32; 2], [c, d]: [u32; 2]| {
                [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
            };
            let (total, running) = (warp::reduce(map(own), compose), warp::scan(map(own), compose));

            assert_eq!(warp::size(), lanes.len());
            assert_eq!(
                ballot,
                lanes.clone().rev().fold(0, |bits, thread| bits << 1 | u64::from(votes(thread)))
            );
            assert_eq!((any, all), (lanes.clone().any(votes), lanes.clone().all(votes)));
            assert_eq!(
                (next, beyond),
                ([hash(lanes.start + (lane + 1) % lanes.len()), 7], own as u8)
            );
            assert_eq!(Some(running), (lanes.start..=own).map(map).reduce(compose));
            assert_eq!(Some(total), lanes.map(map).reduce(compose));
        };
        Launch::new(2, threads).run(check).unwrap();
    }
}

fn shared() {
    #[gpu_rt::shared]
    static COUNTS: [u32; 10];
    #[gpu_rt::shared]
    static LEADER: u8;

    let mut results = vec![(0, 0, 0); 20 * 300];
    let work = |result: Option<&mut _>| {
        let own = grid::thread_index_in_block();
        if own < COUNTS.len() {
            COUNTS.set(own, 0);
            LEADER.store(grid::block_index() as u8);
        }
        FROM_LIBRARY.set(own, hash(grid::thread_index()));
        grid::sync_block();
        COUNTS.fetch_add(own % 7, 1);
        grid::sync_block();
        *result.unwrap() = (read_in_library(299 - own), COUNTS.get(own % 10), LEADER.load());
    };
    Launch::new(20, 300).run_over(&mut results, work).unwrap();
    for (index, result) in results.into_iter().enumerate() {
        let (block, own) = (index / 300, index % 300);
        let count = (0..300).filter(|other| other % 7 == own % 10).count() as u32;
        assert_eq!(result, (hash(block * 300 + 299 - own), count, block as u8));
    }
}

#[gpu_rt::shared]
static WORDS: [u32];

fn shared_slices() {
    #[gpu_rt::shared]
    static BYTES: [u8];

    #[inline(never)]
    fn total() -> usize {
        (0..BYTES.len()).map(|index| usize::from(BYTES.get(index))).sum()
    }
    let fill = || {
        (grid::thread_index_in_block()..WORDS.len())
            .step_by(33)
            .for_each(|index| WORDS.set(index, 0x0101_0101));
        grid::sync_block();
    };
    for len in [4, 1000, 8000] {
        let launch = Launch::new(3, 33).shared_bytes(len);
        launch.run(|| (fill(), assert_eq!((WORDS.len(), total()), (len / 4, len))).1).unwrap();
        // The runtime's own shared memory stays clear of the slice.
        let with_heap = || {
            let text = black_box(grid::thread_index().to_string());
            fill();
            assert_eq!((total(), black_box(format!("{text}!")).len()), (len, text.len() + 1));
        };
        launch.run(with_heap).unwrap();
    }
    assert_eq!(total(), 0);
}

fn raw_shared() {
    #[gpu_rt::shared]
    static NAMES: [String; 40];

    let mut names = vec![String::new(); 80];
    let out = Disjoint::new(&mut names);
    let swap = || {
        let (own, all) =
            (grid::thread_index_in_block(), black_box(NAMES.as_ptr().cast::<String>()));
        // SAFETY: each thread writes one name before the barrier, and takes another after it.
        unsafe {
            all.add(own).write(grid::thread_index().to_string());
            grid::sync_block();
            *out.get_mut(grid::thread_index()) = all.add(own ^ 1).read();
        }
    };
    Launch::new(2, 40).run(swap).unwrap();
    assert!(names.into_iter().eq((0..80).map(|index| (index ^ 1).to_string())));
}

fn limits() {
    let show = |launch: Launch| println!("{}", launch.run(|| unreachable!()).unwrap_err());
    show(Launch::new(1, 1025));
    show(Launch::new(1, 0));
    show(Launch::new(1, [32, 33]));
    show(Launch::new([1, 65_536], 1));
    show(Launch::new(1 << 32, 1));
    show(Launch::new(1, 1).shared_bytes(49_153));
    println!("{}", Launch::new(2, 3).run_over(&mut [0; 7], |_| ()).unwrap_err());
    Launch::new(1, 1).run(|| show(Launch::new(1, 1))).unwrap();
    // Only a device counts the variables.
    let both = Launch::new(1, 1).shared_bytes(41_000).run(|| FROM_LIBRARY.set(black_box(0), 1));
    both.inspect_err(|error| eprintln!("{error}")).ok();
}

fn lock() {
    let total = Mutex::new(0);
    Launch::new(3, 100).run(|| *total.lock().unwrap() += grid::thread_index()).unwrap();
    assert_eq!(total.into_inner().unwrap(), 44_850);
}

fn lock_and_barrier() {
    let total = Mutex::new(0);
    let printing = Launch::new(1, 70).run(|| {
        grid::sync_block();
        if grid::thread_index() == 69 {
            println!("printing is no lock");
        }
    });
    let locking = Launch::new(1, 70).run(|| {
        *total.lock().unwrap() += 1;
        grid::sync_block();
    });
    printing.unwrap();
    println!("{:?}", locking.map(|()| total.into_inner().unwrap()));
}

fn shared_bounds() {
    let write = || {
        WORDS.set(grid::thread_index_in_block(), 1);
        grid::sync_block();
    };
    Launch::new(1, 65).shared_bytes(256).run(write).unwrap();
    unreachable!();
}
