// Functions that newer HIP headers call and older device libraries lack. One is linked only where
// the libraries have none that works. Each starts a line with API, by which its name is found.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define API __attribute__((weak))
#define OVERLOADED static __attribute__((overloadable))

API ulong __ockl_steadyctr_u64(void) { return __builtin_readsteadycounter(); }

API int __ockl_sdot2(short2 a, short2 b, int c, bool saturate) {
  long sum = (long)a.x * b.x + (long)a.y * b.y + c;
  return saturate && sum > INT_MAX ? INT_MAX : saturate && sum < INT_MIN ? INT_MIN : sum;
}

API uint __ockl_udot2(ushort2 a, ushort2 b, uint c, bool saturate) {
  ulong sum = (ulong)a.x * b.x + (ulong)a.y * b.y + c;
  return saturate && sum > UINT_MAX ? UINT_MAX : sum;
}

// A conversion with a rounding mode is the nearest value, moved by one unit in the last place if it
// lies on the wrong side. `excess` is 1 if its magnitude is too large, and -1 if too small.

enum mode { DOWN, UP, TO_ZERO };

static int correction(enum mode mode, bool negative, int excess) {
  bool away_from_zero = mode == (negative ? DOWN : UP);
  return away_from_zero ? excess < 0 : -(excess > 0);
}

#define NARROWING(to, bits, from)                                                                  \
  OVERLOADED to to##_of(from x, enum mode mode) {                                                  \
    to nearest = x;                                                                                \
    from back = nearest;                                                                           \
    int excess = (back > x) - (back < x);                                                          \
    return as_##to((bits)(as_##bits(nearest) + correction(mode, x < 0, x < 0 ? -excess : excess))); \
  }

#define FROM_INTEGER(to, bits)                                                                     \
  static to to##_of_magnitude(ulong size, bool negative, enum mode mode) {                         \
    to nearest = size;                                                                             \
    int excess = nearest >= 0x1p64f ? 1 : ((ulong)nearest > size) - ((ulong)nearest < size);       \
    to rounded = as_##to(as_##bits(nearest) + correction(mode, negative, excess));                 \
    return negative ? -rounded : rounded;                                                          \
  }                                                                                                \
  OVERLOADED to to##_of(ulong x, enum mode mode) { return to##_of_magnitude(x, false, mode); }     \
  OVERLOADED to to##_of(long x, enum mode mode) {                                                  \
    return to##_of_magnitude(x < 0 ? -(ulong)x : x, x < 0, mode);                                  \
  }

NARROWING(half, short, float)
NARROWING(float, int, double)
FROM_INTEGER(float, int)
FROM_INTEGER(double, long)

API half __ocml_cvtrtn_f16_f32(float x) { return half_of(x, DOWN); }
API half __ocml_cvtrtp_f16_f32(float x) { return half_of(x, UP); }
API half __ocml_cvtrtz_f16_f32(float x) { return half_of(x, TO_ZERO); }
API float __ocml_cvtrtn_f32_f64(double x) { return float_of(x, DOWN); }
API float __ocml_cvtrtp_f32_f64(double x) { return float_of(x, UP); }
API float __ocml_cvtrtz_f32_f64(double x) { return float_of(x, TO_ZERO); }
API float __ocml_cvtrtn_f32_s32(int x) { return float_of((long)x, DOWN); }
API float __ocml_cvtrtp_f32_s32(int x) { return float_of((long)x, UP); }
API float __ocml_cvtrtz_f32_s32(int x) { return float_of((long)x, TO_ZERO); }
API float __ocml_cvtrtn_f32_u32(uint x) { return float_of((long)x, DOWN); }
API float __ocml_cvtrtp_f32_u32(uint x) { return float_of((long)x, UP); }
API float __ocml_cvtrtz_f32_u32(uint x) { return float_of((long)x, TO_ZERO); }
API float __ocml_cvtrtn_f32_s64(long x) { return float_of(x, DOWN); }
API float __ocml_cvtrtp_f32_s64(long x) { return float_of(x, UP); }
API float __ocml_cvtrtz_f32_s64(long x) { return float_of(x, TO_ZERO); }
API float __ocml_cvtrtn_f32_u64(ulong x) { return float_of(x, DOWN); }
API float __ocml_cvtrtp_f32_u64(ulong x) { return float_of(x, UP); }
API float __ocml_cvtrtz_f32_u64(ulong x) { return float_of(x, TO_ZERO); }
API double __ocml_cvtrtn_f64_s64(long x) { return double_of(x, DOWN); }
API double __ocml_cvtrtp_f64_s64(long x) { return double_of(x, UP); }
API double __ocml_cvtrtz_f64_s64(long x) { return double_of(x, TO_ZERO); }
API double __ocml_cvtrtn_f64_u64(ulong x) { return double_of(x, DOWN); }
API double __ocml_cvtrtp_f64_u64(ulong x) { return double_of(x, UP); }
API double __ocml_cvtrtz_f64_u64(ulong x) { return double_of(x, TO_ZERO); }
