/* What the headers share. Their comments are of the kind that every `-std` has. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
#define __BEGIN_DECLS extern "C" {
#define __END_DECLS }
#else
#define __BEGIN_DECLS
#define __END_DECLS
#endif

#define __NORETURN __attribute__((__noreturn__))
