#pragma once

#include <__gpu_rt.h>

typedef struct __file FILE;
typedef long fpos_t;
typedef long ssize_t;

#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096

#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

#define __FORMAT(style, at, first) __attribute__((__format__(style, at, first)))

__BEGIN_DECLS
extern FILE *const stdin;
extern FILE *const stdout;
extern FILE *const stderr;
#define stdin stdin
#define stdout stdout
#define stderr stderr

FILE *fopen(const char *, const char *);
int fclose(FILE *);
int fflush(FILE *);
void setbuf(FILE *, char *);
int setvbuf(FILE *, char *, int, size_t);
int remove(const char *);
int rename(const char *, const char *);

int fseek(FILE *, long, int);
long ftell(FILE *);
int fgetpos(FILE *, fpos_t *);
int fsetpos(FILE *, const fpos_t *);
void rewind(FILE *);

int feof(FILE *);
int ferror(FILE *);
void clearerr(FILE *);
void perror(const char *);

size_t fread(void *, size_t, size_t, FILE *);
int fgetc(FILE *);
int getc(FILE *);
int getchar(void);
int ungetc(int, FILE *);
char *fgets(char *, int, FILE *);

size_t fwrite(const void *, size_t, size_t, FILE *);
int fputc(int, FILE *);
int putc(int, FILE *);
int putchar(int);
int fputs(const char *, FILE *);
int puts(const char *);

int printf(const char *, ...) __FORMAT(__printf__, 1, 2);
int fprintf(FILE *, const char *, ...) __FORMAT(__printf__, 2, 3);
int sprintf(char *, const char *, ...) __FORMAT(__printf__, 2, 3);
int snprintf(char *, size_t, const char *, ...) __FORMAT(__printf__, 3, 4);
int vprintf(const char *, __builtin_va_list) __FORMAT(__printf__, 1, 0);
int vfprintf(FILE *, const char *, __builtin_va_list) __FORMAT(__printf__, 2, 0);
int vsprintf(char *, const char *, __builtin_va_list) __FORMAT(__printf__, 2, 0);
int vsnprintf(char *, size_t, const char *, __builtin_va_list) __FORMAT(__printf__, 3, 0);

int scanf(const char *, ...) __FORMAT(__scanf__, 1, 2);
int fscanf(FILE *, const char *, ...) __FORMAT(__scanf__, 2, 3);
int sscanf(const char *, const char *, ...) __FORMAT(__scanf__, 2, 3);
int vscanf(const char *, __builtin_va_list) __FORMAT(__scanf__, 1, 0);
int vfscanf(FILE *, const char *, __builtin_va_list) __FORMAT(__scanf__, 2, 0);
int vsscanf(const char *, const char *, __builtin_va_list) __FORMAT(__scanf__, 2, 0);

/* A program in strict ISO C may well have a `getline` of its own. */
#if !defined(__STRICT_ANSI__) || defined(_POSIX_C_SOURCE) || defined(_GNU_SOURCE)
ssize_t getdelim(char **, size_t *, int, FILE *);
ssize_t getline(char **, size_t *, FILE *);
#endif
__END_DECLS
