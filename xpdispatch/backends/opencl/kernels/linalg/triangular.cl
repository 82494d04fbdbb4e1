// Cholesky, LU and substitution by rank-one updates. What they change has contiguous rows.

// a[i][c] -= factors[i] * source[c]. With no FMA, a row that is a multiple of another
// usually cancels exactly, so that a singular matrix is noticed.
INLINE void eliminate(__global num *a, long pitch, int rows, int columns,
                      __global const num *factors, long step, bool is_conjugate,
                      __global const num *source) {
#if GROUP == 1
    for (int i = 0; i < rows; i++, a += pitch) {
        const num factor = conjugate_if(is_conjugate, factors[i * step]);
        int c = 0;
        for (; c + PER_VECTOR <= columns; c += PER_VECTOR) {
            __global real *to = (__global real *)(a + c);
            const vec from = JOIN(vload, WIDTH)(0, (__global const real *)(source + c));
            JOIN(vstore, WIDTH)(JOIN(vload, WIDTH)(0, to) - scaled(factor, from), 0, to);
        }
        for (; c < columns; c++) a[c] -= times(factor, source[c]);
    }
#else
    const team t = teams_across(min(columns, 32));
    for (int c = t.lane; c < columns; c += t.lanes) {
        const num from = source[c];
        for (int first = t.index; first < rows; first += AHEAD * t.count) {
            num next[AHEAD];
            EACH_AHEAD(u, i, first, t.count, rows)
                next[u] = a[i * pitch + c] -
                          times(conjugate_if(is_conjugate, factors[i * step]), from);
            EACH_AHEAD(u, i, first, t.count, rows) a[i * pitch + c] = next[u];
        }
    }
#endif
}

// Turns the upper triangle of a into U, with U^H U = a. The rest becomes meaningless.
__kernel void cholesky(const long units, BLOCK(a), __global int *flag) {
    SKIP_SPARE_UNITS();
    __global num *corner = START(a, UNIT);
    bool has_failed = false;
    for (int rest = a.rows - 1; rest >= 0; rest--, corner += a.row + 1) {
        const real pivot = re(*corner), root = XP_SQRT(pivot);
        has_failed |= pivot <= 0;
        for (int c = 1 + ID; c <= rest; c += GROUP) corner[c] = DIVIDED(corner[c], root);
        SYNC();
        if (ID == 0) *corner = number(root, 0);
        eliminate(corner + a.row + 1, a.row, rest, rest, corner + 1, 1, true, corner + 1);
        SYNC();
    }
    if (has_failed) report(flag);
}

INLINE real row_size(__global const num *row, int n) {
    real sizes[4] = {0, 0, 0, 0};
    for (int c = 0; c < n; c += 4)
        _Pragma("unroll") for (int u = 0; u < 4; u++) {
            const num value = row[min(c + u, n - 1)];
            const real x = fabs(re(value)), y = fabs(im(value)), size = x > y ? x : y;
            sizes[u] = size > sizes[u] ? size : sizes[u];
        }
    return fmax(fmax(sizes[0], sizes[1]), fmax(sizes[2], sizes[3]));
}

// Shifts each row by its `row_shift`. Sets any `flag` if a row changes.
INLINE void rescale_rows(SHARED real2 *scratch, __global num *a, long pitch, int n,
                         __global int *shifts, __global int *flag) {
    real least = INFINITY, largest = 0;
    for (int i = ID; i < n; i += GROUP) {
        const real size = row_size(a + i * pitch, n);
        least = fmin(least, size), largest = fmax(largest, size);
    }
    const real overall = group_best(scratch, (real2)(largest, 0)).x;
    const bool are_ordinary = least > 0 && largest < INFINITY;
    const bool all_fit = are_ordinary && !row_shift(least, overall) && !row_shift(largest, overall);
    for (int i = ID; i < n; i += GROUP) {
        __global num *row = a + i * pitch;
        const int shift = all_fit ? 0 : row_shift(row_size(row, n), overall);
        for (int c = 0; shift && c < n; c++) row[c] = shifted(row[c], shift);
        shifts[i] = shift;
        if (shift && flag) atomic_or(flag, 1);
    }
    SYNC();
}

// Factors columns `first` to `last` of a, and exchanges whole rows. `order` holds the origin of
// each row, the count of exchanges, and then the bits that each original row was shifted by.
__kernel void lu(const long units, BLOCK(a), BLOCK_OF(int, order), __global int *flag,
                 __global int *rescaled_flag, const int first, const int last) {
    SKIP_SPARE_UNITS();
    SHARED real2 scratch[GROUP];
    __global num *matrix = START(a, UNIT);
    __global int *origins = START(order, UNIT);
    const int n = a.rows;
    bool is_singular = false;
    if (first == 0)
        for (int i = ID; i <= n; i += GROUP) origins[i] = i < n ? i : 0;
    rescale_rows(scratch, matrix, a.row, first == 0 ? n : 0, origins + n + 1, rescaled_flag);

    for (int j = first; j < last; j++) {
        __global num *row = matrix + j * a.row, *column = matrix + j;
        real2 best = (real2)(-1, 0);
        for (int i = j + ID; i < n; i += GROUP) {
            const real size = size_of(column[i * a.row]);
            if (size > best.x) best = (real2)(size, i);
        }
        const int chosen = group_best(scratch, best).y;
        if (chosen != j) {
            __global num *other = matrix + chosen * a.row;
            for (int c = ID; c < n; c += GROUP) {
                const num kept = row[c];
                row[c] = other[c];
                other[c] = kept;
            }
            if (ID == 0) {
                const int kept = origins[j];
                origins[j] = origins[chosen];
                origins[chosen] = kept;
                origins[n]++;
            }
        }
        SYNC();
        const num pivot = row[j];
        is_singular |= is_zero(pivot);
        if (!is_zero(pivot))
            for (int i = j + 1 + ID; i < n; i += GROUP)
                column[i * a.row] = over(column[i * a.row], pivot);
        SYNC();
        __global num *below = row + a.row + j;
        eliminate(below + 1, a.row, n - j - 1, last - j - 1, below, a.row, false, row + j + 1);
        SYNC();
    }
    if (is_singular) report(flag);
}

