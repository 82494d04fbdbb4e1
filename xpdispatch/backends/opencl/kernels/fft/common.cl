// What the kernels that serve every length share. Every array is dense, of shape
// (outer, length, inner), and is transformed along its middle axis. Follows complex.cl.

typedef struct {
    long items, batch;  // A work-item takes `batch` consecutive items.
    long how;           // A pass's radix, or a map's kind.
    long from, to, inner;
    long turn;                // The order of the roots of unity in the table.
    long fine_bits, spacing;  // The table's layout, and the step between a pass's twiddles.
    REAL sign, scale;         // The exponent's sign, and a factor for the result.
    REAL cosines[7], sines[7];  // The roots of an odd radix.
} Step;

#if LANES > 1
typedef union { WIDE vector; PAIR lanes[LANES]; } Lanes;
#endif

// Returns exp(sign * 2 pi i k / turn). The table holds each fine root less 1, and then the
// coarse roots, so their product is a small correction to a correctly rounded number.
INLINE PAIR root(global const PAIR *table, const Step *step, long k) {
    const long fine_count = 1L << step->fine_bits;
    const PAIR coarse = table[fine_count + (k >> step->fine_bits)];
    return (coarse + times(coarse, table[k & (fine_count - 1)])) * (PAIR)((REAL)1, step->sign);
}

// What a butterfly of a prime above 7 multiplies by.
typedef struct { PAIR roots[LARGEST_RADIX], twiddles[LARGEST_RADIX]; } Large;

INLINE void fill_with_powers(PAIR *powers, global const PAIR *table, const Step *step, long k) {
    _Pragma("unroll 1") for (int j = 0; j < step->how; j++) powers[j] = root(table, step, j * k);
}
