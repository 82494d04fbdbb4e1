// GEMM and conv on a CPU. One work-item computes a tile_m x tile_n tile of the result, and uses
// local memory as scratch that stays in its core's cache. For each `depth` steps of k it packs
// b into panels, 16 columns wide, and runs a register tile over them for each strip of ROWS
// rows of a. Each such block of k is summed apart and then added to the tile's sums.
//
// Given: a register tile of ROWS x VECTORS vectors of LANES elements, and the scratch sizes
// MAX_DEPTH, PANEL_VECTORS and SUM_VECTORS.

typedef JOIN(WORKING, LANES) register_t;
#define COLUMNS (VECTORS * LANES)

// OpenCL's own prefetch() does nothing on PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p)
#endif
#define LINE_ELEMENTS (64 / (int)sizeof(STORED))

INLINE void copy_run(__local scalar_t *to, input_t from, index_t stride, int count) {
    int i = 0;
    if (stride == 1) {
#pragma unroll 1
        for (; i + 16 <= count; i += 16) vstore16(READ_VECTOR(from + i), 0, to + i);
    }
#pragma unroll 1
    for (; i < count; i++) to[i] = READ(from, i * stride);
}

// Copy `height` x `width` elements to rows that are `pitch` apart.
INLINE void copy_block(__local scalar_t *to, int pitch, input_t from, index_t down,
                       index_t across, int height, int width) {
    // The inner loop follows memory, unless that would make it very short.
    if (min(height, width) < 4 ? width >= height : abs(across) <= abs(down)) {
#pragma unroll 1
        for (int i = 0; i < height; i++) copy_run(to + i * pitch, from + i * down, across, width);
        return;
    }
#pragma unroll 1
    for (int j = 0; j < width; j++) {
#pragma unroll 4
        for (int i = 0; i < height; i++) to[i * pitch + j] = READ(from, i * down + j * across);
    }
}

#if !IS_CONV

INLINE void pack_matrix(__local vector_t *panels, int pitch, input_t b, index_t step,
                        index_t across, int depth, int width) {
    // Whole rows at a time, so that the hardware sees one stream.
    const int dense = across == 1 ? width / 16 : 0;
    if (dense) {
#pragma unroll 1
        for (int k = 0; k < depth; k++) {
#pragma unroll 1
            for (int j = 0; j < dense; j++) {
                PREFETCH(b + (long)(k + 8) * step + 16 * j);
                panels[j * pitch + k] = READ_VECTOR(b + k * step + 16 * j);
            }
        }
    }
#pragma unroll 1
    for (int j = dense; 16 * j < width; j++)
        copy_block((__local scalar_t *)(panels + j * pitch), 16, b + 16 * j * across, step,
                   across, depth, min(16, width - 16 * j));
}

// One row of a times b, which is read once and so is not packed. Step k goes to partial sum
// k % 16 and the 16 are folded in halves, whichever way b lies in memory.
INLINE void multiply_row(__local vector_t *sums, __local vector_t *scratch,
                         __local const scalar_t *a, input_t b, index_t step, index_t across,
                         int depth, int width) {
    if (across == 1 && width >= 16 && step != 1) {
        const int vectors = CEIL_DIV(width, 16), whole = width / 16;
#pragma unroll 1
        for (int lane = 0; lane < 16; lane++) {
            __local vector_t *partial = scratch + lane * vectors;
#pragma unroll 1
            for (int j = 0; j < vectors; j++) partial[j] = 0;
#pragma unroll 1
            for (int k = lane; k < depth; k += 16) {
                const vector_t factor = a[k];
                input_t row = b + k * step;
#pragma unroll 1
                for (int j = 0; j < whole; j++) {
                    PREFETCH(row + 16 * (long)step + 16 * j);
                    partial[j] = MULTIPLY_ADD(factor, READ_VECTOR(row + 16 * j), partial[j]);
                }
                __local scalar_t *rest = (__local scalar_t *)partial;
#pragma unroll 1
                for (int j = 16 * whole; j < width; j++)
                    rest[j] = MULTIPLY_ADD(a[k], READ(row, j), rest[j]);
            }
        }
#pragma unroll 1
        for (int upper = 8 * vectors; upper >= vectors; upper /= 2) {
#pragma unroll 1
            for (int j = 0; j < upper; j++) scratch[j] = ADD(scratch[j], scratch[upper + j]);
        }
#pragma unroll 1
        for (int j = 0; j < vectors; j++) sums[j] = ADD(sums[j], scratch[j]);
        return;
    }
#pragma unroll 1
    for (int j = 0; j < width; j++) {
        input_t column = b + j * across;
        vector_t partial = 0;
#pragma unroll 1
        for (int k = 0; k < depth; k += 16) {
            vector_t values;
            if (step == 1 && k + 16 <= depth) {
                PREFETCH(column + across + k);
                values = READ_VECTOR(column + k);
            } else {
                const indices_t is_used = LANE_NUMBERS < depth - k;
                const indices_t offsets = ((LANE_NUMBERS + k) & is_used) * step;
                values = select((vector_t)0, GATHER(column, offsets),
                                CONVERT(VECTOR(MASK))(is_used));
            }
            partial = MULTIPLY_ADD(vload16(0, a + k), values, partial);
        }
        const JOIN(WORKING, 8) eight = ADD(partial.lo, partial.hi);
        const JOIN(WORKING, 4) four = ADD(eight.lo, eight.hi);
        const JOIN(WORKING, 2) two = ADD(four.lo, four.hi);
        __local scalar_t *sum = (__local scalar_t *)sums + j;
        *sum = ADD(*sum, ADD(two.lo, two.hi));
    }
}

#endif

