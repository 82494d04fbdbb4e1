// What every GEMM and conv kernel shares. Each computes, for every batch, the product of a
// (m x k) and b (k x n). When IS_CONV, a holds one group's weights and b is never stored: its
// columns are the windows of an image, and its rows the taps of the kernel in each channel.
// When OF_WEIGHTS too, the product is that conv's weight gradient. Then a is the gradient of its
// result and b is transposed: the rows are the windows of all the images, and the columns taps.

#define BATCH_AXES 3

typedef struct {
    long a_offset, b_offset;
    index_t m, n, k;
    index_t a_row, a_step, b_step, b_column;  // Strides; a step goes along k.
    index_t batch_shape[BATCH_AXES], a_batch[BATCH_AXES], b_batch[BATCH_AXES];
    index_t groups;         // Batches that share the result's first index.
    index_t b_low, b_high;  // The offsets of b's elements lie in [b_low, b_high).
    // Conv only. b_step then goes from one channel to the next, and b_column between images.
    index_t in_shape[3], in_strides[3], out_shape[3], stride[3], padding[3], size[3], dilation[3];
    index_t windows;  // In one image.
    index_t a_skip;   // OF_WEIGHTS: what a's offset gains at each new image, beyond a_step.
    // Whether a tap in the padding adds nothing, and a field that keeps their number even.
    index_t skips_padding, unused;
    index_t a_along_k, b_along_k;  // Whether neighbours in memory are neighbours along k.
    // How the work is cut up.
    index_t batches, tile_m, tile_n, tiles_m, tiles_n, parts, part_depth, depth;
} Geometry;

// Integers are summed unsigned, where overflow is defined to wrap.
#if IS_BOOL
#define MULTIPLY_ADD(a, b, sum) ((sum) | ((a) & (b)))
#define ADD(a, b) ((a) | (b))
#elif IS_INTEGER
#define MULTIPLY_ADD(a, b, sum) ((sum) + (a) * (b))
#define ADD(a, b) ((a) + (b))
#else
#define MULTIPLY_ADD(a, b, sum) fma(a, b, sum)
#define ADD(a, b) ((a) + (b))
#endif

// Wrap finished sums to the dtype, so that a fused tail sees what a store would keep. It rounds
// halves itself.
INLINE VECTOR(COMPUTED) narrow(vector_t sums) {
#if IS_HALF
    return sums;
#else
    return CONVERT(VECTOR(COMPUTED))(CONVERT(VECTOR(STORED))(sums));
#endif
}

// A split product leaves one whole result per part of k, padded to whole vectors along n.
#define PART_INDEX(g, part, batch, row, column)                                                \
    ((((index_t)(part) * g.batches + (batch)) * g.m + (row)) * CEIL_DIV(g.n, WIDTH) +          \
     (column) / WIDTH)

#if IS_SPLIT
#define RESULT_PARAMS __global vector_t *partial_sums
#define EMIT(g, part, batch, row, column, sums)                                                \
    partial_sums[PART_INDEX(g, part, batch, row, column)] = (sums)
#else
#define RESULT_PARAMS EPILOGUE_PARAMS
#define EMIT(g, part, batch, row, column, sums)                                                \
    do {                                                                                       \
        const index_t first = IS_CONV ? (batch) / g.groups : (batch);                          \
        const index_t second = IS_CONV ? (batch) % g.groups * g.m + (row) : (row);             \
        const index_t third = (column);                                                        \
        const int run_length = (int)min(g.n - third, (index_t)WIDTH);                          \
        const VECTOR(COMPUTED) finished = narrow(sums);                                        \
        EPILOGUE(first, second, third, run_length, finished);                                  \
    } while (0)
#endif

#ifdef IS_SUM
// The result is a times b, plus or minus c times d. This is what differs for the second term.
typedef struct {
    long a_offset, b_offset;
    index_t k, a_row, a_step, b_step, b_column;
    index_t batch_shape[BATCH_AXES], a_batch[BATCH_AXES], b_batch[BATCH_AXES];
    index_t a_along_k, b_along_k, is_subtracted;
    index_t unused;  // pack_indices takes an even number of fields.
} Term;

#define TURN_TO(g, term)                                                                       \
    g.a_offset = term.a_offset, g.a_row = term.a_row, g.a_step = term.a_step;                  \
    g.b_offset = term.b_offset, g.b_column = term.b_column, g.b_step = term.b_step;            \
    g.a_along_k = term.a_along_k, g.b_along_k = term.b_along_k, g.k = g.part_depth = term.k;   \
    _Pragma("unroll") for (int axis = 0; axis < BATCH_AXES; axis++) {                          \
        g.batch_shape[axis] = term.batch_shape[axis];                                          \
        g.a_batch[axis] = term.a_batch[axis], g.b_batch[axis] = term.b_batch[axis];            \
    }

#define PRODUCT_PARAMS                                                                         \
    const Geometry first_term, input_t a_base, input_t b_base, const Term second_term,         \
        input_t c_base, input_t d_base, RESULT_PARAMS
#else
#define PRODUCT_PARAMS                                                                         \
    const Geometry g, input_t restrict a_base, input_t restrict b_base, RESULT_PARAMS
#endif

// Remove and return the last digit of *number, written in the given base.
INLINE index_t take_digit(index_t *number, index_t base) {
    if (base == 1) return 0;
    const index_t digit = *number % base;
    *number /= base;
    return digit;
}

// Declare a_start and b_start, the offsets of one batch's matrices.
#define LOCATE_BATCH(g, batch)                                                                 \
    index_t outer = (batch);                                                                   \
    const index_t inner = take_digit(&outer, g.batch_shape[2]);                                \
    const index_t middle = take_digit(&outer, g.batch_shape[1]);                               \
    const index_t a_start = outer * g.a_batch[0] + middle * g.a_batch[1] + inner * g.a_batch[2]; \
    const index_t b_start = outer * g.b_batch[0] + middle * g.b_batch[1] + inner * g.b_batch[2]
