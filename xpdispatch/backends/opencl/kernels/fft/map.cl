// The steps around the passes. Each turns a middle axis of `from` elements into one of `to`,
// reading zeros past the end. An item is one element of the result. transform.py has the kinds.

#define AT(k) (first + (k) * step->inner)
#define PAIR_AT(k) ((k) < step->from ? ((global const PAIR *)x)[AT(k)] : (PAIR)(0))
#define REAL_AT(k) ((k) < step->from ? x[AT(k)] : (REAL)0)

INLINE PAIR chirp(global const PAIR *table, const Step *step, long j) {
    return root(table, step, (ulong)j * (ulong)j % (ulong)step->turn);
}

INLINE PAIR element(const Step *step, global const REAL *x, global const PAIR *table, long first,
                    long j) {
    const long to = step->to;
    switch ((int)step->how) {
    case WIDEN: return (PAIR)(REAL_AT(j), (REAL)0);
    case PACK: return (PAIR)(REAL_AT(2 * j), REAL_AT(2 * j + 1));
    case UNPACK: return (PAIR)(x[2 * AT(j >> 1) + (j & 1)]);
    case HALVE: return j ? PAIR_AT(j) : (PAIR)(x[2 * first], (REAL)0);
    case MIRROR: return mirrored(PAIR_AT(min(j, to - j)), j == 0, 2 * j < to);
    case UNTANGLE: {
        const bool is_end = j == 0 || j == step->from;
        const PAIR a = PAIR_AT(is_end ? 0 : j);
        if (is_end) return (PAIR)(j ? a.x - a.y : a.x + a.y, (REAL)0);
        PAIR even, odd;
        untangle(a, conjugate(PAIR_AT(step->from - j)), root(table, step, j), &even, &odd);
        return even + odd;
    }
    case TANGLE:
        return tangled(PAIR_AT(j), conjugate(PAIR_AT(to - j)), root(table, step, j), j == 0);
    case CHIRP: return j < step->from ? times(PAIR_AT(j), chirp(table, step, j)) : (PAIR)(0);
    case FILTER: {
        const long distance = min(j, to - j);
        return distance < step->from ? conjugate(chirp(table, step, distance)) : (PAIR)(0);
    }
    case WEIGH: return times(PAIR_AT(j), table[j]);
    default: return PAIR_AT(j);
    }
}

#if !BY_ROWS
kernel void fft_map(const Step given, global const REAL *x, global REAL *restrict y,
                    global const PAIR *table) {
    const Step step = given;
    long item = get_global_id(0) * step.batch;
    const long end = min(item + step.batch, step.items), row = item / step.inner;
    long q = item - row * step.inner, outer = row / step.to, j = row - outer * step.to;
    for (; item < end; item++) {
        const PAIR value = element(&step, x, table, outer * step.from * step.inner + q, j);
        if (step.how == UNPACK || step.how == REAL_PART)
            y[item] = value.x * step.scale;
        else
            ((global PAIR *)y)[item] = value * step.scale;
        if (++q == step.inner) {
            q = 0;
            if (++j == step.to) j = 0, outer++;
        }
    }
}
#endif
