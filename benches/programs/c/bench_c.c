// The operations of src/operations.rs, with the arguments and the report of src/meter.rs.

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KINDS = 6, LONGEST_STEP = 1 << 20 };

#define UNUSED __attribute__((unused))

// The link step has the CPU device count into these.
volatile uint64_t __gpu_rt_counts[KINDS];

static size_t size;
static FILE *file;

// Volatile, or the compiler would remove work whose result nothing reads.
static char *volatile to, *volatile from, *volatile block;
static volatile double result;

static void print(size_t line) { printf("thread %10zu block %7zu\n", line, line / 256); }
static void print_text(size_t repeat UNUSED) { printf("%.*s\n", (int)size - 1, from); }
static void flush(size_t repeat UNUSED) { fflush(stdout); }
static void write(size_t repeat UNUSED) { assert(fwrite(from, 1, size, file) == size); }
static void read(size_t repeat UNUSED) { assert(fread(to, 1, size, file) == size); }
static void allocate(size_t repeat UNUSED) { free(block = malloc(size)); }
static void copy(size_t repeat UNUSED) { memcpy(to, from, size); }
static void fill(size_t repeat) { memset(to, (int)repeat, size); }
static void zeroed(size_t repeat UNUSED) { free(block = calloc(size, 1)); }
static void sine(size_t repeat) { result = sin(1.1 + repeat % 64); }

static void grow(size_t repeat UNUSED) {
    size_t step = size / 8 < LONGEST_STEP ? size / 8 : LONGEST_STEP, capacity = 0;
    block = NULL;
    for (size_t len = 0; len < size; len += step) {
        if (len == capacity) block = realloc(block, capacity += len ? len : step);
        memcpy(block + len, from, step);
    }
    free(block);
}

static const struct {
    const char *name;
    void (*operation)(size_t repeat);
} CASES[] = {
    {"print", print}, {"print-text", print_text}, {"flush", flush}, {"write", write},
    {"read", read},   {"allocate", allocate},     {"copy", copy},   {"fill", fill},
    {"grow", grow},   {"zeroed", zeroed},         {"sin", sine},
};

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ul + time.tv_nsec;
}

int main(int argc, char **argv) {
    assert(argc == 5);
    void (*operation)(size_t) = NULL;
    for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++)
        if (!strcmp(argv[1], CASES[index].name)) operation = CASES[index].operation;
    size_t repeats = strtoul(argv[3], NULL, 10), rounds = strtoul(argv[4], NULL, 10);
    size = strtoul(argv[2], NULL, 10), to = malloc(size), from = malloc(size);
    assert(operation && to && from);
    memset(from, 'x', size);

    while (rounds--) {
        file = fopen("file", "w+");
        assert(file);
        for (size_t repeat = 0; operation == read && repeat < repeats; repeat++) write(repeat);
        rewind(file);

        uint64_t start = now(), counts[KINDS];
        for (int kind = 0; kind < KINDS; kind++) counts[kind] = -__gpu_rt_counts[kind];
        for (size_t repeat = 0; repeat < repeats; repeat++) operation(repeat);
        for (int kind = 0; kind < KINDS; kind++) counts[kind] += __gpu_rt_counts[kind];
        fflush(stdout);
        fprintf(stderr, "%" PRIu64, now() - start);
        for (int kind = 0; kind < KINDS; kind++) fprintf(stderr, " %" PRIu64, counts[kind]);
        fputc('\n', stderr);
        fclose(file);
    }
}
