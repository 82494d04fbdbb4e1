// A scan along the last axis, for a CPU. Follows scan.cl.
//
// A work-item takes `share` segments, 16 elements at a time.

// Makes each lane of `v` the running result of `op`, whose identity fills the vector `none`.
#define RUN_THROUGH(T, v, op, none)                                                            \
    v = v op(T)(none.s0, v.s012, none.s0, v.s456, none.s0, v.s89a, none.s0, v.scde);           \
    v = v op(T)(none.s01, v.s01, none.s01, v.s45, none.s01, v.s89, none.s01, v.scd);           \
    v = v op(T)(none.s0123, v.s3333, none.s0123, v.sbbbb);                                     \
    v = v op(T)(none.lo, v.s77777777)

// `scan_vector` replaces elements by their results after `start`, and returns their own total.
#if IS_PRODUCT && IS_FLOAT && !IS_COMPLEX
typedef JOIN(BITS, 16) integers_t;
#define AS_INTEGERS JOIN(as_, JOIN(BITS, 16))
#define AS_REALS JOIN(as_, JOIN(PART, 16))
#define POWERS_OF_TWO(n) AS_REALS(((n) + BIAS) << (PRECISION - 1))

INLINE total_t scan_vector(vector_t *values, total_t start) {
    const vector_t one = 1;
    const integers_t zero = 0, is_subnormal = fabs(*values) < POWER_OF_TWO(1 - BIAS);
    const vector_t normal = is_subnormal ? *values * POWER_OF_TWO(64) : *values;
    const integers_t binade = (AS_INTEGERS(fabs(normal)) >> (PRECISION - 1)) - BIAS;
    const integers_t shift = (binade == -BIAS) | (binade > BIAS) ? zero : binade;
    vector_t digits = AS_REALS(AS_INTEGERS(normal) - (shift << (PRECISION - 1)));
    integers_t exponents = shift - (is_subnormal & 64);
    RUN_THROUGH(vector_t, digits, *, one);
    RUN_THROUGH(integers_t, exponents, +, zero);
    // As in `lowered`.
    const integers_t whole = exponents + (BITS)clamp(EXPONENT_OF(start), -65536L, 65536L);
    const integers_t last = clamp(whole, zero + 1 - BIAS, zero + BIAS);
    const integers_t first = clamp(whole - last, zero - 90, zero + 90);
    *values = DIGITS_OF(start) * digits * POWERS_OF_TWO(first) * POWERS_OF_TWO(last);
    return scaled(digits.sf, exponents.sf);
}
#elif !IS_COMPLEX
INLINE total_t scan_vector(vector_t *values, total_t start) {
    const vector_t none = nothing();
    vector_t v = *values;
#if IS_PRODUCT
    RUN_THROUGH(vector_t, v, *, none);
    *values = start * v;
#else
    RUN_THROUGH(vector_t, v, +, none);
    *values = start + v;
#endif
    return v.sf;
}
#endif

// The same in memory, one element at a time.
INLINE total_t scan_singly(__global const void *x, long from, __global void *out, long to, int n,
                           total_t start, bool holds_totals) {
    total_t sum = nothing();
    for (int j = 0; j < n; j++) {
        sum = combine(sum, load(x, from + j, holds_totals));
        if (out) store(out, to + j, combine(start, sum), holds_totals);
    }
    return sum;
}

__kernel void scan(SCAN_PARAMS, INPUT_PARAMS) {
    long piece = get_global_id(0) * s.share, row = piece / s.segments;
    long first = (piece - row * s.segments) * s.segment;
    for (const long end = min(piece + s.share, s.outer * s.segments); piece < end; piece++) {
        const int count = min(s.segment, s.length - first);
        const long from = row * s.length + first, to = from + (row + 1) * s.lead;
        const total_t before = out && first ? totals[piece - 1] : nothing();
        total_t sum = nothing();
        for (int i = 0; i < count; i += 16) {
            const int n = min(16, count - i);
            const total_t start = combine(before, sum);
#ifndef PROLOGUE
            if (IS_COMPLEX || (IS_PRODUCT && IS_FLOAT && s.holds_totals)) {
                sum = combine(sum, scan_singly(x, from + i, out, to + i, n, start, s.holds_totals));
                continue;
            }
#endif
#if !IS_COMPLEX
            // Reading on into the next row is quicker than stopping. It changes no earlier lane,
            // and nothing needs the total of a row's last segment.
            const int readable = min(16L, s.outer * s.length - from - i);
            element_t lanes[16];
#ifdef PROLOGUE
            vector_t values = AS_VECTOR(PROLOGUE(from + i, readable));
#else
            if (readable < 16)
                for (int j = 0; j < 16; j++) lanes[j] = READ(x, from + i + min(j, readable - 1));
            vector_t values = readable < 16 ? vload16(0, lanes) : READ_RUN(x, from + i);
#endif
            sum = combine(sum, scan_vector(&values, start));
            // So is writing on, over results that this work-item has yet to find.
            const bool has_room = !s.lead && s.segments == 1 && from + i + 16 <= end * s.length;
            if (out && (n == 16 || has_room)) {
                WRITE_RUN(out, to + i, values);
            } else if (out) {
                vstore16(values, 0, lanes);
                for (int j = 0; j < n; j++) WRITE(out, to + i + j, lanes[j]);
            }
#endif
        }
        if (!out) totals[piece] = sum;
        first += s.segment;
        if (first >= s.length) first = 0, row++;
    }
}
