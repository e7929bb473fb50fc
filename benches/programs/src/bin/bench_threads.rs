//! Times the threads of `std`. The size is their number, or for rayon that of the items.

#[path = "../collatz.rs"]
mod collatz;
#[path = "../meter.rs"]
mod meter;

use std::{
    self as platform,
    hint::black_box,
    sync::{Condvar, Mutex, mpsc},
    thread,
};

use rayon::prelude::*;

/// The operations that the threads share in a repeat, beside which their start counts for little.
const OPERATIONS: usize = 1 << 14;

fn main() {
    let meter = meter::Meter::new();
    let size = meter.size;
    let share = || 0..OPERATIONS / size;
    match &*meter.case {
        "print" => {
            thread::spawn(|| ()).join().unwrap();
            meter.time(|line| println!("thread {:10} block {:7}", line, line / 256));
        }
        "spawn" => meter.time(|_| on_threads(size, |_| ())),
        "mutex" => meter.time(|_| {
            let total = Mutex::new(0);
            on_threads(size, |_| share().for_each(|_| *black_box(&total).lock().unwrap() += 1));
            assert_eq!(total.into_inner().unwrap(), OPERATIONS);
        }),
        "condvar" => meter.time(|_| {
            let (turn, changed) = (Mutex::new(0), Condvar::new());
            on_threads(size, |own| {
                for _ in share() {
                    let is_others = |turn: &mut usize| *turn % size != own;
                    *changed.wait_while(turn.lock().unwrap(), is_others).unwrap() += 1;
                    changed.notify_all();
                }
            });
        }),
        "channel" => meter.time(|_| {
            let (sender, receiver) = mpsc::channel();
            let receiver = Mutex::new(receiver);
            on_threads(size + 1, |own| match own {
                0 => {
                    assert_eq!(receiver.lock().unwrap().iter().take(OPERATIONS).count(), OPERATIONS)
                }
                _ => share().for_each(|number| sender.send(number).unwrap()),
            });
        }),
        "lock" => {
            meter.time_with(|_| Mutex::new(0), |total, _| *black_box(&*total).lock().unwrap() += 1)
        }
        "send" => meter.time_with(
            |_| mpsc::channel(),
            |(sender, receiver), number| {
                sender.send(number).unwrap();
                assert_eq!(receiver.recv(), Ok(number));
            },
        ),
        "rayon" => meter.time(|_| {
            black_box((1..size as u64).into_par_iter().map(collatz::steps).sum::<u64>());
        }),
        other => panic!("no case `{other}`"),
    }
}

fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}
