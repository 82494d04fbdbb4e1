// One Stockham pass: (outer, radix, to, inner) becomes (outer, to, radix, inner). The next pass
// takes radix * inner as its inner size, so the last leaves the result in order.
// An item is one butterfly. LANES of them go at once where they share their twiddles.

INLINE void butterflies(const int radix, const Step *step, global const PAIR *x, global PAIR *y,
                        global const PAIR *table) {
    const long inner = step->inner, gap = step->to * inner;
    long item = get_global_id(0) * step->batch;
    const long end = min(item + step->batch, step->items);
    long row = item / inner, q = item - row * inner, outer = row / step->to;
    long p = row - outer * step->to;
    while (item < end) {
        PAIR twiddles[8];
        _Pragma("unroll") for (int k = 1; k < 8; k++) if (k < radix)
            twiddles[k] = root(table, step, p * k * step->spacing);
        global const PAIR *in = x + outer * radix * gap + p * inner;
        global PAIR *out = y + row * radix * inner;
        const long stop = min(inner, q + end - item);
        item += stop - q;
#if LANES > 1
        for (; q + LANES <= stop; q += LANES)
            butterfly_wide(radix, step, in + q, gap, out + q, inner, twiddles, p != 0);
#endif
        _Pragma("unroll 1") for (; q < stop; q++)
            butterfly_single(radix, step, in + q, gap, out + q, inner, twiddles, p != 0);
        q = 0, row++;
        if (++p == step->to) p = 0, outer++;
    }
}

kernel void fft_pass(const Step given, global const PAIR *x, global PAIR *restrict y,
                     global const PAIR *table) {
    const Step step = given;
    switch ((int)step.how) {
    case 2: butterflies(2, &step, x, y, table); break;
    case 3: butterflies(3, &step, x, y, table); break;
    case 4: butterflies(4, &step, x, y, table); break;
    case 5: butterflies(5, &step, x, y, table); break;
    case 7: butterflies(7, &step, x, y, table); break;
    case 8: butterflies(8, &step, x, y, table); break;
    }
}
