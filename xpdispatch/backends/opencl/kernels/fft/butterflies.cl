// The butterflies, on a vector V of interleaved complex numbers that share their twiddles.
// Defined before this: V, SWAPPED (the swizzle that exchanges real and imaginary parts),
// SIGNS (-1 for each real part and 1 for each imaginary one) and NAMED, which adds a suffix.

typedef V __attribute__((aligned(2 * sizeof(REAL)))) NAMED(Unaligned);

INLINE V NAMED(times_i)(V v, REAL factor) { return v.SWAPPED * (SIGNS * factor); }

INLINE void NAMED(four)(V *v, REAL sign) {
    const V a = v[0] + v[2], b = v[0] - v[2];
    const V c = v[1] + v[3], d = NAMED(times_i)(v[1] - v[3], sign);
    v[0] = a + c, v[1] = b + d, v[2] = a - c, v[3] = b - d;
}

INLINE void NAMED(eight)(V *v, REAL sign) {
    V even[4] = {v[0], v[2], v[4], v[6]}, odd[4] = {v[1], v[3], v[5], v[7]};
    NAMED(four)(even, sign);
    NAMED(four)(odd, sign);
    odd[1] = (NAMED(times_i)(odd[1], sign) + odd[1]) * ROOT_HALF;
    odd[2] = NAMED(times_i)(odd[2], sign);
    odd[3] = (NAMED(times_i)(odd[3], sign) - odd[3]) * ROOT_HALF;
    _Pragma("unroll") for (int k = 0; k < 4; k++)
        v[k] = even[k] + odd[k], v[k + 4] = even[k] - odd[k];
}

// Terms j and radix - j have conjugate roots, which halves the multiplications.
INLINE void NAMED(odd)(V *v, const int radix, const Step *step) {
    V sums[4], gaps[4];
    const V first = v[0];
    _Pragma("unroll") for (int j = 1; j < 4; j++) if (2 * j < radix) {
        sums[j] = v[j] + v[radix - j];
        gaps[j] = NAMED(times_i)(v[j] - v[radix - j], step->sign);
        v[0] += sums[j];
    }
    _Pragma("unroll") for (int k = 1; k < 4; k++) if (2 * k < radix) {
        V even = first, odd = (V)(0);
        _Pragma("unroll") for (int j = 1; j < 4; j++) if (2 * j < radix) {
            even += sums[j] * step->cosines[j * k % radix];
            odd += gaps[j] * step->sines[j * k % radix];
        }
        v[k] = even + odd, v[radix - k] = even - odd;
    }
}

INLINE V NAMED(twiddled)(V v, PAIR w) { return v * w.x + NAMED(times_i)(v, w.y); }

// Fills v with the transform of `radix` elements that lie `x_gap` apart.
INLINE void NAMED(combine)(const int radix, const Step *step, global const PAIR *x, long x_gap,
                           V *v) {
    _Pragma("unroll") for (int j = 0; j < 8; j++) if (j < radix)
        v[j] = *(global const NAMED(Unaligned) *)(x + j * x_gap);
    if (radix == 8) {
        NAMED(eight)(v, step->sign);
    } else if (radix == 4) {
        NAMED(four)(v, step->sign);
    } else if (radix == 2) {
        const V gap = v[0] - v[1];
        v[0] += v[1], v[1] = gap;
    } else {
        NAMED(odd)(v, radix, step);
    }
}

// Twiddles that are all 1 are left out, which also keeps an infinity from becoming NaN.
INLINE void NAMED(butterfly)(const int radix, const Step *step, global const PAIR *x, long x_gap,
                             global PAIR *y, long y_gap, const PAIR *twiddles, bool is_twiddled) {
    V v[8];
    NAMED(combine)(radix, step, x, x_gap, v);
    if (is_twiddled) {
        _Pragma("unroll") for (int k = 1; k < 8; k++) if (k < radix)
            v[k] = NAMED(twiddled)(v[k], twiddles[k]);
    }
    _Pragma("unroll") for (int k = 0; k < 8; k++) if (k < radix)
        *(global NAMED(Unaligned) *)(y + k * y_gap) = v[k] * step->scale;
}

// The same for a prime above 7, whose loops stay rolled. It has the formula of `odd`.
INLINE void NAMED(large)(const Step *step, global const PAIR *x, long x_gap, global PAIR *y,
                         long y_gap, const Large *own, bool is_twiddled) {
    const int radix = step->how;
    V sums[LARGEST_RADIX / 2 + 1], gaps[LARGEST_RADIX / 2 + 1];
    const V first = *(global const NAMED(Unaligned) *)x;
    V total = first;
    _Pragma("unroll 1") for (int j = 1; 2 * j < radix; j++) {
        const V low = *(global const NAMED(Unaligned) *)(x + j * x_gap);
        const V high = *(global const NAMED(Unaligned) *)(x + (radix - j) * x_gap);
        sums[j] = low + high, gaps[j] = NAMED(times_i)(low - high, 1);
        total += sums[j];
    }
    *(global NAMED(Unaligned) *)y = total * step->scale;
    _Pragma("unroll 1") for (int k = 1; 2 * k < radix; k++) {
        V even = first, odd = (V)(0);
        _Pragma("unroll 1") for (int j = 1, power = k; 2 * j < radix; j++) {
            even += sums[j] * own->roots[power].x, odd += gaps[j] * own->roots[power].y;
            power += power + k < radix ? k : k - radix;
        }
        V low = even + odd, high = even - odd;
        if (is_twiddled) {
            low = NAMED(twiddled)(low, own->twiddles[k]);
            high = NAMED(twiddled)(high, own->twiddles[radix - k]);
        }
        *(global NAMED(Unaligned) *)(y + k * y_gap) = low * step->scale;
        *(global NAMED(Unaligned) *)(y + (radix - k) * y_gap) = high * step->scale;
    }
}

#undef V
#undef SWAPPED
#undef SIGNS
#undef NAMED
