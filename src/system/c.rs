//! The functions of `<gpu_rt.h>`, by which C code learns where in the grid it runs.

use crate::grid;

macro_rules! export {
    ($($name:ident)*) => {$(
        #[unsafe(export_name = concat!("gpu_rt_", stringify!($name)))]
        extern "C" fn $name() -> usize {
            grid::$name()
        }
    )*};
}

export! {
    thread_index thread_count thread_index_in_block threads_per_block
    block_index block_count lane_index lane_count
}

#[unsafe(export_name = "gpu_rt_sync_block")]
extern "C" fn sync_block() {
    grid::sync_block();
}
