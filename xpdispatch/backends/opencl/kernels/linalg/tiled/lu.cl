// LU by panels of TILE columns, whose pivots are chosen in a tournament.
//
// Given: ENTRANTS, the rows that a work-item holds in one round; HAS_REDUX.
// The rows of a are aligned, and padded to whole vectors. `order` is that of the direct `lu`.
// `moves` holds where each of the panel's first TILE rows comes from; then where each goes, or -1
// if it stays among those; and then the winners of each round.

#define HEIGHT (GROUP * ENTRANTS)

// ---- Rescaling, as in the direct `lu`. A team takes a row. ----

__kernel WHOLE_GROUP void measure_rows(BLOCK(a), BLOCK_OF(real, sizes), const int units) {
    __local real4 scratch[GROUP];
    const view x = VIEW(a);
    const int i = PLACE * TEAMS + TEAM;
    real size = 0;
    _Pragma("unroll 4") for (int j = LANE; j < x.columns; j += TILE)
        size = fmax(size, larger_part(element(x, i, j)));
    scratch[ID].x = size;
    SYNC_LOCAL();
    if (LANE || i >= x.rows) return;
    for (int lane = 1; lane < TILE; lane++) size = fmax(size, scratch[ID + lane].x);
    START(sizes, MATRIX)[i] = size;
}

__kernel WHOLE_GROUP void rescale_rows(BLOCK(a), BLOCK_OF(real, sizes), BLOCK_OF(int, order),
                                       __global int *flag, const int units) {
    __local real2 scratch[GROUP];
    const view x = VIEW(a);
    __global const real *size_at = START(sizes, MATRIX);
    __global int *origins = START(order, MATRIX);
    const int n = x.rows, i = PLACE * TEAMS + TEAM;
    real largest = 0;
    for (int row = ID; row < n; row += GROUP) largest = fmax(largest, size_at[row]);
    largest = group_best(scratch, (real2)(largest, 0)).x;
    if (i >= n) return;
    const int shift = row_shift(size_at[i], largest);
    for (int j = LANE; shift && j < n; j += TILE) AT(x, i, j) = shifted(AT(x, i, j), shift);
    if (LANE) return;
    origins[i] = i, origins[n + 1 + i] = shift;
    if (i == 0) origins[n] = 0;
    if (shift && flag) atomic_or(flag, 1);
}

// ---- The tournament ----

// Orders rows by a size's leading bits, and then by their slots. It is never 0. Subnormal sizes
// are normalised, and the sign's bit extends the exponent to make room for them.
INLINE uint rank_of(num head, int slot) {
    const real size = size_of(head);
    const bool is_subnormal = size < LEAST_NORMAL;
#if IS_DOUBLE
    const uint bits = as_ulong(is_subnormal ? size * 0x1p64 : size) >> 32, raised = 64 << 20;
#else
    const uint bits = as_uint(is_subnormal ? size * 0x1p32f : size), raised = 32 << 23;
#endif
    return (is_subnormal ? bits : bits + raised) / (2 * HEIGHT) * (2 * HEIGHT) + HEIGHT - slot;
}

// Ranks the rows that are still in play by their first elements, and raises `best` to the highest.
INLINE void enter(volatile __local uint *best, uint *ranks, num rows[][TILE], const int *origins) {
    uint rank = 0;
    EACH(e, ENTRANTS) {
        ranks[e] = origins[e] < 0 ? 0 : rank_of(rows[e][0], e * GROUP + ID);
        rank = max(rank, ranks[e]);
    }
#if HAS_REDUX
    asm volatile("redux.sync.max.u32 %0, %0, 0xffffffff;" : "+r"(rank));
    if (ID % 32) return;
#endif
    atomic_max(best, rank);
}

// Finds where the displaced one of the first rows goes: to where a chain of winners, each taking
// the place of the next, leaves those rows. Returns whether the row accounts for an exchange,
// which all do but one of each chain that closes.
INLINE bool find_move(__local const int *winners, int top, int width, __local int *target) {
    bool has_won = false, is_first = true;
    for (int j = 0; j < width; j++) has_won |= winners[j] == top + ID;
    int next = winners[ID] - top;
    for (; next < width && next != ID; next = winners[next] - top) is_first &= ID < next;
    *target = has_won ? -1 : top + next;
    return next != ID || !is_first;
}

