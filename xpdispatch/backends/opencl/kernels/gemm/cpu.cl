// GEMM and conv on a CPU. One work-item computes a tile_m x tile_n tile of the result, and uses
// local memory as scratch that stays in its core's cache. For each `depth` steps of k it packs
// b into panels, 16 columns wide, and runs a register tile over them for each strip of ROWS
// rows of a. Each such block of k is summed apart and then added to the tile's sums, which
// are stored as the last block finishes them.
//
// Given: a register tile of ROWS x VECTORS vectors of LANES elements, and the scratch sizes
// MAX_DEPTH, PANEL_VECTORS and SUM_VECTORS.

typedef JOIN(WORKING, LANES) register_t;
#define COLUMNS (VECTORS * LANES)
#define SPAN (COLUMNS > 16 ? COLUMNS : 16)  // The columns that are finished together.

#define LINE_ELEMENTS (64 / (int)sizeof(STORED))

// Four rounds of unzipping move each lane's number into its row's, and the other way round.
INLINE void transpose(vector_t *rows) {
#pragma unroll
    for (int turn = 0; turn < 4; turn++) {
        vector_t next[16];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            next[i] = (vector_t)(rows[2 * i].even, rows[2 * i + 1].even);
            next[i + 8] = (vector_t)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < 16; i++) rows[i] = next[i];
    }
}

#if IS_HALF
#define READ_LANES(lanes, p) LOAD_HALVES(lanes, p)
#else
#define READ_LANES(lanes, p) CONVERT(JOIN(WORKING, lanes))(vload##lanes(0, p))
#endif
#define COPY_LANES(lanes, at) vstore##lanes(READ_LANES(lanes, from + (at)), 0, to + (at))

// The last vector of a run overlaps the one before it.
INLINE void copy_run(__local scalar_t *to, input_t from, index_t stride, int count) {
    if (stride != 1 || count < 4) {
#pragma unroll 1
        for (int i = 0; i < count; i++) to[i] = READ(from, i * stride);
    } else if (count >= 16) {
#pragma unroll 1
        for (int i = 0; i < count - 16; i += 16) COPY_LANES(16, i);
        COPY_LANES(16, count - 16);
    } else {
#pragma unroll 1
        for (int i = 0; i < count - 4; i += 4) COPY_LANES(4, i);
        COPY_LANES(4, count - 4);
    }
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

// Copy `height` rows of at most 16 elements, given the first 16 neighbours down each column.
// The rows' other lanes repeat their last element.
INLINE void copy_transposed(__local vector_t *to, int pitch, input_t from, index_t across,
                            int height, int width) {
    vector_t block[16];
#pragma unroll
    for (int j = 0; j < 16; j++) {
        input_t column = from + min(j, width - 1) * across;
        PREFETCH(column + 48);
        block[j] = READ_VECTOR(column);
    }
    transpose(block);
#pragma unroll
    for (int i = 0; i < height; i++) to[i * pitch] = block[i];
}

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
    for (int j = dense; 16 * j < width; j++) {
        __local vector_t *panel = panels + j * pitch;
        input_t from = b + 16 * j * across;
        const int columns = min(16, width - 16 * j);
        if (step == 1 && depth >= 16 && columns >= 4) {
#pragma unroll 1
            for (int k = 0; k < depth; k += 16) {
                const int at = min(k, depth - 16);
                copy_transposed(panel + at, 1, from + at, across, 16, columns);
            }
        } else {
            copy_block((__local scalar_t *)panel, 16, from, step, across, depth, columns);
        }
    }
}

#endif

