// What C++ code calls without asking: `new`, `delete`, and the fillers of virtual tables.
//
// Each form of an operator falls back on the one that the standard names, so that a program need
// replace only the plain ones.

#include <new>
#include <stdio.h>
#include <stdlib.h>

using std::align_val_t, std::nothrow_t;

[[noreturn, gnu::cold, gnu::noinline]] static void fail(const char *message) {
    fputs(message, stderr);
    abort();
}

// Nothing can be thrown.
static void *or_abort(void *block) {
    if (!block) fail("`new` found no memory\nhelp: `--heap-size` sets the heap's limit\n");
    return block;
}

void *operator new(size_t size) { return or_abort(malloc(size)); }
void *operator new(size_t size, align_val_t align) {
    return or_abort(aligned_alloc(size_t(align), size));
}
void *operator new[](size_t size) { return operator new(size); }
void *operator new[](size_t size, align_val_t align) { return operator new(size, align); }

// These cannot fall back on a form that aborts.
void *operator new(size_t size, const nothrow_t &) noexcept { return malloc(size); }
void *operator new(size_t size, align_val_t align, const nothrow_t &) noexcept {
    return aligned_alloc(size_t(align), size);
}
void *operator new[](size_t size, const nothrow_t &tag) noexcept { return operator new(size, tag); }
void *operator new[](size_t size, align_val_t align, const nothrow_t &tag) noexcept {
    return operator new(size, align, tag);
}

void operator delete(void *block) noexcept { free(block); }
void operator delete(void *block, align_val_t) noexcept { free(block); }
void operator delete[](void *block) noexcept { operator delete(block); }
void operator delete[](void *block, align_val_t align) noexcept { operator delete(block, align); }

#define OTHER_FORMS(delete)                                                                    \
    void operator delete(void *block, size_t) noexcept { operator delete(block); }             \
    void operator delete(void *block, const nothrow_t &) noexcept { operator delete(block); }  \
    void operator delete(void *block, size_t, align_val_t align) noexcept {                    \
        operator delete(block, align);                                                         \
    }                                                                                          \
    void operator delete(void *block, align_val_t align, const nothrow_t &) noexcept {         \
        operator delete(block, align);                                                         \
    }
OTHER_FORMS(delete)
OTHER_FORMS(delete[])

const nothrow_t std::nothrow{};

extern "C" void __cxa_pure_virtual() { fail("a pure virtual function was called\n"); }
extern "C" void __cxa_deleted_virtual() { fail("a deleted virtual function was called\n"); }
