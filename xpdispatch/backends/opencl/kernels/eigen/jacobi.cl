// Eigenvalues and singular values of square matrices, by Jacobi rotations of disjoint pairs.
//
// Given: JACOBI_ORDER. A row of the work matrix w is a row of the input and then, if vectors are
// wanted, that row of the product J of the rotations. Both parts are padded to whole vectors.

// The first sweeps refine even the smallest values, which can take long if rows and columns differ
// hugely in scale. Later ones leave alone what is negligible beside the largest element.
#define STRICT_SWEEPS 50
#define MAX_SWEEPS 100

// x, y = (1 - loss) x - sine y, conj(sine) x + (1 - loss) y. A cosine would round to 1 for
// small angles, and lengthen the rows a little each time.
typedef struct {
    num sine;
    real loss, shift;
} rotation;

// A subnormal `size` has too few digits to make a complex number's length 1.
INLINE num direction_of(num g, real size) {
    if (size >= LEAST_NORMAL) return DIVIDED(g, size);
    g *= 1 / EPSILON;
    return DIVIDED(g, magnitude(g));
}

// Returns the rotation that makes [a, g; conj(g), b] into diag(a - shift, b + shift).
INLINE rotation diagonalising(real a, real b, num g, real size) {
    const real gap = (b - a) / 2;
    const real tangent = copysign(XP_DIVIDE(size, fabs(gap) + hypotenuse(gap, size)), gap);
    const real secant = XP_SQRT(fma(tangent, tangent, (real)1)), sine = XP_DIVIDE(tangent, secant);
    const rotation turn = {direction_of(g, size) * sine, XP_DIVIDE(sine * tangent, 1 + secant),
                           tangent * size};
    return turn;
}

INLINE void rotate_rows(__global vec *x, __global vec *y, int end, team t, rotation turn) {
    for (int first = t.lane; first < end; first += AHEAD * t.lanes) {
        vec a[AHEAD], b[AHEAD];
        EACH_AHEAD(u, i, first, t.lanes, end) a[u] = x[i], b[u] = y[i];
        EACH_AHEAD(u, i, first, t.lanes, end) {
            x[i] = a[u] + add_scaled(-turn.loss * a[u], -turn.sine, b[u]);
            y[i] = b[u] + add_scaled(-turn.loss * b[u], conjugate(turn.sine), a[u]);
        }
    }
}

INLINE void rotate_columns(__global num *x, __global num *y, int pitch, int end, team t,
                           rotation turn) {
    for (int first = t.index; first < end; first += AHEAD * t.count) {
        num a[AHEAD], b[AHEAD];
        EACH_AHEAD(u, i, first, t.count, end) a[u] = x[i * pitch], b[u] = y[i * pitch];
        EACH_AHEAD(u, i, first, t.count, end) {
            x[i * pitch] = a[u] - (turn.loss * a[u] + times(conjugate(turn.sine), b[u]));
            y[i * pitch] = b[u] - (turn.loss * b[u] - times(turn.sine, a[u]));
        }
    }
}

// A round-robin tournament: over `rounds`, which is odd, every two of 0 to `rounds` meet once.
INLINE int2 pair_of(int k, int round, int rounds) {
    const int p = round + k, q = round - k;
    return (int2)(p < rounds ? p : p - rounds, k == 0 ? rounds : q < 0 ? q + rounds : q);
}

// Fills w with the scaled input. Returns the bits that it was shifted by; or FAILED, and then takes
// it as zero.
INLINE int load(SHARED real2 *scratch, __global num *work, const block w,
                __global const num *source, const block x, bool is_hermitian) {
    const int n = x.rows, padded = CEIL_DIV(n, PER_VECTOR) * PER_VECTOR;
    const team t = teams_across(n);
    real largest = 0;
    for (int i = t.index; i < n; i += t.count)
        for (int j = t.lane; j < n; j += t.lanes)
            largest = fmax(largest, size_of(element(source, x, i, j, is_hermitian)));
    const int bits = bits_for(group_best(scratch, (real2)(largest, 0)).x, n);
    for (int i = t.index; i < n; i += t.count)
        for (int j = t.lane; j < w.columns; j += t.lanes) {
            num value = j - padded == i ? ONE : ZERO;
            if (j < n && bits != FAILED)
                value = shifted(element(source, x, i, j, is_hermitian), bits);
            work[i * w.row + j] = value;
        }
    SYNC();
    return bits;
}

// Sorts by `keys`, and writes the values (the keys times `sign`) and the columns of J^H.
INLINE void store(SHARED const real *keys, SHARED int *ranks, real sign, int bits,
                  __global const num *work, const block w, __global real *values,
                  __global num *vectors, const block v) {
    const int n = w.rows, padded = CEIL_DIV(n, PER_VECTOR) * PER_VECTOR;
    SYNC();
    for (int k = ID; k < n; k += GROUP) {
        int rank = 0;
        for (int i = 0; i < n; i++) rank += keys[i] < keys[k] || (keys[i] == keys[k] && i < k);
        ranks[k] = rank;
        values[rank] = unscaled(sign * keys[k], bits);
    }
    SYNC();
    const team t = teams_across(n);
    for (int k = t.index; k < v.columns; k += t.count)
        for (int i = t.lane; i < n; i += t.lanes)
            vectors[i * v.row + ranks[k] * v.column] =
                bits == FAILED ? number(NAN, NAN) : conjugate(work[k * w.row + padded + i]);
}

