// Copies matrices to a scale at which nothing overflows and the least possible underflows.
//
// Given: the values of `Layout`. Each matrix is cut into `shares` units.

// The largest size that this work-item sees. Teams follow the axis that lies closer in memory, and
// a few long lines are cut into spans.
INLINE real largest_seen(__global const num *source, const block x, bool is_hermitian, long share,
                         long shares) {
    const bool is_across = abs(x.column) <= abs(x.row);
    const long lines = is_across ? x.rows : x.columns, length = is_across ? x.columns : x.rows;
    const long span = CEIL_DIV(length, CEIL_DIV(shares, lines)), spans = CEIL_DIV(length, span);
    const team t = teams_across(min(span, (long)GROUP));
    real largest = 0;
    for (long piece = share * t.count + t.index; piece < lines * spans; piece += shares * t.count) {
        const long line = spans == 1 ? piece : piece / spans, from = (piece - line * spans) * span;
        for (long k = from + t.lane; k < min(from + span, length); k += t.lanes) {
            const long i = is_across ? line : k, j = is_across ? k : line;
            if (is_hermitian && i < j) continue;
            const real size = size_of(element(source, x, i, j, is_hermitian));
            largest = size > largest ? size : largest;
        }
    }
    return largest;
}

__kernel void measure(const long units, BLOCK(x), __global real *sizes, const int layout,
                      const int shares) {
    SKIP_SPARE_UNITS();
    SHARED real2 scratch[GROUP];
    const real seen =
        largest_seen(START(x, UNIT / shares), x, layout == HERMITIAN, UNIT % shares, shares);
    const real largest = group_best(scratch, (real2)(seen, 0)).x;
    if (ID == 0) sizes[UNIT] = largest;
}

// Fills `to` with x in the given layout, and the rest with zeros. Input that is not finite is taken
// as zero. Without `sizes`, one unit has the whole matrix and measures it.
__kernel void load(const long units, BLOCK(to), BLOCK(x), __global const real *sizes,
                   __global int *bits_of, const int layout, const int shares) {
    SKIP_SPARE_UNITS();
    SHARED real2 scratch[GROUP];
    const long matrix = UNIT / shares, share = UNIT % shares;
    __global const num *source = START(x, matrix);
    __global num *target = START(to, matrix);
    const bool is_hermitian = layout == HERMITIAN;

    real largest = sizes ? 0 : largest_seen(source, x, is_hermitian, 0, 1);
    for (int i = ID; sizes && i < shares; i += GROUP)
        largest = fmax(largest, sizes[matrix * shares + i]);
    const int bits = bits_for(group_best(scratch, (real2)(largest, 0)).x, max(x.rows, x.columns));
    if (share == 0 && ID == 0) bits_of[matrix] = bits;

    // The shift may be beyond the range of one factor, or of two.
    const int shift = bits == FAILED ? 0 : bits;
    const real third = ldexp((real)1, shift / 3), rest = ldexp((real)1, shift - shift / 3 * 2);
    const long adjoint_rows = layout == ADJOINT_AND_PLAIN ? x.columns : 0;
    const team t = teams_across(min(to.columns, (long)GROUP));
    for (long i = share * t.count + t.index; i < to.rows; i += shares * t.count) {
        const bool is_adjoint = i < adjoint_rows, is_given = i < adjoint_rows + x.rows;
        const long width = bits == FAILED || !is_given ? 0 : is_adjoint ? x.rows : x.columns;
        __global num *row = target + i * to.row;
        for (long j = t.lane; j < width; j += t.lanes) {
            const num value = is_adjoint ? conjugate(element(source, x, j, i, false))
                                         : element(source, x, i - adjoint_rows, j, is_hermitian);
            row[j] = value * third * third * rest;
        }
        for (long j = width + t.lane; j < to.columns; j += t.lanes) row[j] = ZERO;
    }
}

// Takes the `count` values of each matrix back to the scale of the input.
__kernel void restore(const long units, __global real *values, __global const int *bits_of,
                      __global int *flag, const int count) {
    SKIP_SPARE_UNITS();
    for (int i = ID; i < count; i += GROUP)
        values[UNIT * count + i] = unscaled(values[UNIT * count + i], bits_of[UNIT]);
    if (bits_of[UNIT] == FAILED) report(flag);
}
