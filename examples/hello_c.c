// Every thread of the grid greets, and a destructor counts them.
//
//     gpu-rt cc examples/hello_c.c -O2 -o hello && gpu-rt run --threads 4 hello

#include <gpu_rt.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_size_t greeted;

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "world";
    printf("Hello, %s, from thread %zu\n", name, gpu_rt_thread_index());
    greeted++;
}

__attribute__((destructor)) static void report(void) { printf("%zu threads\n", greeted); }
