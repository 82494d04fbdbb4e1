// A scan along the last axis, for a CPU. Follows common.cl.
//
// A work-item takes `share` segments, 16 elements at a time.

// Four steps make each lane of `v` a running result. Each carries the last lane of a block onto the
// next block (Sklansky's scan), and has the identity, which fills the vector `none`, elsewhere.
#define CARRIES_0(v, none)                                                                     \
    none.s0, v.s0, none.s0, v.s2, none.s0, v.s4, none.s0, v.s6, none.s0, v.s8, none.s0, v.sa,  \
        none.s0, v.sc, none.s0, v.se
#define CARRIES_1(v, none) none.s01, v.s11, none.s01, v.s55, none.s01, v.s99, none.s01, v.sdd
#define CARRIES_2(v, none) none.s0123, v.s3333, none.s0123, v.sbbbb
#define CARRIES_3(v, none) none.lo, v.s77777777
#define RUN_THROUGH(STEP) STEP(CARRIES_0); STEP(CARRIES_1); STEP(CARRIES_2); STEP(CARRIES_3)

// `scan_vector` replaces `n` elements by their results, given the `sum` of the segment so far. It
// returns the new sum, which is all that it finds if there is no `range`.
#define VECTOR_PARAMS                                                                          \
    vector_t *values, int n, total_t sum, const total_t *carries, int depth, int *range

#if HAS_EXPONENT && !IS_COMPLEX
typedef JOIN(BITS, 16) integers_t;
#define AS_INTEGERS JOIN(as_, JOIN(BITS, 16))
#define AS_REALS JOIN(as_, JOIN(PART, 16))
#define POWERS_OF_TWO(n) AS_REALS(((n) + BIAS) << (PRECISION - 1))

// Shortens the tails as TOTAL does, so that a carry is the last result to the bit.
#define CARRY_ONTO(carry, carry_tail)                                                          \
    MULTIPLY(vector_t, digits, tails, carry, carry_tail);                                      \
    tails = AS_REALS(AS_INTEGERS(tails) & (BITS)(IS_DOUBLE ? 0xffffffff00000000UL : ~0UL))
#define MULTIPLY_STEP(CARRIES)                                                                 \
    CARRY_ONTO((vector_t)(CARRIES(digits, one)), (vector_t)(CARRIES(tails, no_tail)));         \
    exponents += (integers_t)(CARRIES(exponents, zero))

INLINE total_t scan_vector(VECTOR_PARAMS) {
    const vector_t one = 1, no_tail = 0;
    const integers_t zero = 0, is_subnormal = fabs(*values) < POWER_OF_TWO(1 - BIAS);
    const vector_t normal = is_subnormal ? *values * POWER_OF_TWO(64) : *values;
    const integers_t binade = (AS_INTEGERS(fabs(normal)) >> (PRECISION - 1)) - BIAS;
    const integers_t shift = (binade == -BIAS) | (binade > BIAS) ? zero : binade;
    vector_t digits = AS_REALS(AS_INTEGERS(normal) - (shift << (PRECISION - 1)));
    integers_t exponents = shift - (is_subnormal & 64);
    vector_t tails = 0;
    RUN_THROUGH(MULTIPLY_STEP);
    const total_t next = combine(sum, TOTAL(digits.sf, tails.sf, (int)exponents.sf));
    if (!range) return next;

    int exponent = EXPONENT_OF(sum);
    CARRY_ONTO(DIGITS_OF(sum), TAIL_OF(sum));
    EACH_LEVEL(l, depth) {
        CARRY_ONTO(DIGITS_OF(carries[l]), TAIL_OF(carries[l]));
        exponent += EXPONENT_OF(carries[l]);
    }
    if (*range) {
        *values = digits * LIMIT_OF(*range);
        return next;
    }
    // As in `lowered`.
    const integers_t whole = exponents + (BITS)exponent;
    const integers_t last = clamp(whole, zero + 1 - BIAS, zero + BIAS);
    const integers_t first = clamp(whole - last, zero - 90, zero + 90);
    *values = digits * POWERS_OF_TWO(first) * POWERS_OF_TWO(last);
    if (any((fabs(*values) <= TOO_SMALL) | (fabs(*values) >= TOO_LARGE))) {
        PART sizes[16];
        vstore16(fabs(*values), 0, sizes);
        int lane = 0;
        while (lane < n && !*range) *range = range_at(sizes[lane++]);
        const integers_t lanes = (integers_t)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        *values = lanes >= lane ? digits * LIMIT_OF(*range) : *values;
    }
    return next;
}
#elif !IS_COMPLEX
#if IS_PRODUCT
#define OP *
#else
#define OP +
#endif
#define PLAIN_STEP(CARRIES) v = v OP(vector_t)(CARRIES(v, none))

