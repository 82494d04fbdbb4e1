// GEMM and conv on a GPU. A work-group computes a TILE_M x TILE_N tile of the result and each
// of its work-items ROWS x COLUMNS of that. The next DEPTH steps of k travel through registers
// into one half of local memory while the other half is multiplied, so a step has one barrier.
//
// A_ALONG_K and B_ALONG_K say which way neighbouring work-items read each input. They change
// how a tile is loaded and never the order of a sum. Rows and columns past the edge repeat the
// last one, and the ragged step of k comes first, so the main loop checks no bounds.

#define ITEMS_M (TILE_M / ROWS)
#define ITEMS_N (TILE_N / COLUMNS)
#define ITEMS (ITEMS_M * ITEMS_N)
#define A_LOADS (TILE_M * DEPTH / ITEMS)
#define B_LOADS (TILE_N * DEPTH / ITEMS)
// Four spare elements per row spread the transposing stores over the banks.
#define A_PITCH (TILE_M + 4)
#define B_PITCH (TILE_N + 4)

// Where load number e of this work-item falls in a tile that is `size` wide. Along k, eight
// neighbours read eight consecutive steps.
#define LOAD_ACROSS(along_k, size, e)                                                          \
    ((along_k) ? item / 8 + (e) / (DEPTH / 8) * (ITEMS / 8) : item % (size))
#define LOAD_STEP(along_k, size, e)                                                            \
    ((along_k) ? item % 8 + (e) % (DEPTH / 8) * 8 : item / (size) + (e) * (ITEMS / (size)))
#define A_ROW(e) LOAD_ACROSS(A_ALONG_K, TILE_M, e)
#define A_STEP(e) LOAD_STEP(A_ALONG_K, TILE_M, e)
#define B_COLUMN(e) LOAD_ACROSS(B_ALONG_K, TILE_N, e)
#define B_STEP(e) LOAD_STEP(B_ALONG_K, TILE_N, e)

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#define READ_A(e) READ(a, a_at[e] + A_SKIP(e))

#if !IS_CONV
#define A_SKIP(e) 0
#define READ_B(e) READ(b, b_at[e])
#else
// Locating a step takes divisions, so the work-items locate one each, into a ring in local memory.
#define RING (2 * ITEMS)
#define FILL_RING(first)                                                                       \
    do {                                                                                       \
        const Digits step = digits_of(g.STEP_SHAPE, clamp(k_first + (first) + item, start, end)); \
        const int slot = ((first) + item) & (RING - 1);                                        \
        ring[slot] = STEP_ENTRY(&g, step);                                                     \
        if (OF_WEIGHTS) skip_ring[slot] = step.outer * g.a_skip;                               \
    } while (0)
#define READ_RING(first)                                                                       \
    EACH(e, B_LOADS) steps_of_b[e] = ring[(first) + B_STEP(e)];                                \
    EACH(e, A_LOADS) skips[e] = OF_WEIGHTS ? skip_ring[(first) + A_STEP(e)] : 0
#define A_SKIP(e) skips[e]
#define READ_B(e) read_entry(&g, b, columns_of_b[e], steps_of_b[e])

#endif

#define STORE_TILES(side)                                                                      \
    EACH(e, A_LOADS)                                                                           \
    ((__local scalar_t *)a_tiles[side])[A_STEP(e) * A_PITCH + A_ROW(e)] = a_next[e];           \
    EACH(e, B_LOADS)                                                                           \
    ((__local scalar_t *)b_tiles[side])[B_STEP(e) * B_PITCH + B_COLUMN(e)] = b_next[e]

#define MULTIPLY_ROW(i, factor)                                                                \
    EACH(j, COLUMNS / 4) sums[i][j] = MULTIPLY_ADD((vector_t)(factor), columns[j], sums[i][j])

