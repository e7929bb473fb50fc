//! Threads and what they share. The first argument names the case.

use std::{
    cell::RefCell,
    env,
    hint::black_box,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    process,
    sync::{
        Arc, Barrier, Condvar, LazyLock, Mutex, OnceLock, RwLock,
        atomic::{
            AtomicBool, AtomicUsize,
            Ordering::{Acquire, Relaxed, Release},
        },
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

fn main() {
    match &*env::args().nth(1).unwrap() {
        "many" => many(),
        "limit" => limit(),
        "sharing" => sharing(),
        "waiting" => waiting(),
        "locals" => locals(),
        "blocked" => blocked(),
        "left_behind" => left_behind(),
        "idle" => idle(),
        "exit" => in_a_thread(|| process::exit(4)),
        "panic" => in_a_thread(|| panic!("in a thread")),
        "overflow" => in_a_thread(|| process::exit(black_box(&mut [5_u8; 1 << 20])[0].into())),
        other => panic!("no case `{other}`"),
    }
}

/// The barrier opens only when all are alive at once.
fn many() {
    let count = std::env::args().nth(2).map_or(2000, |count| count.parse().unwrap());
    let (barrier, sum) = (Barrier::new(count), AtomicUsize::new(0));
    thread::scope(|scope| {
        for index in 0..count {
            let (barrier, sum) = (&barrier, &sum);
            scope.spawn(move || {
                sum.fetch_add(index + usize::from(barrier.wait().is_leader()), Relaxed)
            });
        }
    });
    println!("{}", sum.into_inner());
}

fn limit() {
    static GO: OnceLock<()> = OnceLock::new();
    let spawn = || thread::Builder::new().stack_size(16 << 10).spawn(|| *GO.wait());
    let mut threads = Vec::new();
    let error = loop {
        match spawn() {
            Ok(thread) => threads.push(thread),
            Err(error) => break error,
        }
    };
    GO.set(()).unwrap();
    let most = threads.len();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    // Far more in turn than at once.
    (0..5000).for_each(|_| spawn().unwrap().join().unwrap());
    println!("{:?} after {most}", error.kind());
}

/// Everything that is shared here is on the main thread's stack.
fn sharing() {
    static SQUARES: LazyLock<Vec<usize>> =
        LazyLock::new(|| (0..16).map(|index| index * index).collect());
    let (count, pair, mut results) = (Mutex::new(0), RwLock::new((0, 0)), [0; 16]);
    let (sender, receiver) = mpsc::sync_channel(2);
    let received = thread::scope(|scope| {
        for (index, result) in results.iter_mut().enumerate() {
            let (count, pair, sender) = (&count, &pair, sender.clone());
            scope.spawn(move || {
                for round in 0..50 {
                    *count.lock().unwrap() += 1;
                    let (first, second) = *pair.read().unwrap();
                    assert_eq!(first, second);
                    let mut pair = pair.write().unwrap();
                    *pair = (pair.0 + 1, pair.1 + 1);
                    drop(pair);
                    sender.send(Box::new(round)).unwrap();
                }
                *result = SQUARES[index];
                println!("{:->300}", "a line that no other may tear");
            });
        }
        drop(sender);
        receiver.iter().map(|round| *round).sum::<usize>()
    });
    println!(
        "{:?} {:?} {received} {}",
        count.into_inner(),
        pair.into_inner(),
        results.iter().sum::<usize>()
    );
}

fn waiting() {
    const PAUSE: Duration = Duration::from_millis(20);
    let start = Instant::now();
    thread::sleep(PAUSE);
    assert!(start.elapsed() >= PAUSE);

    let shared = Arc::new((Mutex::new(false), Condvar::new(), AtomicBool::new(false)));
    let (flag, changed, unparked) = &*shared;
    assert!(
        changed
            .wait_timeout_while(flag.lock().unwrap(), PAUSE, |flag| !*flag)
            .unwrap()
            .1
            .timed_out()
    );
    let (_sender, receiver) = mpsc::channel::<()>();
    assert_eq!(receiver.recv_timeout(PAUSE), Err(mpsc::RecvTimeoutError::Timeout));

    let theirs = shared.clone();
    let waiter = thread::Builder::new().name("waiter".into()).spawn(move || {
        let (flag, changed, unparked) = &*theirs;
        while !unparked.load(Acquire) {
            thread::park();
        }
        *flag.lock().unwrap() = true;
        changed.notify_one();
        thread::current().name().map(str::to_owned)
    });
    let waiter = waiter.unwrap();
    thread::yield_now();
    assert!(!waiter.is_finished() && thread::available_parallelism().is_ok());
    unparked.store(true, Release);
    waiter.thread().unpark();
    drop(changed.wait_while(flag.lock().unwrap(), |flag| !*flag));
    println!("{:?}", waiter.join().unwrap());
}

/// Each thread starts with fresh thread-locals, even on a worker that has run another.
fn locals() {
    struct Noisy(Vec<usize>);
    impl Drop for Noisy {
        fn drop(&mut self) {
            println!("dropped {:?}", self.0);
        }
    }
    thread_local!(static SEEN: RefCell<Noisy> = const { RefCell::new(Noisy(Vec::new())) });
    let note = |index| SEEN.with_borrow_mut(|seen| seen.0.push(index));
    note(100);
    (0..12).for_each(|index| thread::spawn(move || note(index)).join().unwrap());
}

/// One thread waits for stdin and one for a socket, and the main thread goes on.
fn blocked() {
    let reader = thread::spawn(|| io::read_to_string(io::stdin()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server =
        thread::spawn(move || io::read_to_string(listener.accept().unwrap().0).unwrap().len());
    thread::sleep(Duration::from_millis(50));
    // More than the socket's buffers hold.
    TcpStream::connect(address).unwrap().write_all(&vec![b'x'; 8 << 20]).unwrap();
    println!("{}", server.join().unwrap());
    println!("{}", reader.join().unwrap());
}

fn left_behind() {
    thread::spawn(|| io::stdin().read(&mut [0]));
    thread::spawn(|| thread::sleep(Duration::MAX));
    thread::spawn(|| {
        loop {
            black_box(());
        }
    });
    thread::sleep(Duration::from_millis(50));
    print!("main returns");
}

/// Ends as the second argument says, while other threads wait in each way that the runtime has.
fn idle() {
    static HELD: Mutex<()> = Mutex::new(());
    static STARTED: Barrier = Barrier::new(6);
    let waits: [fn(); 5] = [
        || drop(HELD.lock()),
        || {
            let (_sender, receiver) = mpsc::channel::<()>();
            receiver.recv().unwrap();
        },
        || thread::sleep(Duration::MAX),
        || drop(io::stdin().read(&mut [0])),
        || (),
    ];
    std::mem::forget(HELD.lock());
    for wait in waits {
        thread::spawn(move || {
            STARTED.wait();
            wait();
        });
    }
    STARTED.wait();
    match &*env::args().nth(2).unwrap() {
        "exit" => process::exit(4),
        "panic" => panic!("on purpose"),
        "abort" => process::abort(),
        _ => {}
    }
}

/// Runs `end` on a thread, while the main thread waits for good.
fn in_a_thread(end: fn()) {
    print!("before");
    thread::Builder::new().name("doomed".into()).stack_size(256 << 10).spawn(end).unwrap();
    loop {
        thread::park();
    }
}
