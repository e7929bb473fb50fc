// `c_writes CASE`: writes under the faults that tests/e2e/writes.rs injects, and prints each result.

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PRINT_FAILURE(has_failed) \
    (errno = 0, printf("%s: %d", #has_failed, (int)(has_failed)), printf(", errno %d\n", errno))

static char block[20000];

// A buffered stream reports an error by `fflush` or `fclose`, whichever results the program ignores.
static void write_to_full_disk(void) {
    FILE *file = fopen("/dev/full", "w");
    for (int line = 0; line < 100; line++) fputs("ignored\n", file);
    PRINT_FAILURE(fclose(file) == EOF);

    file = fopen("/dev/full", "w");
    fputs("ignored\n", file);
    PRINT_FAILURE(fflush(NULL) == EOF);
    fclose(file);

    file = fopen("/dev/full", "w");
    setvbuf(file, NULL, _IONBF, 0);
    PRINT_FAILURE(fputs("unbuffered\n", file) == EOF);
    PRINT_FAILURE(fclose(file) == EOF);
}

// The test has made the file 10,000 bytes shorter than the size limit allows.
static void write_past_limit(void) {
    FILE *file = fopen("appended", "a");
    setbuf(file, NULL);
    printf("%zu elements\n", fwrite(block, 100, sizeof block / 100, file));
    PRINT_FAILURE(fclose(file) == EOF);

    file = fopen("appended", "a");
    fputs("ignored\n", file);
    PRINT_FAILURE(fflush(file) == EOF);
    PRINT_FAILURE(ferror(file) != 0);
    fputs("ignored\n", file);
    PRINT_FAILURE(fclose(file) == EOF);

    file = fopen("appended", "a");
    for (int line = 0; line < 100; line++) fputs("ignored\n", file);
    PRINT_FAILURE(fclose(file) == EOF);
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    if (!strcmp(argv[1], "full_disk")) write_to_full_disk();
    if (!strcmp(argv[1], "size_limit")) write_past_limit();
    if (!strcmp(argv[1], "ignore_errors")) puts("ignored"), fputs("ignored\n", stderr);
    if (!strcmp(argv[1], "read_one_line") && fgets(block, sizeof block, stdin)) fputs(block, stdout);
    return 0;
}
