#include <cerrno>
#include <cstdio>

namespace {
struct Counter {
    int *count = new int(0);
    Counter() { std::puts("the counter is made"); }
    ~Counter() {
        std::printf("the counter ends at %d\n", *count);
        delete count;
    }
};
}

// Returns the `errno` that the caller's thread has left here before.
extern "C" int count(int mark) {
    static Counter counter;
    __atomic_fetch_add(counter.count, 1, __ATOMIC_RELAXED);
    int before = errno;
    errno = mark;
    return before;
}
