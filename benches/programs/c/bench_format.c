// Each thread prints two padded integers, in a line of 32 bytes.

#include <gpu_rt.h>
#include <stdio.h>

int main(void) { printf("thread %10zu block %7zu\n", gpu_rt_thread_index(), gpu_rt_block_index()); }
