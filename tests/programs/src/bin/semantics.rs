//! Plain Rust that rustc and LLVM get wrong on a GPU, unless the link step helps.

#![no_std]
#![no_main]
#![allow(internal_features)]
#![feature(core_intrinsics, thread_local)]

use core::{
    cell::Cell,
    hint::black_box as hide,
    intrinsics, ptr,
    sync::atomic::{
        AtomicBool, AtomicI16, AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize,
        Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst},
    },
};

use gpu_rt::{grid, println};
use gpu_rt_test_programs::cases;

cases![
    remainders,
    libm,
    wide_integers,
    atomics_on_the_stack,
    shared_stack,
    lock,
    signatures,
    thread_locals,
    cyclic_statics,
    packed_statics,
    barrier,
    over_aligned,
    address_comparisons,
    copies,
];

fn remainders() {
    assert_eq!(hide(1e30_f64) % 7.0, 5.0);
    assert_eq!(hide(1e10_f32) % 3.0, 1.0);
    assert_eq!(hide(-5.5_f64) % hide(f64::INFINITY), -5.5);
    let many = hide([1e30_f64, 1e31, 8.0, -8.0]).map(|value| value % 7.0);
    assert_eq!(many, const { [1e30 % 7.0, 1e31 % 7.0, 1.0, -1.0] });
}

fn libm() {
    let close = |value: f64, expected: f64| {
        assert!((value / expected - 1.0).abs() < 1e-15, "{value} is not {expected}")
    };
    close(intrinsics::powf64(hide(2.0), hide(0.5)), core::f64::consts::SQRT_2);
    close(intrinsics::sin(hide(1e22_f64)), -0.852_200_849_767_188_8);
    close(intrinsics::cos(hide(1.0_f64)), 0.540_302_305_868_139_8);
    close(intrinsics::exp(hide(1.0_f64)), core::f64::consts::E);
    close(intrinsics::log(hide(10.0_f64)), core::f64::consts::LN_10);
    assert_eq!(intrinsics::exp2(hide(10.0_f32)), 1024.0);
    assert_eq!(intrinsics::log2(hide(1024.0_f32)), 10.0);
    assert_eq!(intrinsics::log10(hide(1000.0_f64)), 3.0);
    assert_eq!(intrinsics::powif64(hide(2.0), hide(-3)), 0.125);
    assert_eq!(intrinsics::roundf64(hide(-2.5)), -3.0);
    assert_eq!(intrinsics::floorf32(hide(-2.5)), -3.0);
    // Fused only where the source says so.
    assert_eq!(intrinsics::fmaf64(hide(0.1), hide(10.0), hide(-1.0)), 5.551_115_123_125_783e-17);
    assert_eq!(hide(0.1_f64) * hide(10.0) + hide(-1.0), 0.0);
}

/// The right side of each is computed by rustc.
fn wide_integers() {
    const A: i128 = -0x1234_5678_9abc_def0_1357_9bdf_0246_8ace;
    const B: i128 = 0x1_0000_0001_0000_0003;
    macro_rules! same {
        ($($a:ident, $b:ident => $expression:expr;)*) => {$(
            assert_eq!({ let ($a, $b) = hide((A, B)); $expression }, const { let ($a, $b) = (A, B); $expression });
        )*};
    }
    same! {
        a, b => (a / b, a % b, a as u128 / b as u128, a as u128 % b as u128);
        a, b => (a.wrapping_mul(b), a.checked_mul(b), b.checked_mul(3), a >> (b as u32 + 70), a << b as u32);
        a, b => (a as f64, a as f32, a as u128 as f64, b as u128 as f32);
        a, b => (a as f64 as i128, b as f32 as u128, a as f64 as u128, (a as f64 * b as f64) as i128);
    }
    assert_eq!(hide(f64::NAN) as i128, 0);
}

fn atomics_on_the_stack() {
    #[inline(never)]
    fn add(counter: &AtomicU64) -> u64 {
        counter.fetch_add(1, SeqCst)
    }
    let (byte, half, word, wide) = (
        AtomicU8::new(hide(250)),
        AtomicI16::new(hide(5)),
        AtomicU32::new(hide(1)),
        AtomicU64::new(7),
    );
    assert_eq!((byte.fetch_add(10, AcqRel), byte.load(SeqCst)), (250, 4));
    assert_eq!(
        (half.fetch_min(-3, Release), half.fetch_nand(1, Relaxed), half.swap(0, Acquire)),
        (5, -3, !1)
    );
    assert_eq!(
        (
            word.compare_exchange(1, 2, SeqCst, Acquire),
            word.compare_exchange(1, 3, Relaxed, SeqCst)
        ),
        (Ok(1), Err(2))
    );
    assert_eq!((add(&wide), add(&wide)), (7, 8));
}

/// Each block's first thread lends a local to the others. The grid has at most 64 blocks.
fn shared_stack() {
    static LENT: [AtomicPtr<[usize; 2]>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; 64];
    let mut local = [grid::thread_index(), 42];
    let lent = &LENT[grid::block_index()];
    if grid::thread_index_in_block() == 0 {
        lent.store(&raw mut local, Relaxed);
    }
    // SAFETY: all threads reach both barriers, between which the local is alive and unchanged.
    unsafe {
        grid::sync_block();
        assert_eq!(*lent.load(Relaxed), [grid::block_index() * grid::threads_per_block(), 42]);
        grid::sync_block();
    }
}