INLINE total_t scan_vector(VECTOR_PARAMS) {
    const vector_t none = nothing();
    vector_t v = *values;
    RUN_THROUGH(PLAIN_STEP);
    *values = sum OP v;
    EACH_LEVEL(l, depth) *values = carries[l] OP *values;
    return sum OP v.sf;
}
#endif

__kernel void scan(SCAN_PARAMS, INPUT_PARAMS) {
    long piece = get_global_id(0) * s.share, row = piece / s.segments;
    long segment = piece - row * s.segments;
    const int depth = out ? s.depth : 0;
    const long end = min(piece + s.share, s.outer * s.segments);
    for (; piece < end; piece++, segment++) {
        if (segment == s.segments) segment = 0, row++;
        const long first = segment * s.segment;
        const int count = min(s.segment, s.length - first);
        const long from = row * s.length + first, to = from + (row + 1) * s.lead;
        total_t carries[MAX_DEPTH], sum = nothing();
        LOAD_CARRIES(carries, depth, row, segment, 0);
        const int before = range_before(carried(carries, depth, nothing()), depth, segment);
        int range = before;
        if (HAS_EXPONENT && s.is_mending) {
            range = mended_range(*FIRST_EXIT(row, 0), segment);
            if (range == before) continue;
        }
        for (int i = 0; i < count; i += 16) {
            const int n = min(16, count - i);
#if IS_COMPLEX
            total_t own = nothing();
            for (int j = i; j < i + n; j++) {
                own = combine(own, lifted(READ(x, from + j)));
                if (out) store(out, to + j, carried(carries, depth, apply(sum, own)), &range);
            }
            sum = combine(sum, own);
#else
            // Reading on into the next row is quicker than stopping. It changes no earlier lane.
            const int readable = min(16L, s.outer * s.length - from - i);
            element_t lanes[16];
#ifdef PROLOGUE
            vector_t values = AS_VECTOR(PROLOGUE(from + i, readable));
#else
            if (readable < 16)
                for (int j = 0; j < 16; j++) lanes[j] = READ(x, from + i + min(j, readable - 1));
            vector_t values = readable < 16 ? vload16(0, lanes) : READ_RUN(x, from + i);
#endif
            if (!out) {
                if (s.is_total && n < 16) {
                    vstore16(values, 0, lanes);
                    for (int j = n; j < 16; j++) lanes[j] = lowered(nothing());
                    values = vload16(0, lanes);
                }
                sum = scan_vector(&values, n, sum, carries, 0, 0);
                continue;
            }
            sum = scan_vector(&values, n, sum, carries, depth, &range);
            // So is writing on, over results that this work-item has yet to find.
            const bool has_room = !s.lead && s.segments == 1 && from + i + 16 <= end * s.length;
            if (n == 16 || has_room) {
                WRITE_RUN(out, to + i, values);
            } else {
                vstore16(values, 0, lanes);
                for (int j = 0; j < n; j++) WRITE(out, to + i + j, lanes[j]);
            }
#endif
        }
        if (!out) tree[node_of(s, 0, row, segment)] = sum;
        if (HAS_EXPONENT && depth && !s.is_mending)
            report_exit(FIRST_EXIT(row, 0), segment, before, range);
    }
}
