// The CPU schedule's own float64 functions, by the methods of vector_math.cl. Exponents stay in
// doubles and in the low bits of rounded ones, as AVX2 cannot convert or sign-shift 64-bit lanes.
#ifndef XP_DOUBLE_VECTOR_MATH
#define XP_DOUBLE_VECTOR_MATH

#define XP_FMA64(a, b, c) fma((double16)(a), (double16)(b), (double16)(c))
#define XP_PICK64(condition, a, b) ((condition) ? (double16)(a) : (double16)(b))
#define XP_ABS64(x) as_double16(as_long16(x) & LONG_MAX)

#define XP_ROUNDER64 0x1.8p52
// ln 2 less its nearest double; and ln 2 in two parts, the first of which has exact multiples.
#define XP_LN2_REST64 2.3190468138462996e-17
#define XP_LN2_HIGH64 0x1.62e42fefa38p-1
#define XP_LN2_LOW64 0x1.ef35793c7673p-45

// Returns (exp(r) - 1 - r) / r^2, for |r| <= ln 2 / 2.
XP_INLINE double16 xp_exp_tail64(double16 r) {
    double16 p = XP_FMA64(2.09147553258932e-09, r, 2.5105312729622103e-08);
    p = XP_FMA64(XP_FMA64(p, r, 2.755727347871858e-07), r, 2.755725517000089e-06);
    p = XP_FMA64(XP_FMA64(p, r, 2.480158732567746e-05), r, 0.0001984126987500228);
    p = XP_FMA64(XP_FMA64(p, r, 0.0013888888888883711), r, 0.008333333333326084);
    p = XP_FMA64(XP_FMA64(p, r, 0.04166666666666667), r, 0.1666666666666667);
    return XP_FMA64(p, r, 0.5);
}

// Returns exp(x + lost) / 2^halvings, for |x| < 1400 and a `lost` below its last place.
XP_INLINE double16 xp_long_exp64(double16 x, double16 lost, ulong halvings) {
    const double16 rounded = XP_FMA64(x, M_LOG2E, XP_ROUNDER64), n = rounded - XP_ROUNDER64;
    const double16 r = XP_FMA64(n, -M_LN2, x), near = r + 1.0, tail = r * r * xp_exp_tail64(r);
    lost = XP_FMA64(n, -XP_LN2_REST64, lost);
    const double16 result = near + (XP_FMA64(lost, near + tail, (1.0 - near) + r) + tail);
    // Two steps reach the subnormals and infinity.
    const ulong16 first = as_ulong16(XP_FMA64(n, 0.5, XP_ROUNDER64));
    const ulong16 second = as_ulong16(rounded) - first - halvings;
    return result * as_double16((first + 1023ul) << 52) * as_double16((second + 1023ul) << 52);
}

XP_INLINE double16 xp_double_exp(double16 x) {
    const long16 vanishes = x < -746.0;
    const double16 kept = XP_PICK64(vanishes, 0.0, XP_PICK64(x > 710.0, 710.0, x));
    return XP_PICK64(vanishes, 0.0, xp_long_exp64(kept, (double16)(0), 0));
}

XP_INLINE double16 xp_double_half_exp(double16 x) {
    return xp_long_exp64(XP_PICK64(x > 711.0, 711.0, x), (double16)(0), 1);
}

XP_INLINE double16 xp_double_sinh_tail(double16 u) {
    double16 p = XP_FMA64(1.0 / 355687428096000, u, 1.0 / 1307674368000);
    p = XP_FMA64(XP_FMA64(p, u, 1.0 / 6227020800), u, 1.0 / 39916800);
    p = XP_FMA64(XP_FMA64(p, u, 1.0 / 362880), u, 1.0 / 5040);
    return XP_FMA64(XP_FMA64(p, u, 1.0 / 120), u, 1.0 / 6);
}

