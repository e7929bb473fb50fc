// `c_language [HOW]`: what clang makes of C++ and of C's calls, to be compared with a native run.

#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>

#define APART __attribute__((noinline))

// Says when it comes and goes, and points at itself.
struct Witness {
    const char *name;
    Witness *self = this;
    APART Witness(const char *name) : name(name) { std::printf("+%s\n", name); }
    Witness(const Witness &) = delete;
    ~Witness() { std::printf("-%s%s\n", name, self == this ? "" : ", which has moved"); }
};

APART Witness make(const char *name) { return Witness(name); }

Witness first("first"), returned = make("returned into a static");
Witness early __attribute__((init_priority(200)))("early");
template <int N> inline int instance = std::atoi("4") + N;

APART Witness &inner() {
    static Witness local("inner");
    return local;
}

APART Witness &outer() {
    static Witness local(inner().name[0] == 'i' ? "outer" : "wrong");
    return local;
}

struct Shape {
    virtual ~Shape() { std::puts("~Shape"); }
    virtual double area() const = 0;
};
struct Named {
    const char *name = "square";
    virtual const char *label() { return name; }
    virtual ~Named() = default;
};
struct Square : Named, virtual Shape {
    double side;
    Square(double side) : side(side) {}
    double area() const override { return side * side; }
};

struct alignas(512) Aligned {
    char byte;
};

static void objects() {
    for (int round = 0; round < 2; round++) std::puts(outer().name);
    std::atexit([] { std::puts("a handler between two statics"); });
    static Witness last(instance<1> == 5 ? "last" : "wrong");

    Shape *volatile shape = new Square(1.5);
    double (Shape::*volatile method)() const = &Shape::area;
    std::printf("%g\n", (shape->*method)());
    delete shape;
    delete new Witness(make("returned into the heap"));
    delete[] new Witness[2]{"one", "two"};

    Aligned *volatile aligned = new Aligned[3];
    volatile std::size_t huge = SIZE_MAX / 4;
    char *volatile none = new (std::nothrow) char[huge];
    std::printf("%d %d\n", std::uintptr_t(aligned) % 512 == 0, !none);
    delete[] aligned;
    alignas(Witness) char place[sizeof(Witness)];
    (new (place) Witness("in place"))->~Witness();

    std::printf("%zu %zu %zu %g %d\n", sizeof std::sqrt(2.f), sizeof std::sqrt(2), sizeof std::pow(2.f, 2),
                std::abs(-1.5), std::isnan(std::nanf("")));
}

struct Small {
    char letter;
    double number;
};
struct Large {
    int counter;
    long values[200];
};

APART static double sum(const char *kinds, ...) {
    std::va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    double total = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') total += va_arg(list, int);
        else if (*kinds == 'd') total += va_arg(list, double);
        else if (*kinds == 's') total += va_arg(list, Small).number;
        else total += double(va_arg(list, __int128));
    }
    total += 1000 * va_arg(again, int);
    va_end(again);
    va_end(list);
    return total;
}

// An atomic works only if the copy is not in private memory.
APART static Large bump(Large copy) {
    __atomic_fetch_add(&copy.counter, 1, __ATOMIC_SEQ_CST);
    copy.values[199] *= 2;
    return copy;
}

extern "C" {
int original(int number) { return number + 1; }
int alias(int) __attribute__((alias("original")));
int absent(int) __attribute__((weak));
}

APART static long depth(long left) {
    volatile char frame[32] = {1};
    return left ? depth(left - 1) + frame[0] : 0;
}

static void calls(int argc) {
    auto *volatile indirect = sum;
    std::printf("%g %g\n", sum("idsi", 1, 2.5f, Small{'x', 4}, 'a'), indirect("iw", 2, __int128(1) << 70));

    Large large = {};
    large.values[199] = 21;
    auto *volatile by_pointer = bump;
    Large result = by_pointer(bump(large));
    std::printf("%d %ld %d %ld\n", large.counter, large.values[199], result.counter, result.values[199]);

    int local = 0;
    for (int step : {1, 2, 3}) __atomic_fetch_add(&local, step, __ATOMIC_ACQ_REL);
    unsigned __int128 wide = ~static_cast<unsigned __int128>(argc);
    std::printf("%d %d %d %lu %ld\n", local, alias(argc), !absent,
                static_cast<unsigned long>(wide / (argc + 1000000006)), depth(20));
}

int main(int argc, char **argv) {
    if (argc == 1) {
        objects();
        calls(argc);
    } else if (!std::strcmp(argv[1], "recurse")) {
        return depth(1 << 30);
    } else if (!std::strcmp(argv[1], "new")) {
        char *volatile block = new char[std::size_t(argc) << 50];
        delete[] block;
    }
}
