// Products on a GPU that would leave a tile nearly empty: a vector times a matrix, many tiny
// matrices, depthwise conv. A team of `depth` work-items computes four neighbouring results.
// Member i sums steps i, i + depth, ... of k, and the team's sums are folded in halves.

#define STEPS_PER_BLOCK 64
#define STEPS_IN_FLIGHT (16 / (int)sizeof(scalar_t))
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product(PRODUCT_PARAMS) {
    __local vector_t shared[ITEMS];

    // Neighbouring work-items read neighbouring memory, whichever way the larger input lies.
    const bool along_k = !IS_CONV && g.tiles_n == 1 && g.m > 4 ? A_ALONG_K : B_ALONG_K;
    const int item = get_local_id(0), members = g.depth, teams = ITEMS / members;
    const int member = along_k ? item % members : item / teams;
    const int team = along_k ? item / members : item % teams;
    const int member_pitch = along_k ? 1 : teams;

    index_t batch = get_group_id(0) * teams + team;
    const index_t column = take_digit(&batch, g.tiles_n) * 4;
    const index_t row = take_digit(&batch, g.m);
    const index_t part = take_digit(&batch, g.parts);
    const bool is_used = batch < g.batches;

    vector_t total = 0;
    if (is_used) {
        LOCATE_BATCH(g, batch);
        input_t a = a_base + g.a_offset + a_start + row * g.a_row;
        input_t b = b_base + g.b_offset + b_start;
        const index_t end = min(g.k, (part + 1) * g.part_depth);
        index_t k = part * g.part_depth + member;
#if IS_CONV
#define LOCATE_COLUMN(j) COLUMN_PLACE(&g, digits_of(g.COLUMN_SHAPE, min(column + j, g.n - 1)))
#define READ_B(j) read_tap(&g, b, columns[j], place)
        const Digits stride = digits_of(g.STEP_SHAPE, members);
        Digits step = digits_of(g.STEP_SHAPE, k);
        const Place
#else
#define LOCATE_COLUMN(j) (min(column + j, g.n - 1) * g.b_column)
#define READ_B(j) READ(b, columns[j] + k * g.b_step)
        const index_t
#endif
            columns[4] = {LOCATE_COLUMN(0), LOCATE_COLUMN(1), LOCATE_COLUMN(2), LOCATE_COLUMN(3)};
        while (k < end) {
            const index_t stop = min(end, k + STEPS_PER_BLOCK * members);
            vector_t block = 0;
#if !IS_CONV
            // Left to itself, a compiler waits for each step's loads before it starts the next's.
            while (k + (STEPS_IN_FLIGHT - 1) * members < stop) {
                vector_t values[STEPS_IN_FLIGHT];
                scalar_t factors[STEPS_IN_FLIGHT];
                EACH(i, STEPS_IN_FLIGHT) {
                    values[i] = (vector_t)(READ_B(0), READ_B(1), READ_B(2), READ_B(3));
                    factors[i] = READ(a, k * g.a_step);
                    k += members;
                }
                EACH(i, STEPS_IN_FLIGHT)
                block = MULTIPLY_ADD((vector_t)factors[i], values[i], block);
            }
#elif !IS_CPU
#pragma unroll 4
#endif
            for (; k < stop; k += members) {
                index_t a_at = k * g.a_step;
#if IS_CONV
                const Place place = STEP_PLACE(&g, step);
                if (OF_WEIGHTS) a_at += step.outer * g.a_skip;
                step = add_digits(g.STEP_SHAPE, step, stride);
#endif
                const vector_t values = (vector_t)(READ_B(0), READ_B(1), READ_B(2), READ_B(3));
                block = MULTIPLY_ADD((vector_t)READ(a, a_at), values, block);
            }
            total = ADD(total, block);
        }
    }

    shared[item] = total;
    for (int upper = members / 2; upper > 0; upper /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < upper) shared[item] = ADD(shared[item], shared[item + upper * member_pitch]);
    }
    if (!is_used || member != 0) return;
    total = shared[item];
#ifdef SKIPS_PADDING
    if (SKIPS_PADDING && any(isnan(total))) {
        LOCATE_BATCH(g, batch);
        const index_t start = part * g.part_depth;
        total = without_padding(&g, a_base + g.a_offset + a_start + row * g.a_row,
                                b_base + g.b_offset + b_start, column, start,
                                min(g.k, start + g.part_depth), total);
    }
#endif
    EMIT(g, part, batch, row, column, total);
}
