// The portable copies and products of `gpu.cl`. ACROSS work-items share each row, and pass its
// weights to each other through local memory.

#define COLUMNS (OTHER / ACROSS)
#define SEAT ((int)get_local_id(0) % ACROSS)
#define ROW(i) ((int)get_local_id(0) / ACROSS + (i) * (ITEMS / ACROSS))
#define COLUMN(j) (SEAT + (j) * ACROSS)

typedef vector_t run_t;
#define RUNS(width) CEIL_DIV(width, 4)
#define PITCH(width) (RUNS(width) | 1)  // Neighbouring lines then meet different banks.
#define SUMS(width) (4 * CEIL_DIV(RUNS(width), ACROSS))
#define SUM_COLUMN(n) (4 * (SEAT + (n) / 4 * ACROSS) + (n) % 4)

#define DECLARE_EXCHANGE __local run_t exchange[OWN * PITCH(OTHER)]
#define EXCHANGED(i, column) ((__local scalar_t *)(exchange + ROW(i) * PITCH(OTHER)))[column]
#define TILE_ALIGNMENT 32
#define AWAIT_FETCHES()
#define AWAIT(values, unfinished)
#define power exp2

// Copy `count` lines from `first` on, with zeros for those from `end` on.
INLINE void fetch(__local run_t *tile, const Lines *lines, int first, int end, int share, int count,
                  int width) {
    for (int i = get_local_id(0); i < count * RUNS(width); i += ITEMS) {
        const int line = i / RUNS(width), run = i % RUNS(width);
        run_t elements = 0;
        if (first + line < end)
            elements = read_run(line_at(lines, first + line, share), lines->step, 4 * run, width);
        tile[line * PITCH(width) + run] = elements;
    }
}

INLINE void fetch_number(__local scalar_t *to, __global const scalar_t *from) { *to = *from; }

INLINE void write_pair(__global STORED *to, scalar_t first, scalar_t second) {
    WRITE(to, 0, first);
    WRITE(to, 1, second);
}

// Set each score to the dot product of its two lines.
INLINE void dots(scalar_t *scores, __local const run_t *own, __local const run_t *other, int width) {
    EACH(n, ROWS * COLUMNS) scores[n] = 0;
    for (int run = 0; run < RUNS(width); run++) {
        run_t rows[ROWS];
        EACH(i, ROWS) rows[i] = own[ROW(i) * PITCH(width) + run];
        EACH(j, COLUMNS) {
            const run_t b = other[COLUMN(j) * PITCH(width) + run];
            EACH(i, ROWS) {
                const run_t a = rows[i];
                scalar_t *score = scores + i * COLUMNS + j;
                *score = fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, *score))));
            }
        }
    }
}

// Add the weighted lines of `other` to each row's sums.
INLINE void mix_lines(scalar_t *sums, __local const run_t *weights, __local const run_t *other,
                      int width) {
    EACH(n, SUMS(MOST_WIDTH) / 4) {
        if (4 * n >= SUMS(width)) continue;
        // Work-items past the end repeat the last run. PoCL miscomputes a loop that some skip.
        const int place = min(SUM_COLUMN(4 * n) / 4, RUNS(width) - 1);
        run_t added[ROWS];
        EACH(i, ROWS) added[i] = 0;
        for (int run = 0; run < OTHER / 4; run++) {
            run_t b[4];
            EACH(k, 4) b[k] = other[(4 * run + k) * PITCH(width) + place];
            EACH(i, ROWS) {
                const run_t a = weights[ROW(i) * PITCH(OTHER) + run];
                added[i] = fma(a.yyyy, b[1], fma(a.xxxx, b[0], added[i]));
                added[i] = fma(a.wwww, b[3], fma(a.zzzz, b[2], added[i]));
            }
        }
        EACH(i, ROWS) {
            scalar_t *sum = sums + i * SUMS(width) + 4 * n;
            sum[0] += added[i].x, sum[1] += added[i].y, sum[2] += added[i].z, sum[3] += added[i].w;
        }
    }
}

#define MIX(sums, weights, other, side)                                                        \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    EACH(i, ROWS) EACH(j, COLUMNS) EXCHANGED(i, COLUMN(j)) = weights[i * COLUMNS + j];         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    mix_lines(sums, exchange, other, side##_WIDTH)

// Give all the work-items of each row the maximum or the sum of their values.
#define FOLD_ROWS(values, is_max)                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    EACH(i, ROWS) EXCHANGED(i, SEAT) = values[i];                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    EACH(i, ROWS) {                                                                            \
        scalar_t folded = is_max ? HIDDEN : 0;                                                 \
        EACH(seat, ACROSS)                                                                     \
        folded = is_max ? fmax(folded, EXCHANGED(i, seat)) : folded + EXCHANGED(i, seat);      \
        values[i] = folded;                                                                    \
    }
