// `c_startup HOW [ARGS]`: shows what a program gets and the order of its parts, and ends as it is told.

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PART(kind, name, ...) \
    __attribute__((kind __VA_ARGS__)) static void name(void) { puts(#name); }

PART(constructor, constructor_plain)
PART(constructor, constructor_65534, (65534))
PART(constructor, constructor_101, (101))
PART(constructor, constructor_200, (200))
PART(destructor, destructor_200, (200))
PART(destructor, destructor_plain)
PART(destructor, destructor_101, (101))
PART(destructor, destructor_65534, (65534))

__attribute__((constructor(300))) static void with_arguments(int argc, char **argv, char **envp) {
    printf("a constructor gets %d arguments, %s, and %s\n", argc, argv[1], *envp ? "more" : "none");
}

static void listed(void) { puts("listed in .init_array"); }
__attribute__((used, section(".init_array.00150"))) static void (*const entry)(void) = listed;

static void late(void) { puts("registered during exit"); }
static void older(void) { puts("older handler"); }
static void newer(void) {
    puts("newer handler");
    atexit(late);
}

int main(int argc, char **argv, char **envp) {
    for (int index = 1; index < argc; index++) printf("argument [%s]\n", argv[index]);
    assert(argv[argc] == NULL);
    for (char **variable = envp; *variable; variable++) {
        if (!strncmp(*variable, "C_", 2)) printf("variable [%s]\n", *variable);
    }
    const char *names[] = {"C_TEXT", "C_EMPTY", "C_TEX", "C_TEXTS", ""};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        const char *value = getenv(names[index]);
        printf("%s is [%s]\n", names[index], value ? value : "unset");
    }
    atexit(older);
    atexit(newer);

    // A native run would lose what it has buffered.
    fflush(stdout);
    const char *how = argv[1];
    if (!strcmp(how, "exit")) exit(44);
    if (!strcmp(how, "_Exit")) _Exit(45);
    if (!strcmp(how, "abort")) abort();
    assert(strcmp(how, "assert") != 0);
    return 7;
}
