// Pooling over two axes and its gradient, for a GPU and one small window. Follows common.cl,
// and gives the bits of the general kernels.
//
// Given: SIZE_Y, SIZE_X, STRIDE_Y, STRIDE_X, PADDING_Y and PADDING_X, so that every loop unrolls
// and overlapping windows share their loads; TALL and ACROSS, the rows and columns of results that
// a work-item takes; and WIDE, the columns of inputs whose gradient it takes, a multiple of
// STRIDE_X. If ACROSS > 1, its windows start in one aligned run of 4 inputs.
// FOR_GRADIENT, `pool` gives each maximum's place in its window, as a byte.

#define SPAN(k, first, end) _Pragma("unroll") for (int k = first; k < end; k++)
#define EACH(k, n) SPAN(k, 0, n)
// Loads take the nearest place that exists, since a condition would make each wait for the last.
#define NEAREST(i, end) clamp(i, (index_t)0, (end) - 1)
#define CELLS(y0, x0) (scalar_t)(COVERED(index_t, y0, 1) * COVERED(index_t, x0, 2))
#define ROWS_READ ((TALL - 1) * STRIDE_Y + SIZE_Y)
#define COLUMNS_READ ((ACROSS - 1) * STRIDE_X + SIZE_X)

#if FOR_GRADIENT
typedef uchar result_t;
#else
typedef STORED result_t;
#endif

// Gives a work-item's place among the `g.runs` by `g.bands` that a plane has.
#define LOCATE                                                                                 \
    const JOIN(u, INDEX) id = get_global_id(0), band = id / g.runs, plane = band / g.bands;  \
    if (id >= g.items) return;                                                                 \
    const index_t column = id - band * g.runs, row = (band - plane * g.bands) * TALL

__kernel void pool(const Geometry g, input_t restrict base, __global result_t *restrict out) {
    LOCATE;
    const index_t image = plane / g.channels, channel = plane - image * g.channels;
    const index_t y0 = row * STRIDE_Y - PADDING_Y, x0 = column * ACROSS * STRIDE_X - PADDING_X;
    input_t x = base + g.offset + (image * g.image_stride + channel * g.channel_stride);
    scalar_t values[ROWS_READ][COLUMNS_READ];
    EACH(j, ROWS_READ) {
        const index_t y = NEAREST(y0 + j, g.in_shape[1]);
        input_t line = x + y * g.in_strides[1];
        EACH(i, COLUMNS_READ) {
            const index_t near = NEAREST(x0 + i, g.in_shape[2]);
            scalar_t value;
            bool is_inside = y == y0 + j;
#if ACROSS > 1
            // The work-item's own 4 columns are aligned, and the compiler loads them once.
            const int lane = i - PADDING_X;
            if (lane >= 0 && lane < 4) {
                const JOIN(STORED, 4) four = *(__global const JOIN(STORED, 4) *)(line + 4 * column);
                value = lane == 0 ? four.s0 : lane == 1 ? four.s1 : lane == 2 ? four.s2 : four.s3;
            } else
#endif
            {
                value = READ(line, near * g.in_strides[2]);
                is_inside &= near == x0 + i;
            }
            // A repeated element changes no maximum.
            values[j][i] = is_inside || (IS_MAX && !FOR_GRADIENT) ? value : IDENTITY;
        }
    }
    out += (plane * g.out_shape[1] + row) * g.out_shape[2] + column * ACROSS;
    EACH(v, TALL) EACH(u, ACROSS) {
        const index_t top = y0 + v * STRIDE_Y, side = x0 + u * STRIDE_X;
        scalar_t total = IDENTITY;
        int winner = max(-top, (index_t)0) * SIZE_X + max(-side, (index_t)0);
        EACH(j, SIZE_Y) EACH(i, SIZE_X) {
            const scalar_t value = values[v * STRIDE_Y + j][u * STRIDE_X + i];
#if FOR_GRADIENT
            winner = BEATS(value, total) ? j * SIZE_X + i : winner;
#endif
            total = COMBINE(total, value);
        }
#if !IS_MAX
        total = XP_DIVIDE(total, CELLS(top, side));
#endif
        if (row + v < g.out_shape[1] && column * ACROSS + u < g.out_shape[2]) {
#if FOR_GRADIENT
            out[v * g.out_shape[2] + u] = winner;
#else
            WRITE(out, v * g.out_shape[2] + u, total);
#endif
        }
    }
}

#ifdef WIDE
#define HIGH (TALL * STRIDE_Y)

// The windows that reach `n` inputs along an axis, counted from the one at their start.
#define FIRST(AXIS) -((SIZE_##AXIS - 1 - PADDING_##AXIS) / STRIDE_##AXIS)
#define END(AXIS, n) ((n) - 1 + PADDING_##AXIS) / STRIDE_##AXIS + 1

__kernel void pool_gradient(const Geometry g, input_t restrict grad,
                            __global const uchar *restrict winners, __global STORED *restrict out) {
    LOCATE;
    const index_t y = row * STRIDE_Y, x = column * WIDE, left = column * (WIDE / STRIDE_X);
    const index_t corner = plane * g.out_shape[1] * g.out_shape[2];
    scalar_t sums[HIGH][WIDE];
    EACH(j, HIGH) EACH(i, WIDE) sums[j][i] = 0;
    SPAN(v, FIRST(Y), END(Y, HIGH)) SPAN(u, FIRST(X), END(X, WIDE)) {
        const index_t down = NEAREST(row + v, g.out_shape[1]);
        const index_t across = NEAREST(left + u, g.out_shape[2]);
        const index_t at = corner + down * g.out_shape[2] + across;
        const int top = v * STRIDE_Y - PADDING_Y, side = u * STRIDE_X - PADDING_X;
        scalar_t share = READ(grad, at);
#if IS_MAX
        const int winner = winners[at];
#else
        share = XP_DIVIDE(share, CELLS(y + top, x + side));
#define winner (j * SIZE_X + i)
#endif
        if (down != row + v || across != left + u) share = 0;
        EACH(j, SIZE_Y) EACH(i, SIZE_X) {
            if (top + j >= 0 && top + j < HIGH && side + i >= 0 && side + i < WIDE)
                sums[top + j][side + i] += winner == j * SIZE_X + i ? share : 0;
        }
    }
    out += (plane * g.in_shape[1] + y) * g.in_shape[2] + x;
    EACH(j, HIGH) {
        const index_t at = j * g.in_shape[2];
        if (y + j >= g.in_shape[1]) return;
#if WIDE == 4 && !IS_HALF
        if (g.in_shape[2] % 4 == 0)
            *(__global JOIN(STORED, 4) *)(out + at) =
                (JOIN(STORED, 4))(sums[j][0], sums[j][1], sums[j][2], sums[j][3]);
        else
#endif
            EACH(i, WIDE) if (x + i < g.in_shape[2]) WRITE(out, at + i, sums[j][i]);
    }
}
#endif
