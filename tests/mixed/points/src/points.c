#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct point {
    double x;
    char tag;
};

// Sorts the points, and gives a text about the first, which the caller must free.
char *points_describe(struct point *points, size_t len, int (*order)(const void *, const void *)) {
    qsort(points, len, sizeof *points, order);
    char *text = malloc(64);
    snprintf(text, 64, "point %d is at %.3f", points->tag, cbrt(points->x));
    return text;
}

struct color {
    unsigned char red, green, blue;
};
struct color rust_gray(unsigned char);

struct color points_tint(unsigned char level) {
    struct color color = rust_gray(level);
    color.blue++;
    return color;
}

#ifndef __AMDGPU__
struct point rust_mirror(struct point);

struct point points_mirror_twice(struct point point) {
    point = rust_mirror(point);
    return (struct point){-2 * point.x, point.tag + 10};
}
#endif
