// Attention on a GPU. Both sides' tiles lie in local memory, and the scores only in registers.
//
// A work-item has the scores of ROWS own lines, at ROW(i), against COLUMNS others, at COLUMN(j). It
// keeps SUMS(width) of each of those rows' results, at SUM_COLUMN(n). The file in front of this one
// chooses those places, and has the copies and the two products, `dots` and MIX. Their results
// are ready after an AWAIT, which leaves the latest so many of them unfinished. Where they really
// run behind the code that follows (IS_ASYNCHRONOUS), they are started as early as can be.

#define KEY_TILE(lines) ((lines) * PITCH(KEY_WIDTH))
#define VALUE_TILE(lines) ((lines) * PITCH(VALUE_WIDTH))
#define ALIGNED __attribute__((aligned(TILE_ALIGNMENT)))
#define STAGE (KEY_TILE(OTHER) + VALUE_TILE(OTHER))

// Scores that nothing is added to are scaled inside the exponent, which saves a product for each.
#define IS_SCALED_LATE (PASS == FORWARD && !IS_SCALED_FIRST)

INLINE void store_row(__global STORED *row, const scalar_t *sums, scalar_t factor, int width) {
    EACH(pair, SUMS(MOST_WIDTH) / 2) {
        const int n = 2 * pair, column = SUM_COLUMN(n);
        if (n >= SUMS(width) || column >= width) continue;
        if (width % 2 == 0) {
            write_pair(row + column, sums[n] * factor, sums[n + 1] * factor);
        } else {
            WRITE(row, column, sums[n] * factor);
            if (column + 1 < width) WRITE(row, column + 1, sums[n + 1] * factor);
        }
    }
}

#if PASS == OF_KEYS
#define FETCH_STATISTICS(stage, first)                                                         \
    EACH(turn, CEIL_DIV(OTHER, ITEMS)) {                                                       \
        const int i = turn * ITEMS + get_local_id(0);                                          \
        if (i >= OTHER) continue;                                                              \
        const long place = QUERY_PLACE(task, min((first) + i, task.end - 1));                  \
        fetch_number(&statistics[stage][0][i], peaks + place);                                 \
        fetch_number(&statistics[stage][1][i], log_totals + place);                            \
        fetch_number(&statistics[stage][2][i], centres + place);                               \
    }
#define STATISTIC(which, i, j) statistics[stage][which][COLUMN(j)]
#else
#define FETCH_STATISTICS(stage, first)
#define STATISTIC(which, i, j) statistics[which][i]
#endif

#define FETCH_STAGE(stage, first)                                                              \
    fetch(ring + (stage) * STAGE, &task.other[0], first, task.end, OTHER_SHARE, OTHER,         \
          KEY_WIDTH);                                                                          \
    fetch(ring + (stage) * STAGE + KEY_TILE(OTHER), &task.other[1], first, task.end,           \
          OTHER_SHARE, OTHER, VALUE_WIDTH);                                                    \
    FETCH_STATISTICS(stage, first)

