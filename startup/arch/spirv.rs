//! The primitives of `src/arch` in SPIR-V, from its built-in variables and its barrier.
//!
//! Each thread is a warp of its own, so the image runs on hardware of any width. There is no clock,
//! and the link step gives `exit_thread` its meaning.

// LLVM's back end knows these by their C++ names.
unsafe extern "C" {
    #[link_name = "_Z32__spirv_BuiltInLocalInvocationIdi"]
    safe fn local_invocation_id(axis: u32) -> u64;
    #[link_name = "_Z26__spirv_BuiltInWorkgroupIdi"]
    safe fn workgroup_id(axis: u32) -> u64;
    #[link_name = "_Z28__spirv_BuiltInWorkgroupSizei"]
    safe fn workgroup_size(axis: u32) -> u64;
    #[link_name = "_Z28__spirv_BuiltInNumWorkgroupsi"]
    safe fn num_workgroups(axis: u32) -> u64;
    #[link_name = "_Z22__spirv_ControlBarrieriii"]
    safe fn control_barrier(execution_scope: u32, memory_scope: u32, semantics: u32);
}

// From the SPIR-V specification's tables of scopes and of memory semantics.
const WORKGROUP: u32 = 2;
const ACQUIRE_RELEASE: u32 = 0x8;
const WORKGROUP_MEMORY: u32 = 0x100;
const CROSS_WORKGROUP_MEMORY: u32 = 0x200;

/// Exports each function as `__gpu_rt_arch_NAME`.
macro_rules! primitives {
    ($(fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(export_name = concat!("__gpu_rt_arch_", stringify!($name)))]
        extern "C" fn $name($($arg: $type),*) $(-> $result)? $body
    )*};
}

primitives! {
    fn thread_id(axis: u32) -> u32 { local_invocation_id(axis) as u32 }
    fn block_id(axis: u32) -> u32 { workgroup_id(axis) as u32 }
    fn block_size(axis: u32) -> u32 { workgroup_size(axis) as u32 }
    fn grid_size(axis: u32) -> u32 { num_workgroups(axis) as u32 }
    fn lane_id() -> u32 { 0 }
    fn lane_count() -> u32 { 1 }
    fn processor_id() -> u32 { block_id(0) }
    fn active_mask() -> u64 { 1 }
    fn ballot(_mask: u64, vote: bool) -> u64 { vote.into() }
    fn shuffle(_mask: u64, value: u32, _lane: u32) -> u32 { value }
    fn match_any(_mask: u64, _value: u32) -> u64 { 1 }
    fn sync_warp(_mask: u64) {}
    fn pause(_nanoseconds: u32) {}
    fn sync_block() {
        let semantics = ACQUIRE_RELEASE | WORKGROUP_MEMORY | CROSS_WORKGROUP_MEMORY;
        control_barrier(WORKGROUP, WORKGROUP, semantics)
    }
}
