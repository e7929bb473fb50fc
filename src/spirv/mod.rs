//! What takes the host's place in a SPIR-V image, which needs nothing of its launcher but the three
//! launches.
//!
//! The link step puts each `__gpu_rt_spirv_NAME` in the place of `__gpu_rt_NAME`, if there is one.

mod ending;
mod heap;
mod output;

pub use self::{
    ending::{abort, exit, panic},
    heap::Heap,
    output::{print, write},
};

/// With no host to launch a region, each thread does as one of a grid does: it runs it by itself.
#[unsafe(export_name = "__gpu_rt_spirv_link_is_parallel")]
extern "C" fn is_parallel() -> bool {
    true
}

/// No lanes ever take turns, so nothing needs to know of a barrier.
#[unsafe(export_name = "__gpu_rt_spirv_link_collective")]
extern "C" fn collective() {}