#define FETCH_NEXT()                                                                           \
    if (STAGES == 2 && first + OTHER < task.end) {                                             \
        FETCH_STAGE(1 - stage, first + OTHER);                                                 \
    }

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void attend(PARAMETERS) {
    __local run_t own[KEY_TILE(OWN) + (PASS != FORWARD) * VALUE_TILE(OWN)] ALIGNED;
    __local run_t ring[STAGES * STAGE] ALIGNED;
    DECLARE_EXCHANGE;
    const Task task = FIND_TASK();
    fetch(own, &task.own[0], task.first, task.owned, OWN_SHARE, OWN, KEY_WIDTH);
#if PASS != FORWARD
    fetch(own + KEY_TILE(OWN), &task.own[1], task.first, task.owned, OWN_SHARE, OWN, VALUE_WIDTH);
#endif

    scalar_t sums[ROWS * SUMS(OUT_WIDTH)];
    EACH(n, ROWS * SUMS(OUT_WIDTH)) sums[n] = 0;
#if PASS == FORWARD
    const scalar_t unit = IS_SCALED_LATE ? scale : 1, to_exponent = unit * LOG2E;
    scalar_t peak[ROWS], total[ROWS];
    EACH(i, ROWS) peak[i] = HIDDEN, total[i] = 0;
#elif PASS == OF_QUERIES
    scalar_t statistics[3][ROWS];
    EACH(i, ROWS) {
        const long place = OWN_PLACE(task, min(task.first + ROW(i), task.owned - 1));
        statistics[0][i] = peaks[place];
        statistics[1][i] = log_totals[place];
        statistics[2][i] = centres[place];
    }
#else
    __local scalar_t statistics[STAGES][3][OTHER] __attribute__((aligned(16)));
    scalar_t value_sums[ROWS * SUMS(VALUE_WIDTH)];
    EACH(n, ROWS * SUMS(VALUE_WIDTH)) value_sums[n] = 0;
#endif

#if STAGES == 2
    if (task.begin < task.end) {
        FETCH_STAGE(0, task.begin);
    }
#endif
    int stage = 0;
    for (int first = task.begin; first < task.end; first += OTHER, stage = STAGES - 1 - stage) {
        AWAIT_FETCHES();
        barrier(CLK_LOCAL_MEM_FENCE);
#if STAGES == 1
        FETCH_STAGE(0, first);
        AWAIT_FETCHES();
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        __local const run_t *firsts = ring + stage * STAGE, *seconds = firsts + KEY_TILE(OTHER);

        scalar_t scores[ROWS * COLUMNS];
#define EACH_SCORE EACH(i, ROWS) EACH(j, COLUMNS)
#define SCORE scores[i * COLUMNS + j]
#define QUERY_LINE QUERY_OF(task.first + ROW(i), first + COLUMN(j))
#define KEY_LINE KEY_OF(task.first + ROW(i), first + COLUMN(j))
        if (!IS_ASYNCHRONOUS) FETCH_NEXT();
        dots(scores, own, firsts, KEY_WIDTH);
#if PASS != FORWARD
        scalar_t of_weights[ROWS * COLUMNS];
#define FIND_OF_WEIGHTS() dots(of_weights, own + KEY_TILE(OWN), seconds, VALUE_WIDTH)
        if (IS_ASYNCHRONOUS) FIND_OF_WEIGHTS();  // It runs behind the exponentials.
#endif
        if (IS_ASYNCHRONOUS) FETCH_NEXT();
#if PASS == FORWARD
        AWAIT(scores, 0);
#else
        AWAIT(scores, 1);
#endif
        if (!IS_SCALED_LATE) EACH_SCORE SCORE *= scale;
#if MASKING != NO_MASK
        EACH_SCORE SCORE = masked(SCORE, task.mask, MASK_ROW(QUERY_LINE) + MASK_COLUMN(KEY_LINE));
#endif
        if (first + OTHER > task.end || CROSSES_DIAGONAL(task.first, OWN, first, OTHER)) {
            EACH(i, ROWS) {
                const int line = task.first + ROW(i);
                int least = 0, limit = task.end;
                if (problem.is_causal && PASS == OF_KEYS)
                    least = min(line, (int)problem.queries) * SHARE;
                else if (problem.is_causal)
                    limit = min(limit, line / SHARE + 1);
                EACH(j, COLUMNS)
                if (COLUMN(j) >= limit - first || (PASS == OF_KEYS && COLUMN(j) < least - first))
                    SCORE = HIDDEN;
            }
        }

#if PASS == FORWARD
        scalar_t highest[ROWS];
        EACH(i, ROWS) highest[i] = peak[i];
        EACH_SCORE highest[i] = fmax(highest[i], SCORE);
        FOLD_ROWS(highest, true);
        EACH(i, ROWS) {
            const scalar_t base = FINITE(highest[i]), kept = power((peak[i] - base) * to_exponent);
            scalar_t added = 0;
            EACH(j, COLUMNS) added += SCORE = power((SCORE - base) * to_exponent);
            EACH(n, SUMS(VALUE_WIDTH)) sums[i * SUMS(VALUE_WIDTH) + n] *= kept;
            total[i] = fma(total[i], kept, added);
            peak[i] = highest[i];
        }
        MIX(sums, scores, seconds, VALUE);
#else
        EACH_SCORE SCORE = power(fma(SCORE - STATISTIC(0, i, j), LOG2E, STATISTIC(1, i, j) * -LOG2E));
#if PASS == OF_KEYS
        MIX(value_sums, scores, seconds, VALUE);
        AWAIT(of_weights, 1);
#else
        AWAIT(of_weights, 0);
#endif
        if (!IS_ASYNCHRONOUS) FIND_OF_WEIGHTS();
        EACH_SCORE SCORE *= of_weights[i * COLUMNS + j] - STATISTIC(2, i, j);
        MIX(sums, scores, firsts, KEY);
#endif
        AWAIT(sums, 0);
#if PASS == OF_KEYS
        AWAIT(value_sums, 0);
#endif
    }
    AWAIT_FETCHES();

#if PASS == FORWARD
    FOLD_ROWS(total, false);
#endif
    EACH(i, ROWS) {
        if (task.first + ROW(i) >= task.owned) continue;
        const long place = OWN_PLACE(task, task.first + ROW(i));
        const scalar_t *row = sums + i * SUMS(OUT_WIDTH);
#if PASS == FORWARD
        if (COLUMN(0) == 0) {
            FINISH_QUERY(place, peak[i] * unit, total[i]);
        }
        if (problem.parts == 1) {
            store_row(out + place * VALUE_WIDTH, row, RECIPROCAL(total[i]), VALUE_WIDTH);
        } else {
            EACH(n, SUMS(VALUE_WIDTH))
            if (SUM_COLUMN(n) < VALUE_WIDTH) PART_OF(place, task.part)[SUM_COLUMN(n)] = row[n];
        }
#else
        store_row(out + place * KEY_WIDTH, row, scale, KEY_WIDTH);
#endif
#if PASS == OF_KEYS
        store_row(of_values + place * VALUE_WIDTH, value_sums + i * SUMS(VALUE_WIDTH), 1,
                  VALUE_WIDTH);
#endif
    }
}
