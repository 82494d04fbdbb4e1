// Householder QR by panels of TILE columns, whose reflections are found in a tree.
//
// Given: DEPTH, the rows of one column that a work-item holds.
//
// A panel's reflections depend on the rows below its first tile, the body, only through their R.
// So the body is cut into slabs, their Rs are stacked and cut again, and at the root the first
// tile is factored on top of the last stack. That gives LAPACK's R, taus and first tile of V. The
// rest of V is what the root found beneath, times the Qs of the slabs.
//
// `work` has the rows of all the stacks, in three columns of tiles. A level of the tree is `count`
// rows of it from `first` on, or the body if `first` is negative.

#define HEIGHT (DEPTH * TEAMS)
enum { STACKS = 0, VECTORS = TILE, TRIANGLES = 2 * TILE };

INLINE view level_of(view panel, view work, int kind, int first, int count) {
    return first < 0 ? part_of(panel, TILE, 0, count, TILE)
                     : part_of(work, first, kind, count, panel.columns);
}

// Two powers of two that together bring a size near 1. The second is 1 for all but the extremes.
INLINE real2 scales_of(real size) {
    return (real2)(scale_of(size), scale_of(size * scale_of(size)));
}

// Returns about the length of a work-item's values, or the largest of them if squares would leave
// the range. Halving the bits of a float takes its root roughly.
INLINE real size_of_values(const num *y) {
    real parts[SHARE] = {0, 0, 0, 0};
    EACH(i, DEPTH) {
        parts[i % SHARE] = fma(re(y[i]), re(y[i]), parts[i % SHARE]);
        if (IS_COMPLEX) parts[i % SHARE] = fma(im(y[i]), im(y[i]), parts[i % SHARE]);
    }
    const real sum = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    if (sum >= LEAST_NORMAL && sum < INFINITY) {
#if IS_DOUBLE
        return as_double(as_ulong(sum) + as_ulong(1.0) >> 1);
#else
        return as_float(as_uint(sum) + as_uint(1.0f) >> 1);
#endif
    }
    real largest = 0;
    EACH(i, DEPTH) largest = fmax(largest, larger_part(y[i]));
    return largest;
}

