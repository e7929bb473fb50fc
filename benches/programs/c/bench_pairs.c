// `bench_pairs ROUNDS`: each thread allocates blocks of mixed sizes, and frees each at once.

#include <gpu_rt.h>
#include <stdint.h>
#include <stdlib.h>

static size_t rounds;

// This runs before any launch is timed.
__attribute__((constructor)) static void parse_argument(int argc, char **argv) {
    rounds = strtoul(argv[argc - 1], NULL, 10);
}

// By the hash that the programs in Rust use.
static size_t mixed_size(uint32_t seed) {
    uint32_t product = seed * 0x9e3779b1;
    uint32_t hash = (product ^ product >> 15) * 0x85ebca6b;
    return 16 << (hash >> 16) % 9;
}

int main(void) {
    size_t first = gpu_rt_thread_index() * rounds;
    for (size_t seed = first; seed < first + rounds; seed++) {
        volatile uint32_t *block = malloc(mixed_size(seed));
        if (!block) abort();
        *block = 1;
        free((void *)block);
    }
}
