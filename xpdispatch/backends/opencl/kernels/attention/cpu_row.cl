// Attention on a CPU for too few queries to fill a vector, as in decoding. Lanes run along a line,
// and keys and values are read where they lie, WIDTH lines at a time.

#define RUNS(width) CEIL_DIV(width, WIDTH)

INLINE scalar_t sum_of_lanes(vector_t x) {
#if WIDTH == 16
    const JOIN(WORKING, 8) eight = x.lo + x.hi;
#else
    const vector_t eight = x;
#endif
    const JOIN(WORKING, 4) four = eight.lo + eight.hi;
    return (four.x + four.z) + (four.y + four.w);
}

__kernel void attend(PARAMETERS) {
    const Task task = FIND_TASK();
    const Lines *keys = &task.other[0], *values = &task.other[1];
    vector_t own[OWN][RUNS(KEY_WIDTH)], sums[OWN][RUNS(VALUE_WIDTH)], totals[OWN];
    scalar_t peak[OWN];
    for (int i = 0; i < task.owned; i++) {
        input_t line = line_at(&task.own[0], i, SHARE);
        for (int k = 0; k < RUNS(KEY_WIDTH); k++)
            own[i][k] = read_run(line, task.own[0].step, k * WIDTH, KEY_WIDTH);
        for (int k = 0; k < RUNS(VALUE_WIDTH); k++) sums[i][k] = 0;
        peak[i] = HIDDEN, totals[i] = 0;
    }

    for (int first = task.begin; first < task.end; first += WIDTH) {
        for (int j = first + WIDTH; j < min(first + 2 * WIDTH, task.end); j++) {
            EACH(k, RUNS(KEY_WIDTH)) PREFETCH(line_at(keys, j, 1) + k * WIDTH);
            EACH(k, RUNS(VALUE_WIDTH)) PREFETCH(line_at(values, j, 1) + k * WIDTH);
        }
        for (int i = 0; i < task.owned; i++) {
            const int end = problem.is_causal ? min(task.end, i / SHARE + 1) : task.end;
            const int count = min(WIDTH, end - first);
            vector_t scores = HIDDEN;
            scalar_t highest = peak[i];
            for (int j = 0; j < count; j++) {
                input_t line = line_at(keys, first + j, 1);
                vector_t products = 0;
                EACH(k, RUNS(KEY_WIDTH))
                products = FMA(own[i][k], read_run(line, keys->step, k * WIDTH, KEY_WIDTH), products);
                const long offset = MASK_ROW(i) + MASK_COLUMN(first + j);
                const scalar_t score = masked(sum_of_lanes(products) * scale, task.mask, offset);
                LANE(scores, j) = score;
                highest = score > highest ? score : highest;
            }
            const scalar_t base = FINITE(highest);
            const vector_t kept = power((vector_t)((peak[i] - base) * LOG2E));
            scores = power((scores - base) * LOG2E);
            totals[i] = FMA(totals[i], kept, scores);
            peak[i] = highest;

            vector_t added[RUNS(VALUE_WIDTH)];
            EACH(k, RUNS(VALUE_WIDTH)) added[k] = 0;
            for (int j = 0; j < count; j++) {
                input_t line = line_at(values, first + j, 1);
                EACH(k, RUNS(VALUE_WIDTH)) {
                    const vector_t run = read_run(line, values->step, k * WIDTH, VALUE_WIDTH);
                    added[k] = FMA(LANE(scores, j), run, added[k]);
                }
            }
            EACH(k, RUNS(VALUE_WIDTH)) sums[i][k] = FMA(sums[i][k], kept, added[k]);
        }
    }

    for (int i = 0; i < task.owned; i++) {
        const long place = OWN_PLACE(task, i);
        const scalar_t total = sum_of_lanes(totals[i]);
        FINISH_QUERY(place, peak[i], total);
        for (int k = 0; k < VALUE_WIDTH; k++) {
            if (problem.parts == 1)
                WRITE(out, place * VALUE_WIDTH + k, LANE(sums[i], k) * RECIPROCAL(total));
            else
                PART_OF(place, task.part)[k] = LANE(sums[i], k);
        }
    }
}