// Add a strip of a times COLUMNS packed columns to the sums.
INLINE void multiply_tile(__local register_t *sums, int sum_pitch, __local const scalar_t *strip,
                          __local const register_t *panel, int panel_pitch, int depth) {
    const int per_panel = 16 / LANES;
    register_t tile[ROWS][VECTORS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
#pragma unroll
        for (int j = 0; j < VECTORS; j++) tile[i][j] = 0;
    }
#pragma unroll 4
    for (long k = 0; k < depth; k++) {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const register_t factor = strip[i * MAX_DEPTH + k];
#pragma unroll
            for (int j = 0; j < VECTORS; j++) {
                const long at = (j / per_panel * panel_pitch + k) * per_panel + j % per_panel;
                tile[i][j] = MULTIPLY_ADD(factor, panel[at], tile[i][j]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            sums[i * sum_pitch + j] = ADD(sums[i * sum_pitch + j], tile[i][j]);
    }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void product(PRODUCT_PARAMS) {
    __local vector_t panels[PANEL_VECTORS], sums[SUM_VECTORS], strip_vectors[ROWS * MAX_DEPTH / 16];
    __local scalar_t *strip = (__local scalar_t *)strip_vectors;

    index_t batch = get_global_id(0);
    const index_t top = take_digit(&batch, g.tiles_m) * g.tile_m;
    const index_t left = take_digit(&batch, g.tiles_n) * g.tile_n;
    const index_t part = take_digit(&batch, g.parts);
    const int height = min(g.tile_m, g.m - top), width = min(g.tile_n, g.n - left);
    LOCATE_BATCH(g, batch);
    input_t a = a_base + g.a_offset + a_start + top * g.a_row;
    input_t b = b_base + g.b_offset;

    const bool is_row = !IS_CONV && g.tile_m == 1;
    const int pitch = CEIL_DIV(width, max(16, COLUMNS)) * max(1, COLUMNS / 16);
    const int sum_rows = is_row ? 1 : CEIL_DIV(height, ROWS) * ROWS;
#pragma unroll 1
    for (int i = 0; i < sum_rows * pitch; i++) sums[i] = 0;
    // One spare vector per panel keeps the panels out of each other's cache sets.
    const int panel_pitch = g.depth + 1;
    // Lanes and rows past the edge reach no result, but leftover subnormals would be slow.
    if (!is_row) {
#pragma unroll 1
        for (int i = width / 16 * panel_pitch; i < pitch * panel_pitch; i++) panels[i] = 0;
#pragma unroll 1
        for (int i = height; i < ROWS; i++) {
#pragma unroll 1
            for (int j = 0; 16 * j < g.depth; j++) strip_vectors[i * (MAX_DEPTH / 16) + j] = 0;
        }
    }

    const index_t end = min(g.k, (part + 1) * g.part_depth);
#pragma unroll 1
    for (index_t k = part * g.part_depth; k < end; k += g.depth) {
        const int depth = min(g.depth, end - k);
#if OF_WEIGHTS
        pack_taps(&g, panels, panel_pitch, b, b_start, left, width, k, depth);
#elif IS_CONV
#pragma unroll 1
        for (int j = 0; 16 * j < width; j++)
            pack_windows(&g, panels + j * panel_pitch, b, b_start, left + 16 * j, k, depth);
#else
        input_t block = b + b_start + k * g.b_step + left * g.b_column;
        if (is_row) {
            strip_vectors[(depth - 1) / 16] = 0;
            copy_run(strip, a + k * g.a_step, g.a_step, depth);
            multiply_row(sums, panels, strip, block, g.b_step, g.b_column, depth, width);
            continue;
        }
        pack_matrix(panels, panel_pitch, block, g.b_step, g.b_column, depth, width);
#endif
        const int tiles = CEIL_DIV(width, COLUMNS), rows_per_tile = CEIL_DIV(ROWS, tiles);
#pragma unroll 1
        for (int i = 0; i < height; i += ROWS) {
            input_t rows = a + i * g.a_row + k * g.a_step;
            const int strip_rows = min(ROWS, height - i);
#if OF_WEIGHTS
            index_t image = k, position = take_digit(&image, g.windows);
            rows += image * g.a_skip;
            input_t from = rows;
#pragma unroll 1
            for (int done = 0, run; done < depth; done += run, position = 0) {
                run = min(g.windows - position, (index_t)(depth - done));
                copy_block(strip + done, MAX_DEPTH, from, g.a_row, g.a_step, strip_rows, run);
                from += run * g.a_step + g.a_skip;
            }
#else
            copy_block(strip, MAX_DEPTH, rows, g.a_row, g.a_step, strip_rows, depth);
#endif
            // The next strip is fetched a few rows per tile, behind the arithmetic.
            int next = g.a_step == 1 ? ROWS : 2 * ROWS;
#pragma unroll 1
            for (int j = 0; j < tiles; j++) {
                const int stop = min(next + rows_per_tile, min(2 * ROWS, height - i));
#pragma unroll 1
                for (; next < stop; next++) {
#pragma unroll 1
                    for (int at = 0; at < depth + LINE_ELEMENTS; at += LINE_ELEMENTS)
                        PREFETCH(rows + next * g.a_row + at);
                }
                const int column = j * COLUMNS;
                multiply_tile((__local register_t *)(sums + i * pitch) + j * VECTORS,
                              pitch * (16 / LANES), strip,
                              (__local register_t *)(panels + column / 16 * panel_pitch) +
                                  column % 16 / LANES,
                              panel_pitch, depth);
            }
        }
    }

#pragma unroll 1
    for (int i = 0; i < height; i++) {
#pragma unroll 1
        for (int j = 0; 16 * j < width; j++)
            EMIT(g, part, batch, top + i, left + 16 * j, sums[i * pitch + j]);
    }
}
