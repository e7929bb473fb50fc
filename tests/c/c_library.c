// `c_library PART`: prints what a part of the C library does, to be compared with the host's.

#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT(array) (sizeof array / sizeof *array)
#define EACH(index, array) for (size_t index = 0; index < COUNT(array); index++)
#define SHOW(value) show(#value, (long)(value))

// Keeps the compiler from computing a result by itself.
#define OPAQUE(value) ({ __auto_type volatile opaque = value; opaque; })

static void show(const char *what, long value) {
    printf("%s = %ld, errno %d\n", what, value, errno);
    errno = 0;
}

static uint64_t random_bits(void) {
    static uint64_t state = 1;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static double random_double(void) {
    union {
        uint64_t bits;
        double number;
    } both = {random_bits()};
    return both.number;
}

// Prints by a template that the compiler does not check.
static void print(const char *template, ...) {
    va_list list;
    va_start(list, template);
    int len = vprintf(template, list);
    va_end(list);
    printf("|%d %s\n", len, template);
}

static void formats(void) {
    const char *flags[] = {"", "-", "+", " ", "#", "0", "-0+", "#0 "};
    const char *shapes[] = {"", "9", ".0", ".1", "12.5", "30.20"};
    const long integers[] = {0, 1, -1, 255, -40000, INT_MIN, LONG_MAX, LONG_MIN};
    const double floats[] = {0, -0.0, 0.5, 2.5, 0.125, 9.9999996, 1e-5, 100000, 1e21, -INFINITY, NAN};
    char template[32];
    EACH(flag, flags) EACH(shape, shapes) {
        for (const char *letter = "diuoxX"; *letter; letter++) EACH(index, integers) {
            sprintf(template, "%%%s%sl%c", flags[flag], shapes[shape], *letter);
            print(template, integers[index]);
        }
        for (const char *letter = "feEgGaA"; *letter; letter++) EACH(index, floats) {
            sprintf(template, "%%%s%s%c", flags[flag], shapes[shape], *letter);
            print(template, floats[index]);
        }
    }
    for (int round = 0; round < 200; round++) {
        double number = random_double();
        print("%g %.17g %.3e %a %.4a %f", number, number, number, number, number, number);
    }
    print("%.1100f %.1100e %.900g %a %f", DBL_TRUE_MIN, 0.1, 0.1, DBL_TRUE_MIN, DBL_MAX);
    print("%hhd %hhu %hd %hx %d %lld %zu %td %jd %Lf", 200, -1, 40000, -1, -5, 1LL << 40, SIZE_MAX,
          (ptrdiff_t)-3, INTMAX_MIN, 1.5L);
    print("%c%3c%-3c%s%8s%-8s%.2s%*s%-*.*s%.*d%%", 'a', 'b', 'c', "", "right", "left", "cut", -4, "x",
          6, 2, "star", -1, 0);
    print("%p %p %20p %s %.3s", NULL, (void *)0xbeef, (void *)1, NULL, (char[]){'a', 'b', 'c'});
    print("%700d%-700s.", 1, "long");

    char small[8];
    int before;
    SHOW(snprintf(small, OPAQUE(sizeof small), "%s%n %d", "truncated", &before, 12));
    printf("%s %d %" PRIx64 " %" PRId8 "\n", small, before, UINT64_MAX, (int8_t)-8);
    SHOW(snprintf(NULL, 0, "%5d", 1));
    SHOW(putchar('\n' + 256));
}

static void numbers(void) {
    const char *integers[] = {"0", " \t\v-42x", "+0x1F", "0x", "0xg", "0777", "089", "z", "", "-",
        "9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
        "18446744073709551615", "18446744073709551616", "-18446744073709551616999"};
    const int bases[] = {0, 2, 10, 16, 36};
    char *end;
    EACH(index, integers) EACH(base, bases) {
        const char *text = integers[index];
        show(text, strtol(text, &end, bases[base]));
        show(end, (long)strtoull(text, &end, bases[base]));
    }
    const char *floats[] = {"1.5", " -.5e1x", "5.", ".", "e5", "1e", "1e+", "1e400", "1e-400", "1e-310",
        "0e999", "3.4028236e38", "0.1", "9007199254740993", "inf", "-Infinity", "infinit", "nanx",
        "0x1.8p1", "0x.8", "0x.", "0x1p", "0x1.00000000000008p0", "0x1.000000000000080000001p0",
        "0x1.00000000000018p0", "0x1.8p-1074", "0x1p-1074", "0x1p-1075", "0x1p1024", "0x1.000001p0",
        "0x123456789abcdef012345p-99999999999", "0x0p0"};
    EACH(index, floats) {
        double wide = strtod(floats[index], &end);
        printf("%a [%s] ", wide, end);
        show(floats[index], 0);
        printf("%a ", strtof(floats[index], NULL));
        show(floats[index], 0);
    }
    for (int round = 0; round < 200; round++) {
        char text[64];
        sprintf(text, round % 2 ? "%.17g" : "%a", random_double());
        printf("%a %a\n", atof(text), strtof(text, NULL));
    }
    errno = 0;
    SHOW(atoi(OPAQUE(" 12abc")) + atol(OPAQUE("-3")) + labs(OPAQUE(-5L)) + div(OPAQUE(-7), 2).rem);
}

static void scans(void) {
    int number = 0, other = 0, taken = 0;
    unsigned char byte = 0;
    long wide = 0;
    float single = 0;
    double real = 0;
    char word[16] = "", rest[16] = "", letters[3] = "";
#define SCAN(text, ...)                                                                     \
    printf("%s: %d", text, sscanf(text, __VA_ARGS__));                                      \
    printf(" %d %d %d %d %ld %a %a [%s] [%s] [%s]\n", number, other, taken, byte, wide, single, \
           real, word, rest, letters)
    SCAN(" 12 -7 rest", "%d%d%n", &number, &other, &taken);
    SCAN("0x1f 017 300", "%i %i %hhu", &number, &other, &byte);
    SCAN("12345", "%2d%3x", &number, (unsigned *)&other);
    SCAN("-9000000000,1.5e3;0x1p-2", "%ld,%f;%lf", &wide, &single, &real);
    SCAN("-inf .5e-1", "%f %lg", &single, &real);
    SCAN("key = two words\nmore", "%15s = %15[^\n]", word, rest);
    SCAN("ab]-9z", "%[]a-c-]%*d%1c", word, letters);
    SCAN("50% xy", "%d%% %2c", &number, letters);
    SCAN("1 x", "%d %d", &number, &other);
    SCAN("x", "%d", &number);
    SCAN("-", "%d", &number);
    SCAN("  ", "%d", &number);
    SCAN("", "a%d", &number);
}

static int compare(const void *one, const void *other) { return memcmp(one, other, 3); }

static void strings(void) {
    // A quadratic search of these would take minutes.
    static char haystack[400001], needle[200001];
    memset(haystack, 'a', sizeof haystack - 1);
    memset(needle, 'a', sizeof needle - 1);
    needle[sizeof needle - 2] = 'b';
    printf("%d", strstr(OPAQUE(haystack + 0), needle) == NULL);
    haystack[sizeof haystack - 3] = 'b';
    printf(" %td\n", strstr(OPAQUE(haystack + 0), needle) - haystack);

    const char *texts[] = {"", "a", "ab", "abc", "ABD", "cabcab", "\xff"};
#define AT(found) (found ? (const char *)found - one : -1)
#define SIGN(order) ((order > 0) - (order < 0))
    EACH(first, texts) EACH(second, texts) {
        const char *one = OPAQUE(texts[first]), *other = OPAQUE(texts[second]);
        printf("%d %d %d %d", SIGN(strcmp(one, other)), SIGN(strncmp(one, other, 2)),
               SIGN(strcasecmp(one, other)), SIGN(strncasecmp(one, other, 2)));
        printf(" %td %td %td %td %td", AT(strstr(one, other)), AT(strpbrk(one, other)),
               AT(strchr(one, *other)), AT(strrchr(one, *other)), AT(memchr(one, *other, strlen(one))));
        char joined[24], *copy = strndup(other, 2);
        memset(joined, '.', sizeof joined);
        strncpy(joined, one, OPAQUE(8));
        strncat(strcat(strcpy(stpcpy(joined + 9, copy), "+"), one), other, OPAQUE(1));
        memmove(joined + 1, joined, OPAQUE(5));
        printf(" %zu %zu %zu ", strspn(one, other), strcspn(one, other), strnlen(one, 2));
        fwrite(joined, 1, sizeof joined, stdout);
        puts("");
        free(copy);
    }
    char *list = strdup(",,one two,,three");
    for (char *word = strtok(list, ", "); word; word = strtok(NULL, ", ")) puts(word);
    free(list);

    int (*const tests[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
                                 islower, isprint, ispunct, isspace, isupper, isxdigit};
    for (int character = EOF; character < 256; character++) {
        EACH(index, tests) putchar('0' + !!tests[index](character));
        printf(" %d %d\n", tolower(character), toupper(character));
    }

    char table[300][3];
    EACH(index, table) memcpy(table[index], &(uint64_t){random_bits() & 0x030f07}, 3);
    for (size_t len = 0; len <= COUNT(table); len += 1 + len / 2) qsort(table, len, 3, compare);
    qsort(table, COUNT(table), 3, compare);
    fwrite(table, 3, COUNT(table), stdout);
    EACH(index, table) putchar('0' + !!bsearch((char[]){index % 9, 3, 1}, table, 300, 3, compare));
}

// The last digits of most functions are not the same in any two libraries.
static void mathematics(void) {
    const double inputs[] = {0.3, -0.75, 2.5, -3.5, 17.25};
#define NEAR(name, ...) printf(#name " %.12g %.4g\n", name(__VA_ARGS__) + 0.0, name##f(__VA_ARGS__) + 0.0)
#define EXACT(name, ...) printf(#name " %a %a\n", (double)name(__VA_ARGS__), (double)name##f(__VA_ARGS__))
    EACH(index, inputs) {
        double x = OPAQUE(inputs[index]), size = fabs(x), unit = x / 20;
        NEAR(sin, x), NEAR(cos, x), NEAR(tan, x), NEAR(asin, unit), NEAR(acos, unit), NEAR(atan, x);
        NEAR(sinh, x), NEAR(cosh, x), NEAR(tanh, x), NEAR(asinh, x), NEAR(acosh, size + 1);
        NEAR(atanh, unit), NEAR(exp, x), NEAR(exp2, x), NEAR(exp10, x), NEAR(expm1, x), NEAR(cbrt, x);
        NEAR(log, size), NEAR(log2, size), NEAR(log10, size), NEAR(log1p, size), NEAR(pow, size, x);
        NEAR(erf, x), NEAR(erfc, unit), NEAR(tgamma, x), NEAR(lgamma, x), NEAR(atan2, x, 2);
        NEAR(hypot, x, 2), EXACT(sqrt, size), EXACT(floor, x), EXACT(ceil, x), EXACT(trunc, x);
        EXACT(round, x), EXACT(rint, x), EXACT(nearbyint, x), EXACT(lround, x), EXACT(llround, x);
        EXACT(lrint, x), EXACT(llrint, x), EXACT(fmod, 1e30, x), EXACT(remainder, 100, x);
        EXACT(fmin, x, NAN), EXACT(fmax, x, 1), EXACT(fdim, x, 1), EXACT(copysign, 2, x);
        EXACT(fma, x, x, -size), EXACT(nextafter, x, 0), EXACT(ldexp, x, 9), EXACT(scalbn, x, -9);
        EXACT(logb, x), EXACT(ilogb, x);

        int power, quotient;
        double whole, fraction = modf(x, &whole), mantissa = frexp(x, &power);
        printf("%a %a %a %d\n", fraction, whole, mantissa, power);
        float part, rest = modff(x, &part), small = frexpf(x, &power);
        double left = remquo(10, x, &quotient);
        printf("%a %a %a %d %a %d\n", rest, part, small, power, left, quotient % 8);
        printf("%d %d %d %d %d\n", !!signbit(x), !!isnan(nan("") * x), !!isinf(x / OPAQUE(0.0)),
               !!isfinite(x), fpclassify(x * 1e-320) == FP_SUBNORMAL);
    }
    double (*const functions[])(double) = {sqrt, floor, round, fabs, nearbyint};
    EACH(index, functions) printf("%a\n", OPAQUE(functions[index])(6.5));
}

static void files(void) {
    char line[32], *grown = NULL;
    size_t capacity = 0;
    SHOW(fopen("missing", "r") != NULL);
    SHOW(fopen("file", "?") != NULL);
    puts(strerror(OPAQUE(ENOENT)));

    FILE *file = fopen("file", "w");
    errno = 0;
    SHOW(fprintf(file, "first %d\n%9000s\n3.5 last", 1, "wide"));
    SHOW(fgetc(file));
    SHOW(ferror(file));
    SHOW(fclose(file));
    SHOW(fopen("file", "wx") != NULL);
    file = fopen("file", "a");
    SHOW(ftell(file));
    SHOW(fputs(" line", file) >= 0 && fputc('!', file) == '!' && !fclose(file));

    file = fopen("file", "rb");
    SHOW(puts(fgets(line, 4, file)) > 0 && ftell(file) == 3);
    SHOW(ungetc('X', file) + ftell(file));
    SHOW(fputs(fgets(line, sizeof line, file), stdout) >= 0);
    SHOW(getline(&grown, &capacity, file));
    SHOW(strlen(grown));
    double number;
    SHOW(fscanf(file, "%lf ", &number) + number * 2);
    SHOW(getc(file));
    SHOW(fseek(file, -3, SEEK_CUR) + getc(file));
    SHOW(fread(line, 5, 6, file));
    SHOW(feof(file) && !fgets(line, sizeof line, file) && getline(&grown, &capacity, file) < 0);
    SHOW(ungetc('y', file) + feof(file) + getc(file) + getc(file));
    SHOW(fseek(file, -1, SEEK_SET));
    SHOW(fputc('x', file));
    rewind(file);
    SHOW(ferror(file) + feof(file) + getc(file) + fclose(file));
    free(grown);

    enum { LARGE = 300000 };
    unsigned char *out = malloc(LARGE), *in = calloc(LARGE, 1);
    for (size_t index = 0; index < LARGE; index++) out[index] = index % 251;
    file = fopen("file", "w+");
    fpos_t start;
    SHOW(fgetpos(file, &start) + fwrite(out, 3, LARGE / 3, file) + fsetpos(file, &start));
    SHOW(fread(in, 1, 10, file));
    SHOW(fread(in + 10, 1, LARGE - 10, file));
    SHOW(memcmp(in, out, LARGE));
    SHOW(fseek(file, 0, SEEK_END) + ftell(file));
    SHOW(fclose(file) + rename("file", "moved"));
    SHOW(remove("file"));
    SHOW(remove("moved"));
    free(in), free(out);

    file = fopen("/dev/full", "w");
    int lost = fputs("lost", file) < 0;
    lost |= fflush(file);
    SHOW(lost && ferror(file));
    fclose(file);
    errno = EISDIR;
    perror("label");

    int count;
    while (scanf("%d %31s", &count, line) == 2) printf("%s of %d\n", line, count);
    for (int byte; (byte = getchar()) != EOF;) putchar(toupper(byte));
}

static void memory(void) {
    for (size_t align = 8; align <= 1 << 20; align *= 2) {
        void *block = aligned_alloc(align, align * 3), *other = NULL;
        SHOW(posix_memalign(&other, align, 1) + (uintptr_t)OPAQUE(block) % align);
        SHOW((uintptr_t)other % align);
        free(block), free(other);
    }
    // Through each kind of block, up and down again.
    unsigned char *block = NULL;
    size_t len = 0, wrong = 0;
    for (int step = -30; step <= 30; step++) {
        size_t new_len = pow(1.55, 30 - abs(step));
        block = realloc(block, new_len);
        for (size_t index = 0; index < new_len; index += 61) {
            wrong += index < len && block[index] != index % 255;
            block[index] = index % 255;
        }
        len = new_len;
    }
    SHOW(wrong);
    SHOW(realloc(block, OPAQUE(SIZE_MAX / 4)) != NULL);
    SHOW(OPAQUE(malloc(OPAQUE(SIZE_MAX))) != NULL);
    SHOW(OPAQUE(calloc(OPAQUE(SIZE_MAX / 2 + 2), 2)) != NULL);
    SHOW(OPAQUE(malloc(0)) != NULL);
    free(NULL);
    free(memset(OPAQUE(malloc(100)), 1, 100));
    SHOW(memchr(OPAQUE(calloc(10, 10)), 1, 100) != NULL);
}

static void clocks(void) {
    struct timespec now, before, after;
    clock_t start = clock();
    SHOW(timespec_get(&now, TIME_UTC) == TIME_UTC && fabs(difftime(time(NULL), now.tv_sec)) < 60);
    SHOW(labs(now.tv_sec - atol(getenv("STARTED"))) < 600);
    clock_gettime(CLOCK_MONOTONIC, &before);
    while (clock() < start + CLOCKS_PER_SEC / 100) {}
    clock_gettime(CLOCK_MONOTONIC, &after);
    SHOW(after.tv_sec != before.tv_sec || after.tv_nsec != before.tv_nsec);
    srand(5);
    int first = rand(), second = rand();
    srand(5);
    SHOW(first >= 0 && first != second && rand() == first);
}

int main(int argc, char **argv) {
#define PART(name) if (argc == 2 && !strcmp(argv[1], #name)) return name(), 0
    PART(formats);
    PART(numbers);
    PART(scans);
    PART(strings);
    PART(mathematics);
    PART(files);
    PART(memory);
    PART(clocks);
    return 2;
}
