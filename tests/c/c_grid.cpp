// `c_grid PART`: the C library on many threads at once, whose lanes take different paths.

#include <cassert>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <gpu_rt.h>

static size_t add(size_t &total, size_t amount) {
    return __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED);
}

static size_t scramble(size_t number) { return number * 0x9e3779b97f4a7c15 >> 40; }

static size_t total;

__attribute__((destructor)) static void report() { std::printf("total %zu\n", total); }

// Each line is its thread's index and a run of one letter, of a length that the index gives.
static void print(size_t thread) {
    char text[700] = {};
    std::memset(text, 'a' + thread % 26, thread * 37 % 600);
    if (thread % 3 == 0) {
        std::printf("%zu %s\n", thread, text);
    } else if (thread % 3 == 1) {
        std::fprintf(stdout, "%.0f %s\n", double(thread), text);
    } else {
        char line[720];
        std::snprintf(line, sizeof line, "%zu %s", thread, text);
        std::puts(line);
    }
}

// Each thread makes a different number of calls that wait for the host, and has its own `errno`.
static void call(size_t thread) {
    char path[32];
    std::sprintf(path, "file %zu", thread);
    for (size_t round = 0; round < scramble(thread) % 4; round++) {
        errno = 0;
        if (thread % 2) {
            assert(!std::fopen(path, "r") && errno == ENOENT);
        } else {
            assert(!std::fopen(".", "w") && errno == EISDIR);
        }
    }
    std::FILE *file = std::fopen(path, "w+");
    size_t back = 0;
    std::fprintf(file, "%zu", thread);
    std::rewind(file);
    assert(std::fscanf(file, "%zu", &back) == 1 && !std::fclose(file) && !std::remove(path));
    add(total, back);
}

// All threads share the numbers on the standard input.
static void read(size_t thread) {
    char line[32];
    size_t number;
    if (thread % 2) {
        while (std::fgets(line, sizeof line, stdin)) add(total, std::strtoul(line, nullptr, 10));
    } else {
        while (std::scanf("%zu ", &number) == 1) add(total, number);
    }
}

// Slow, and with host calls, so that other lanes come while one initializes.
template <int N> struct Once {
    size_t value = N;
    Once() {
        std::printf("made %d\n", N);
        std::fflush(stdout);
        if constexpr (N > 1) value += Once<N - 1>::get();
    }
    ~Once() { std::printf("gone %d\n", N); }
    static size_t get() {
        static Once once;
        return once.value;
    }
};

static void statics(size_t thread) {
    add(total, thread % 3 == 0 ? Once<1>::get() : thread % 3 == 1 ? Once<3>::get() : Once<2>::get());
}

// Blocks of many sizes, which are checked once others have been allocated.
static void allocate(size_t thread) {
    size_t len = 1 + scramble(thread) % (thread % 64 ? 40 : 3000);
    size_t *one = static_cast<size_t *>(std::malloc(len * sizeof *one)), *other = new size_t(~thread);
    one[0] = one[len - 1] = thread;
    if (thread % 5 == 0) one = static_cast<size_t *>(std::realloc(one, 2 * len * sizeof *one));
    gpu_rt_sync_block();
    assert(size_t(one) % 16 == 0 && one[0] == thread && one[len - 1] == thread && *other == ~thread);
    std::free(one);
    delete other;
    add(total, 1);
}

// Each thread reads a local of its neighbour's, between two branches on one condition.
static void share(size_t thread) {
    static size_t *locals[1024];
    size_t local = 0, next = thread ^ 1;
    locals[thread] = &local;
    if (thread % 2) local = thread;
    gpu_rt_sync_block();
    if (thread % 2) add(total, 1);
    add(total, *locals[next]);
    gpu_rt_sync_block();
}

// With the heap full, a long message still comes out.
static void exhaust(size_t) {
    for (size_t size = 1 << 20; size; size /= 2) {
        for (void *volatile block; (block = std::malloc(size));) {}
    }
    std::printf("%d%1000s\n", errno == ENOMEM, "end");
}

// Ranges that are long enough for the whole device to do.
static void long_ranges(size_t) {
    volatile size_t opaque = 5 << 20;
    size_t len = opaque;
    char *one = static_cast<char *>(std::malloc(len));
    std::free(std::memset(one, 1, len));
    volatile char *zeroes = one = static_cast<char *>(std::calloc(len, 1));
    for (size_t index = 0; index < len; index++) assert(zeroes[index] == 0), zeroes[index] = index % 251;
    volatile char *copy = static_cast<char *>(std::memcpy(std::malloc(len), one, len));
    one = static_cast<char *>(std::realloc(one, 2 * len));
    volatile char *moved = static_cast<char *>(std::memmove(one + 3, one, len));
    for (size_t index = 0; index < len; index++) {
        assert(copy[index] == char(index % 251) && moved[index] == char(index % 251));
    }
}

static void place(size_t thread) {
    size_t inner = gpu_rt_thread_index_in_block(), width = gpu_rt_threads_per_block();
    assert(thread == gpu_rt_block_index() * width + inner);
    assert(gpu_rt_thread_count() == gpu_rt_block_count() * width);
    assert(gpu_rt_lane_index() == inner % gpu_rt_lane_count());
    add(total, 1);
}

int main(int, char **argv) {
    size_t thread = gpu_rt_thread_index();
#define PART(name) if (!std::strcmp(argv[1], #name)) name(thread)
    PART(print);
    PART(call);
    PART(read);
    PART(statics);
    PART(allocate);
    PART(share);
    PART(exhaust);
    PART(long_ranges);
    PART(place);
    return argv[2] && thread < 3 ? 2 << thread : 0;
}
