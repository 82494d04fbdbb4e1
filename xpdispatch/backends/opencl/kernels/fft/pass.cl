// One Stockham pass: (outer, radix, to, inner) becomes (outer, to, radix, inner). The next pass
// takes radix * inner as its inner size, so the last leaves the result in order.
// An item is one butterfly. LANES of them fill a vector of type WIDE.

// A radix of 0 stands for the step's, a prime above 7.
INLINE void butterflies(const int radix, const Step *step, global const PAIR *x, global PAIR *y,
                        global const PAIR *table) {
    const long inner = step->inner, gap = step->to * inner;
    long item = get_global_id(0) * step->batch;
    const long end = min(item + step->batch, step->items);
    long row = item / inner, q = item - row * inner, outer = row / step->to;
    long p = row - outer * step->to;
    const long points = radix ? radix : step->how;
    Large own;
    if (!radix) fill_with_powers(own.roots, table, step, step->turn / points);
    while (item < end) {
        PAIR twiddles[8];
        if (!radix && p) fill_with_powers(own.twiddles, table, step, p * step->spacing);
        _Pragma("unroll") for (int k = 1; k < 8; k++) if (k < radix)
            twiddles[k] = root(table, step, p * k * step->spacing);
        global const PAIR *in = x + outer * points * gap + p * inner;
        global PAIR *out = y + row * points * inner;
        const long stop = min(inner, q + end - item);
        item += stop - q;
#if LANES > 1
        for (; q + LANES <= stop; q += LANES)
            if (radix) butterfly_wide(radix, step, in + q, gap, out + q, inner, twiddles, p != 0);
            else large_wide(step, in + q, gap, out + q, inner, &own, p != 0);
#endif
        _Pragma("unroll 1") for (; q < stop; q++)
            if (radix) butterfly_single(radix, step, in + q, gap, out + q, inner, twiddles, p != 0);
            else large_single(step, in + q, gap, out + q, inner, &own, p != 0);
        q = 0, row++;
        if (++p == step->to) p = 0, outer++;
    }
}

#if LANES > 1
// The first pass along a last axis has no inner size to fill vectors with, so they take
// neighbouring butterflies. A lane's twiddle is the first lane's times a root that never changes.
INLINE void first_pass(const Step *step, global const PAIR *x, global PAIR *y,
                       global const PAIR *table) {
    Lanes cosines[8], sines[8];
    _Pragma("unroll 1") for (int i = 0; i < 8 * LANES; i++) {
        const PAIR w = root(table, step, i / LANES * (i % LANES));
        cosines[i / LANES].lanes[i % LANES] = w.xx;
        sines[i / LANES].lanes[i % LANES] = w.yy;
    }
    long item = get_global_id(0) * step->batch, p = item % step->to;
    const long end = min(item + step->batch, step->items);
    for (; item < end; item += LANES) {
        WIDE v[8];
        combine_wide(8, step, x + (item - p) * 8 + p, step->to, v);
        _Pragma("unroll") for (int k = 0; k < 8; k++) {
            Lanes out = {v[k]};
            if (k) {
                v[k] = v[k] * cosines[k].vector + times_i_wide(v[k], 1) * sines[k].vector;
                out.vector = twiddled_wide(v[k], root(table, step, p * k));
            }
            _Pragma("unroll") for (int i = 0; i < LANES; i++) y[(item + i) * 8 + k] = out.lanes[i];
        }
        p = p + LANES < step->to ? p + LANES : 0;
    }
}
#endif

kernel void fft_pass(const Step given, global const PAIR *x, global PAIR *restrict y,
                     global const PAIR *table) {
    const Step step = given;
#if LANES > 1
    if (step.how == 8 && step.inner == 1 && step.to % LANES == 0) {
        first_pass(&step, x, y, table);
        return;
    }
#endif
    switch ((int)step.how) {
    case 2: butterflies(2, &step, x, y, table); break;
    case 3: butterflies(3, &step, x, y, table); break;
    case 4: butterflies(4, &step, x, y, table); break;
    case 5: butterflies(5, &step, x, y, table); break;
    case 7: butterflies(7, &step, x, y, table); break;
    case 8: butterflies(8, &step, x, y, table); break;
    default: butterflies(0, &step, x, y, table);
    }
}
