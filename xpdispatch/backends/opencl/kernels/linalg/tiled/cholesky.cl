// Cholesky's u, with u^H u = a, one row of tiles in each launch.

// Eliminates `count` rows of a diagonal tile and of one beside it, and leaves them in `corners` and
// `sides`. Square roots wait until the end, so that a step has only a division to wait for.
INLINE void eliminate(__local num *corners, __local num *sides, share corner, share side,
                      int count) {
    ROLLED for (int turn = 0; turn * SHARE < count; turn++) EACH(k, SHARE) {
        const int j = turn * SHARE + k;
        __local num *row = corners + j * PITCH;
        if (TEAM == turn) row[LANE] = corner.at[k], sides[j * PITCH + LANE] = side.at[k];
        SYNC_LOCAL();
        if (TEAM >= turn) {
            const divisor pivot = divisor_of(number(re(row[j]), 0));
            const num of_corner = quotient(row[LANE], pivot);
            const num of_side = quotient(sides[j * PITCH + LANE], pivot);
            EACH(u, SHARE) {  // Rows up to j are spoiled, but have left their registers.
                corner.at[u] = plus_product(corner.at[u], -conjugate(row[ROW(u)]), of_corner);
                side.at[u] = plus_product(side.at[u], -conjugate(row[ROW(u)]), of_side);
            }
        }
    }
}

// Subtracts from the rows of a from `top` on what the `depth` rows of u above them contribute, and
// then finds the next rows of u. Each group that has a tile of those factors the diagonal tile for
// itself, which costs less than another launch.
__kernel WHOLE_GROUP void cholesky(BLOCK(a), BLOCK(u), __global int *flag, const int units,
                                   const int top, const int depth) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    __local real roots[TILE], inverses[TILE];
    const int across = CEIL_DIV((int)a.columns - top, TILE);
    const int i = top + PLACE / across * TILE, j = top + PLACE % across * TILE;
    const bool is_needed = j >= i, is_next = i == top;
    const view own = part_of(VIEW(a), i, j, is_needed ? TILE : 0, TILE), result = VIEW(u);
    const view above = part_of(result, top - depth, 0, is_needed ? depth : 0, result.columns);
    const share of_rows = fetch(tile_of(above, 0, i)), of_columns = fetch(tile_of(above, 0, j));
    share side = load(own), corner = is_next ? load(tile_of(VIEW(a), i, i)) : zeros();
    place(left, conjugated(of_rows), lies_down(result));
    place(right, of_columns, lies_down(result));
    SYNC_LOCAL();
    if (is_next) {
        share of_side = zeros(), of_corner = zeros();
        _Pragma("unroll 8") for (int k = 0; k < depth; k++) EACH(r, SHARE) {
            const num factor = left[k * PITCH + ROW(r)], mirrored = left[k * PITCH + LANE];
            of_side.at[r] = plus_product(of_side.at[r], factor, right[k * PITCH + LANE]);
            of_corner.at[r] = plus_product(of_corner.at[r], factor, conjugate(mirrored));
        }
        side = minus(side, of_side), corner = minus(corner, of_corner);
    } else if (is_needed) {
        store(own, minus(side, tile_product(left, right)));
    }
    SYNC_LOCAL();

    const int rows = is_next ? own.rows : 0;
    eliminate(left, right, corner, side, rows);
    if (ID < rows) {
        const real pivot = re(left[ID * PITCH + ID]);
        if (j == top && pivot <= 0) atomic_or(flag, 1);
        roots[ID] = XP_SQRT(pivot);
        inverses[ID] = XP_DIVIDE((real)1, roots[ID]);
    }
    SYNC_LOCAL();

    // Lanes run along the denser axis of the result.
    const view target = tile_of(result, i, j), mirror = tile_of(result, j, i);
    EACH(r, SHARE) {
        const int row = lies_down(result) ? LANE : ROW(r), column = ROW(r) + LANE - row;
        if (j != top && is_next) set_element(mirror, row, column, ZERO);
        if (row >= rows) continue;
        const divisor root = {1, number(roots[row], 0), number(inverses[row], 0)};
        const num value = quotient(right[row * PITCH + column], root);
        const bool is_above = j != top || column > row;
        set_element(target, row, column, is_above ? value : column == row ? root.scaled : ZERO);
    }
}
