//! The primitives that differ between devices.
//!
//! Here they are only declared. The crt1 of each target defines them (`startup/arch`), and for the
//! CPU device the link step puts those of [`cpu`] in their place. Since no crate sees a definition,
//! no crate's code can come to depend on one, such as on the size of a warp.

#[cfg(target_arch = "nvptx64")]
mod cpu;

unsafe extern "C" {
    #[link_name = "__gpu_rt_arch_thread_id"]
    pub safe fn thread_id(axis: u32) -> u32;
    #[link_name = "__gpu_rt_arch_block_id"]
    pub safe fn block_id(axis: u32) -> u32;
    #[link_name = "__gpu_rt_arch_block_size"]
    pub safe fn block_size(axis: u32) -> u32;
    #[link_name = "__gpu_rt_arch_grid_size"]
    pub safe fn grid_size(axis: u32) -> u32;
    #[link_name = "__gpu_rt_arch_lane_id"]
    pub safe fn lane_id() -> u32;
    #[link_name = "__gpu_rt_arch_lane_count"]
    pub safe fn lane_count() -> u32;
    /// A number that tends to differ between blocks that run at the same time. Only a hint.
    #[link_name = "__gpu_rt_arch_processor_id"]
    pub safe fn processor_id() -> u32;
    /// The block's dynamically sized shared memory. The link step defines this one.
    #[link_name = "__gpu_rt_arch_block_memory"]
    pub safe fn block_memory() -> *mut u8;
    /// Whether the address means the same to other kernels. It may say no to one that does.
    #[link_name = "__gpu_rt_arch_is_global"]
    pub safe fn is_global(address: *const u8) -> bool;

    /// The lanes that happen to be running together with the caller.
    #[link_name = "__gpu_rt_arch_active_mask"]
    pub safe fn active_mask() -> u64;

    // Each lane in `mask`, which includes the caller, must make the same call.
    #[link_name = "__gpu_rt_arch_ballot"]
    pub fn ballot(mask: u64, vote: bool) -> u64;
    #[link_name = "__gpu_rt_arch_shuffle"]
    pub fn shuffle(mask: u64, value: u32, lane: u32) -> u32;
    #[link_name = "__gpu_rt_arch_match_any"]
    pub fn match_any(mask: u64, value: u32) -> u64;
    #[link_name = "__gpu_rt_arch_sync_warp"]
    pub fn sync_warp(mask: u64);

    #[link_name = "__gpu_rt_arch_sync_block"]
    pub fn sync_block();

    /// A fence that the host and the copy engine observe; all other atomics stay on the device.
    #[link_name = "__gpu_rt_system_fence"]
    pub safe fn system_fence();

    /// Lets other threads run, for about this long.
    #[link_name = "__gpu_rt_arch_pause"]
    pub safe fn pause(nanoseconds: u32);
    /// The ticks of a steady clock that all threads share.
    #[link_name = "__gpu_rt_arch_clock"]
    pub safe fn clock() -> u64;
    /// Ends the thread, and on AMD its whole wave.
    #[link_name = "__gpu_rt_arch_exit_thread"]
    pub safe fn exit_thread() -> !;
}