// Returns m between sqrt(1/2) and sqrt(2), where a positive finite x is m * 2^n.
XP_INLINE double16 xp_reduce_log64(double16 x, double16 *n) {
    const long16 is_subnormal = x < DBL_MIN;
    const ulong16 bits = as_ulong16(x * XP_PICK64(is_subnormal, 0x1p54, 1.0))
        + (as_ulong(1.0) - as_ulong(M_SQRT1_2));
    *n = as_double16(bits >> 52 | as_ulong(0x1p52))
        - XP_PICK64(is_subnormal, 0x1p52 + 1077, 0x1p52 + 1023);
    return as_double16((bits & 0xffffffffffffful) + as_ulong(M_SQRT1_2));
}

// Returns f - log(1 + f), for a reduced 1 + f. The logarithm is 2 atanh(s), for s = f / (2 + f).
XP_INLINE double16 xp_log_shortfall64(double16 f) {
    const double16 s = f / (f + 2.0), u = s * s, square = 0.5 * f * f;
    double16 p = XP_FMA64(0.14617807153417325, u, 0.15331611722055008);
    p = XP_FMA64(XP_FMA64(p, u, 0.1818289243253687), u, 0.22222211089379496);
    p = XP_FMA64(XP_FMA64(p, u, 0.28571428626253836), u, 0.3999999999989889);
    return XP_FMA64(-s, XP_FMA64(XP_FMA64(p, u, 0.666666666666667), u, square), square);
}

XP_INLINE double16 xp_with_log_edges64(double16 x, double16 result) {
    const double16 edge = XP_PICK64(x == 0.0, -INFINITY, XP_PICK64(x < 0.0, NAN, x));
    return XP_PICK64((x > 0.0) & (x <= DBL_MAX), result, edge);
}

XP_INLINE double16 xp_double_log(double16 x) {
    double16 n;
    const double16 f = xp_reduce_log64(x, &n) - 1.0;
    const double16 rest = f + XP_FMA64(n, XP_LN2_LOW64, -xp_log_shortfall64(f));
    return xp_with_log_edges64(x, XP_FMA64(n, XP_LN2_HIGH64, rest));
}

XP_INLINE double16 xp_double_log2(double16 x) {
    double16 n;
    const double16 f = xp_reduce_log64(x, &n) - 1.0;
    return xp_with_log_edges64(x, n + XP_FMA64(f, M_LOG2E, xp_log_shortfall64(f) * -M_LOG2E));
}

// What rounding lost of 1 + x, over that sum, is what it lost of the logarithm.
XP_INLINE double16 xp_double_log1p(double16 x) {
    double16 n;
    const double16 sum = x + 1.0, f = xp_reduce_log64(sum, &n) - 1.0;
    const double16 lost = XP_PICK64(sum < 0x1p53, x - (sum - 1.0), 0.0) / sum;
    const double16 rest = f + XP_FMA64(n, XP_LN2_LOW64, lost - xp_log_shortfall64(f));
    return XP_PICK64(sum == 1.0, x, xp_with_log_edges64(sum, XP_FMA64(n, XP_LN2_HIGH64, rest)));
}

// Returns the logarithm of a positive finite x, and what rounding it lost: 64 bits in all.
XP_INLINE double16 xp_long_log64(double16 x, double16 *lost) {
    double16 n;
    const double16 m = xp_reduce_log64(x, &n), top = m - 1.0, bottom = m + 1.0;
    const double16 inverse = 1.0 / bottom, s = top * inverse, u = s * s;
    const double16 s_lost = XP_FMA64(s, (bottom - 1.0) - m, XP_FMA64(-s, bottom, top)) * inverse;
    const double16 cube = u * s;
    const double16 cube_lost = XP_FMA64(XP_FMA64(s, s, -u), s, XP_FMA64(u, s, -cube));
    double16 p = XP_FMA64(0.11724327060846747, u, 0.11706126464563398);
    p = XP_FMA64(XP_FMA64(p, u, 0.1333480879881234), u, 0.1538459488700718);
    p = XP_FMA64(XP_FMA64(p, u, 0.18181818336099848), u, 0.22222222221652765);
    p = XP_FMA64(XP_FMA64(p, u, 0.2857142857142937), u, 0.4);
    p = XP_FMA64(p, u, 3.700743415417188e-17);  // What the nearest double lacks of 2 / 3.
    const double16 series = XP_FMA64(cube, 2.0 / 3, s + s);
    double16 rest = XP_FMA64(cube, 2.0 / 3, (s + s) - series);
    rest += XP_FMA64(cube_lost, 2.0 / 3, XP_FMA64(XP_FMA64(u, u, u), 2.0, 2.0) * s_lost);
    const double16 whole = n * XP_LN2_HIGH64, sum = whole + series;
    rest = XP_FMA64(cube, p, XP_FMA64(n, XP_LN2_LOW64, rest + ((whole - sum) + series)));
    const double16 result = sum + rest;
    *lost = (sum - result) + rest;
    return result;
}

