// The CPU schedule's own float32 functions, where drivers' vector built-ins are slow. No lane
// depends on another, and each is within 2 ulp. The polynomials are minimax fits.
#ifndef XP_VECTOR_MATH
#define XP_VECTOR_MATH

#define XP_FMA(a, b, c) fma((float16)(a), (float16)(b), (float16)(c))
#define XP_PICK(condition, a, b) ((condition) ? (float16)(a) : (float16)(b))
#define XP_ABS(x) as_float16(as_int16(x) & INT_MAX)
#define XP_FLIP(x, bits) as_float16(as_int16(x) ^ ((bits) & INT_MIN))

// Adding this rounds a small float to a whole number, and leaves that in the low bits.
#define XP_ROUNDER 0x1.8p23f
#define XP_LN2 0.6931472f
#define XP_LN2_REST -1.9046542e-09f

// Returns x - n ln 2 for the nearest n, exactly, but without ln 2's low part.
XP_INLINE float16 xp_reduce_exp(float16 x, float16 *n, int16 *exponent) {
    const float16 rounded = XP_FMA(x, M_LOG2E_F, XP_ROUNDER);
    *n = rounded - XP_ROUNDER;
    *exponent = as_int16(as_uint16(rounded) - as_uint(XP_ROUNDER));
    return XP_FMA(*n, -XP_LN2, x);
}

// Returns (exp(r) - 1 - r) / r^2, for |r| <= ln 2 / 2.
XP_INLINE float16 xp_exp_tail(float16 r) {
    const float16 p = XP_FMA(XP_FMA(0.0013820742f, r, 0.008368676f), r, 0.041668266f);
    return XP_FMA(XP_FMA(p, r, 0.16666521f), r, 0.49999994f);
}

// Returns the exponential as a number near 1, and the power of two that it lacks.
XP_INLINE float16 xp_exp_parts(float16 x, int16 *exponent) {
    float16 n, r = xp_reduce_exp(x, &n, exponent);
    r = XP_FMA(n, -XP_LN2_REST, r);
    return XP_FMA(r * r, xp_exp_tail(r), r) + 1.0f;
}

XP_INLINE float16 xp_two_to(int16 n) { return as_float16((as_uint16(n) + 127u) << 23); }

// Two steps reach the subnormals and infinity with one rounding.
XP_INLINE float16 xp_scale(float16 x, int16 n) {
    return x * xp_two_to(n >> 1) * xp_two_to(n - (n >> 1));
}

// Some CPUs are very slow to underflow, so lanes that would vanish compute exp(0) instead.
XP_INLINE float16 xp_own_exp(float16 x) {
    const int16 vanishes = x < -104.0f;
    int16 n;
    const float16 near = xp_exp_parts(XP_PICK(vanishes, 0.0f, XP_PICK(x > 89.0f, 89.0f, x)), &n);
    return XP_PICK(vanishes, 0.0f, xp_scale(near, n));
}

// Returns exp(x) / 2 for an x that is not negative. It overflows no sooner than it must.
XP_INLINE float16 xp_own_half_exp(float16 x) {
    int16 n;
    const float16 near = xp_exp_parts(XP_PICK(x > 90.0f, 90.0f, x), &n);
    return xp_scale(near, n - 1);
}

// Returns (sinh(x) - x) / x^3 from u = x^2, for |x| <= 1.
XP_INLINE float16 xp_own_sinh_tail(float16 u) {
    return XP_FMA(XP_FMA(XP_FMA(1.0f / 362880, u, 1.0f / 5040), u, 1.0f / 120), u, 1.0f / 6);
}

XP_INLINE float16 xp_own_tanh(float16 x) {
    const float16 size = XP_ABS(x), a = XP_PICK(size > 10.0f, 10.0f, size), u = a * a;
    float16 p = XP_FMA(XP_FMA(-0.005716203f, u, 0.020649709f), u, -0.053743172f);
    p = XP_FMA(XP_FMA(p, u, 0.13331486f), u, -0.33333284f);
    int16 n;
    const float16 near = xp_exp_parts(a + a, &n);
    const float16 far = 1.0f - XP_DIVIDE((float16)(2), XP_FMA(near, xp_two_to(n), 1.0f));
    return XP_FLIP(XP_PICK(a < 0.625f, XP_FMA(p * u, a, a), far), as_int16(x));
}

// Returns m between sqrt(1/2) and sqrt(2), where a positive finite x is m * 2^n.
XP_INLINE float16 xp_reduce_log(float16 x, float16 *n) {
    const int16 is_subnormal = x < FLT_MIN;
    const uint16 bits = as_uint16(x * XP_PICK(is_subnormal, 0x1p24f, 1.0f)) - as_uint(M_SQRT1_2_F);
    *n = convert_float16((as_int16(bits) >> 23) - (is_subnormal & 24));
    return as_float16((bits & 0x7fffffu) + as_uint(M_SQRT1_2_F));
}

XP_INLINE float16 xp_own_log(float16 x) {
    float16 n;
    const float16 f = xp_reduce_log(x, &n) - 1.0f, u = f * f;
    const float16 high = XP_FMA(XP_FMA(-0.076235786f, f, 0.12909202f), f, -0.13244762f);
    float16 p = XP_FMA(high, u, XP_FMA(0.1418115f, f, -0.16608754f));
    p = XP_FMA(p, u, XP_FMA(0.20002002f, f, -0.250016f));
    p = XP_FMA(XP_FMA(p, f, 0.33333325f), f, -0.49999988f);
    const float16 result = XP_FMA(n, XP_LN2, XP_FMA(p, u, XP_FMA(n, XP_LN2_REST, f)));
    const float16 edge = XP_PICK(x == 0.0f, -INFINITY, XP_PICK(x < 0.0f, NAN, x));
    return XP_PICK((x > 0.0f) & (x < INFINITY), result, edge);
}

