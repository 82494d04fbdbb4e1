// Householder reflections I - tau v v^H, chosen as LAPACK chooses them.
//
// Every column of the matrix is stored as a row, aligned and padded with zeros to whole vectors.

// Reflects `rows` rows of y. Only vectors `start` to `end` of v are not zero.
INLINE void reflect_rows(SHARED real4 *scratch, __global num *y, long pitch, int rows,
                         __global const vec *v, int start, int end, num tau) {
    const team t = teams_down(rows);
    for (int top = 0; top < rows; top += t.count) {
        const int stop = top + t.index < rows && !is_zero(tau) ? end : 0;
        __global vec *row = (__global vec *)(y + min(top + t.index, rows - 1) * pitch);
        vec dots[2] = {(vec)(0), (vec)(0)}, crosses[2] = {(vec)(0), (vec)(0)};
        for (int first = start + t.lane; first < stop; first += 4 * t.lanes) {
            _Pragma("unroll") for (int u = 0; u < 4; u++) {
                const int i = first + u * t.lanes;
                if (i < stop) {
                    dots[u & 1] = fma(v[i], row[i], dots[u & 1]);
                    crosses[u & 1] = add_cross(crosses[u & 1], v[i], row[i]);
                }
            }
        }
        const real4 own = (real4)(total(dots[0] + dots[1]), total(crosses[0] + crosses[1]), 0, 0);
        const real4 sum = team_sum(scratch, t, own);
        const num factor = -times(tau, number(sum.x, sum.y));
        for (int first = start + t.lane; first < stop; first += AHEAD * t.lanes) {
            vec next[AHEAD];
            EACH_AHEAD(u, i, first, t.lanes, stop) next[u] = add_scaled(row[i], factor, v[i]);
            EACH_AHEAD(u, i, first, t.lanes, stop) row[i] = next[u];
        }
    }
    SYNC();
}

// Turns rows `first` to `last` of w into whole vectors v, and writes those columns of r.
__kernel void factor(const long units, BLOCK(w), BLOCK(r), BLOCK(taus), const int first,
                     const int last) {
    SKIP_SPARE_UNITS();
    SHARED real4 scratch[GROUP];
    __global num *x = START(w, UNIT) + first * w.row, *triangle = START(r, UNIT);
    __global num *tau_of = START(taus, UNIT);
    const int end = CEIL_DIV(w.columns, PER_VECTOR);
    for (int j = first; j < last; j++, x += w.row) {
        __global vec *v = (__global vec *)x;
        __global num *column = triangle + j * r.column;
        const int start = j / PER_VECTOR;
        const num head = x[j];
        SYNC();
        for (int i = ID; i < r.rows; i += GROUP) {
            column[i * r.row] = i < j ? x[i] : ZERO;
            if (i <= j) x[i] = ZERO;
        }
        SYNC();

        vec plain = 0, raised = 0, lowered = 0;
        for (int i = start + ID; i < end; i += GROUP) {
            const vec up = v[i] * RESCALE, down = v[i] * (1 / RESCALE);
            plain = fma(v[i], v[i], plain);
            raised = fma(up, up, raised);
            lowered = fma(down, down, lowered);
        }
        const real4 sums =
            group_sum(scratch, (real4)(total(plain), total(raised), total(lowered), 0));
        const real guess = sums.x + square(head);
        const real scale = guess < 1 / SAFE ? RESCALE : guess > SAFE ? 1 / RESCALE : 1;
        const real tail = guess < 1 / SAFE ? sums.y : guess > SAFE ? sums.z : sums.x;
        const num alpha = head * scale;
        const real beta = -copysign(XP_SQRT(tail + square(alpha)), re(alpha));
        const bool is_done = sums.y == 0 && im(head) == 0;
        const num tau = is_done ? ZERO : DIVIDED(number(beta, 0) - alpha, beta);
        const num inverse = is_done ? ZERO : over(ONE, alpha - number(beta, 0));

        // Scaling down comes last, so that small elements do not underflow on the way.
        const real before = fmax(scale, (real)1), after = fmin(scale, (real)1);
        for (int i = start + ID; i < end; i += GROUP) v[i] = scaled(inverse, v[i] * before) * after;
        if (ID == 0) {
            x[j] = ONE;
            column[j * r.row] = is_done ? head : number(XP_DIVIDE(beta, scale), 0);
            tau_of[j] = tau;
        }
        SYNC();
        reflect_rows(scratch, x + w.row, w.row, last - j - 1, v, start, end, conjugate(tau));
    }
}

// Multiplies each row of y by Q, or by its adjoint. A unit takes `share` rows.
__kernel void reflect(const long units, BLOCK(y), BLOCK(w), BLOCK(taus), const int share,
                      const int is_adjoint) {
    SKIP_SPARE_UNITS();
    SHARED real4 scratch[GROUP];
    const long shares = CEIL_DIV(y.rows, share), matrix = UNIT / shares;
    const long top = UNIT % shares * share;
    __global num *rows = START(y, matrix) + top * y.row;
    __global const num *vectors = START(w, matrix), *tau_of = START(taus, matrix);
    for (int step = 0; step < taus.columns; step++) {
        const int j = is_adjoint ? step : taus.columns - 1 - step;
        reflect_rows(scratch, rows, y.row, min((long)share, y.rows - top),
                     (__global const vec *)(vectors + j * w.row), j / PER_VECTOR,
                     CEIL_DIV(w.columns, PER_VECTOR), conjugate_if(is_adjoint, tau_of[j]));
    }
}

// Writes the triangle T for which a run of reflections is I - V T V^H, from gram = V^H V.
__kernel void combine(const long units, BLOCK(t), BLOCK(gram), BLOCK(taus)) {
    SKIP_SPARE_UNITS();
    __global const num *products = START(gram, UNIT), *tau_of = START(taus, UNIT);
    for (int i = ID; i < t.rows; i += GROUP) {
        __global num *row = START(t, UNIT) + i * t.row;
        for (int j = 0; j < t.rows; j++) {
            num sum = i == j ? ONE : ZERO;
            for (int l = i; l < j; l++) sum -= times(row[l], products[l * gram.row + j]);
            row[j] = times(sum, tau_of[j]);
        }
    }
}