// Multiply a strip of a by `vectors` registers of packed columns, and begin or add to the sums.
INLINE void multiply_tile(__local register_t *sums, int sum_pitch, __local const scalar_t *strip,
                          __local const register_t *panel, int panel_pitch, int depth,
                          int vectors, bool is_first) {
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
            for (int j = 0; j < vectors; j++) {
                const long at = (j / per_panel * panel_pitch + k) * per_panel + j % per_panel;
                tile[i][j] = MULTIPLY_ADD(factor, panel[at], tile[i][j]);
            }
        }
    }
    if (!is_first) {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
#pragma unroll
            for (int j = 0; j < vectors; j++) tile[i][j] = ADD(sums[i * sum_pitch + j], tile[i][j]);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
#pragma unroll
        for (int j = 0; j < vectors; j++) sums[i * sum_pitch + j] = tile[i][j];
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

    const int pitch = CEIL_DIV(width, SPAN) * (SPAN / 16);
    // One spare vector per panel keeps the panels out of each other's cache sets.
    const int panel_pitch = g.depth + 1;
    // Lanes and rows past the edge reach no result, but leftover subnormals would be slow.
#pragma unroll 1
    for (int i = width / 16 * panel_pitch; i < pitch * panel_pitch; i++) panels[i] = 0;
#pragma unroll 1
    for (int i = height; i < ROWS; i++) {
#pragma unroll 1
        for (int j = 0; 16 * j < g.depth; j++) strip_vectors[i * (MAX_DEPTH / 16) + j] = 0;
    }

    const index_t start = part * g.part_depth, end = min(g.k, start + g.part_depth);
    index_t k = start;
#pragma unroll 1
    do {
        const int depth = min(g.depth, end - k);
        const bool is_first = k == start, is_last = k + depth == end;
#if OF_WEIGHTS
        if (depth) pack_taps(&g, panels, panel_pitch, b, b_start, left, width, k, depth);
#elif IS_CONV
#pragma unroll 1
        for (int j = 0; depth && 16 * j < width; j++)
            pack_windows(&g, panels + j * panel_pitch, b, b_start, left + 16 * j, k, depth);
#else
        input_t block = b + b_start + k * g.b_step + left * g.b_column;
        pack_matrix(panels, panel_pitch, block, g.b_step, g.b_column, depth, width);
#endif
        const int tiles = CEIL_DIV(width, SPAN), rows_per_tile = CEIL_DIV(ROWS, tiles);
#pragma unroll 1
        for (int i = 0; i < height; i += ROWS) {
            input_t rows = a + i * g.a_row + k * g.a_step;
            const int strip_rows = min(ROWS, height - i);
#if OF_WEIGHTS
            index_t image = k, position = take_digit(&image, max(g.windows, (index_t)1));
            rows += image * g.a_skip;
            input_t from = rows;
#pragma unroll 1
            for (int done = 0, run; done < depth; done += run, position = 0) {
                run = min(g.windows - position, (index_t)(depth - done));
                copy_block(strip + done, MAX_DEPTH, from, g.a_row, g.a_step, strip_rows, run);
                from += run * g.a_step + g.a_skip;
            }
#else
#if !IS_CONV
            if (g.a_row == 1 && top + i + 16 <= g.m && depth >= 4) {
#pragma unroll 1
                for (int j = 0; j < depth; j += 16)
                    copy_transposed(strip_vectors + j / 16, MAX_DEPTH / 16, rows + j * g.a_step,
                                    g.a_step, ROWS, min(16, depth - j));
            } else
#endif
                copy_block(strip, MAX_DEPTH, rows, g.a_row, g.a_step, strip_rows, depth);
#endif
            // The next strip is fetched a few rows per tile, behind the arithmetic.
            int next = g.a_step == 1 ? ROWS : 2 * ROWS;
#pragma unroll 1
            for (int column = 0; column < width; column += SPAN) {
                const int stop = min(next + rows_per_tile, min(2 * ROWS, height - i));
#pragma unroll 1
                for (; next < stop; next++) {
#pragma unroll 1
                    for (int at = 0; at < depth + LINE_ELEMENTS; at += LINE_ELEMENTS)
                        PREFETCH(rows + next * g.a_row + at);
                }
                // Sums of one block of k are done with at once, so all tiles share one place.
                const bool is_brief = is_first && is_last;
                __local vector_t *tile = is_brief ? sums : sums + i * pitch + column / 16;
                const int columns = min(SPAN, width - column);
                __local const vector_t *panel = panels + column / 16 * panel_pitch;
#define MULTIPLY(at, vectors)                                                                  \
    multiply_tile((__local register_t *)tile + (at), pitch * (16 / LANES), strip,              \
                  (__local const register_t *)panel + (at), panel_pitch, depth, vectors, is_first)
                if (COLUMNS > 16 && columns <= 16) {
                    MULTIPLY(0, 16 / LANES);
                } else {
#pragma unroll 1
                    for (int j = 0; j * COLUMNS < columns; j++) MULTIPLY(j * VECTORS, VECTORS);
                }
                // Stores that leave now drain while the next tile is multiplied.
#pragma unroll 1
                for (int j = 0; is_last && 16 * j < columns; j++) {
#pragma unroll 1
                    for (int row = 0; row < strip_rows; row++) {
                        const index_t at = left + column + 16 * j;
                        vector_t run = tile[row * pitch + j];
#ifdef SKIPS_PADDING
                        if (SKIPS_PADDING && any(isnan(run)))
                            run = without_padding(&g, a + (i + row) * g.a_row, b + b_start, at,
                                                  start, end, run);
#endif
                        EMIT(g, part, batch, top + i + row, at, run);
                    }
                }
            }
        }
        k += depth;
    } while (k < end);
}
