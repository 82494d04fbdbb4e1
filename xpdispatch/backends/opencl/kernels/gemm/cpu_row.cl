// A vector times a matrix on a CPU. The matrix is read once, so it is not packed. A work-item
// computes `tile_n` results, and reads STREAMS rows or columns side by side, which keeps more of
// memory busy than one would.
//
// Each `depth` steps of k are summed apart, in 16 lanes that are then folded in halves. Step k goes
// to lane k % 16, but the last steps, if they are fewer than 16, to the last lanes. That holds
// whichever way b lies in memory.
//
// Given: STREAMS, and the scratch sizes MAX_DEPTH and MAX_VECTORS.

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define LOOP _Pragma("unroll 1") for

// Add `count` rows, 16 apart, to one lane's sums. The last vector overlaps the one before it.
INLINE void add_rows(__local vector_t *sums, __local const scalar_t *a, input_t b, long step,
                     int count, int width) {
    LOOP (int j = 0; 16 * j < width; j++) {
        const input_t from = b + min(16 * j, width - 16);
        vector_t sum = sums[j];
        EACH(i, count)
        sum = MULTIPLY_ADD((vector_t)a[16 * i], READ_VECTOR(from + 16 * i * step), sum);
        sums[j] = sum;
    }
}

// For a matrix with dense rows of 16 elements or more.
INLINE void multiply_rows(__local scalar_t *totals, __local vector_t *lanes,
                          __local const scalar_t *a, input_t b, long step, int depth, int width) {
    const int vectors = CEIL_DIV(width, 16), whole = depth / 16 * 16;
    LOOP (int j = 0; j < 16 * vectors; j++) lanes[j] = 0;
    int k = 0;
    LOOP (; k + 16 * STREAMS <= depth; k += 16 * STREAMS)
        LOOP (int i = k; i < k + 16; i++)
            add_rows(lanes + i % 16 * vectors, a + i, b + i * step, step, STREAMS, width);
    LOOP (; k < depth; k++) {
        const int lane = k < whole ? k % 16 : 16 - (depth - k);
        add_rows(lanes + lane * vectors, a + k, b + k * step, step, 1, width);
    }
    LOOP (int upper = 8 * vectors; upper >= vectors; upper /= 2)
        LOOP (int j = 0; j < upper; j++) lanes[j] = ADD(lanes[j], lanes[upper + j]);
    vstore16(lanes[vectors - 1], 0, (__local scalar_t *)lanes + width - 16);
    LOOP (int j = 0; j < vectors; j++) vstore16(ADD(vload16(j, totals), lanes[j]), j, totals);
}

// For `count` columns that are `across` apart. Unless `is_dense`, their elements are gathered.
INLINE void multiply_columns(__local scalar_t *totals, __local const scalar_t *a, input_t b,
                             index_t step, long across, int depth, int count, bool is_dense) {
    vector_t lanes[STREAMS];
    EACH(i, count) lanes[i] = 0;
    LOOP (int k = 0; k + 16 <= depth; k += 16) EACH(i, count) {
        const input_t from = b + i * across + k * step;
        const vector_t values = is_dense ? READ_VECTOR(from) : GATHER(from, LANE_NUMBERS * step);
        lanes[i] = MULTIPLY_ADD(vload16(0, a + k), values, lanes[i]);
    }
    if (depth % 16) EACH(i, count) {
        const input_t from = b + i * across;
        const indices_t steps = max(LANE_NUMBERS + (depth - 16), (indices_t)0);
        const vector_t values =
            is_dense ? READ_VECTOR(from + depth - 16) : GATHER(from, steps * step);
        lanes[i] = select(MULTIPLY_ADD(vload16(0, a + depth - 16), values, lanes[i]), lanes[i],
                          CONVERT(VECTOR(MASK))(LANE_NUMBERS < 16 - depth % 16));
    }
    EACH(i, count) {
        const JOIN(WORKING, 8) eight = ADD(lanes[i].lo, lanes[i].hi);
        const JOIN(WORKING, 4) four = ADD(eight.lo, eight.hi);
        const JOIN(WORKING, 2) two = ADD(four.lo, four.hi);
        totals[i] = ADD(totals[i], ADD(two.lo, two.hi));
    }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void product(PRODUCT_PARAMS) {
    __local vector_t lanes[16 * MAX_VECTORS], sums[MAX_VECTORS], factors[1 + MAX_DEPTH / 16];
    // A sum of under 16 steps reads the vector in front of them.
    __local scalar_t *totals = (__local scalar_t *)sums, *a = (__local scalar_t *)(factors + 1);
    factors[0] = 0;

    index_t batch = get_global_id(0);
    const index_t left = take_digit(&batch, g.tiles_n) * g.tile_n;
    const index_t part = take_digit(&batch, g.parts);
    const int width = min(g.tile_n, g.n - left);
    LOCATE_BATCH(g, batch);
    LOOP (int j = 0; 16 * j < width; j++) sums[j] = 0;

    const index_t start = part * g.part_depth, end = min(g.k, start + g.part_depth);
    LOOP (index_t k = start; k < end; k += g.depth) {
        const int depth = min(g.depth, end - k);
        const input_t from = a_base + g.a_offset + a_start + k * g.a_step;
        const input_t b = b_base + g.b_offset + b_start + k * g.b_step + left * g.b_column;
        int done = 0;
        LOOP (; g.a_step == 1 && done + 16 <= depth; done += 16)
            vstore16(READ_VECTOR(from + done), 0, a + done);
        LOOP (; done < depth; done++) a[done] = READ(from, done * g.a_step);

        if (g.b_column == 1 && width >= 16) {
            multiply_rows(totals, lanes, a, b, g.b_step, depth, width);
            continue;
        }
        int j = 0;
        if (g.b_step == 1 && depth >= 16) {
            LOOP (; j + STREAMS <= width; j += STREAMS)
                multiply_columns(totals + j, a, b + j * g.b_column, 1, g.b_column, depth, STREAMS,
                                 true);
            LOOP (; j < width; j++)
                multiply_columns(totals + j, a, b + j * g.b_column, 1, 0, depth, 1, true);
        }
        LOOP (; j < width; j++)
            multiply_columns(totals + j, a, b + j * g.b_column, g.b_step, 0, depth, 1, false);
    }
    LOOP (int j = 0; 16 * j < width; j++) EMIT(g, part, batch, 0, left + 16 * j, sums[j]);
}
