/* Each inclusion defines `assert` anew, by `NDEBUG`. */
#include <__gpu_rt.h>

__BEGIN_DECLS
__NORETURN void __assert_fail(const char *, const char *, const char *);
__END_DECLS

#define __ASSERT_QUOTE(line) #line
#define __ASSERT_PLACE(line) __FILE__ ":" __ASSERT_QUOTE(line)

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __ASSERT_PLACE(__LINE__), __func__))
#endif

#if !defined(__cplusplus) && __STDC_VERSION__ >= 201112L && __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif
