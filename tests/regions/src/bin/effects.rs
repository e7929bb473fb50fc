//! Regions that print, lock and panic.

use std::{
    cell::RefCell,
    hint::black_box,
    io::Write,
    process,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use gpu_rt::par;
use regions::{cases, hash};

cases![
    print,
    locks,
    thread_locals,
    bounds,
    formatted,
    comparison,
    unwrap,
    deep_panic,
    in_reduction,
    in_scan,
    waited_for,
    under_lock,
    on_a_thread,
    hook,
    exit,
    files
];

fn print() {
    print!("before ");
    par::iter(0..1).for_each(|_| println!("region"));
    // A caller that has printed does not hold the lock meanwhile.
    par::iter(0..1).for_each(|_| drop(std::io::stdout().lock()));
    // The threads do not need the lock.
    let mut locked = std::io::stdout().lock();
    par::iter(0..2000).for_each(|index| println!("line {index:4} {}", "x".repeat(index % 300)));
    writeln!(locked, "after").unwrap();
}

fn locks() {
    let (list, once, made) = (Mutex::new(Vec::new()), OnceLock::new(), AtomicUsize::new(0));
    par::iter(0..600).for_each(|index| {
        let offset = once.get_or_init(|| made.fetch_add(1, Relaxed) + 1000);
        list.lock().unwrap().push(index + offset);
    });
    let mut list = list.into_inner().unwrap();
    list.sort_unstable();
    assert!(list.into_iter().eq(1000..1600) && made.into_inner() == 1);

    let calls = Mutex::new(0);
    let add = |left, right| {
        *calls.lock().unwrap() += 1;
        left + right
    };
    assert_eq!(par::iter(0..300).reduce(|| 0, add), 44_850);
    assert!(*calls.lock().unwrap() >= 299);
}

fn thread_locals() {
    thread_local!(static HELD: RefCell<Vec<Arc<()>>> = const { RefCell::new(Vec::new()) });
    let token = Arc::new(());
    par::iter(0..9000).for_each(|_| HELD.with_borrow_mut(|held| held.push(token.clone())));
    println!("{}", Arc::strong_count(&token));
}

fn bounds() {
    let table = black_box(vec![1_u32; 700]);
    par::iter(0..5000)
        .for_each(|index| _ = black_box(table[if index == 4321 { index } else { 0 }]));
    unreachable!();
}

fn formatted() {
    let (limit, name) = black_box((776, String::from("limit")));
    par::iter(0..1000)
        .for_each(|index| assert!(index != limit + 1, "{index} is past the {name} of {limit:#x}"));
    unreachable!();
}

fn comparison() {
    par::iter(0..1000).for_each(|index| assert_eq!((index % 999, 'x'), (index, 'x')));
    unreachable!();
}

fn unwrap() {
    par::iter(0..257).for_each(|index| _ = black_box(u8::try_from(index).unwrap()));
    unreachable!();
}

/// Every thread panics, where the kernel cannot leave that to its caller.
fn deep_panic() {
    fn descend(depth: u64) -> u64 {
        if depth == 0 {
            panic!("at the bottom")
        } else {
            hash(descend(black_box(depth - 1)) as usize)
        }
    }
    par::iter(0..3000).for_each(|_| _ = black_box(descend(black_box(3))));
    unreachable!();
}

fn in_reduction() {
    let boxes = par::iter(0..3000).map(|index| Box::new(1000 / (index - 2500_i32)));
    black_box(boxes.reduce_with(|left, right| Box::new(*left + *right)));
    unreachable!();
}

fn in_scan() {
    let table = [5, 6, 7];
    let pick = |index| &table[if index == 1500 { index } else { 0 }];
    black_box(par::iter(0..9000).map(pick).scan(Ord::max));
    unreachable!();
}

/// The region never finishes.
fn waited_for() {
    let never = AtomicBool::new(false);
    par::iter(0..512).for_each(|index| {
        assert!(index != 300, "the others wait for this one");
        while index < 256 && !never.load(Relaxed) {
            std::hint::spin_loop();
        }
    });
}

/// The lock is never released.
fn under_lock() {
    let empty = Mutex::new(black_box(Vec::<u8>::new()));
    par::iter(0..300).for_each(|index| empty.lock().unwrap()[index] += 1);
    unreachable!();
}

fn on_a_thread() {
    thread::Builder::new().name("caller".into()).spawn(bounds).unwrap().join().unwrap();
}

fn hook() {
    std::panic::set_hook(Box::new(|info| {
        println!("{} {}", info.payload_as_str().unwrap(), par::iter(0..10).sum::<i32>())
    }));
    formatted();
}

fn exit() {
    print!("before");
    par::iter(0..3000).for_each(|index| {
        if index >= 1000 {
            process::exit(7);
        }
    });
    unreachable!();
}

fn files() {
    par::iter(0..100)
        .for_each(|index| std::fs::write(format!("{index}.txt"), "x".repeat(index * 100)).unwrap());
    let read = |index| std::fs::read(format!("{index}.txt")).unwrap().len();
    assert_eq!(par::iter(0..100).map(read).sum::<usize>(), 495_000);
}
