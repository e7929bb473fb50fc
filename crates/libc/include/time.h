#pragma once

#include <__gpu_rt.h>

typedef long time_t;
typedef long clock_t;
typedef int clockid_t;

struct timespec {
    time_t tv_sec;
    long tv_nsec;
};

#define CLOCKS_PER_SEC 1000000L
#define TIME_UTC 1
#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC 1

__BEGIN_DECLS
time_t time(time_t *);
double difftime(time_t, time_t);
clock_t clock(void);
int timespec_get(struct timespec *, int);
int clock_gettime(clockid_t, struct timespec *);
__END_DECLS
