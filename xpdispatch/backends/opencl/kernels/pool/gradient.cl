// The gradient of a pooling; it follows forward.cl. A work-item owns RUN neighbouring inputs, and
// adds up what each window over them hands back, so no two work-items write the same place.

// The windows that reach inputs [first, last] along an axis are [FIRST_WINDOW, END_WINDOW).
#define FIRST_WINDOW(axis, first)                                                              \
    (max((first) + g.padding[axis] - g.size[axis] + g.stride[axis], (index_t)0) / g.stride[axis])
#define END_WINDOW(axis, last)                                                                 \
    min(((last) + g.padding[axis]) / g.stride[axis] + 1, g.out_shape[axis])
#define START(axis, window) ((window) * g.stride[axis] - g.padding[axis])

__kernel void pool_gradient(const Geometry g, input_t restrict grad,
                            __global const index_t *restrict winners,
                            __global STORED *restrict out) {
    index_t rest = get_global_id(0);
    if (rest >= g.items) return;
    const index_t x = rest % g.runs * RUN;
    rest /= g.runs;
    out += rest * g.in_shape[2] + x;
    const index_t y = rest % g.in_shape[1];
    rest /= g.in_shape[1];
    const index_t z = rest % g.in_shape[0], plane = rest / g.in_shape[0];
    const int count = min(g.in_shape[2] - x, (index_t)RUN);

    scalar_t sums[RUN + 1];  // The last takes what belongs to other work-items.
    for (int i = 0; i <= RUN; i++) sums[i] = 0;
    const index_t k_end = END_WINDOW(0, z), j_first = FIRST_WINDOW(1, y), j_end = END_WINDOW(1, y);
    const index_t i_first = FIRST_WINDOW(2, x), i_end = END_WINDOW(2, x + count - 1);
    for (index_t k = FIRST_WINDOW(0, z); k < k_end; k++) {
        for (index_t j = j_first; j < j_end; j++) {
            const index_t row =
                ((plane * g.out_shape[0] + k) * g.out_shape[1] + j) * g.out_shape[2];
            for (index_t i = i_first; i < i_end; i++) {
#if IS_MAX
                const scalar_t share = READ(grad, row + i);
                const index_t first = winners[row + i] - PLACE(z, y, x), end = first + 1;
#else
                const index_t cells = COVERED(index_t, START(0, k), 0) *
                                      COVERED(index_t, START(1, j), 1) *
                                      COVERED(index_t, START(2, i), 2);
                const scalar_t share = XP_DIVIDE(READ(grad, row + i), (scalar_t)cells);
                const index_t first = START(2, i) - x, end = first + g.size[2];
#endif
#if !IS_VECTOR
#pragma unroll
                for (int at = 0; at < RUN; at++) sums[at] += at >= first && at < end ? share : 0;
#elif IS_MAX
                sums[min((JOIN(u, INDEX))first, (JOIN(u, INDEX))RUN)] += share;
#else
#pragma unroll 1
                for (index_t at = max(first, (index_t)0); at < min(end, (index_t)count); at++)
                    sums[at] += share;
#endif
            }
        }
    }
#if IS_VECTOR
    for (int at = 0; at < count; at++) WRITE(out, at, sums[at]);
#else
#pragma unroll
    for (int at = 0; at < RUN; at++)
        if (at < count) WRITE(out, at, sums[at]);
#endif
}
