// Many small matrices on a CPU. A work-item takes `tile_m` whole products, one after another. For
// each LANES columns it copies b to local memory, and runs ROWS rows of a over them at a time.
//
// Given: ROWS, LANES, and MAX_DEPTH, which k does not exceed.

typedef JOIN(WORKING, LANES) register_t;

#if LANES == 4
#define FIRST_LANES(run) (run).s0123
#define WIDEN(lanes) (vector_t)(lanes, lanes, lanes, lanes)
#elif LANES == 8
#define FIRST_LANES(run) (run).lo
#define WIDEN(lanes) (vector_t)(lanes, lanes)
#else
#define FIRST_LANES(run) (run)
#define WIDEN(lanes) (lanes)
#endif

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void product(PRODUCT_PARAMS) {
    __local register_t panel[MAX_DEPTH];
    const input_t b = b_base + g.b_offset;
    const index_t first_batch = get_global_id(0) * g.tile_m;
    const index_t end = min(g.batches, first_batch + g.tile_m);
#pragma unroll 1
    for (int k = 0; k < g.k; k++) panel[k] = 0;
#pragma unroll 1
    for (index_t batch = first_batch; batch < end; batch++) {
        LOCATE_BATCH(g, batch);
#pragma unroll 1
        for (int left = 0; left < g.n; left += LANES) {
            const int width = min((int)g.n - left, LANES);
            const mask_t is_used = CONVERT(VECTOR(MASK))(LANE_NUMBERS < width);
#pragma unroll 1
            for (int k = 0; k < g.k; k++) {
                const index_t at = b_start + k * g.b_step + left * g.b_column;
                if (g.b_column == 1 && at + 16 <= g.b_high) {
                    panel[k] = FIRST_LANES(select((vector_t)0, READ_VECTOR(b + at), is_used));
                    continue;
                }
#pragma unroll 1
                for (int j = 0; j < width; j++)
                    ((__local scalar_t *)(panel + k))[j] = READ(b, at + j * g.b_column);
            }
#pragma unroll 1
            for (int top = 0; top < g.m; top += ROWS) {
                input_t a[ROWS];
                register_t sums[ROWS], finished_rows[ROWS];
#pragma unroll
                for (int i = 0; i < ROWS; i++) {
                    a[i] = a_base + g.a_offset + a_start + min(top + i, (int)g.m - 1) * g.a_row;
                    sums[i] = 0;
                }
#pragma unroll 1
                for (long k = 0; k < g.k; k++) {
#pragma unroll
                    for (int i = 0; i < ROWS; i++) {
                        const register_t factor = READ(a[i], k * g.a_step);
                        sums[i] = MULTIPLY_ADD(factor, panel[k], sums[i]);
                    }
                }
                // Only this copy is indexed by a variable, so the sums stay in registers.
#pragma unroll
                for (int i = 0; i < ROWS; i++) finished_rows[i] = sums[i];
#pragma unroll 1
                for (int i = 0; i < min(ROWS, (int)g.m - top); i++)
                    EMIT(g, 0, batch, top + i, left, WIDEN(finished_rows[i]));
            }
        }
    }
}