// Makes J x J^H diagonal, from the lower triangle of x.
__kernel void eigh(const long units, BLOCK(x), BLOCK(w), __global real *values, BLOCK(v)) {
    SKIP_SPARE_UNITS();
    SHARED real2 scratch[GROUP];
    SHARED rotation turns[JACOBI_ORDER / 2];
    SHARED real diagonal[JACOBI_ORDER];
    SHARED int ranks[JACOBI_ORDER];
    __global num *a = START(w, UNIT);
    const int n = x.rows, pairs = CEIL_DIV(n, 2), rounds = 2 * pairs - 1, pitch = w.row;
    int bits = load(scratch, a, w, START(x, UNIT), x, true);
    const team by_row = teams_down(pairs), by_column = teams_across(pairs);
    // From here on, the diagonal of a is unused and holds zeros.
    for (int i = ID; i < n; i += GROUP) {
        diagonal[i] = re(a[i * pitch + i]);
        a[i * pitch + i] = ZERO;
    }
    SYNC();

    real changed = 1;
    for (int sweep = 0; sweep < MAX_SWEEPS && changed != 0; sweep++) {
        const real noise = sweep < STRICT_SWEEPS ? 0 : ldexp(EPSILON / 8, top_exponent(n));
        changed = 0;
        for (int round = 0; round < rounds; round++) {
            for (int k = ID; k < pairs; k += GROUP) {
                const int2 at = pair_of(k, round, rounds);
                rotation turn = {ZERO, 0, 0};
                if (at.y < n) {
                    const num g = a[at.x * pitch + at.y];
                    const real p = diagonal[at.x], q = diagonal[at.y], size = magnitude(g);
                    const real negligible = EPSILON / 2 * XP_SQRT(fabs(p)) * XP_SQRT(fabs(q));
                    if (size > fmax(negligible, noise)) {
                        turn = diagonalising(p, q, g, size);
                        diagonal[at.x] = p - turn.shift;
                        diagonal[at.y] = q + turn.shift;
                        changed = 1;
                    }
                    a[at.x * pitch + at.y] = a[at.y * pitch + at.x] = ZERO;
                }
                turns[k] = turn;
            }
            SYNC();
            for (int k = by_row.index; k < pairs; k += by_row.count) {
                const int2 at = pair_of(k, round, rounds);
                if (!is_zero(turns[k].sine))
                    rotate_rows((__global vec *)(a + at.x * pitch),
                                (__global vec *)(a + at.y * pitch), w.columns / PER_VECTOR, by_row,
                                turns[k]);
            }
            SYNC();
            for (int k = by_column.lane; k < pairs; k += by_column.lanes) {
                const int2 at = pair_of(k, round, rounds);
                if (!is_zero(turns[k].sine))
                    rotate_columns(a + at.x, a + at.y, pitch, n, by_column, turns[k]);
            }
            SYNC();
        }
        changed = group_best(scratch, (real2)(changed, 0)).x;
    }
    if (changed != 0) bits = FAILED;
    store(diagonal, ranks, 1, bits, a, w, values + UNIT * n, START(v, UNIT), v);
}

// Squares would span twice the range that there is. So a row is multiplied by the inverse of its
// unit, a power of two near its largest element, before it is squared.
INLINE real inverse_unit(__global const num *row, int end) {
    __global const vec *x = (__global const vec *)row;
    vec sizes = 0;
    for (int i = 0; i < end; i++) sizes = fmax(sizes, fabs(x[i]));
    return XP_DIVIDE((real)1, unit_of(greatest(sizes)));
}

INLINE real length_of(__global const num *row, int end) {
    __global const vec *x = (__global const vec *)row;
    const real scale = inverse_unit(row, end);
    vec sum = 0;
    for (int i = 0; i < end; i++) sum = fma(x[i] * scale, x[i] * scale, sum);
    return XP_DIVIDE(XP_SQRT(total(sum)), scale);
}

// What is left of a rotation where y is so much the shorter row that the sine might underflow:
// y -= share * scale * x.
INLINE void project_out(__global const vec *x, real scale, __global vec *y, int end, team t,
                        num share) {
    for (int i = t.lane; i < end; i += t.lanes) y[i] = add_scaled(y[i], -share, x[i] * scale);
}

