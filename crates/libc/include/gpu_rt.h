/* Where the calling thread is: a grid has blocks, a block has threads, and a warp has lanes.
   Each index is below the count beside it. */
#pragma once

#include <__gpu_rt.h>

__BEGIN_DECLS
size_t gpu_rt_thread_index(void), gpu_rt_thread_count(void);
size_t gpu_rt_thread_index_in_block(void), gpu_rt_threads_per_block(void);
size_t gpu_rt_block_index(void), gpu_rt_block_count(void);
size_t gpu_rt_lane_index(void), gpu_rt_lane_count(void);

/* Waits until every thread of the block is here, and shows each what the others have written.
   All of them must reach this same call, by the same chain of calls. */
void gpu_rt_sync_block(void);
__END_DECLS
