//! Plain Rust that SPIR-V has no direct words for. The tests compare it with its native run.

#![no_std]
#![no_main]

use core::{
    hint::black_box as hide,
    sync::atomic::{
        AtomicBool, AtomicI16, AtomicU8,
        Ordering::{Relaxed, SeqCst},
    },
};

use gpu_rt::{boxed::Box, println, string::String, vec::Vec};

trait Shape {
    fn area(&self) -> u64;
}

impl Shape for u64 {
    fn area(&self) -> u64 {
        self * self
    }
}

impl Shape for [u8; 3] {
    fn area(&self) -> u64 {
        self.iter().map(|&side| u64::from(side)).product()
    }
}

struct Link(u8, &'static Link, fn(u8) -> u8);
static FIRST: Link = Link(1, &SECOND, |number| number + 10);
static SECOND: Link = Link(2, &FIRST, |number| number * 10);

#[gpu_rt::entry]
fn main() {
    let shapes: [Box<dyn Shape>; 2] = hide([Box::new(5), Box::new([2, 3, 7])]);
    let link = hide(&FIRST).1;
    let linked = (link.2)((link.1.2)(link.0));

    let mut words: Vec<String> = hide("fig pear apple").split(' ').map(String::from).collect();
    words.rotate_left(1);

    let wide = hide(u64::MAX) as u128 * hide(0xfedc_ba98_7654_3210) / hide(1_000_000_007);
    let bits = hide(0x00f0_u32).leading_zeros() + hide(77_u64).rotate_right(3).count_ones();
    let sums = (hide(200_u8).saturating_add(100), hide(i64::MAX).checked_mul(2).is_none());
    let floats = (hide(1e30_f64) % 7.0, hide(2_f32).max(0.5) as i8, hide(1e30_f32) as u32);

    static NARROW: (AtomicBool, AtomicU8, AtomicI16) =
        (AtomicBool::new(false), AtomicU8::new(250), AtomicI16::new(-2));
    let (flag, byte, half) = hide(&NARROW);
    let before = (flag.swap(true, SeqCst), byte.fetch_add(10, SeqCst), half.fetch_max(-1, SeqCst));
    let exchanged = byte.compare_exchange(4, 9, Relaxed, SeqCst).is_ok();

    #[repr(align(512))]
    struct Aligned(u8);
    let local = Aligned(1);
    assert!(core::ptr::from_ref(hide(&local)).addr().is_multiple_of(512) && hide(&local).0 == 1);
    assert!(&hide("grüße")[hide(2)..] == "üße");
    assert!(gpu_rt::par::chunks(hide(&[1, 2, 3]), 2).map(<[u8]>::len).sum::<usize>() == 3);

    println!(
        "{} {} {linked} {:>16}\n{wide} {bits:#x} {} {} {:.2} {} {}\n{} {} {} {exchanged} {} {} {}",
        shapes[0].area(),
        shapes[1].area(),
        words.join("-"),
        sums.0,
        sums.1,
        floats.0,
        floats.1,
        floats.2,
        before.0,
        before.1,
        before.2,
        flag.load(SeqCst),
        byte.load(SeqCst),
        half.load(SeqCst),
    );
}
