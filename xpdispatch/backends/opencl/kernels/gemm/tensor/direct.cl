// A matmul on tensor cores that reads both inputs where they lie. A work-group owns TILE_M x TILE_N
// results, and each warp ROWS x COLUMNS of them. The inputs pass through a ring of STAGES pairs of
// tiles, whose copies start AHEAD stages before their products. What lies past an edge is zero.

#define A_ELEMENTS ELEMENTS(TILE_M, A_ALONG_K)
#define STAGE_ELEMENTS (A_ELEMENTS + ELEMENTS(TILE_N, B_ALONG_K))
#define RING_VECTORS (STAGES * STAGE_ELEMENTS / RUN)
#define AFTER(stage) ((stage) == STAGES - 1 ? 0 : (stage) + 1)
// A pipelined stage is free once it is in registers. One that wgmma reads is busy for a turn more.
#define AHEAD (IS_PIPELINED ? STAGES : IS_SWIZZLED ? STAGES - 2 : STAGES - 1)
#define RESULT_PITCH (TILE_N + 8)
#define RESULT_VECTORS (TILE_M * RESULT_PITCH * (int)sizeof(scalar_t) / 16)
#define RUNS (TILE_M * TILE_N / 4)
#define TOGETHER 4  // The runs that a work-item stores at once. Every tile gives it a multiple.
#define BAND (1024 / TILE_M)  // Tiles of rows that run together, and meet in the cache.

// A work-item's share of one input's tiles: the same place in every so many lines.
typedef struct {
    input_t from;
    long to_next_line, to_next_tile;
    int line, place;
    int size;  // The tile's rows or columns that exist.
    bool has_runs;
} Reader;

INLINE Reader start_reading(input_t corner, long across, long step, index_t left, int size,
                            bool along_k) {
    const long between = along_k ? across : step, within = along_k ? step : across;
    const bool has_runs = within == 1 && ((size_t)corner | between * BYTES) % 16 == 0;
    const int run = has_runs ? RUN : 1, per_line = LENGTH(size, along_k) / run;
    const int line = get_local_id(0) / per_line;
    // Each 8 neighbours copy together, and take twice as long if they span two lines of the cache.
    const bool is_turned = (IS_HALF || IS_TF32) && has_runs && per_line > 8;
    const int skipped = is_turned ? -(int)(size_t)(corner + line * between) >> 4 & 7 : 0;
    const int place = (get_local_id(0) + skipped) % per_line * run;
    return (Reader){corner + line * between + place * within, ITEMS / per_line * between,
                    DEPTH * step, line, place, min(left, (index_t)size), has_runs};
}

INLINE void copy_lines(const Reader *reader, tile_t tile, int steps, int size, bool along_k,
                       int run) {
    const int together = ITEMS * run / LENGTH(size, along_k), all = LINES(size, along_k);
    int first = reader->line;
    CONCEAL(first);
    if (together > all && first >= all) return;
    input_t from = reader->from;
#define COPY_LINES(count)                                                                      \
    for (int line = 0; line < all; line += together, from += reader->to_next_line)             \
    start_copy(tile, LINE_AFTER(size, along_k, first, line, reader->place), from, count, run)
    if (steps >= DEPTH && reader->size == size && run * BYTES > 2) {
#pragma unroll
        COPY_LINES(run);
        return;
    }
    const int lines = (along_k ? reader->size : steps) - first;
    const int count = clamp((along_k ? steps : reader->size) - reader->place, 0, run);
#pragma unroll 8
    COPY_LINES(line < lines ? count : 0);
}

INLINE void fetch(Reader *reader, tile_t tile, int steps, int size, bool along_k) {
    if (reader->has_runs)
        copy_lines(reader, tile, steps, size, along_k, RUN);
    else
        copy_lines(reader, tile, steps, size, along_k, 1);
    reader->from += reader->to_next_tile;
}

