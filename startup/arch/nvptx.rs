//! The primitives of `src/arch` on NVIDIA GPUs, from sm_70 on.

unsafe extern "llvm-intrinsic" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.laneid"]
    safe fn laneid() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.smid"]
    safe fn smid() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.globaltimer"]
    safe fn globaltimer() -> u64;
    #[link_name = "llvm.nvvm.activemask"]
    safe fn activemask() -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn vote_ballot(mask: u32, vote: bool) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shfl_idx(mask: u32, value: u32, lane: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.match.any.sync.i32"]
    safe fn match_any(mask: u32, value: u32) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn bar_warp(mask: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    safe fn barrier_cta(barrier: u32);
    #[link_name = "llvm.nvvm.isspacep.global"]
    safe fn isspacep_global(address: *const u8) -> bool;
    #[link_name = "llvm.nvvm.nanosleep"]
    safe fn nanosleep(nanoseconds: u32);
    #[link_name = "llvm.nvvm.exit"]
    safe fn exit();
}

/// Defines a primitive that reads one of three special registers.
macro_rules! by_axis {
    ($name:ident, $register:literal) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(axis: u32) -> u32 {
            unsafe extern "llvm-intrinsic" {
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".x")]
                safe fn x() -> u32;
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".y")]
                safe fn y() -> u32;
                #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $register, ".z")]
                safe fn z() -> u32;
            }
            match axis {
                0 => x(),
                1 => y(),
                _ => z(),
            }
        }
    };
}

by_axis!(__gpu_rt_arch_thread_id, "tid");
by_axis!(__gpu_rt_arch_block_id, "ctaid");
by_axis!(__gpu_rt_arch_block_size, "ntid");
by_axis!(__gpu_rt_arch_grid_size, "nctaid");

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_lane_id() -> u32 {
    laneid()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_lane_count() -> u32 {
    32
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_processor_id() -> u32 {
    smid()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_is_global(address: *const u8) -> bool {
    isspacep_global(address)
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_active_mask() -> u64 {
    activemask().into()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_ballot(mask: u64, vote: bool) -> u64 {
    vote_ballot(mask as u32, vote).into()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_shuffle(mask: u64, value: u32, lane: u32) -> u32 {
    shfl_idx(mask as u32, value, lane, 31)
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_match_any(mask: u64, value: u32) -> u64 {
    match_any(mask as u32, value).into()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_sync_warp(mask: u64) {
    bar_warp(mask as u32);
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_sync_block() {
    barrier_cta(0);
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_pause(nanoseconds: u32) {
    nanosleep(nanoseconds);
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_clock() -> u64 {
    globaltimer()
}

#[unsafe(no_mangle)]
extern "C" fn __gpu_rt_arch_exit_thread() -> ! {
    exit();
    // SAFETY: PTX's `exit` ends the thread.
    unsafe { core::intrinsics::unreachable() }
}
