//! The functions of `<math.h>` and `<stdlib.h>` that `compiler_builtins` does not have. The link
//! step takes the others from there, so C and Rust compute the same.

use core::{
    mem::MaybeUninit,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use libm as m;

/// Both results of a function, as LLVM's intrinsic for it returns them.
#[repr(C)]
struct Pair<A, B>(A, B);

/// Defines each function for `double` and for `float`, whose type is `F` in the signature.
macro_rules! functions {
    ($(fn $double:ident, $float:ident $parameters:tt -> $result:ty = $wide:expr, $narrow:expr;)*) => {$(
        functions!(@one f64, $double $parameters -> $result = $wide);
        functions!(@one f32, $float $parameters -> $result = $narrow);
    )*};
    (@one $of:ty, $name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $body:expr) => {
        const _: () = {
            type F = $of;
            #[unsafe(no_mangle)]
            extern "C" fn $name($($parameter: $type),*) -> $result {
                $body
            }
        };
    };
}

/// Stores the second of `results`, and returns the first.
fn split<A, B>(results: (A, B), second: &mut MaybeUninit<B>) -> A {
    second.write(results.1);
    results.0
}

fn pair<A, B>(results: (A, B)) -> Pair<A, B> {
    Pair(results.0, results.1)
}

functions! {
    fn acosh, acoshf(x: F) -> F = m::acosh(x), m::acoshf(x);
    fn asinh, asinhf(x: F) -> F = m::asinh(x), m::asinhf(x);
    fn atanh, atanhf(x: F) -> F = m::atanh(x), m::atanhf(x);
    fn exp10, exp10f(x: F) -> F = m::exp10(x), m::exp10f(x);
    fn lgamma, lgammaf(x: F) -> F = m::lgamma(x), m::lgammaf(x);
    fn ilogb, ilogbf(x: F) -> i32 = m::ilogb(x), m::ilogbf(x);
    fn logb, logbf(x: F) -> F = exponent(x), exponent(x.into()) as F;
    fn nan, nanf(_payload: *const u8) -> F = F::NAN, F::NAN;
    fn nearbyint, nearbyintf(x: F) -> F = m::rint(x), m::rintf(x);
    fn lrint, lrintf(x: F) -> i64 = m::rint(x) as i64, m::rintf(x) as i64;
    fn llrint, llrintf(x: F) -> i64 = m::rint(x) as i64, m::rintf(x) as i64;
    fn lround, lroundf(x: F) -> i64 = m::round(x) as i64, m::roundf(x) as i64;
    fn llround, llroundf(x: F) -> i64 = m::round(x) as i64, m::roundf(x) as i64;
    fn nextafter, nextafterf(x: F, y: F) -> F = m::nextafter(x, y), m::nextafterf(x, y);
    fn remainder, remainderf(x: F, y: F) -> F = m::remainder(x, y), m::remainderf(x, y);
    fn scalbn, scalbnf(x: F, power: i32) -> F = m::scalbn(x, power), m::scalbnf(x, power);
    fn remquo, remquof(x: F, y: F, quotient: &mut MaybeUninit<i32>) -> F =
        split(m::remquo(x, y), quotient), split(m::remquof(x, y), quotient);
    fn frexp, frexpf(x: F, power: &mut MaybeUninit<i32>) -> F =
        split(m::frexp(x), power), split(m::frexpf(x), power);
    fn modf, modff(x: F, whole: &mut MaybeUninit<F>) -> F =
        split(m::modf(x), whole), split(m::modff(x), whole);
    fn __pair_frexp, __pair_frexpf(x: F) -> Pair<F, i32> = pair(m::frexp(x)), pair(m::frexpf(x));
    fn __pair_modf, __pair_modff(x: F) -> Pair<F, F> = pair(m::modf(x)), pair(m::modff(x));
    fn __pair_sincos, __pair_sincosf(x: F) -> Pair<F, F> = pair(m::sincos(x)), pair(m::sincosf(x));
}

fn exponent(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => m::ilogb(x).into(),
        _ => x.abs(),
    }
}

/// The state of `rand`, which one atomic addition advances. Its output is SplitMix64's.
static RANDOM: AtomicU64 = AtomicU64::new(1);

#[unsafe(no_mangle)]
extern "C" fn srand(seed: u32) {
    RANDOM.store(seed.into(), Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn rand() -> i32 {
    let state = RANDOM.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as i32
}

#[unsafe(no_mangle)]
extern "C" fn abs(number: i32) -> i32 {
    number.wrapping_abs()
}

#[unsafe(no_mangle)]
extern "C" fn labs(number: i64) -> i64 {
    number.wrapping_abs()
}

#[unsafe(no_mangle)]
extern "C" fn llabs(number: i64) -> i64 {
    number.wrapping_abs()
}