#define FETCH(stage, steps)                                                                    \
    do {                                                                                       \
        const tile_t tiles = ring + (stage) * STAGE_ELEMENTS;                                  \
        if ((steps) > 0) {                                                                     \
            fetch(&of_a, tiles, steps, TILE_M, A_ALONG_K);                                     \
            fetch(&of_b, tiles + A_ELEMENTS, steps, TILE_N, B_ALONG_K);                        \
        }                                                                                      \
        END_COPIES();                                                                          \
    } while (0)

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product(
    const Geometry g, input_t a_base, input_t b_base, RESULT_PARAMS) {
    __local uint4 memory[RING_VECTORS > RESULT_VECTORS ? RING_VECTORS : RESULT_VECTORS]
        __attribute__((aligned(1024)));
    const tile_t ring = (tile_t)memory;
    const int item = get_local_id(0), lane = item % 32;

    index_t batch = get_group_id(0);
    const int tile = take_digit(&batch, g.tiles_m * g.tiles_n);
    const int part = take_digit(&batch, g.parts);
    const int band = tile / (BAND * g.tiles_n) * BAND, height = min((int)g.tiles_m - band, BAND);
    const int top = (band + (tile - band * g.tiles_n) % height) * TILE_M;
    const int left = (tile - band * g.tiles_n) / height * TILE_N;
    LOCATE_BATCH(g, batch);
    const input_t a = a_base + g.a_offset + a_start, b = b_base + g.b_offset + b_start;

    // Of a matrix times its own transpose, blocks of 4 x 4 above the diagonal mirror those below.
    const bool is_symmetric = a == b && g.m == g.n && g.a_row == g.b_column && g.a_step == g.b_step;
    if (is_symmetric && top + TILE_M <= left) return;

    const index_t start = part * g.part_depth;
    int steps = min(g.part_depth, g.k - start);
    Reader of_a = start_reading(a + top * g.a_row + start * g.a_step, g.a_row, g.a_step, g.m - top,
                                TILE_M, A_ALONG_K);
    Reader of_b = start_reading(b + left * g.b_column + start * g.b_step, g.b_column, g.b_step,
                                g.n - left, TILE_N, B_ALONG_K);
#pragma unroll 1
    for (int stage = 0; stage < AHEAD; stage++) FETCH(stage, steps - stage * DEPTH);

    sum_t sums[ROWS * COLUMNS / 32];
    EACH(i, ROWS * COLUMNS / 32) sums[i] = 0;
    int stage = 0;
#if IS_PIPELINED
    // A warp loads its next operands before it multiplies the last, across a barrier too.
    AWAIT_COPIES(AHEAD - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    Words next = load_steps(ring, ring + A_ELEMENTS, 0);
#pragma unroll 1
    do {
        const int spent = stage;
        EACH(turn, DEPTH / STEPS) {
            const Words now = next;
            if (turn == DEPTH / STEPS - 1) {
                AWAIT_COPIES(AHEAD - 2);
                barrier(CLK_LOCAL_MEM_FENCE);
                stage = AFTER(stage);
            }
            const tile_t rows = ring + stage * STAGE_ELEMENTS;
            next = load_steps(rows, rows + A_ELEMENTS, (turn + 1) * STEPS % DEPTH);
            multiply_words(sums, &now);
        }
        FETCH(spent, steps - AHEAD * DEPTH);
        steps -= DEPTH;
    } while (steps > 0);
#else
    int spent = AHEAD;
#pragma unroll 1
    do {
        AWAIT_COPIES(AHEAD - 1);
        SHOW_COPIES();
        barrier(CLK_LOCAL_MEM_FENCE);
        const tile_t rows = ring + stage * STAGE_ELEMENTS;
        EACH(turn, DEPTH / STEPS) {
            multiply_steps(sums, rows, rows + A_ELEMENTS, turn * STEPS);
            if (turn == 0) FETCH(spent, steps - AHEAD * DEPTH);
        }
        AWAIT_PRODUCTS(sums, 1);
        spent = AFTER(spent), stage = AFTER(stage);
        steps -= DEPTH;
    } while (steps > 0);
    AWAIT_PRODUCTS(sums, 0);
#endif

    // Results are stored in runs along n, so they change hands in local memory.
    typedef JOIN(WORKING, 2) pair_t;
    __local scalar_t *results = (__local scalar_t *)memory;
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(i, ROWS / 8) EACH(j, COLUMNS / 8) {
        const int row = WARP_ROW + 8 * i + lane / 4, column = WARP_COLUMN + 8 * j + lane % 4 * 2;
        const sum_t *two = sums + BLOCK(i / 2, j) + i % 2 * 2;
        *(__local pair_t *)(results + row * RESULT_PITCH + column) =
            (pair_t)((scalar_t)two[0], (scalar_t)two[1]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#if IS_HALF || IS_TF32
    // So few warps are at work that each must have several runs under way.
    if (!is_symmetric) {
        const int column = (uint)item % (TILE_N / 4) * 4, apart = ITEMS / (TILE_N / 4);
        const int rows = left + column < g.n ? min((int)(g.m - top), TILE_M) : 0;
#pragma unroll 1
        for (int row = (uint)item / (TILE_N / 4); row < rows; row += TOGETHER * apart) {
            vector_t runs[TOGETHER];
            EACH(u, TOGETHER)
            runs[u] = *(__local vector_t *)(results + (row + u * apart) * RESULT_PITCH + column);
            EACH(u, TOGETHER)
            if (row + u * apart < rows)
                EMIT(g, part, batch, top + row + u * apart, left + column, runs[u]);
        }
        return;
    }
#endif
#pragma unroll 1
    for (int turn = item; turn < (is_symmetric ? 2 * RUNS : RUNS); turn += ITEMS) {
        int row, column;
        vector_t run;
        if (turn < RUNS) {
            row = turn / (TILE_N / 4), column = turn % (TILE_N / 4) * 4;
            run = *(__local vector_t *)(results + row * RESULT_PITCH + column);
            row += top, column += left;
            if (is_symmetric && row / 4 < column / 4) continue;
        } else {
            row = turn / 4 % TILE_N, column = ((turn - RUNS) / (4 * TILE_N) * 4 + turn % 4) * 4;
            __local const scalar_t *first = results + column * RESULT_PITCH + row;
            run = (vector_t)(first[0], first[RESULT_PITCH], first[2 * RESULT_PITCH],
                             first[3 * RESULT_PITCH]);
            row += left, column += top;
            if (row / 4 >= column / 4) continue;
        }
        if (row < g.m && column < g.n) EMIT(g, part, batch, row, column, run);
    }
}
