// Takes the vectors of a tridiagonal or bidiagonal form back through the reduction's reflections.
//
// Each vector is conjugated and held as a row of y. A unit has a strip for each team of `lanes`.

// Multiplies a strip by the reflections from `last - 1` down to `first`. With `panel`, row k meets
// only those of its own panel that come before the kth. One pass over the strip applies a
// reflection and makes the products with the next.
INLINE void reflect_strip(SHARED real4 *scratch, team t, __global num *vectors, const block y,
                          int top, __global const num *reflectors, long pitch,
                          __global const num *taus, long tau_step, int first, int last, int panel) {
    const int stop = top < y.rows ? y.columns / PER_VECTOR : 0;
    __global vec *rows[STRIP];
    num shares[STRIP];
    EACH_OF_STRIP(r) {
        rows[r] = (__global vec *)(vectors + min(top + r, (int)y.rows - 1) * y.row);
        shares[r] = ZERO;
    }
    for (int j = last; j >= first && first < last; j--) {
        const int coming = max(j - 1, first);
        __global const vec *now = (__global const vec *)(reflectors + min(j, last - 1) * pitch);
        __global const vec *next = (__global const vec *)(reflectors + coming * pitch);
        const num tau = taus[coming * tau_step];
        strip_sums sums;
        clear(&sums);
        // A work-item keeps to the same columns, so it needs no barrier to see their changes.
        for (int i = (coming / PER_VECTOR & -t.lanes) + t.lane; i < stop; i += t.lanes) {
            const vec applied = now[i], met = next[i];
            vec held[STRIP];
            EACH_OF_STRIP(r) held[r] = rows[r][i];
            EACH_OF_STRIP(r) {
                rows[r][i] = held[r] = add_scaled(held[r], shares[r], applied);
                add_to_row(&sums, r, met, held[r]);
            }
        }
        finish(scratch, t, &sums, shares);
        EACH_OF_STRIP(r) {
            const int k = min(top + r, (int)y.rows - 1);
            const bool is_met = !panel || (coming < k && coming >= (k & -panel));
            shares[r] = is_met ? -times(tau, shares[r]) : ZERO;
        }
    }
}

// Fills y with the columns of z in `order`, and then with the identity's. Applies all the
// reflections that are given, and writes as much of `result` as there is.
//
// With a `panel`, a power of two, it makes instead the X for which each such run C of reflections
// is I - C^H X. Row k of that is tau c, reflected by the earlier ones of its run.
__kernel void reflect(const long units, BLOCK(y), BLOCK(c), BLOCK(taus), BLOCK_OF(real, z),
                      __global const int *orders, BLOCK(result), const int lanes,
                      const int panel) {
    SKIP_SPARE_UNITS();
    SHARED real4 scratch[GROUP];
    const team t = teams_of(lanes);
    const int height = STRIP * t.count, shares = CEIL_DIV((int)y.rows, height);
    const int matrix = (int)UNIT / shares, first_row = (UNIT - matrix * shares) * height;
    const int top = first_row + STRIP * t.index, bottom = min(top + STRIP, (int)y.rows);
    __global num *vectors = START(y, matrix);
    __global const num *reflectors = START(c, matrix), *tau_of = START(taus, matrix);
    __global const real *solved = START(z, matrix);

    for (int k = top; k < bottom; k++) {
        __global num *row = vectors + k * y.row;
        const int given = k < z.rows ? z.rows : 0;
        const int column = given ? orders[matrix * z.rows + k] : 0;
        for (int j = t.lane; j < given; j += t.lanes)
            row[j] = column == FAILED ? number(NAN, NAN) : number(solved[j * z.row + column], 0);
        for (int j = given + t.lane; j < y.columns; j += t.lanes)
            row[j] = panel    ? times(tau_of[k * taus.column], reflectors[k * c.row + j])
                     : j == k ? ONE
                              : ZERO;
    }
    SYNC();
    const int first = panel ? first_row & -panel : 0;
    const int last = panel ? min(first_row + height, (int)c.rows) : c.rows;
    reflect_strip(scratch, t, vectors, y, top, reflectors, c.row, tau_of, taus.column, first, last,
                  panel);
    SYNC();
    __global num *target = START(result, matrix);
    for (int j = t.lane; j < result.columns; j += t.lanes)
        for (int k = top; k < bottom; k++)
            target[k * result.row + j * result.column] =
                conjugate_if(result.is_conjugate, vectors[k * y.row + j]);
}
