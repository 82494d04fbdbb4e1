// The arithmetic of all the FFT's kernels. Defined before this: REAL, and PAIR, which is two.

#define INLINE static inline __attribute__((always_inline))

// A CPU without the instruction would emulate `fma`, so contraction is left to the compiler.
INLINE PAIR times(PAIR a, PAIR b) {
#pragma OPENCL FP_CONTRACT ON
    return (PAIR)(a.x) * b + (PAIR)(a.y) * (PAIR)(-b.y, b.x);
}

INLINE PAIR conjugate(PAIR a) { return (PAIR)(a.x, -a.y); }

// Terms k and n - k of the transform of n packed pairs are `a` and the conjugate of `b`, and `w` is
// the root of k in 2n. The real signal's term k is `even + odd`, and term n - k the conjugate of
// `even - odd`. Halving first keeps the sums from overflowing.
INLINE void untangle(PAIR a, PAIR b, PAIR w, PAIR *even, PAIR *odd) {
    a *= (REAL)0.5f, b *= (REAL)0.5f;
    *even = a + b, *odd = times((PAIR)(w.y, -w.x), a - b);
}

// The reverse, doubled. The imaginary parts of a real signal's first and last terms are ignored.
INLINE PAIR tangled(PAIR a, PAIR b, PAIR w, bool is_first) {
    return is_first ? (PAIR)(a.x + b.x, a.x - b.x) : a + b + times((PAIR)(-w.y, w.x), a - b);
}

// Returns term k of n of a real signal's transform, given term min(k, n - k).
INLINE PAIR mirrored(PAIR a, bool is_first, bool is_low) {
    return (PAIR)(a.x, is_first ? (REAL)0 : is_low ? a.y : -a.y);
}
