// Square tiles of a matrix, which a work-group holds in registers or in local memory.
//
// Given: TILE, their order, and a GROUP of TILE * TILE / SHARE. The group is TEAMS teams of TILE
// lanes. A team has SHARE neighbouring rows of a tile, and each of its lanes one column of those.

#define SHARE 4
#define TEAMS (TILE / SHARE)
#define TEAM (ID / TILE)
#define LANE (ID % TILE)
#define ROW(u) (TEAM * SHARE + (u))
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ROLLED _Pragma("unroll 1")
#define WHOLE_GROUP __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define SYNC_LOCAL() barrier(CLK_LOCAL_MEM_FENCE)

// The padding spreads a column over the banks, and keeps rows aligned for vector loads.
#define PITCH (TILE + PER_VECTOR)
#define ALIGNED __attribute__((aligned(16)))
#define LOCAL_TILE(name) __local num name[TILE * PITCH] ALIGNED

// Each matrix of the batch has `units` work-groups.
#define MATRIX ((uint)get_group_id(0) / units)
#define PLACE ((int)((uint)get_group_id(0) % units))

// ---- Arithmetic ----

INLINE num plus_product(num sum, num a, num b) {
#if IS_COMPLEX
    return fma((num)(-a.y, a.y), b.yx, fma(a.xx, b, sum));
#else
    return fma(a, b, sum);
#endif
}

INLINE real larger_part(num a) { return IS_COMPLEX ? fmax(fabs(re(a)), fabs(im(a))) : fabs(re(a)); }

// A number made ready for dividing by, which keeps true divisions out of a chain of steps.
typedef struct {
    real scale;
    num scaled, inverse;
} divisor;

INLINE num reciprocal(num a) {
    return IS_COMPLEX ? conjugate(a) * XP_DIVIDE((real)1, square(a)) : DIVIDED(ONE, re(a));
}

INLINE divisor divisor_of(num a) {
    const real scale = scale_of(larger_part(a));
    return (divisor){scale, a * scale, reciprocal(a * scale)};
}

// The step of Newton's method makes a quotient exact wherever it can be.
INLINE num quotient(num a, divisor d) {
    const num rough = times(a * d.scale, d.inverse);
    const num refined = plus_product(rough, plus_product(a * d.scale, -rough, d.scaled), d.inverse);
    return isnan(re(refined)) ? rough : refined;
}

// ---- One matrix of a block, or a part of it. It reads as zero beyond its edges. ----

typedef struct {
    __global num *data;
    long row, column;
    int rows, columns, is_conjugate;
} view;

#define VIEW(b) ((view){START(b, MATRIX), b.row, b.column, b.rows, b.columns, b.is_conjugate})
#define AT(v, i, j) (v).data[(i) * (v).row + (j) * (v).column]

INLINE view part_of(view v, int top, int left, int rows, int columns) {
    return (view){&AT(v, top, left), v.row, v.column, min(rows, v.rows - top),
                  min(columns, v.columns - left), v.is_conjugate};
}
INLINE view tile_of(view v, int top, int left) { return part_of(v, top, left, TILE, TILE); }
INLINE view transposed(view v) {
    return (view){v.data, v.column, v.row, v.columns, v.rows, v.is_conjugate};
}
INLINE view adjoint(view v) {
    return (view){v.data, v.column, v.row, v.columns, v.rows, !v.is_conjugate};
}

INLINE num element(view v, int i, int j) {
    return conjugate_if(v.is_conjugate, i < v.rows && j < v.columns ? AT(v, i, j) : ZERO);
}
INLINE void set_element(view v, int i, int j, num value) {
    if (i < v.rows && j < v.columns) AT(v, i, j) = value;
}

// ---- A work-item's share of a tile ----

typedef struct {
    num at[SHARE];
} share;

INLINE share zeros(void) { return (share){{ZERO, ZERO, ZERO, ZERO}}; }

INLINE share plus(share a, share b) {
    EACH(u, SHARE) a.at[u] += b.at[u];
    return a;
}

INLINE share minus(share a, share b) {
    EACH(u, SHARE) a.at[u] -= b.at[u];
    return a;
}

INLINE share conjugated(share a) {
    EACH(u, SHARE) a.at[u] = conjugate(a.at[u]);
    return a;
}

