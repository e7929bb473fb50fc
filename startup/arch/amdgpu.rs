//! The primitives of `src/arch` on AMD GPUs, for waves of 32 or 64 lanes.
//!
//! The lanes of a wave share one program counter, so those that a mask names have always arrived.

use core::{
    arch::amdgpu,
    intrinsics::{AtomicOrdering, atomic_fence, gpu::amdgpu_dispatch_ptr},
};

unsafe extern "llvm-intrinsic" {
    #[link_name = "llvm.readsteadycounter"]
    safe fn steady_counter() -> u64;
    #[link_name = "llvm.amdgcn.is.shared"]
    safe fn is_shared(address: *const u8) -> bool;
    #[link_name = "llvm.amdgcn.is.private"]
    safe fn is_private(address: *const u8) -> bool;
    #[link_name = "llvm.amdgcn.ds.bpermute"]
    safe fn bpermute(byte_offset: u32, value: u32) -> u32;
}

/// The start of HSA's `hsa_kernel_dispatch_packet_t`.
#[repr(C)]
struct Dispatch {
    _header_and_setup: [u16; 2],
    workgroup_size: [u16; 3],
    _reserved: u16,
    /// In threads, not in blocks.
    grid_size: [u32; 3],
}

fn dispatch() -> &'static Dispatch {
    // SAFETY: the packet of the running kernel is readable and constant until the kernel ends.
    unsafe { &*amdgpu_dispatch_ptr().cast() }
}

fn along<T>(axis: u32, [x, y, z]: [T; 3]) -> T {
    match axis {
        0 => x,
        1 => y,
        _ => z,
    }
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_thread_id(axis: u32) -> u32 {
    along(axis, [amdgpu::workitem_id_x(), amdgpu::workitem_id_y(), amdgpu::workitem_id_z()])
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_block_id(axis: u32) -> u32 {
    along(axis, [amdgpu::workgroup_id_x(), amdgpu::workgroup_id_y(), amdgpu::workgroup_id_z()])
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_block_size(axis: u32) -> u32 {
    along(axis, dispatch().workgroup_size).into()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_grid_size(axis: u32) -> u32 {
    along(axis, dispatch().grid_size) / __gpu_rt_arch_block_size(axis).max(1)
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_lane_id() -> u32 {
    amdgpu::mbcnt_hi(u32::MAX, amdgpu::mbcnt_lo(u32::MAX, 0))
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_lane_count() -> u32 {
    amdgpu::wavefrontsize()
}

/// The register that names the compute unit differs with each generation. Neighbouring
/// work-groups run on different units, which is all that callers need.
#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_processor_id() -> u32 {
    amdgpu::workgroup_id_x() ^ amdgpu::workgroup_id_y() ^ amdgpu::workgroup_id_z()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_is_global(address: *const u8) -> bool {
    !is_shared(address) && !is_private(address)
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_active_mask() -> u64 {
    amdgpu::ballot(true)
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_ballot(mask: u64, vote: bool) -> u64 {
    amdgpu::ballot(vote) & mask
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_shuffle(_mask: u64, value: u32, lane: u32) -> u32 {
    bpermute(lane << 2, value)
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_match_any(mask: u64, value: u32) -> u64 {
    let (mut unmatched, mut peers) = (mask, 0);
    while unmatched != 0 {
        let same = value == __gpu_rt_arch_shuffle(mask, value, unmatched.trailing_zeros());
        let group = __gpu_rt_arch_ballot(mask, same);
        if same {
            peers = group;
        }
        unmatched &= !group;
    }
    peers
}

/// Puts a barrier between two fences, which the link step narrows to the wave or the work-group
/// by the name of the function that they stand in.
macro_rules! fenced {
    ($barrier:expr) => {
        // SAFETY: a fence has no precondition, and these orderings are valid for one.
        unsafe {
            atomic_fence::<{ AtomicOrdering::Release }>();
            $barrier;
            atomic_fence::<{ AtomicOrdering::Acquire }>();
        }
    };
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_sync_warp(_mask: u64) {
    fenced!(amdgpu::wave_barrier());
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_sync_block() {
    fenced!(amdgpu::s_barrier());
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_pause(nanoseconds: u32) {
    // `s_sleep` takes a constant, in units of 64 cycles: 16 of them are about half a microsecond.
    for _ in 0..=nanoseconds / 512 {
        amdgpu::s_sleep::<16>();
    }
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_clock() -> u64 {
    steady_counter()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_exit_thread() -> ! {
    amdgpu::endpgm()
}