// Makes two rows orthogonal, unless they are so already or one is no longer than `noise`. `gram` is
// that of the rows times their `scales`. Returns whether they changed.
INLINE bool orthogonalise(__global vec *p, __global vec *q, int end, team t, real4 gram,
                          real2 scales, real tolerance, real noise) {
    // A row that has outrun its unit has changed in this sweep, and gets a new one in the next.
    const real least = LEAST_NORMAL / (EPSILON * EPSILON);
    if (!(fmin(gram.x, gram.y) > least && fmax(gram.x, gram.y) < 1 / least)) return false;
    const num g = number(gram.z, gram.w);
    const real2 roots = XP_SQRT(gram.xy), lengths = XP_DIVIDE(roots, scales);
    const real size = magnitude(g), shorter = fmin(lengths.x, lengths.y);
    if (shorter <= noise) return false;
    // Subnormal elements have fewer digits to be orthogonal with.
    if (shorter < 2 * LEAST_NORMAL) tolerance *= XP_DIVIDE(2 * LEAST_NORMAL, shorter);
    if (size <= tolerance * roots.x * roots.y) return false;

    if (lengths.y < lengths.x * (EPSILON * EPSILON)) {
        project_out(p, scales.x, q, end, t, DIVIDED(DIVIDED(conjugate(g), gram.x), scales.y));
    } else if (lengths.x < lengths.y * (EPSILON * EPSILON)) {
        project_out(q, scales.y, p, end, t, DIVIDED(DIVIDED(g, gram.y), scales.x));
    } else {
        const real2 diagonal = gram.xy * XP_DIVIDE(scales.yx, scales);
        rotate_rows(p, q, end, t, diagonalising(diagonal.x, diagonal.y, g, size));
    }
    return true;
}

// Makes the rows of J x orthogonal. Their lengths are the values, and z gets them in that order.
__kernel void svd(const long units, BLOCK(x), BLOCK(w), __global real *values, BLOCK(u), BLOCK(z),
                  __global int *flag) {
    SKIP_SPARE_UNITS();
    SHARED real4 sums[GROUP];
    SHARED real scales[JACOBI_ORDER], keys[JACOBI_ORDER];
    SHARED int ranks[JACOBI_ORDER];
    SHARED real2 *scratch = (SHARED real2 *)sums;
    __global num *a = START(w, UNIT);
    const int n = x.rows, pairs = CEIL_DIV(n, 2), rounds = 2 * pairs - 1, pitch = w.row;
    const int end = CEIL_DIV(n, PER_VECTOR);
    int bits = load(scratch, a, w, START(x, UNIT), x, false);
    const team t = teams_down(pairs);

    // A row that has shrunk to the rounding errors of the smallest row or column may have no
    // direction left to be orthogonal in.
    real shortest = INFINITY;
    for (int i = ID; i < n; i += GROUP) {
        const real row = length_of(a + i * pitch, end);
        real column = 0;
        for (int k = 0; k < n; k++) column = fmax(column, size_of(a[k * pitch + i]));
        if (row > 0) shortest = fmin(shortest, row);
        if (column > 0) shortest = fmin(shortest, column);
    }
    real noise = -group_best(scratch, (real2)(-shortest, 0)).x * (EPSILON / 4);
    real tolerance = EPSILON * fmax((real)2, XP_SQRT((real)n) / 2);

    real changed = 1;
    for (int sweep = 0; sweep < MAX_SWEEPS && changed != 0; sweep++) {
        if (sweep == STRICT_SWEEPS) {
            noise = fmax(noise, ldexp(EPSILON / 4, top_exponent(n)));
            tolerance *= 2;
        }
        for (int i = ID; i < n; i += GROUP) scales[i] = inverse_unit(a + i * pitch, end);
        SYNC();
        changed = 0;
        for (int round = 0; round < rounds; round++) {
            for (int top = 0; top < pairs; top += t.count) {
                const int2 at = pair_of(min(top + t.index, pairs - 1), round, rounds);
                const int stop = top + t.index < pairs && at.y < n ? end : 0;
                __global vec *p = (__global vec *)(a + at.x * pitch);
                __global vec *q = (__global vec *)(a + at.y * pitch);
                const real2 both = (real2)(scales[at.x], scales[min(at.y, n - 1)]);
                vec pp = 0, qq = 0, dot = 0, cross = 0;
                for (int i = t.lane; i < stop; i += t.lanes) {
                    const vec first = p[i] * both.x, second = q[i] * both.y;
                    pp = fma(first, first, pp);
                    qq = fma(second, second, qq);
                    dot = fma(second, first, dot);
                    cross = add_cross(cross, second, first);
                }
                const real4 gram =
                    team_sum(sums, t, (real4)(total(pp), total(qq), total(dot), total(cross)));
                if (orthogonalise(p, q, w.columns / PER_VECTOR, t, gram, both, tolerance, noise))
                    changed = 1;
            }
            SYNC();
        }
        changed = group_best(scratch, (real2)(changed, 0)).x;
    }
    if (changed != 0) bits = FAILED;

    for (int i = ID; i < n; i += GROUP) keys[i] = -length_of(a + i * pitch, end);
    store(keys, ranks, -1, bits, a, w, values + UNIT * n, START(u, UNIT), u);
    __global num *sorted = START(z, UNIT);
    for (int k = t.index; k < z.rows; k += t.count)
        for (int i = t.lane; i < n; i += t.lanes) sorted[ranks[k] * z.row + i] = a[k * pitch + i];
    if (bits == FAILED) report(flag);
}