// Factors each slab into its own V, and at `above` its R and the adjoint of its T. The root
// instead writes R to a, and V to v and the level's VECTORS.
__kernel WHOLE_GROUP void factor_slabs(BLOCK(a), BLOCK(v), BLOCK(taus), BLOCK(work),
                                       const int units, const int top, const int first,
                                       const int count, const int above, const int is_root) {
    // Column j of `left` gets row j of R and, above the diagonal, of the system that gives T.
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    // Steps take turns with two copies of what they publish, which saves a barrier.
    __local num pivot_columns[2][HEIGHT] ALIGNED, own_taus[TILE];
    __local real all_sizes[2][TEAMS] ALIGNED;
    __local num *const dots = right;

    const view scratch = VIEW(work), vectors = part_of(VIEW(v), top, top, v.rows, TILE);
    const int width = vectors.columns;
    const view panel = part_of(VIEW(a), top, top, a.rows, width);
    const view level = level_of(panel, scratch, STACKS, first, count);
    const view head = is_root ? tile_of(panel, 0, 0) : tile_of(level, PLACE * HEIGHT, 0);
    const view body = is_root ? level : part_of(level, PLACE * HEIGHT + TILE, 0, HEIGHT, TILE);

    // Rows are dealt out to the teams in turn, so the first SHARE values are those of `head`.
    num y[DEPTH];
    EACH(i, DEPTH)
    y[i] = i < SHARE ? element(head, i * TEAMS + TEAM, LANE)
                     : element(body, (i - SHARE) * TEAMS + TEAM, LANE);
    place(left, zeros(), false);
    if (ID < TILE) own_taus[ID] = ZERO;

    // Once a column is a vector of V, it is `gain` times what is left in y.
    num gain = ONE;
    ROLLED for (int j = 0; j < width; j++) {
        __local num *x = pivot_columns[j & 1] + TEAM * DEPTH;
        __local num *heads = right + GROUP + (j & 1) * TILE;
        __local real *sizes = all_sizes[j & 1];
        EACH(i, SHARE) if (i * TEAMS + TEAM == j) {
            heads[LANE] = LANE < j ? times(gain, y[i]) : y[i];
            if (LANE >= j) y[i] = ZERO;
        }
        // Each team brings its part of the column near 1, so that no product leaves the range.
        if (LANE == j) {
            const real size = size_of_values(y);
            const real2 scales = scales_of(size);
            EACH(i, DEPTH) x[i] = y[i] *= scales.x;
            if (size && scales.y != 1) EACH(i, DEPTH) x[i] = y[i] *= scales.y;
            sizes[TEAM] = size;
        }
        SYNC_LOCAL();

        share sums = zeros();
        EACH(i, DEPTH) sums.at[i % SHARE] = plus_product(sums.at[i % SHARE], conjugate(x[i]), y[i]);
        const num own_head = heads[LANE], pivot = heads[j];
        // A sum is quicker than a maximum, and as good.
        real tail_size = 0;
        EACH(team, TEAMS) tail_size += sizes[team];
        const real2 scales = scales_of(fmin(tail_size + larger_part(pivot), 2 / LEAST_NORMAL));
        const real2 own = scales_of(sizes[TEAM]);
        const real weight = (scales.x * scale_of(own.x)) * (scales.y * scale_of(own.y));
        const num dot = ((sums.at[0] + sums.at[1]) + (sums.at[2] + sums.at[3])) * weight;
        dots[ID] = LANE < j ? times(gain, dot) : LANE == j ? dot * weight : dot;
        SYNC_LOCAL();

        num own_dot = ZERO;
        real tail = 0;
        EACH(team, TEAMS) own_dot += dots[team * TILE + LANE], tail += re(dots[team * TILE + j]);
        const num alpha = pivot * scales.x * scales.y;
        const real beta = -copysign(XP_SQRT(tail + square(alpha)), re(alpha));
        const bool is_done = tail_size == 0 && tail == 0 && im(pivot) == 0;
        const num tau = is_done ? ZERO : DIVIDED(number(beta, 0) - alpha, beta);
        const num inverse = is_done ? ZERO : reciprocal(alpha - number(beta, 0));
        const num along_v = plus_product(own_head, conjugate(inverse), own_dot);
        const num change = times(conjugate(tau), along_v);
        if (LANE == j) gain = inverse * weight;
        if (LANE > j && !is_done) {
            const num factor = -times(change, inverse * weight);
            EACH(i, DEPTH) y[i] = plus_product(y[i], factor, x[i]);
        }
        if (TEAM == 0) {
            const real length = beta * scale_of(scales.y) * scale_of(scales.x);
            const num diagonal = is_done ? pivot : number(length, 0);
            left[LANE * PITCH + j] = LANE < j ? change : LANE == j ? diagonal : own_head - change;
            if (LANE == j) own_taus[j] = tau;
        }
    }
    SYNC();

    const view v_head = is_root ? tile_of(vectors, 0, 0) : head;
    const view v_body = is_root ? level_of(vectors, scratch, VECTORS, first, count) : body;
    EACH(i, DEPTH) {
        const int row = i * TEAMS + TEAM;
        const num value = times(gain, y[i]);
        if (i < SHARE) set_element(v_head, row, LANE, row == LANE ? ONE : value);
        else set_element(v_body, row - TILE, LANE, value);
    }
    share r, t;
    EACH(u, SHARE) {
        r.at[u] = LANE >= ROW(u) ? left[LANE * PITCH + ROW(u)] : ZERO;
        t.at[u] = LANE == ROW(u) ? conjugate(own_taus[LANE]) : ZERO;
    }
    store(is_root ? head : tile_of(scratch, above + PLACE * TILE, STACKS), r);
    if (is_root && ID < width) START(taus, MATRIX)[top + ID] = own_taus[ID];
    store(tile_of(scratch, above + PLACE * TILE, TRIANGLES), solved(left, right, t, TILE, true));
}

