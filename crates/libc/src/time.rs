//! The clocks of `<time.h>`.

use core::mem::MaybeUninit;

use crate::errno;

/// Linux's numbers, and Hermit's for the same clocks.
const REALTIME: (i32, i32) = (0, 1);
const MONOTONIC: (i32, i32) = (1, 4);

const TIME_UTC: i32 = 1;

#[repr(C)]
struct Timespec<Nanoseconds> {
    seconds: i64,
    nanoseconds: Nanoseconds,
}

unsafe extern "C" {
    safe fn sys_clock_gettime(clock: i32, time: &mut Timespec<i32>) -> i32;
}

fn read((_, clock): (i32, i32)) -> Timespec<i64> {
    let mut now = Timespec { seconds: 0, nanoseconds: 0 };
    sys_clock_gettime(clock, &mut now);
    Timespec { seconds: now.seconds, nanoseconds: now.nanoseconds.into() }
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: i32, out: &mut MaybeUninit<Timespec<i64>>) -> i32 {
    let known = [REALTIME, MONOTONIC].into_iter().find(|known| known.0 == clock);
    known.or_else(|| errno::fail(errno::INVALID)).map_or(-1, |clock| {
        out.write(read(clock));
        0
    })
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(out: &mut MaybeUninit<Timespec<i64>>, base: i32) -> i32 {
    if base == TIME_UTC && clock_gettime(REALTIME.0, out) == 0 { base } else { 0 }
}

#[unsafe(no_mangle)]
extern "C" fn time(out: Option<&mut MaybeUninit<i64>>) -> i64 {
    let seconds = read(REALTIME).seconds;
    out.map_or(seconds, |out| *out.write(seconds))
}

/// Microseconds of the device's steady clock. A thread is never descheduled.
#[unsafe(no_mangle)]
extern "C" fn clock() -> i64 {
    let now = read(MONOTONIC);
    now.seconds * 1_000_000 + now.nanoseconds / 1000
}

#[unsafe(no_mangle)]
extern "C" fn difftime(later: i64, earlier: i64) -> f64 {
    (i128::from(later) - i128::from(earlier)) as f64
}
