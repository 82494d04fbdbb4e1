// Correctly rounded float32 division and square root, for a device that has neither.
//
// The device's own result, a few ulp off, is only an estimate. Its remainder is small, so wrapping
// 32-bit integers find it exactly, whether or not the device has subnormals or a fast FMA.
// Overloading is an extension of Clang's, on which such devices' compilers are built.

#define XP_OVERLOAD static inline __attribute__((overloadable))
#define XP_INFINITY_BITS 0x7f800000
#define XP_ESTIMATED_QUOTIENT(a, b) ((float)(a) / (float)(b))
#define XP_ESTIMATED_ROOT(a) sqrt(a)

static inline int xp_size_bits(float x) { return as_int(x) & INT_MAX; }
static inline bool xp_is_ordinary(int size) { return size != 0 && size < XP_INFINITY_BITS; }

// Returns 24 bits, the first of them set, and gives their biased exponent.
static inline int xp_significand(int size, int *exponent) {
    const int shift = max(clz(size) - 8, 0);
    *exponent = max(size >> 23, 1) - shift;
    return (size << shift & 0x7fffff) | 0x800000;
}

// Returns n * 2^shift - q * d.
static inline int xp_remainder(uint n, int shift, uint q, uint d) {
    return as_int((n << shift) - q * d);
}

XP_OVERLOAD float xp_quotient(float a, float b) {
    const int top = xp_size_bits(a), bottom = xp_size_bits(b);
    int above, below;
    const int digits = xp_significand(top, &above), d = xp_significand(bottom, &below);
    const int n = digits << (digits < d), exponent = above - below + 127 - (digits < d);
    int q = XP_ESTIMATED_QUOTIENT(n, d) * 0x1p24f;
    q += (int)rint(XP_ESTIMATED_QUOTIENT(xp_remainder(n, 24, q, d), d));

    // The quotient's first 25 bits, and then one that says whether it has any more.
    const int bits = 2 * q + clamp(xp_remainder(n, 24, q, d), -1, 1);
    const int dropped = clamp(3 - exponent, 2, 27);
    const int to_nearest_even = (1 << (dropped - 1)) - 1 + (bits >> dropped & 1);
    int size = ((clamp(exponent, 1, 254) - 1) << 23) + ((bits + to_nearest_even) >> dropped);
    if (exponent > 254) size = XP_INFINITY_BITS;

    if (!xp_is_ordinary(top) || !xp_is_ordinary(bottom)) {
        const bool is_nan = max(top, bottom) > XP_INFINITY_BITS || top == bottom;
        size = is_nan ? as_int(NAN) : top > bottom ? XP_INFINITY_BITS : 0;
    }
    return as_float(size | ((as_int(a) ^ as_int(b)) & INT_MIN));
}

XP_OVERLOAD float xp_root(float a) {
    const int size = xp_size_bits(a);
    int exponent;
    const int digits = xp_significand(size, &exponent), n = digits << (~exponent & 1);
    int root = XP_ESTIMATED_ROOT(n * 0x1p23f);
    root += (int)rint(XP_ESTIMATED_QUOTIENT(xp_remainder(n, 23, root, root), 2 * root));
    const int rest = xp_remainder(n, 23, root, root);
    root += (rest > root) - (rest <= -root);
    if (as_int(a) < 0 && size != 0) return NAN;
    return xp_is_ordinary(size) ? as_float(((exponent + 125) >> 1 << 23) + root) : a;
}

#define XP_BY_HALVES(V)                                                                      \
    XP_OVERLOAD V xp_quotient(V a, V b) {                                                    \
        return (V)(xp_quotient(a.lo, b.lo), xp_quotient(a.hi, b.hi));                        \
    }                                                                                        \
    XP_OVERLOAD V xp_root(V a) { return (V)(xp_root(a.lo), xp_root(a.hi)); }
#define XP_VECTORS_OF(T)                                                                     \
    XP_BY_HALVES(T##2) XP_BY_HALVES(T##4) XP_BY_HALVES(T##8) XP_BY_HALVES(T##16)
XP_VECTORS_OF(float)

// Those of float64 are always correctly rounded.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
XP_OVERLOAD double xp_quotient(double a, double b) { return a / b; }
XP_OVERLOAD double xp_root(double a) { return sqrt(a); }
XP_VECTORS_OF(double)
#endif

#define XP_DIVIDE(a, b) xp_quotient(a, b)
#define XP_SQRT(a) xp_root(a)