#define RUNS 4
#define EACH_RUN(u) _Pragma("unroll") for (int u = 0; u < RUNS; u++)

// row[c] -= factors[j] * solved[j][c], for `count` values of j. The row stays in registers.
INLINE void subtract_solved(__global num *row, __global const num *solved, long pitch, int count,
                            int columns, __global const num *factors, long step,
                            bool is_conjugate) {
    int c = 0;
    for (; c + RUNS * PER_VECTOR <= columns; c += RUNS * PER_VECTOR) {
        vec runs[RUNS];
        EACH_RUN(u) runs[u] = JOIN(vload, WIDTH)(u, (__global const real *)(row + c));
        for (int j = 0; j < count; j++) {
            const num factor = conjugate_if(is_conjugate, factors[j * step]);
            __global const real *from = (__global const real *)(solved + j * pitch + c);
            EACH_RUN(u) runs[u] -= scaled(factor, JOIN(vload, WIDTH)(u, from));
        }
        EACH_RUN(u) JOIN(vstore, WIDTH)(runs[u], u, (__global real *)(row + c));
    }
    if (c + PER_VECTOR <= columns) {
        for (int j = 0; j < count; j++)
            eliminate(row + c, 0, 1, columns - c, factors + j * step, 0, is_conjugate,
                      solved + j * pitch + c);
        return;
    }
    for (; c < columns; c++) {
        num rest = row[c];
        for (int j = 0; j < count; j++)
            rest -= times(conjugate_if(is_conjugate, factors[j * step]), solved[j * pitch + c]);
        row[c] = rest;
    }
}

// Turns b into the solution of t x = b, for lower triangular t. A unit takes `share` columns.
__kernel void substitute(const long units, BLOCK(t), BLOCK(b), const int share,
                         const int has_unit_diagonal) {
    SKIP_SPARE_UNITS();
    const long shares = CEIL_DIV(b.columns, share), matrix = UNIT / shares;
    const long left = UNIT % shares * share;
    const int columns = min((long)share, b.columns - left);
    __global const num *corner = START(t, matrix);
    __global num *row = START(b, matrix) + left;
    for (int rest = t.rows - 1; rest >= 0; rest--, corner += t.row + t.column, row += b.row) {
        // A lone work-item brings each row up to date at its turn. A group updates all the rest.
        const int done = t.rows - 1 - rest;
        if (GROUP == 1)
            subtract_solved(row, row - done * b.row, b.row, done, columns, corner - done * t.column,
                            t.column, t.is_conjugate);
        if (!has_unit_diagonal) {
            const num pivot = conjugate_if(t.is_conjugate, *corner);
            for (int c = ID; c < columns; c += GROUP) row[c] = over(row[c], pivot);
        }
        SYNC();
        if (GROUP > 1)
            eliminate(row + b.row, b.row, rest, columns, corner + t.row, t.row, t.is_conjugate,
                      row);
        SYNC();
    }
}

__kernel void find_zero_pivot(const long units, BLOCK(t), __global int *flag) {
    SKIP_SPARE_UNITS();
    __global const num *diagonal = START(t, UNIT);
    for (int i = ID; i < t.rows; i += GROUP)
        if (is_zero(diagonal[i * (t.row + t.column)])) atomic_or(flag, 1);
}

// Moves the binary exponent of a into `exponent`.
INLINE num mantissa(num a, int *exponent) {
    int bits = 0;
    if (isfinite(size_of(a))) frexp(size_of(a), &bits);
    *exponent += bits;
    return shifted(a, -bits);
}

// Writes the determinant from the result of `lu`; or its sign, if there are `logarithms` to
// write. The exponent is kept apart, so no partial product leaves the range.
__kernel void determinant(const long units, BLOCK(a), BLOCK_OF(int, order), __global num *results,
                          __global real *logarithms) {
    const long matrix = get_global_id(0);
    if (matrix >= units) return;
    __global const num *diagonal = START(a, matrix);
    __global const int *exchanges = START(order, matrix) + a.rows, *shifts = exchanges + 1;
    num product = *exchanges & 1 ? number(-1, 0) : ONE;
    int exponent = 0;
    bool is_singular = false;
    for (int i = 0; i < a.rows; i++) {
        const num pivot = diagonal[i * (a.row + 1)];
        is_singular |= is_zero(pivot);
        exponent -= shifts[i];
        product = mantissa(times(product, mantissa(pivot, &exponent)), &exponent);
    }
    if (is_singular) product = ZERO;
    if (!logarithms) {
        results[matrix] = shifted(product, exponent);
        return;
    }
    real size = magnitude(product);
    const num direction =
        IS_COMPLEX || isnan(size) ? DIVIDED(product, size) : number(sign(re(product)), 0);
    results[matrix] = is_singular ? ZERO : direction;
    if (size < (real)0.75f) {  // Or a determinant just above 1 would lose its digits.
        size *= 2;
        exponent--;
    }
    logarithms[matrix] = log(size) + exponent * log((real)2);
}