XP_INLINE double16 xp_double_pow(double16 x, double16 y) {
    const double16 size = XP_ABS64(x), reach = XP_ABS64(y);
    double16 lost, logarithm = xp_long_log64(size, &lost);
    logarithm = XP_PICK64(size == 0.0, -INFINITY, XP_PICK64(size <= DBL_MAX, logarithm, size));
    const double16 t = y * logarithm;
    const long16 in_range = XP_ABS64(t) < 746.0;
    lost = XP_FMA64(y, lost, XP_FMA64(y, logarithm, -t));
    double16 result = xp_long_exp64(XP_PICK64(in_range, t, 0.0), lost, 0);
    result = XP_PICK64(in_range, result, XP_PICK64(t < 0.0, 0.0, t * (double)INFINITY));
    result = XP_PICK64((size == 1.0) | (y == 0.0), 1.0, result);

    // From 2^52 up a double is whole, and its last bit is its units. From 2^53 up it is even.
    const double16 lift = XP_PICK64(reach < 0x1p52, 0x1p52, 0.0), lifted = reach + lift;
    const long16 is_whole = lifted - lift == reach;
    const long16 odd_sign = as_long16(as_ulong16(lifted) << 63) & is_whole & (reach < 0x1p53);
    result = as_double16(as_long16(result) ^ (as_long16(x) & odd_sign));
    return XP_PICK64((x < 0.0) & (((x >= -DBL_MAX) & ~is_whole) | (y != y)), NAN, result);
}

// Returns sin(x + quarters * pi / 2), for 0 <= x < 2^23.
XP_INLINE double16 xp_sine64(double16 x, ulong quarters) {
    const double16 rounded = XP_FMA64(x, M_2_PI, XP_ROUNDER64), n = rounded - XP_ROUNDER64;
    const double16 rough = XP_FMA64(n, -6.123233995736766e-17, XP_FMA64(n, -M_PI_2, x));
    const double16 r = XP_FMA64(n, 1.4973849048591698e-33, rough), u = r * r;
    double16 odd = XP_FMA64(XP_FMA64(-7.586389554705215e-13, u, 1.6058526388142101e-10), u,
                            -2.505210619936182e-08);
    odd = XP_FMA64(XP_FMA64(odd, u, 2.7557319219243677e-06), u, -0.0001984126984126494);
    odd = XP_FMA64(XP_FMA64(odd, u, 0.008333333333333331), u, -0.16666666666666666);
    double16 even = XP_FMA64(-1.138218421447753e-11, u, 2.0876140031390975e-09);
    even = XP_FMA64(XP_FMA64(even, u, -2.755731724172776e-07), u, 2.48015872987077e-05);
    even = XP_FMA64(XP_FMA64(even, u, -0.0013888888888887359), u, 0.041666666666666664);
    const ulong16 quadrant = as_ulong16(rounded) + quarters;
    const double16 result = XP_PICK64((quadrant & 1ul) == 0ul, XP_FMA64(odd * u, r, r),
                                      XP_FMA64(XP_FMA64(even, u, -0.5), u, 1.0));
    return as_double16(as_ulong16(result) ^ (quadrant & 2ul) << 62);
}

XP_INLINE double16 xp_double_sin(double16 x) {
    return as_double16(as_long16(xp_sine64(XP_ABS64(x), 0)) ^ (as_long16(x) & LONG_MIN));
}
XP_INLINE double16 xp_double_cos(double16 x) { return xp_sine64(XP_ABS64(x), 1); }
XP_INLINE double16 xp_double_tan(double16 x) { return xp_double_sin(x) / xp_double_cos(x); }

#endif
