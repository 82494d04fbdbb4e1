// Cholesky's u, with u^H u = a, one row of tiles in each launch.

// Returns the factor of a tile's upper triangle. Square roots wait until the end, so that each
// step has only a division to wait for.
INLINE share factored(__local num *rows, share a, int count) {
    ROLLED for (int turn = 0; turn * SHARE < count; turn++) EACH(k, SHARE) {
        const int j = turn * SHARE + k;
        __local num *row = rows + j * PITCH;
        if (TEAM == turn) row[LANE] = a.at[k];
        SYNC_LOCAL();
        if (TEAM >= turn) {
            const num ratio = -DIVIDED(row[LANE], re(row[j]));
            EACH(u, SHARE)
            if (ROW(u) > j) a.at[u] = plus_product(a.at[u], conjugate(row[ROW(u)]), ratio);
        }
    }
    EACH(u, SHARE) if (ROW(u) < count) {
        const real root = XP_SQRT(re(rows[ROW(u) * PITCH + ROW(u)]));
        a.at[u] = LANE > ROW(u) ? DIVIDED(a.at[u], root) : number(LANE == ROW(u) ? root : 0, 0);
    }
    return a;
}

// Subtracts from the rows of a from `top` on what the `depth` rows of u above them contribute, and
// then finds the next rows of u. Each group that has a tile of those factors the diagonal tile for
// itself, which costs less than another launch.
__kernel WHOLE_GROUP void cholesky(BLOCK(a), BLOCK(u), __global int *flag, const int units,
                                   const int top, const int depth) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const int across = CEIL_DIV((int)a.columns - top, TILE);
    const int i = top + PLACE / across * TILE, j = top + PLACE % across * TILE;
    const bool is_needed = j >= i, is_next = i == top;
    const view own = part_of(VIEW(a), i, j, is_needed ? TILE : 0, TILE), result = VIEW(u);
    const view above = part_of(result, top - depth, 0, is_needed ? depth : 0, result.columns);
    const share of_rows = fetch(tile_of(above, 0, i)), of_columns = fetch(tile_of(above, 0, j));
    share value = load(own), corner = is_next ? load(tile_of(VIEW(a), i, i)) : zeros();
    place(left, conjugated(of_rows), lies_down(result));
    place(right, of_columns, lies_down(result));
    SYNC_LOCAL();
    if (is_needed) value = minus(value, tile_product(left, right));
    if (!is_next) store(own, value);
    SYNC_LOCAL();

    if (is_next) place(right, of_rows, lies_down(result));
    SYNC_LOCAL();
    if (is_next) corner = minus(corner, tile_product(left, right));
    SYNC_LOCAL();
    const int rows = is_next ? own.rows : 0;
    corner = factored(right, corner, rows);
    if (j == top && ID < rows && re(right[ID * PITCH + ID]) <= 0) atomic_or(flag, 1);
    if (is_next) place(left, conjugated(corner), false);
    value = solved(left, right, value, rows, false);
    if (is_next) store(tile_of(result, i, j), j == top ? corner : value);
    if (is_next && j != top) store(tile_of(result, j, i), zeros());
}
