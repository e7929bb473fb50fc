#pragma once

#include <__gpu_rt.h>

typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#undef INFINITY
#define INFINITY __builtin_inff()
#undef NAN
#define NAN __builtin_nanf("")

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-__INT_MAX__ - 1)
#define FP_ILOGBNAN (-__INT_MAX__ - 1)

/* A GPU has no floating-point exceptions, and no function here sets `errno`. */
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling 0

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#ifdef __cplusplus
#include <stdlib.h>

/* C++ also has the version for `float` under the plain name. As a template that takes nothing else,
   it leaves integers and mixed arguments to the version for `double`. */
#define __OVERLOAD(result, name, parameters, arguments) \
    extern "C++" template <class __T>                   \
    inline __enable_if_float<__T, result> name parameters { return name##f arguments; }

extern "C++" {
template <class __T, class __R> struct __if_float {};
template <class __R> struct __if_float<float, __R> { using type = __R; };
template <class __T, class __R> using __enable_if_float = typename __if_float<__T, __R>::type;
}
#else
#define __OVERLOAD(result, name, parameters, arguments)
#endif

#define __UNARY(name)     \
    double name(double);  \
    float name##f(float); \
    __OVERLOAD(float, name, (__T __x), (__x))
#define __BINARY(name)           \
    double name(double, double); \
    float name##f(float, float); \
    __OVERLOAD(float, name, (__T __x, __T __y), (__x, __y))
#define __WITH(name, other)      \
    double name(double, other);  \
    float name##f(float, other); \
    __OVERLOAD(float, name, (__T __x, other __y), (__x, __y))
/* A `double` holds each `float`, so these need no overload. */
#define __INTEGRAL(result, name) \
    result name(double);         \
    result name##f(float);

__BEGIN_DECLS
__UNARY(acos) __UNARY(acosh) __UNARY(asin) __UNARY(asinh) __UNARY(atan) __UNARY(atanh) __UNARY(cbrt)
__UNARY(ceil) __UNARY(cos) __UNARY(cosh) __UNARY(erf) __UNARY(erfc) __UNARY(exp) __UNARY(exp2)
__UNARY(expm1) __UNARY(fabs) __UNARY(floor) __UNARY(lgamma) __UNARY(log) __UNARY(log10)
__UNARY(log1p) __UNARY(log2) __UNARY(logb) __UNARY(nearbyint) __UNARY(rint) __UNARY(round)
__UNARY(sin) __UNARY(sinh) __UNARY(sqrt) __UNARY(tan) __UNARY(tanh) __UNARY(tgamma) __UNARY(trunc)
__UNARY(exp10)
__BINARY(atan2) __BINARY(copysign) __BINARY(fdim) __BINARY(fmax) __BINARY(fmin) __BINARY(fmod)
__BINARY(hypot) __BINARY(nextafter) __BINARY(pow) __BINARY(remainder)
__WITH(frexp, int *) __WITH(ldexp, int) __WITH(scalbn, int)
__INTEGRAL(int, ilogb) __INTEGRAL(long, lrint) __INTEGRAL(long, lround)
__INTEGRAL(long long, llrint) __INTEGRAL(long long, llround)

double fma(double, double, double);
float fmaf(float, float, float);
__OVERLOAD(float, fma, (__T __x, __T __y, __T __z), (__x, __y, __z))
double modf(double, double *);
float modff(float, float *);
__OVERLOAD(float, modf, (__T __x, __T *__whole), (__x, __whole))
double remquo(double, double, int *);
float remquof(float, float, int *);
__OVERLOAD(float, remquo, (__T __x, __T __y, int *__quotient), (__x, __y, __quotient))
double nan(const char *);
float nanf(const char *);
__END_DECLS

#define __FPCLASSIFY(x) \
    __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)

#ifdef __cplusplus
#define __TEST(result, name, builtin)                      \
    inline result name(float __x) { return builtin(__x); } \
    template <class __T> inline result name(__T __x) { return builtin(double(__x)); }
#define __ORDER(name) \
    inline bool name(double __x, double __y) { return __builtin_##name(__x, __y); }

extern "C++" {
__TEST(int, fpclassify, __FPCLASSIFY)
__TEST(bool, isfinite, __builtin_isfinite)
__TEST(bool, isinf, __builtin_isinf)
__TEST(bool, isnan, __builtin_isnan)
__TEST(bool, isnormal, __builtin_isnormal)
__TEST(bool, signbit, __builtin_signbit)
__ORDER(isgreater) __ORDER(isgreaterequal) __ORDER(isless) __ORDER(islessequal)
__ORDER(islessgreater) __ORDER(isunordered)
}
#else
#define fpclassify(x) __FPCLASSIFY(x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)
#endif