// What rounding lost of 1 + x, over that sum, is what it lost of the logarithm.
XP_INLINE float16 xp_own_log1p(float16 x) {
    const float16 sum = x + 1.0f, logarithm = xp_own_log(sum);
    const int16 is_mended = (sum > 0.0f) & (sum < 0x1p24f);
    const float16 mended = logarithm + XP_DIVIDE(x - (sum - 1.0f), sum);
    return XP_PICK(sum == 1.0f, x, XP_PICK(is_mended, mended, logarithm));
}

// Returns the logarithm of a positive finite x, and what rounding it lost: 34 bits in all.
// It is n ln 2 + 2 atanh(s), for s = (m - 1) / (m + 1).
XP_INLINE float16 xp_long_log(float16 x, float16 *lost) {
    float16 n;
    const float16 m = xp_reduce_log(x, &n), top = m - 1.0f, bottom = m + 1.0f;
    const float16 inverse = XP_DIVIDE((float16)(1), bottom), s = top * inverse, u = s * s;
    const float16 s_lost = XP_FMA(s, (bottom - 1.0f) - m, XP_FMA(-s, bottom, top)) * inverse;
    const float16 cube = u * s, cube_lost = XP_FMA(XP_FMA(s, s, -u), s, XP_FMA(u, s, -cube));
    float16 p = XP_FMA(XP_FMA(0.23419403f, u, 0.28547096f), u, 0.40000153f);
    p = XP_FMA(p, u, -1.9868216e-08f);  // What 0.6666667f lacks of 2 / 3.
    const float16 series = XP_FMA(cube, 0.6666667f, s + s);
    float16 rest = XP_FMA(cube, 0.6666667f, (s + s) - series);
    rest += XP_FMA(cube_lost, 0.6666667f, XP_FMA(XP_FMA(u, u, u), 2.0f, 2.0f) * s_lost);
    const float16 whole = n * 0.693145752f, sum = whole + series;  // The product is exact.
    rest = XP_FMA(cube, p, XP_FMA(n, 1.42860677e-06f, rest + ((whole - sum) + series)));
    const float16 result = sum + rest;
    *lost = (sum - result) + rest;
    return result;
}

// The error before the last rounding is under half an ulp, so 3 ** 3 is exactly 27.
XP_INLINE float16 xp_own_pow(float16 x, float16 y) {
    const float16 size = XP_ABS(x);
    float16 lost, n, logarithm = xp_long_log(size, &lost);
    logarithm = XP_PICK(size == 0.0f, -INFINITY, XP_PICK(size < INFINITY, logarithm, size));
    const float16 t = y * logarithm;
    const int16 in_range = XP_ABS(t) < 104.0f;
    int16 exponent;
    const float16 r = xp_reduce_exp(XP_PICK(in_range, t, 0.0f), &n, &exponent), near = r + 1.0f;
    lost = XP_FMA(n, -XP_LN2_REST, XP_FMA(y, lost, XP_FMA(y, logarithm, -t)));
    const float16 tail = r * r * xp_exp_tail(r);
    float16 result = near + (XP_FMA(lost, near + tail, (1.0f - near) + r) + tail);
    const float16 edge = XP_PICK(t < 0.0f, 0.0f, t * INFINITY);
    result = XP_PICK(in_range, xp_scale(result, exponent), edge);
    result = XP_PICK((size == 1.0f) | (y == 0.0f), 1.0f, result);

    // Every float from 2^24 up is even.
    const float16 small = XP_PICK(XP_ABS(y) < 0x1p24f, y, 0.0f);
    const int16 whole = convert_int16(small), is_whole = convert_float16(whole) == small;
    result = XP_FLIP(result, as_int16(x) & is_whole & -(whole & 1));
    return XP_PICK((x < 0.0f) & (((x > -INFINITY) & ~is_whole) | (y != y)), NAN, result);
}

// Returns sin(x + quarters * pi / 2), for 0 <= x < 2^18.
XP_INLINE float16 xp_sine(float16 x, int quarters) {
    const float16 rounded = XP_FMA(x, M_2_PI_F, XP_ROUNDER), n = rounded - XP_ROUNDER;
    const float16 rough = XP_FMA(n, 4.371139e-08f, XP_FMA(n, -1.5707964f, x));
    const float16 r = XP_FMA(n, 1.7151245e-15f, rough), u = r * r;
    const float16 odd = XP_FMA(XP_FMA(-0.00019506023f, u, 0.008332098f), u, -0.16666654f);
    const float16 even = XP_FMA(XP_FMA(2.4428646e-05f, u, -0.0013887291f), u, 0.041666646f);
    const int16 quadrant = as_int16(rounded) + quarters;
    const float16 result = XP_PICK((quadrant & 1) == 0, XP_FMA(odd * u, r, r),
                                   XP_FMA(XP_FMA(even, u, -0.5f), u, 1.0f));
    return XP_FLIP(result, -(quadrant & 2));
}

XP_INLINE float16 xp_own_sin(float16 x) { return XP_FLIP(xp_sine(XP_ABS(x), 0), as_int16(x)); }
XP_INLINE float16 xp_own_cos(float16 x) { return xp_sine(XP_ABS(x), 1); }
XP_INLINE float16 xp_own_tan(float16 x) { return XP_DIVIDE(xp_own_sin(x), xp_own_cos(x)); }

#endif
