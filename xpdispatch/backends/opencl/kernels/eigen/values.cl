// Sorts the values of a solved matrix, and finds its small ones again by bisection.
//
// Given: BUNDLE, the values that a work-item bisects side by side.
//
// A merge leaves an error that is relative to its largest value, but a graded matrix defines its
// small values far better than that. All of them descend the same tree of midpoints, so they stay
// in order.

// As shares of the largest value: those that are bisected, the most that the merges can have erred
// by, and the least point at which counting is safe from underflow.
#define SMALL (IS_DOUBLE ? 0x1p-26f : 0x1p-11f)
#define DOUBT (64 * EPSILON)
#define FLOOR (LEAST_NORMAL / EPSILON)

// Eigenvalues ascend, and singular values descend. This reversal is its own inverse.
INLINE int in_result(node n, int rank) { return n.is_svd ? n.order - 1 - rank : rank; }

// Puts slot k's value among the ascending ones, and notes the slot in the results' `order`.
INLINE void place(node n, int k, int bits, __global int *order) {
    const real key = AT(VALUE, k);
    vec earlier = 0;
    for (int i = 0; i < CEIL_DIV(n.order, WIDTH); i++) {
        const vec keys = VECTOR(VALUE, i), places = places_in(i);
        const vec lead = n.is_svd ? places - (real)k : (real)k - places;
        const vec count = keys < key || (keys == key && lead > 0) ? (vec)(1) : NONE;
        earlier += places < (real)n.order ? count : NONE;
    }
    const int rank = total(earlier);
    AT(SORTED, rank) = key;
    order[in_result(n, rank)] = bits == FAILED ? FAILED : k;
}

// Numbers the reals in order, so that halving a range of numbers bisects exponents, then digits.
#if IS_DOUBLE
INLINE long ordinal(real x) { return x < 0 ? -as_long(-x) : as_long(fabs(x)); }
INLINE real of_ordinal(long i) { return i < 0 ? -as_double(-i) : as_double(i); }
#else
INLINE long ordinal(real x) { return x < 0 ? -as_int(-x) : as_int(fabs(x)); }
INLINE real of_ordinal(long i) { return i < 0 ? -as_float((int)-i) : as_float((int)i); }
#endif

#define EACH_OF_BUNDLE(b) _Pragma("unroll") for (int b = 0; b < BUNDLE; b++)

// Counts the values below each point, by the signs of the pivots of the matrix less the point.
// Singular values and their negatives are the eigenvalues of a tridiagonal matrix of twice the
// order, with zeros on its diagonal.
INLINE void count_below(node n, real scale, const real *points, int *counts) {
    real pivots[BUNDLE];
    EACH_OF_BUNDLE(b) {
        pivots[b] = 1;
        counts[b] = n.is_svd ? -n.order : 0;
    }
    real before = 0;
    _Pragma("unroll 2") for (int i = 0; i < (n.is_svd ? 2 * n.order : n.order); i++) {
        const real diagonal = n.is_svd ? 0 : AT(DIAGONAL, i) * scale;
        const real after = n.is_svd ? AT((DIAGONAL + i % 2), i / 2) : AT(OFF_DIAGONAL, i);
        EACH_OF_BUNDLE(b) {
            const real pivot = diagonal - points[b] - before * XP_DIVIDE(before, pivots[b]);
            pivots[b] = pivot == 0 ? LEAST_NORMAL : pivot;
            counts[b] += pivot < 0;
        }
        before = after * scale;
    }
}

// Whether some row is small beside the `largest` value.
INLINE bool is_graded(node n, real largest) {
    real before = 0, least_row = largest;
    for (int i = 0; i < n.order; i++) {
        const real after = fabs(AT(OFF_DIAGONAL, i)), row = before + fabs(AT(DIAGONAL, i)) + after;
        least_row = row < least_row ? row : least_row;
        before = after;
    }
    return least_row < 4 * SMALL * largest;
}

// Writes the values of the BUNDLE ranks from `first`, at the scale of the input.
INLINE void finish_values(node n, int first, int bits, __global real *values, __global int *flag) {
    const real largest = fmax(fabs(AT(SORTED, 0)), fabs(AT(SORTED, n.order - 1)));
    const real scale = XP_DIVIDE((real)1, unit_of(largest));
    real merged[BUNDLE], small = SMALL * largest;
    bool has_small = false;
    EACH_OF_BUNDLE(b) {
        merged[b] = AT(SORTED, min(first + b, n.order - 1));
        has_small |= fabs(merged[b]) < small;
    }
    // Any large matrix has some small values, but without grading few are worth the time.
    if (has_small && !is_graded(n, largest)) small = 4 * EPSILON * largest;

    long low[BUNDLE], high[BUNDLE];
    bool is_open = false;
    EACH_OF_BUNDLE(b) {
        const bool is_small = fabs(merged[b]) < small;
        low[b] = ordinal(!is_small ? merged[b] : n.is_svd ? 0 : -small);
        high[b] = ordinal(is_small ? small : merged[b]);
        is_open |= is_small;
    }
    while (is_open) {
        real points[BUNDLE];
        int counts[BUNDLE];
        bool is_in_doubt[BUNDLE], needs_counts = false;
        EACH_OF_BUNDLE(b) {
            const real middle = of_ordinal(hadd(low[b], high[b]));
            points[b] = middle * scale;
            is_in_doubt[b] = fabs(points[b]) > FLOOR && fabs(middle - merged[b]) < DOUBT * largest;
            needs_counts |= is_in_doubt[b] && low[b] + 1 < high[b];
        }
        if (needs_counts) count_below(n, scale, points, counts);
        is_open = false;
        EACH_OF_BUNDLE(b) if (low[b] + 1 < high[b]) {
            const long middle = hadd(low[b], high[b]);
            const bool is_above =
                is_in_doubt[b] ? counts[b] <= first + b : ordinal(merged[b]) >= middle;
            low[b] = is_above ? middle : low[b];
            high[b] = is_above ? high[b] : middle;
            is_open = true;
        }
    }
    EACH_OF_BUNDLE(b)
    if (first + b < n.order) values[in_result(n, first + b)] = unscaled(of_ordinal(low[b]), bits);
    if (flag && bits == FAILED && first == 0) atomic_or(flag, 1);
}