// One round. A group eliminates with partial pivoting among HEIGHT of the `count` rows listed at
// `entrants` in `moves`, or of all rows if that is 0, and lists its pivot rows at `results`.
// The last round is one group. It writes the factored corner, and moves the panel's own rows.
__kernel WHOLE_GROUP void choose_pivots(BLOCK(a), BLOCK_OF(int, order), BLOCK_OF(int, moves),
                                        BLOCK(multipliers), __global int *flag, const int units,
                                        const int top, const int count, const int entrants,
                                        const int results) {
    LOCAL_TILE(pivot_rows);
    __local uint best[TILE + 1];
    __local int winners[TILE], targets[TILE];
    const view panel = part_of(VIEW(a), 0, top, a.rows, TILE);
    __global int *lists = START(moves, MATRIX);
    __global num *kept = START(multipliers, MATRIX);
    const int first = PLACE * HEIGHT, steps = min(panel.columns, count - first);
    const bool is_last_round = units == 1;

    // Each step moves a row one place to the left, so that registers have fixed indices.
    num rows[ENTRANTS][TILE];
    int origins[ENTRANTS];
    EACH(e, ENTRANTS) {
        const int i = first + e * GROUP + ID;
        origins[e] = i >= count ? -1 : entrants ? lists[entrants + i] : top + i;
        __global const vec *row = (__global const vec *)(panel.data + origins[e] * panel.row);
        EACH(c, TILE / PER_VECTOR) {
            const vec run = origins[e] >= 0 && c * PER_VECTOR < panel.columns ? row[c] : (vec)(0);
            EACH(k, PER_VECTOR) rows[e][c * PER_VECTOR + k] = ((const num *)&run)[k];
        }
    }
    if (ID <= TILE) best[ID] = 0;
    SYNC_LOCAL();
    uint ranks[ENTRANTS];
    enter(best, ranks, rows, origins);

    ROLLED for (int j = 0; j < steps; j++) {
        __local num *pivot_row = pivot_rows + j * PITCH;
        SYNC_LOCAL();
        EACH(e, ENTRANTS) if (ranks[e] == best[j]) {
            EACH(c, TILE) pivot_row[c] = rows[e][c];
            winners[j] = origins[e];
            origins[e] = -1;
        }
        SYNC_LOCAL();
        const divisor pivot = divisor_of(pivot_row[0]);
        num factors[ENTRANTS];
        EACH(e, ENTRANTS) {
            factors[e] = is_zero(pivot_row[0]) ? ZERO : quotient(rows[e][0], pivot);
            if (is_last_round) kept[j * HEIGHT + e * GROUP + ID] = factors[e];
        }
        EACH(c, TILE - 1) {
            EACH(e, ENTRANTS)
            rows[e][c] = plus_product(rows[e][c + 1], -factors[e], pivot_row[c + 1]);
            if (c == 0) enter(best + j + 1, ranks, rows, origins);  // The rest hides its latency.
        }
    }
    if (ID < steps) lists[results + PLACE * TILE + ID] = winners[ID];

    const int moved = is_last_round ? steps : 0;
    __global int *sources = START(order, MATRIX);
    int incoming = 0, outgoing = 0;
    if (ID < moved) {
        incoming = sources[winners[ID]], outgoing = sources[top + ID];
        if (find_move(winners, top, steps, targets + ID)) atomic_inc(sources + a.rows);
        lists[TILE + ID] = targets[ID];
        if (flag && is_zero(pivot_rows[ID * PITCH])) atomic_or(flag, 1);
    }
    const view corner = part_of(panel, top, 0, moved, TILE);
    const share displaced = load(corner);
    SYNC();
    if (ID < moved) {
        sources[top + ID] = incoming;
        if (targets[ID] >= 0) sources[targets[ID]] = outgoing;
    }
    EACH(u, SHARE) if (ROW(u) < moved && LANE < moved) {
        const int i = ROW(u), slot = HEIGHT - best[i] % (2 * HEIGHT);
        AT(corner, i, LANE) =
            LANE < i ? kept[LANE * HEIGHT + slot] : pivot_rows[i * PITCH + LANE - i];
        if (targets[i] >= 0) AT(panel, targets[i], LANE) = displaced.at[u];
    }
}

// ---- After the tournament ----

// The first groups each move the rows of TILE columns and, if those lie between the panel and
// `last`, solve for their part of U. The others solve for a tile of L, as its transpose.
__kernel WHOLE_GROUP void finish_panel(BLOCK(a), BLOCK_OF(int, moves), const int units,
                                       const int top, const int last) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const view x = VIEW(a), corner = tile_of(x, top, top);
    __global const int *lists = START(moves, MATRIX);
    const int across = CEIL_DIV(x.columns, TILE), j = PLACE * TILE;
    const bool is_below = PLACE >= across, is_solved = is_below || (j > top && j < last);
    const view strip = part_of(x, 0, j, x.rows, j == top ? 0 : TILE);
    const view own = is_below ? transposed(tile_of(x, top + (PLACE - across + 1) * TILE, top))
                              : tile_of(strip, top, 0);
    share value = load(own);
    const share displaced = value;
    EACH(u, SHARE)
    if (!is_below && ROW(u) < own.rows) value.at[u] = element(strip, lists[ROW(u)], LANE);
    if (is_solved) stage(left, is_below ? corner : transposed(corner));
    SYNC();
    EACH(u, SHARE) if (!is_below && ROW(u) < own.rows && lists[TILE + ROW(u)] >= 0)
        set_element(strip, lists[TILE + ROW(u)], LANE, displaced.at[u]);
    store(own, solved(left, right, value, is_solved ? TILE : 0, !is_below));
}

// Subtracts the panel's product from what lies below it and to its right.
__kernel WHOLE_GROUP void update(BLOCK(a), const int units, const int top) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const view x = VIEW(a);
    const int next = top + TILE, down = CEIL_DIV(x.rows - next, TILE);
    const int i = next + PLACE % down * TILE, j = next + PLACE / down * TILE;
    const share value = load(tile_of(x, i, j));
    const share change = product(left, right, tile_of(x, i, top), tile_of(x, top, j));
    store(tile_of(x, i, j), minus(value, change));
}
