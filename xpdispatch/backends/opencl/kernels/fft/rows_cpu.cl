// Whole transforms of rows, on a CPU. A work-item turns LANES rows so that each has a lane of its
// vectors, and takes them through every step in two buffers of its own, which stay in its cache.
// The first step and the last are maps, and do the turning.

// Where each lane's row begins, and the distance between its elements.
typedef struct { long first[LANES], gap; } Rows;

// Spare lanes repeat the last row.
INLINE Rows rows_of(long row, long count, long length, long inner) {
    Rows rows;
    rows.gap = inner;
    long outer = row / inner, q = row - outer * inner;
    _Pragma("unroll 1") for (int i = 0; i < LANES; i++) {
        rows.first[i] = outer * length * inner + q;
        if (row + i + 1 < count && ++q == inner) q = 0, outer++;
    }
    return rows;
}

INLINE void map_rows(const int how, Step step, global const REAL *x, const Rows *from,
                     global REAL *y, const Rows *to) {
    step.how = how, step.inner = from->gap;
    for (long j = 0; j < step.to; j++)
        _Pragma("unroll 2") for (int i = 0; i < LANES; i++) {
            const PAIR value = element(&step, x, 0, from->first[i], j) * step.scale;
            const long at = to->first[i] + j * to->gap;
            if (how == UNPACK || how == REAL_PART) y[at] = value.x;
            else ((global PAIR *)y)[at] = value;
        }
}

// The commonest first and last steps, which only turn the rows, move whole vectors.
INLINE void gather_rows(long length, global const PAIR *x, const Rows from,
                        global WIDE *y) {
    for (long j = 0; j < length; j++, x += from.gap) {
        Lanes v;
        _Pragma("unroll") for (int i = 0; i < LANES; i++) v.lanes[i] = x[from.first[i]];
        y[j] = v.vector;
    }
}

INLINE void scatter_rows(long length, REAL scale, global const WIDE *x, global PAIR *y,
                         const Rows to) {
    for (long j = 0; j < length; j++, y += to.gap) {
        const Lanes v = {x[j] * scale};
        _Pragma("unroll") for (int i = 0; i < LANES; i++) y[to.first[i]] = v.lanes[i];
    }
}

// Bluestein's three products, none of which is a first step or a last.
INLINE void weigh_rows(const Step *step, global const WIDE *x, global WIDE *y,
                       global const PAIR *chirps, global const PAIR *weights) {
    for (long j = 0; j < step->to; j++)
        y[j] = j >= step->from ? (WIDE)(0)
            : twiddled_wide(x[j] * step->scale,
                            step->how == WEIGH ? weights[j] : chirp(chirps, step, j));
}

// The formulas of `untangle` and `tangled`. An end, which has a real part alone, goes lane by lane.
INLINE void tangle_rows(const Step *step, global const WIDE *x, global WIDE *y,
                        global const PAIR *table) {
    const bool untangles = step->how == UNTANGLE;
    const long points = untangles ? step->from : step->to;
    const REAL factor = untangles ? 0.5f : 1;
    for (long j = 1; j < points; j++) {
        const WIDE a = x[j] * factor, b = x[points - j] * (CONJUGATING * factor);
        const PAIR w = root(table, step, j);
        y[j] = a + b + twiddled_wide(a - b, untangles ? (PAIR)(w.y, -w.x) : (PAIR)(-w.y, w.x));
    }
    Step end = *step;
    end.inner = LANES, end.how = untangles ? UNTANGLE : TANGLE;
    for (long j = 0; j < step->to; j += points)
        _Pragma("unroll 1") for (int i = 0; i < LANES; i++)
            ((global PAIR *)(y + j))[i] = element(&end, (global const REAL *)x, table, i, j);
}

// A radix of 0 stands for the step's, a prime above 7.
INLINE void pass_rows(const int radix, const Step *step, global const PAIR *x,
                      global PAIR *y, global const PAIR *table) {
    const long inner = step->spacing * LANES, gap = step->to * inner;
    const long points = radix ? radix : step->how;
    Large own;
    if (!radix) fill_with_powers(own.roots, table, step, step->turn / points);
    for (long p = 0; p < step->to; p++) {
        PAIR twiddles[8];
        if (!radix && p) fill_with_powers(own.twiddles, table, step, p * step->spacing);
        _Pragma("unroll") for (int k = 1; k < 8; k++) if (k < radix)
            twiddles[k] = root(table, step, p * k * step->spacing);
        global const PAIR *in = x + p * inner;
        global PAIR *out = y + p * points * inner;
        _Pragma("unroll 1") for (long q = 0; q < inner; q += LANES)
            if (radix) butterfly_wide(radix, step, in + q, gap, out + q, inner, twiddles, p != 0);
            else large_wide(step, in + q, gap, out + q, inner, &own, p != 0);
    }
}

typedef struct {
    long rows, inner, steps;
    long share;  // The rows of one work-item: whole vectors of them.
    long room;   // The complex numbers in one of a work-item's buffers.
} Job;

#define PASS(radix) case radix: pass_rows(radix, &step, in, out, roots); break;
#define MAP(how) \
    case how: map_rows(how, step, (global const REAL *)in, &from, (global REAL *)out, &to); \
    break;

kernel void fft_rows(const Job job, global const PAIR *x, global PAIR *y, global PAIR *scratch,
                     global const Step *steps, global const PAIR *roots,
                     global const PAIR *real_roots, global const PAIR *chirps,
                     global const PAIR *weights) {
    const Rows turned = rows_of(0, LANES, 1, LANES);
    global PAIR *own = scratch + get_global_id(0) * 2 * job.room;
    const long first = get_global_id(0) * job.share, end = min(first + job.share, job.rows);
    for (long row = first; row < end; row += LANES) {
        global const PAIR *in = x;
        for (long s = 0; s < job.steps; s++) {
            const Step step = steps[s];
            const bool is_last = s == job.steps - 1;
            global PAIR *out = is_last ? y : own + (s & 1) * job.room;
            if (step.spacing) {
                switch ((int)step.how) {
                    PASS(2) PASS(3) PASS(4) PASS(5) PASS(7) PASS(8)
                    default: pass_rows(0, &step, in, out, roots);
                }
            } else if (step.how == WEIGH || step.how == CHIRP) {
                weigh_rows(&step, (global const WIDE *)in, (global WIDE *)out, chirps, weights);
            } else if (step.how == TANGLE || step.how == UNTANGLE) {
                tangle_rows(&step, (global const WIDE *)in, (global WIDE *)out, real_roots);
            } else {
                const Rows from = s ? turned : rows_of(row, job.rows, step.from, job.inner);
                const Rows to = is_last ? rows_of(row, job.rows, step.to, job.inner) : turned;
                const bool only_turns = step.how == RESIZE && step.from == step.to;
                if (only_turns && is_last)
                    scatter_rows(step.to, step.scale, (global const WIDE *)in, out, to);
                else if (only_turns)
                    gather_rows(step.to, in, from, (global WIDE *)out);
                else switch ((int)step.how) {
                    MAP(RESIZE) MAP(WIDEN) MAP(REAL_PART) MAP(HALVE)
                    MAP(MIRROR) MAP(PACK) MAP(UNPACK)
                }
            }
            in = out;
        }
    }
}
