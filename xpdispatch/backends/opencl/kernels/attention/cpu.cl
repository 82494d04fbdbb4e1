// Attention on a CPU. A vector's lanes are own lines, so a softmax needs no work across lanes, and
// both products multiply vectors by single elements of the other side, COLUMNS at a time.

#define BLOCKS (OWN / WIDTH)
#define PADDED(width) ROUND_UP(width, COLUMNS)
#define PITCH(width) ROUND_UP(PADDED(width), WIDTH)

// Set `out[n]` to the sum over k of `vectors[k] * elements[n * to_next_n + k * to_next_k]`, plus
// `kept` times what it held, if `kept` is given.
INLINE void multiply(vector_t *out, const vector_t *kept, int count, const vector_t *vectors,
                     int depth, const scalar_t *elements, int to_next_n, int to_next_k) {
#pragma nounroll
    for (int n = 0; n < count; n += COLUMNS) {
        vector_t sums[COLUMNS];
        EACH(c, COLUMNS) sums[c] = 0;
#pragma nounroll  // Unrolled, the sums leave their registers.
        for (int k = 0; k < depth; k++) {
            const scalar_t *column = elements + (long)n * to_next_n + (long)k * to_next_k;
            EACH(c, COLUMNS) sums[c] = FMA(vectors[k], column[c * to_next_n], sums[c]);
        }
        EACH(c, COLUMNS) out[n + c] = kept ? FMA(out[n + c], *kept, sums[c]) : sums[c];
    }
}

#define DOTS(scores, own, other, width) multiply(scores, 0, count, own, width, other, PITCH(width), 1)
#define MIX(sums, kept, weights, other, width)                                                 \
    multiply(sums, &kept, width, weights, count, other, 1, PITCH(width))

// Copy WIDTH own lines from `first` on into lanes, with zeros for those from `end` on.
INLINE void transpose(vector_t *to, const Lines *lines, int first, int end, int width) {
    if (first + WIDTH > end)
        for (int k = 0; k < width; k++) to[k] = 0;
    for (int lane = 0; lane < min(WIDTH, end - first); lane++) {
        input_t line = line_at(lines, first + lane, OWN_SHARE);
#pragma nounroll
        for (int k = 0; k < width; k++) LANE(to[k], lane) = READ(line, k * lines->step);
    }
}

INLINE void pack(vector_t *to, const Lines *lines, int first, int end, int width) {
#pragma nounroll
    for (int j = 0; j < min(OTHER, PADDED(end - first)); j++) {
        input_t line = line_at(lines, min(first + j, end - 1), OTHER_SHARE);
        for (int k = 0; k < PITCH(width); k += WIDTH, to++)
            *to = k < width ? read_run(line, lines->step, k, width) : 0;
    }
}

INLINE void store_lane(__global STORED *to, vector_t *sums, int lane, scalar_t factor, int width) {
#pragma nounroll
    for (int k = 0; k < width; k++) WRITE(to, k, LANE(sums[k], lane) * factor);
}

