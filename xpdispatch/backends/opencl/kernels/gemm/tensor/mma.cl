// The products of `direct.cl` by mma.sync, for which a warp loads its operands into registers.

#define SHOW_COPIES()
#define AWAIT_PRODUCTS(sums, unfinished)

#if IS_HALF || IS_TF32
typedef uint word_t;
#else
typedef double word_t;
#endif

// Load a warp's share of 16 rows of a or columns of b, for STEPS steps. Words 1 and 3 are of the
// second 8 rows or columns, and words 2 and 3 of the second half of the steps.
INLINE void load_words(word_t *words, tile_t corner, int size, bool along_k) {
    const int lane = get_local_id(0) % 32;
#if IS_HALF
#define LOAD_MATRICES(order, place)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];"   \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])              \
                 : "r"(SHARED(corner + (place))) : "memory")
    if (along_k)
        LOAD_MATRICES("", PLACE(size, 1, lane % 16, lane / 16 * 8));
    else
        LOAD_MATRICES(".trans", PLACE(size, 0, lane / 8 % 2 * 8, lane / 16 * 8 + lane % 8));
#else
    corner += PLACE(size, along_k, lane / 4, lane % 4);
    EACH(i, 4) {
        const STORED element = corner[PLACE(size, along_k, i % 2 * 8, i / 2 * 4)];
#if IS_TF32
        words[i] = round_to_tf32(element);
#else
        words[i] = element;
#endif
    }
#endif
}

INLINE void multiply_block(sum_t *sums, const word_t *a, word_t low, word_t high) {
#define OPERANDS(sum, word)                                                                    \
    " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                         \
        : "+" sum(sums[0]), "+" sum(sums[1]), "+" sum(sums[2]), "+" sum(sums[3])               \
        : word(a[0]), word(a[1]), word(a[2]), word(a[3]), word(low), word(high)
#if IS_HALF
    asm volatile("mma.sync.aligned.m16n8k16.row.col." PTX_TYPES ".f32" OPERANDS("f", "r"));
#elif IS_TF32
    asm volatile("mma.sync.aligned.m16n8k8.row.col." PTX_TYPES ".f32" OPERANDS("f", "r"));
#elif IS_HOPPER
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64" OPERANDS("d", "d"));
#else
    EACH(i, 4)
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
                 : "d"(a[i]), "d"(i < 2 ? low : high));
#endif
}

typedef struct {
    word_t rows[ROWS / 16][4], columns[COLUMNS / 16][4];
} Words;

// Load STEPS steps of a warp's rows of a and its columns of b.
INLINE Words load_steps(tile_t a, tile_t b, int step) {
    a += PLACE(TILE_M, A_ALONG_K, WARP_ROW, step);
    b += PLACE(TILE_N, B_ALONG_K, WARP_COLUMN, step);
    Words words;
    EACH(j, COLUMNS / 16)
    load_words(words.columns[j], b + PLACE(TILE_N, B_ALONG_K, 16 * j, 0), TILE_N, B_ALONG_K);
    EACH(i, ROWS / 16)
    load_words(words.rows[i], a + PLACE(TILE_M, A_ALONG_K, 16 * i, 0), TILE_M, A_ALONG_K);
    return words;
}

INLINE void multiply_words(sum_t *sums, const Words *words) {
    EACH(i, ROWS / 16) EACH(j, COLUMNS / 8) {
        const word_t *columns = words->columns[j / 2] + j % 2;
        multiply_block(sums + BLOCK(i, j), words->rows[i], columns[0], columns[2]);
    }
}

INLINE void multiply_steps(sum_t *sums, tile_t a, tile_t b, int step) {
    const Words words = load_steps(a, b, step);
    multiply_words(sums, &words);
}