// Finds a level's VECTORS, a tile in each group: those above it, w, times each slab's Q, which
// is w - V T V^H w.
__kernel WHOLE_GROUP void expand_vectors(BLOCK(a), BLOCK(v), BLOCK(work), const int units,
                                         const int top, const int first, const int count,
                                         const int above) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const view scratch = VIEW(work), vectors = part_of(VIEW(v), top, top, v.rows, TILE);
    const view panel = part_of(VIEW(a), top, top, a.rows, vectors.columns);
    const view level = level_of(panel, scratch, STACKS, first, count);
    const int row = PLACE * TILE, slab = row / HEIGHT, parent = above + slab * TILE;
    const view head = adjoint(tile_of(level, slab * HEIGHT, 0)), own = tile_of(level, row, 0);
    const view t = adjoint(tile_of(scratch, parent, TRIANGLES));
    const share w = load(part_of(scratch, parent, VECTORS, TILE, vectors.columns));
    const share of_head = fetch(transposed(head)), of_t = fetch(transposed(t));
    const share of_own = fetch(transposed(own));
    share change = product_with(left, right, head, of_head, w);
    change = product_with(left, right, t, of_t, change);
    change = product_with(left, right, own, of_own, change);
    const view target = level_of(vectors, scratch, VECTORS, first, count);
    store(tile_of(target, row, 0), minus(row % HEIGHT ? zeros() : w, change));
}

// ---- Reflecting the columns c to the right of a panel. A group takes `height` rows of TILE. ----

// Writes each group's share of V^H c.
__kernel WHOLE_GROUP void project(BLOCK(a), BLOCK(v), BLOCK(shares), const int units, const int top,
                                  const int height) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const int down = CEIL_DIV((int)a.rows - top, height);
    const int i = top + PLACE % down * height, j = top + (1 + PLACE / down) * TILE;
    const view vectors = part_of(VIEW(v), i, top, height, TILE);
    const share sum = product(left, right, adjoint(vectors), part_of(VIEW(a), i, j, height, TILE));
    store(tile_of(VIEW(shares), PLACE * TILE, 0), sum);
}

// Subtracts V T^H V^H c, with the root's T, which is at `root` in `work`.
__kernel WHOLE_GROUP void reflect(BLOCK(a), BLOCK(v), BLOCK(shares), BLOCK(work), const int units,
                                  const int top, const int height, const int root) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const int down = CEIL_DIV((int)a.rows - top, height);
    const int i = top + PLACE % down * height, j = top + (1 + PLACE / down) * TILE;
    const view vectors = transposed(part_of(VIEW(v), i, top, height, TILE));
    const view c = part_of(VIEW(a), i, j, height, TILE), t = tile_of(VIEW(work), root, TRIANGLES);
    const share of_t = fetch(transposed(t));
    share of_v = fetch(vectors), of_c = load(c), sum = zeros();
    __global const num *parts = START(shares, MATRIX) + PLACE / down * down * TILE * TILE;
    _Pragma("unroll 4") for (int part = 0; part < down; part++)
        EACH(u, SHARE) sum.at[u] += parts[(part * TILE + ROW(u)) * TILE + LANE];
    place(right, product_with(left, right, t, of_t, sum), false);
    ROLLED for (int row = 0; row < c.rows; row += TILE) {
        place(left, of_v, lies_down(vectors));
        SYNC_LOCAL();
        const share value = of_c;
        of_v = fetch(tile_of(vectors, 0, row + TILE)), of_c = load(tile_of(c, row + TILE, 0));
        store(tile_of(c, row, 0), minus(value, tile_product(left, right)));
        SYNC_LOCAL();
    }
}

// The adjoint of the T of many reflections solves a unit lower system. This makes that system out
// of gram = V^H V, and writes its right-hand side to t.
__kernel WHOLE_GROUP void pose_triangle(BLOCK(gram), BLOCK(t), BLOCK(taus), const int units) {
    const view system = VIEW(gram), sides = VIEW(t);
    const num tau = conjugate(START(taus, MATRIX)[PLACE]);
    for (int j = ID; j < system.columns; j += GROUP) {
        AT(system, PLACE, j) = times(tau, AT(system, PLACE, j));
        AT(sides, PLACE, j) = j == PLACE ? tau : ZERO;
    }
}
