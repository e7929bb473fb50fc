#pragma once

#include <__gpu_rt.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX __INT_MAX__

__BEGIN_DECLS
void *malloc(size_t);
void *calloc(size_t, size_t);
void *realloc(void *, size_t);
void *aligned_alloc(size_t, size_t);
int posix_memalign(void **, size_t, size_t);
void free(void *);

int atexit(void (*)(void));
__NORETURN void exit(int);
__NORETURN void _Exit(int);
__NORETURN void abort(void);
char *getenv(const char *);

int atoi(const char *);
long atol(const char *);
long long atoll(const char *);
double atof(const char *);
long strtol(const char *, char **, int);
long long strtoll(const char *, char **, int);
unsigned long strtoul(const char *, char **, int);
unsigned long long strtoull(const char *, char **, int);
float strtof(const char *, char **);
double strtod(const char *, char **);
long double strtold(const char *, char **);

void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));

int rand(void);
void srand(unsigned);

int abs(int);
long labs(long);
long long llabs(long long);

#define __DIVISION(name, type)                               \
    typedef struct { type quot, rem; } name##_t;             \
    static __inline name##_t name(type __x, type __y) {      \
        name##_t __result;                                   \
        __result.quot = __x / __y, __result.rem = __x % __y; \
        return __result;                                     \
    }
__DIVISION(div, int)
__DIVISION(ldiv, long)
__DIVISION(lldiv, long long)
__END_DECLS

#ifdef __cplusplus
extern "C++" {
inline long abs(long __x) { return labs(__x); }
inline long long abs(long long __x) { return llabs(__x); }
inline float abs(float __x) { return __builtin_fabsf(__x); }
inline double abs(double __x) { return __builtin_fabs(__x); }
}
#endif
