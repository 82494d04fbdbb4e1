// The copies and products of direct.cl, in portable C.

#define END_COPIES()
#define AWAIT_COPIES(stages_left)
#define CONCEAL(number)
#define SHOW_COPIES()
#define AWAIT_PRODUCTS(sums, unfinished)

INLINE void start_copy(tile_t tile, int place, input_t from, int count, int run) {
    const tile_t to = tile + place;
    const bool is_aligned = ((size_t)to | (size_t)from) % (run * BYTES) == 0;
    for (int i = 0; i < run; i++) WRITE(to, i, !is_aligned ? NAN : i < count ? READ(from, i) : 0);
}

__attribute__((noinline)) void multiply_lane(sum_t *sums, tile_t a, tile_t b, int first, int top,
                                             int left) {
    for (int i = 0; i < ROWS / 8; i++)
        for (int j = 0; j < COLUMNS / 4; j++)
            for (int step = first; step < first + STEPS; step++)
                sums[BLOCK(i / 2, j / 2) + i % 2 * 2 + j % 2] +=
                    READ(a, PLACE(TILE_M, A_ALONG_K, top + 8 * i, step)) *
                    READ(b, PLACE(TILE_N, B_ALONG_K, left + j / 2 * 8 + j % 2, step));
}

#define multiply_steps(sums, a, b, step)                                                       \
    multiply_lane(sums, a, b, step, WARP_ROW + lane / 4, WARP_COLUMN + lane % 4 * 2)