/// One lane of each warp adds to a plain variable under a spin lock.
fn lock() {
    static LOCKED: AtomicBool = AtomicBool::new(false);
    static mut COUNT: usize = 0;
    static DONE: AtomicUsize = AtomicUsize::new(0);
    if !grid::thread_index().is_multiple_of(64) {
        return;
    }
    for _ in 0..20 {
        while LOCKED.swap(true, Acquire) {
            core::hint::spin_loop()
        }
        // SAFETY: this thread holds the lock.
        unsafe { COUNT += 1 };
        LOCKED.store(false, Release);
    }
    if DONE.fetch_add(1, AcqRel) + 1 == grid::thread_count() / 64 {
        // SAFETY: all other threads have finished with it.
        println!("{}", unsafe { COUNT });
    }
}

mod definitions {
    #[unsafe(no_mangle)]
    #[inline(never)]
    extern "C" fn narrow_sum(first: u32, second: *const u32) -> u32 {
        // SAFETY: the one caller passes the address of a `u32`.
        first + unsafe { *second }
    }
}

/// Declares a function as C programs and `std`'s ports do: nearly right.
fn signatures() {
    unsafe extern "C" {
        fn narrow_sum(first: u64, second: usize, unused: u8) -> u64;
    }
    let second = hide(2_u32);
    // SAFETY: the arguments travel as the definition expects them.
    assert_eq!(unsafe { narrow_sum(hide(40), ptr::from_ref(&second) as usize, 0) } as u32, 42);
}

#[thread_local]
static COUNTER: Cell<usize> = Cell::new(100);

#[gpu_rt::ctor]
fn count_on_the_main_thread() {
    COUNTER.set(COUNTER.get() + 1);
}

fn thread_locals() {
    #[repr(align(256))]
    struct Aligned(Cell<u8>);
    #[thread_local]
    static ALIGNED: Aligned = Aligned(Cell::new(9));

    let index = grid::thread_index();
    // Thread 0 is the one that ran the constructors.
    assert_eq!(COUNTER.replace(index), if index == 0 { 101 } else { 100 });
    assert_eq!(ALIGNED.0.replace(index as u8), 9);
    grid::sync_block();
    assert_eq!((hide(&COUNTER).get(), hide(&ALIGNED).0.get()), (index, index as u8));
    assert_eq!(ptr::from_ref(hide(&ALIGNED)).addr() % 256, 0);
}

fn cyclic_statics() {
    struct Link(u8, &'static Link);
    static FIRST: Link = Link(1, &SECOND);
    static SECOND: Link = Link(2, &FIRST);
    static ALONE: Link = Link(3, &ALONE);
    assert_eq!((hide(&FIRST).1.0, hide(&FIRST).1.1.0, hide(&ALONE).1.1.0), (2, 1, 3));
}

/// Addresses at odd offsets, and one in a static of an odd size.
fn packed_statics() {
    #[repr(C, packed)]
    struct Odd(u8, &'static u32, fn() -> u8, u16);
    #[repr(C, packed)]
    struct Short(&'static u32, u8);
    static NUMBERS: [u32; 2] = [5, 6];
    static ODD: [Odd; 2] = [Odd(1, &NUMBERS[0], || 2, 3), Odd(4, &NUMBERS[1], || 7, 8)];
    static SHORT: Short = Short(&NUMBERS[1], 9);
    let values = hide(&ODD).each_ref().map(|odd| (odd.0, *{ odd.1 }, { odd.2 }(), odd.3));
    assert_eq!(values, [(1, 5, 2, 3), (4, 6, 7, 8)]);
    assert_eq!((*{ hide(&SHORT).0 }, hide(&SHORT).1), (6, 9));
}

/// A barrier between two branches on one condition, which jump threading would copy into both.
#[inline(never)]
fn barrier() {
    static SUMS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];
    let sum = &SUMS[grid::block_index() % 64];
    let odd = if grid::thread_index() % 2 == 1 {
        sum.fetch_add(1, Relaxed);
        true
    } else {
        false
    };
    grid::sync_block();
    if odd {
        assert_eq!(sum.load(Relaxed), grid::threads_per_block() / 2);
    }
}

fn over_aligned() {
    #[repr(align(4096))]
    struct Page(u8);
    static STATIC: Page = Page(1);
    let (local, boxed) = (Page(2), gpu_rt::boxed::Box::new(Page(3)));
    for (page, value) in hide([&STATIC, &local, &boxed]).into_iter().zip(1..) {
        assert_eq!((ptr::from_ref(page).addr() % 4096, page.0), (0, value));
    }
}

/// The check of `ptr::offset` in a debug build compares the address of a local in this way.
#[inline(never)]
fn address_comparisons() {
    let mut bytes = [0_u8; 32];
    bytes[hide(3)] = 1;
    let element = &bytes[hide(3)];
    assert!(ptr::from_ref(element).addr() > 7 && *element == 1);
}

/// Copies, moves and fills of every small length and alignment.
fn copies() {
    for (len, from, to) in
        (0..70).flat_map(|len| (0..9).flat_map(move |from| (0..9).map(move |to| (len, from, to))))
    {
        let mut bytes: [u8; 80] = core::array::from_fn(|index| index as u8);
        bytes.copy_within(hide(from..from + len), to);
        let moved = |index| if (to..to + len).contains(&index) { index - to + from } else { index };
        assert!((0..80).all(|index| bytes[index] as usize == moved(index)));
        bytes[hide(from..from + len)].fill(0xff);
        assert_eq!(bytes.iter().filter(|&&byte| byte == 0xff).count(), len);
    }
}