__kernel void attend(PARAMETERS) {
    const Task task = FIND_TASK();
    const int blocks = min(BLOCKS, CEIL_DIV(task.owned - task.first, WIDTH));
    vector_t own[BLOCKS][KEY_WIDTH], sums[BLOCKS][PADDED(OUT_WIDTH)];
    vector_t first_tile[OTHER * PITCH(KEY_WIDTH) / WIDTH];
    vector_t second_tile[OTHER * PITCH(VALUE_WIDTH) / WIDTH];
    const scalar_t *firsts = (const scalar_t *)first_tile, *seconds = (const scalar_t *)second_tile;
#if PASS == FORWARD
    vector_t peak[BLOCKS], total[BLOCKS];
#else
    const vector_t all = 1;
    vector_t own_seconds[BLOCKS][VALUE_WIDTH];
#endif
#if PASS == OF_QUERIES
    vector_t statistics[3][BLOCKS];
#define STATISTIC(which) statistics[which][b]
#elif PASS == OF_KEYS
    vector_t value_sums[BLOCKS][PADDED(VALUE_WIDTH)];
    scalar_t statistics[3][OTHER];
#define STATISTIC(which) statistics[which][j]
#endif
#define READ_STATISTICS(at, line, count)                                                       \
    for (int i = 0; i < (count); i++) {                                                        \
        const long place = QUERY_PLACE(task, min((line) + i, (int)problem.queries * SHARE - 1)); \
        LANE(statistics[0][at], i) = peaks[place];                                             \
        LANE(statistics[1][at], i) = log_totals[place] * -LOG2E;                               \
        LANE(statistics[2][at], i) = centres[place];                                           \
    }

    for (int b = 0; b < blocks; b++) {
        const int top = task.first + b * WIDTH;
        transpose(own[b], &task.own[0], top, task.owned, KEY_WIDTH);
        for (int k = 0; k < PADDED(OUT_WIDTH); k++) sums[b][k] = 0;
#if PASS == FORWARD
        peak[b] = HIDDEN, total[b] = 0;
#else
        transpose(own_seconds[b], &task.own[1], top, task.owned, VALUE_WIDTH);
#endif
#if PASS == OF_QUERIES
        READ_STATISTICS(b, top, WIDTH);
#elif PASS == OF_KEYS
        for (int k = 0; k < PADDED(VALUE_WIDTH); k++) value_sums[b][k] = 0;
#endif
    }

    for (int first = task.begin; first < task.end; first += OTHER) {
        pack(first_tile, &task.other[0], first, task.end, KEY_WIDTH);
        pack(second_tile, &task.other[1], first, task.end, VALUE_WIDTH);
#if PASS == OF_KEYS
        READ_STATISTICS(0, first, OTHER);
#endif
        for (int b = 0; b < blocks; b++) {
            const int top = task.first + b * WIDTH;
            int count = min(OTHER, task.end - first);
            if (problem.is_causal && PASS != OF_KEYS)
                count = min(count, (top + WIDTH - 1) / SHARE + 1 - first);
            else if (problem.is_causal && top > (first + count - 1) / SHARE)
                count = 0;
            if (count <= 0) continue;

            vector_t scores[OTHER];
            DOTS(scores, own[b], firsts, KEY_WIDTH);
            for (int j = 0; j < count; j++) scores[j] *= scale;
#if MASKING != NO_MASK
            long own_offsets[WIDTH];
            for (int lane = 0; lane < WIDTH; lane++)
                own_offsets[lane] = QUERY_OF(MASK_ROW(top + lane), MASK_COLUMN(top + lane));
            for (int j = 0; j < count; j++) {
                mask_input_t line = task.mask + KEY_OF(MASK_ROW(first + j), MASK_COLUMN(first + j));
                vector_t added;
                EACH(lane, WIDTH) LANE(added, lane) = masked(0, line, own_offsets[lane]);
                scores[j] = MASKING == BOOLS ? (added == 0 ? scores[j] : HIDDEN) : scores[j] + added;
            }
#endif
            if (CROSSES_DIAGONAL(top, WIDTH, first, count)) {
                const lanes_t lines = (top + LANE_INDICES) / OWN_SHARE;
                for (int j = 0; j < count; j++) {
                    const lanes_t line = (first + j) / OTHER_SHARE;
                    scores[j] = KEY_OF(lines, line) > QUERY_OF(lines, line) ? HIDDEN : scores[j];
                }
            }

#if PASS == FORWARD
            vector_t highest = peak[b], added = 0;
            for (int j = 0; j < count; j++) highest = scores[j] > highest ? scores[j] : highest;
            const vector_t base = FINITE(highest), kept = power((peak[b] - base) * LOG2E);
            for (int j = 0; j < count; j++) added += scores[j] = power((scores[j] - base) * LOG2E);
            total[b] = FMA(total[b], kept, added);
            peak[b] = highest;
            MIX(sums[b], kept, scores, seconds, VALUE_WIDTH);
#else
            for (int j = 0; j < count; j++)
                scores[j] = power(FMA(scores[j] - STATISTIC(0), LOG2E, STATISTIC(1)));
#if PASS == OF_KEYS
            MIX(value_sums[b], all, scores, seconds, VALUE_WIDTH);
#endif
            vector_t of_weights[OTHER];
            DOTS(of_weights, own_seconds[b], seconds, VALUE_WIDTH);
            for (int j = 0; j < count; j++) scores[j] *= of_weights[j] - STATISTIC(2);
            MIX(sums[b], all, scores, firsts, KEY_WIDTH);
#endif
        }
    }

    for (int i = 0; i < min(OWN, task.owned - task.first); i++) {
        const int b = i / WIDTH, lane = i % WIDTH;
        const long place = OWN_PLACE(task, task.first + i);
#if PASS == FORWARD
        const scalar_t its_total = LANE(total[b], lane);
        FINISH_QUERY(place, LANE(peak[b], lane), its_total);
        if (problem.parts == 1)
            store_lane(out + place * VALUE_WIDTH, sums[b], lane, RECIPROCAL(its_total), VALUE_WIDTH);
        else
            for (int k = 0; k < VALUE_WIDTH; k++)
                PART_OF(place, task.part)[k] = LANE(sums[b][k], lane);
#else
        store_lane(out + place * KEY_WIDTH, sums[b], lane, scale, KEY_WIDTH);
#endif
#if PASS == OF_KEYS
        store_lane(of_values + place * VALUE_WIDTH, value_sums[b], lane, 1, VALUE_WIDTH);
#endif
    }
}
