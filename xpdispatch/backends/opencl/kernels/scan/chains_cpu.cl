// Products of floats and complex numbers, for a CPU. Follows common.cl.
//
// Each is one chain from its first factor to its last, and so rounds and overflows as NumPy's does.
// A few cores would not repay the extra digits that a tree needs.
//
// Given: STRIP. If it is 1, the axis is the last and a work-item takes `share` rows. Otherwise it
// takes so many neighbouring lanes.

INLINE element_t times(element_t p, element_t q) {
#if IS_COMPLEX
    return (element_t)(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x);
#else
    return p * q;
#endif
}

// A running product of halves has more range than its results, and must not come back into theirs.
INLINE element_t as_ranged(element_t p) {
#if IS_HALF
    if (fabs(p) <= HALF_UNDERFLOW) return p * 0;
    if (fabs(p) >= HALF_OVERFLOW) return p * INFINITY;
#endif
    return p;
}

// The first factor is not multiplied by 1, which would spoil a complex infinity.
#define NEXT(p, i, factor) ((i) ? times(p, factor) : (factor))

#if STRIP == 1
__kernel void scan(SCAN_PARAMS, INPUT_PARAMS) {
    const long first = get_global_id(0) * s.share, end = min(first + s.share, s.outer);
    for (long row = first; row < end; row++) {
        const long from = row * s.length, to = from + (row + 1) * s.lead;
        element_t p = 1;
        for (long i = 0; i < s.length; i += 16) {
            const int n = min(16L, s.length - i);
#ifdef PROLOGUE
            element_t factors[16];
            vstore16(AS_VECTOR(PROLOGUE(from + i, n)), 0, factors);
#define FACTOR(j) factors[j]
#else
#define FACTOR(j) READ(x, from + i + (j))
#endif
            if (s.is_total) {
                for (int j = 0; j < n; j++) p = NEXT(p, !IS_COMPLEX || i + j, FACTOR(j));
                continue;
            }
            for (int j = 0; j < n; j++) {
                p = as_ranged(NEXT(p, !IS_COMPLEX || i + j, FACTOR(j)));
                WRITE(out, to + i + j, p);
            }
        }
        if (s.is_total) WRITE(out, row, p);
    }
}
#else
__kernel void scan(SCAN_PARAMS, __global const void *restrict x) {
    const long strips = (s.inner + STRIP - 1) / STRIP, row = get_global_id(0) / strips;
    const long lane = (get_global_id(0) - row * strips) * STRIP;
    const long from = row * s.length * s.inner + lane, to = from + (row + 1) * s.lead * s.inner;
    const int width = min((long)STRIP, s.inner - lane);
    element_t p[STRIP];
    for (long i = 0; i < s.length * s.inner; i += s.inner) {
        for (int j = 0; j < width; j++) p[j] = NEXT(p[j], i, READ(x, from + i + j));
        if (s.is_total) continue;
        for (int j = 0; j < width; j++) {
            p[j] = as_ranged(p[j]);
            WRITE(out, to + i + j, p[j]);
        }
    }
    for (int j = 0; s.is_total && j < width; j++) WRITE(out, row * s.inner + lane + j, p[j]);
}
#endif
