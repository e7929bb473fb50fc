//! NVIDIA's instructions for textures and surfaces.
//!
//! Each function needs the handle of an array of its type and dimensions, and those for surfaces a
//! position within that.

use core::arch::asm;

use gpu_rt_abi::texture::Texel;

unsafe extern "C" {
    /// False on the CPU device, which runs this same build.
    #[link_name = "__gpu_rt_link_is_nvidia"]
    pub safe fn are_there() -> bool;
}

/// Runs the instruction that `$before`, a geometry, `$middle`, the coordinates and `$after` spell.
macro_rules! by_dimensions {
    ($dimensions:ident, $at:expr, $before:literal, $middle:expr, $after:literal, $($operands:tt)*) => {{
        let at = $at;
        match $dimensions {
            1 => asm!(concat!($before, ".1d", $middle, "{{{x}}}", $after), x = in(reg32) at(0), $($operands)*),
            2 => asm!(concat!($before, ".2d", $middle, "{{{x}, {y}}}", $after), x = in(reg32) at(0), y = in(reg32) at(1), $($operands)*),
            _ => asm!(concat!($before, ".3d", $middle, "{{{x}, {y}, {z}, {z}}}", $after), x = in(reg32) at(0), y = in(reg32) at(1), z = in(reg32) at(2), $($operands)*),
        }
    }};
}

#[inline(always)]
pub unsafe fn sample<const D: usize>(handle: u64, at: [f32; D]) -> [f32; 4] {
    let (r, g, b, a);
    // SAFETY: the caller vouches for the handle, and any point can be sampled.
    unsafe {
        by_dimensions!(
            D, |axis: usize| at[axis.min(D - 1)], "tex", ".v4.f32.f32 {{{r}, {g}, {b}, {a}}}, [{handle}, ", "];",
            handle = in(reg64) handle, r = out(reg32) r, g = out(reg32) g, b = out(reg32) b, a = out(reg32) a,
            options(pure, readonly, nostack)
        );
    }
    [r, g, b, a]
}

/// A surface's first coordinate counts bytes.
#[inline(always)]
fn coordinate<T, const D: usize>(at: [usize; D], axis: usize) -> u32 {
    (at[axis.min(D - 1)] * if axis == 0 { size_of::<T>() } else { 1 }) as u32
}

#[inline(always)]
pub unsafe fn read<T: Texel, const D: usize>(handle: u64, at: [usize; D]) -> T {
    let (mut half, mut words) = (0_u16, [0_u32; 4]);
    macro_rules! load {
        ($shape:literal, $($outputs:tt)*) => {
            by_dimensions!(D, |axis| coordinate::<T, D>(at, axis), "suld.b", concat!($shape, ", [{handle}, "), "];", handle = in(reg64) handle, $($outputs)*, options(readonly, nostack))
        };
    }
    // SAFETY: the caller vouches for the handle and the position.
    unsafe {
        match size_of::<T>() {
            1 => load!(".b8.trap {{{a}}}", a = out(reg16) half),
            2 => load!(".b16.trap {{{a}}}", a = out(reg16) half),
            4 => load!(".b32.trap {{{a}}}", a = out(reg32) words[0]),
            8 => {
                load!(".v2.b32.trap {{{a}, {b}}}", a = out(reg32) words[0], b = out(reg32) words[1])
            }
            _ => {
                load!(".v4.b32.trap {{{a}, {b}, {c}, {d}}}", a = out(reg32) words[0], b = out(reg32) words[1], c = out(reg32) words[2], d = out(reg32) words[3])
            }
        }
    }
    words[0] |= u32::from(half);
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&words)[..size_of::<T>()])
}

#[inline(always)]
pub unsafe fn write<T: Texel, const D: usize>(handle: u64, at: [usize; D], texel: T) {
    let mut words = [0_u32; 4];
    bytemuck::bytes_of_mut(&mut words)[..size_of::<T>()]
        .copy_from_slice(bytemuck::bytes_of(&texel));
    macro_rules! store {
        ($shape:literal, $values:literal, $($inputs:tt)*) => {
            by_dimensions!(D, |axis| coordinate::<T, D>(at, axis), "sust.b", concat!($shape, ".trap [{handle}, "), $values, handle = in(reg64) handle, $($inputs)*, options(nostack))
        };
    }
    // SAFETY: the caller vouches for the handle and the position.
    unsafe {
        match size_of::<T>() {
            1 => store!(".b8", "], {{{a}}};", a = in(reg16) words[0] as u16),
            2 => store!(".b16", "], {{{a}}};", a = in(reg16) words[0] as u16),
            4 => store!(".b32", "], {{{a}}};", a = in(reg32) words[0]),
            8 => {
                store!(".v2.b32", "], {{{a}, {b}}};", a = in(reg32) words[0], b = in(reg32) words[1])
            }
            _ => {
                store!(".v4.b32", "], {{{a}, {b}, {c}, {d}}};", a = in(reg32) words[0], b = in(reg32) words[1], c = in(reg32) words[2], d = in(reg32) words[3])
            }
        }
    }
}
