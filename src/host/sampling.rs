//! What a texture unit does, for the devices that have none in use.

use core::{array, mem::MaybeUninit};

use gpu_rt_abi::texture::{Binding, Channel, Edges, Filter, Texel};

/// The address of a texel.
#[inline(always)]
pub fn texel<T, const D: usize>(binding: Binding, at: [usize; D]) -> *mut T {
    let index = (0..D).rfold(0, |index, axis| index * binding.size[axis] as usize + at[axis]);
    (binding.handle as *mut T).wrapping_add(index)
}

/// The texel that stands for number `index` of an axis that has `size`.
#[inline(always)]
fn within(index: i64, size: u32, edges: u16) -> usize {
    let size = i64::from(size).max(1);
    (match Edges::from_number(edges.into()) {
        Some(Edges::Repeat) => index.rem_euclid(size),
        Some(Edges::Mirror) => {
            index.rem_euclid(2 * size).min(2 * size - 1 - index.rem_euclid(2 * size))
        }
        _ => index.max(0).min(size - 1),
    }) as usize
}

/// # Safety
///
/// The binding must be that of an array of `T`.
#[inline(always)]
pub unsafe fn sample<T: Texel, const D: usize>(
    binding: Binding,
    at: [f32; D],
    normalized: bool,
) -> [f32; 4] {
    let is_linear = binding.filter == Filter::Linear as u16;
    // Along each axis, the texel at or before the point, and how far the point is towards the next.
    let places: [(i64, f32); D] = array::from_fn(|axis| {
        let scaled = if normalized { at[axis] * binding.size[axis] as f32 } else { at[axis] };
        let point = (if is_linear { scaled - 0.5 } else { scaled }).clamp(-1e18, 1e18);
        let before = point as i64 - i64::from((point as i64 as f32) > point);
        (before, point - before as f32)
    });
    let channels = |corner: usize| {
        let at = array::from_fn::<_, D, _>(|axis| {
            within(places[axis].0 + (corner >> axis & 1) as i64, binding.size[axis], binding.edges)
        });
        // SAFETY: the position is within the array. A race gives bits that `settle` allows for.
        let texel: T =
            crate::sys::settle(unsafe { texel::<MaybeUninit<T>, D>(binding, at).read() });
        array::from_fn::<_, 4, _>(|channel| match T::FORMAT.channel {
            _ if channel >= T::FORMAT.channels as usize => 0.0,
            Channel::Byte => f32::from(bytemuck::bytes_of(&texel)[channel]) / 255.0,
            _ => bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&texel)[4 * channel..][..4]),
        })
    };
    if !is_linear {
        return channels(0);
    }
    (0..1 << D).fold([0.0; 4], |sum, corner| {
        let share = |axis: usize| {
            if corner >> axis & 1 != 0 { places[axis].1 } else { 1.0 - places[axis].1 }
        };
        let (weight, channels) = ((0..D).map(share).product::<f32>(), channels(corner));
        array::from_fn(|channel| sum[channel] + weight * channels[channel])
    })
}
