// A work-item takes TILE results, in runs of VECTORS vectors that stay in registers. Follows
// common.cl.

#define RUN (16 * VECTORS)
#define BLOCK 256  // Taps that are summed apart, to keep rounding errors small.
#define EACH(j) _Pragma("unroll") for (int j = 0; j < VECTORS; j++)

// Return one result's sum over some taps.
INLINE scalar_t one_sum(input_t signal, input_t taps, long start, long end) {
    scalar_t sum = 0;
    if (end - start >= 16) {
        vector_t total = 0;
        while (start + 16 <= end) {
            vector_t block = 0;
            for (const long stop = min(end, start + 16 * BLOCK); start + 16 <= stop; start += 16)
                block = MULTIPLY_ADD(READ_VECTOR(signal + start), READ_VECTOR(taps + start), block);
            total += block;
        }
        const JOIN(WORKING, 4) four = (total.s0123 + total.s4567) + (total.s89ab + total.scdef);
        sum = (four.s0 + four.s1) + (four.s2 + four.s3);
    }
    for (; start < end; start++) sum = MULTIPLY_ADD(READ(signal, start), READ(taps, start), sum);
    return sum;
}

__kernel void slide(const Slide s, input_t restrict signal, input_t restrict taps,
                    __global STORED *restrict out, __global const int *no_doubts) {
    LOCATE_TILE(TILE);
    for (long k = 0; k < count; k += RUN) {
        // All the results of a whole run meet the taps from `low` to `high`.
        const long at = place + k, width = min((long)RUN, count - k);
        const long low = max(start, -at), high = min(end, s.length - at - (RUN - 1));
        const bool has_middle = width == RUN && low < high;
        if (has_middle) {
            vector_t totals[VECTORS], sums[VECTORS];
            EACH(j) totals[j] = 0;
            for (long i = low; i < high;) {
                EACH(j) sums[j] = 0;
                for (const long stop = min(i + BLOCK, high); i < stop; i++) {
                    const vector_t tap = READ(taps, i);
                    input_t window = signal + at + i;
                    EACH(j) sums[j] = MULTIPLY_ADD(READ_VECTOR(window + 16 * j), tap, sums[j]);
                }
                EACH(j) totals[j] += sums[j];
            }
            EACH(j) vstore16(CONVERT(VECTOR(STORED))(totals[j]), j, out + k);
            if (low == start && high == end) continue;
        }
        for (long j = 0; j < width; j++) {
            input_t own = signal + at + j;
            const long from = max(start, -at - j), to = min(end, s.length - at - j);
            scalar_t sum = one_sum(own, taps, from, has_middle ? low : to);
            if (has_middle) sum += READ(out, k + j) + one_sum(own, taps, high, to);
            WRITE(out, k + j, sum);
        }
    }
}