INLINE share load(view v) {
    share s;
    EACH(u, SHARE) s.at[u] = element(v, ROW(u), LANE);
    return s;
}

INLINE void store(view v, share s) { EACH(u, SHARE) set_element(v, ROW(u), LANE, s.at[u]); }

INLINE void place(__local num *tile, share s, bool is_transposed) {
    const int row = is_transposed ? 1 : PITCH, column = is_transposed ? PITCH : 1;
    EACH(u, SHARE) tile[ROW(u) * row + LANE * column] = s.at[u];
}

// On the way to local memory, lanes run along whichever axis is the denser.
INLINE bool lies_down(view v) { return abs(v.row) < abs(v.column); }
INLINE share fetch(view v) { return load(lies_down(v) ? transposed(v) : v); }
INLINE void stage(__local num *tile, view v) { place(tile, fetch(v), lies_down(v)); }

// ---- Products and solutions ----
//
// A left factor lies transposed in local memory. Each run of terms is summed apart and then added,
// which rounds less than one long chain.

INLINE share add_steps(share sum, __local const num *left, __local const num *right, int first) {
    EACH(k, SHARE) {
        const num factor = right[(first + k) * PITCH + LANE];
        EACH(u, SHARE)
        sum.at[u] = plus_product(sum.at[u], left[(first + k) * PITCH + ROW(u)], factor);
    }
    return sum;
}

INLINE share tile_product(__local const num *left, __local const num *right) {
    share sum = zeros();
    _Pragma("unroll 2") for (int k = 0; k < TILE; k += SHARE) sum = add_steps(sum, left, right, k);
    return sum;
}

// Every work-item of the group must reach the functions below, with its local tiles free. They
// leave them free.

// Returns the first tile of a b. The next loads are under way during each tile's arithmetic.
INLINE share product(__local num *left, __local num *right, view a, view b) {
    a = transposed(a);
    share sum = zeros(), of_a = fetch(a), of_b = fetch(b);
    ROLLED for (int k = 0; k < b.rows; k += TILE) {
        place(left, of_a, lies_down(a));
        place(right, of_b, lies_down(b));
        SYNC_LOCAL();
        of_a = fetch(tile_of(a, k + TILE, 0)), of_b = fetch(tile_of(b, k + TILE, 0));
        sum = plus(sum, tile_product(left, right));
        SYNC_LOCAL();
    }
    return sum;
}

// Returns a b, where `fetched` is from `fetch(transposed(a))`.
INLINE share product_with(__local num *left, __local num *right, view a, share fetched, share b) {
    place(left, fetched, lies_down(transposed(a)));
    place(right, b, false);
    SYNC_LOCAL();
    const share sum = tile_product(left, right);
    SYNC_LOCAL();
    return sum;
}

// Returns x with t x = b, for the lower triangle t that the group has just put in `left`.
// The teams take turns: one solves for its rows, and the later ones subtract those.
// Only `rows` rows are solved for. With none a group skips the work, where a branch round the
// barriers would be miscompiled by PoCL.
INLINE share solved(__local const num *left, __local num *right, share b, int rows, bool is_unit) {
    SYNC_LOCAL();
    // The divisions are done side by side, and their results kept in the padding.
    if (ID < rows && !is_unit) right[ID * PITCH + TILE] = divisor_of(left[ID * PITCH + ID]).inverse;
    SYNC_LOCAL();
    divisor pivots[SHARE];
    if (rows && !is_unit) EACH(u, SHARE) {
        pivots[u] = divisor_of(left[ROW(u) * PITCH + ROW(u)]);
        pivots[u].inverse = right[ROW(u) * PITCH + TILE];
    }
    ROLLED for (int turn = 0; turn * SHARE < rows; turn++) {
        if (TEAM == turn) EACH(k, SHARE) {
            if (!is_unit) b.at[k] = quotient(b.at[k], pivots[k]);
            right[ROW(k) * PITCH + LANE] = -b.at[k];
            EACH(u, SHARE)
            if (u > k) b.at[u] = plus_product(b.at[u], left[ROW(k) * PITCH + ROW(u)], -b.at[k]);
        }
        SYNC_LOCAL();
        if (TEAM > turn) b = plus(b, add_steps(zeros(), left, right, turn * SHARE));
    }
    SYNC_LOCAL();
    return b;
}