#define MULTIPLY_TILES(side)                                                                   \
    UNROLL for (int step = 0; step < DEPTH; step++) {                                          \
        vector_t columns[COLUMNS / 4];                                                         \
        EACH(j, COLUMNS / 4) columns[j] = b_tiles[side][step * (B_PITCH / 4) + j * ITEMS_N + x]; \
        EACH(i, ROWS / 4) {                                                                    \
            const vector_t rows = a_tiles[side][step * (A_PITCH / 4) + i * ITEMS_M + y];       \
            MULTIPLY_ROW(4 * i, rows.s0);                                                      \
            MULTIPLY_ROW(4 * i + 1, rows.s1);                                                  \
            MULTIPLY_ROW(4 * i + 2, rows.s2);                                                  \
            MULTIPLY_ROW(4 * i + 3, rows.s3);                                                  \
        }                                                                                      \
    }

// On a CPU, unrolling buys nothing but a long build.
#if IS_CPU
#define UNROLL _Pragma("unroll 1")
#else
#define UNROLL _Pragma("unroll")
#endif

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product(PRODUCT_PARAMS) {
    __local vector_t a_tiles[2][DEPTH * A_PITCH / 4], b_tiles[2][DEPTH * B_PITCH / 4];

#ifdef IS_SUM
    Geometry g = first_term;
#endif
    const int item = get_local_id(0);
    // Each 32 work-items cover 4 x 8 places, so they share most of their local reads.
    const int x = item / 32 % (ITEMS_N / 8) * 8 + item % 8;
    const int y = item / 32 / (ITEMS_N / 8) * 4 + item % 32 / 8;

    index_t batch = get_group_id(0);
    const index_t top = take_digit(&batch, g.tiles_m) * TILE_M;
    const index_t left = take_digit(&batch, g.tiles_n) * TILE_N;
    const index_t part = take_digit(&batch, g.parts);

    vector_t sums[ROWS][COLUMNS / 4];
    int side = 0;
#ifdef IS_SUM
    // All that follows runs once for each term, down to where their sums are added.
    vector_t first_sums[ROWS][COLUMNS / 4];
    for (int term = 0; term < 2; term++) {
#endif
    const index_t start = part * g.part_depth, end = min(g.k, start + g.part_depth);
    const index_t steps = max(CEIL_DIV(end - start, DEPTH), (index_t)1) * DEPTH;
    const index_t k_first = end - steps;

    LOCATE_BATCH(g, batch);
    input_t a = a_base + g.a_offset + a_start + k_first * g.a_step;
    index_t a_at[A_LOADS];
    EACH(e, A_LOADS) a_at[e] = min(top + A_ROW(e), g.m - 1) * g.a_row + A_STEP(e) * g.a_step;
#if IS_CONV
    // A group's columns run through all the images, each padded to whole vectors.
    const index_t image_columns = CEIL_DIV(g.n, 4) * 4, images = g.batches / g.groups;
    index_t image = left + B_COLUMN(0);
    const index_t position = min(take_digit(&image, image_columns), g.n - 1);
    entry_t columns_of_b[B_LOADS], steps_of_b[B_LOADS];
    EACH(e, B_LOADS) {
        // A work-item that reads along k has several columns, and they share the one image.
        const index_t column = OF_WEIGHTS ? min(left + B_COLUMN(e), g.n - 1) : position;
        if (e > 0 && B_COLUMN(e) == B_COLUMN(e - 1))
            columns_of_b[e] = columns_of_b[e - 1];
        else
            columns_of_b[e] = COLUMN_ENTRY(&g, digits_of(g.COLUMN_SHAPE, column));
    }
    // As an integer, so that the compiler does not redo this 64-bit sum for every load.
    const long image_offset = g.b_offset + b_start + min(image, images - 1) * g.b_batch[1];
    input_t b = (input_t)((size_t)b_base + image_offset * sizeof(STORED));

    __local entry_t ring[RING];
    __local index_t skip_ring[OF_WEIGHTS ? RING : 1];
    index_t skips[A_LOADS];
    FILL_RING(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    READ_RING(0);
#else
    input_t b = b_base + g.b_offset + b_start + k_first * g.b_step;
    index_t b_at[B_LOADS];
    EACH(e, B_LOADS)
    b_at[e] = min(left + B_COLUMN(e), g.n - 1) * g.b_column + B_STEP(e) * g.b_step;
#endif

    scalar_t a_next[A_LOADS], b_next[B_LOADS];
    EACH(e, A_LOADS) a_next[e] = k_first + A_STEP(e) >= start ? READ_A(e) : 0;
    EACH(e, B_LOADS) b_next[e] = k_first + B_STEP(e) >= start ? READ_B(e) : 0;

    EACH(i, ROWS) EACH(j, COLUMNS / 4) sums[i][j] = 0;

    index_t loaded = DEPTH;
    do {
        STORE_TILES(side);
        // Loads that follow the barrier get moved behind the arithmetic that should hide them.
        if (loaded < steps) {
            a += DEPTH * g.a_step;
#if IS_CONV
            READ_RING(loaded & (RING - 1));
#endif
            EACH(e, A_LOADS) a_next[e] = READ_A(e);
#if IS_CONV
            if ((loaded & (ITEMS - 1)) == DEPTH) FILL_RING(loaded - DEPTH + ITEMS);
#else
            b += DEPTH * g.b_step;
#endif
            EACH(e, B_LOADS) b_next[e] = READ_B(e);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        MULTIPLY_TILES(side);
        side ^= 1;
        loaded += DEPTH;
    } while (loaded <= steps);
#ifdef IS_SUM
    if (term == 0) {
        EACH(i, ROWS) EACH(j, COLUMNS / 4) first_sums[i][j] = sums[i][j];
        TURN_TO(g, second_term);
        a_base = c_base, b_base = d_base;
    }
    }
    EACH(i, ROWS) EACH(j, COLUMNS / 4) {
        const vector_t first = first_sums[i][j], second = sums[i][j];
        sums[i][j] = second_term.is_subtracted ? first - second : first + second;
    }
#endif

#ifdef SKIPS_PADDING
    vector_t probe = 0;
    if (SKIPS_PADDING) EACH(i, ROWS) EACH(j, COLUMNS / 4) probe += sums[i][j];
    // One copy of the slow loop serves every run, and no register is indexed by a variable.
#pragma unroll 1
    for (int turn = 0; any(isnan(probe)) && turn < ROWS * COLUMNS / 4; turn++) {
        index_t image = left + 4 * (turn / ROWS * ITEMS_N + x);
        const index_t column = take_digit(&image, image_columns);
        const index_t row = top + 4 * (turn % ROWS / 4 * ITEMS_M + y) + turn % 4;
        if (row >= g.m || image >= images) continue;
        vector_t run = 0;
        EACH(i, ROWS) EACH(j, COLUMNS / 4) run = turn == j * ROWS + i ? sums[i][j] : run;
        run = without_padding(&g, a_base + g.a_offset + a_start + row * g.a_row,
                              b_base + g.b_offset + b_start + image * g.b_batch[1], column, start,
                              end, run);
        EACH(i, ROWS) EACH(j, COLUMNS / 4) sums[i][j] = turn == j * ROWS + i ? run : sums[i][j];
    }
#endif

    UNROLL for (int j = 0; j < COLUMNS / 4; j++) {
        index_t column = left + 4 * (j * ITEMS_N + x), owner = batch;
#if IS_CONV
        index_t image = column;
        column = take_digit(&image, image_columns);
        owner = min(image, images) * g.groups + batch;
#endif
        UNROLL for (int i = 0; i < ROWS; i++) {
            const index_t row = top + 4 * (i / 4 * ITEMS_M + y) + i % 4;
            if (row < g.m && column < g.n && owner < g.batches)
                EMIT(g, part, owner, row, column, sums[i][j]);
        }
    }
}
