// How the CPU schedule packs a conv's matrix b.

#if OF_WEIGHTS
#define PACKED __private
#else
#define PACKED __local
#endif

#define ARE_INSIDE(axis, coordinates)                                                          \
    (JOIN(as_u, VECTOR(INDEX))(coordinates) < (unsigned_t)g->in_shape[axis])

// Pack rows [k, k + depth) of the 16 windows that start at `position`. Which lanes fall in the
// padding depends only on the tap, so the taps are the outer loop and the channels the inner.
INLINE void pack_windows(const Geometry *g, PACKED vector_t *panel, input_t b, index_t b_start,
                         index_t position, index_t k, int depth) {
    index_t zs[16], ys[16], xs[16];
    index_t z = position, x = take_digit(&z, g->out_shape[2]), y = take_digit(&z, g->out_shape[1]);
#pragma unroll 1
    for (int lane = 0; lane < 16; lane++) {
        zs[lane] = z, ys[lane] = y, xs[lane] = x;
        if (position + lane + 1 >= g->windows || ++x < g->out_shape[2]) continue;
        x = 0;
        if (++y == g->out_shape[1]) y = 0, z++;
    }
    const indices_t corner_z = vload16(0, zs) * g->stride[0] - g->padding[0];
    const indices_t corner_y = vload16(0, ys) * g->stride[1] - g->padding[1];
    const indices_t corner_x = vload16(0, xs) * g->stride[2] - g->padding[2];
    const indices_t corners = b_start + SPATIAL_OFFSET(*g, corner_z, corner_y, corner_x);
    const indices_t is_unused = LANE_NUMBERS >= g->windows - position;
    const indices_t apart = corners - corners.s0;
    const bool is_dense = all(is_unused | (apart == LANE_NUMBERS));
    const bool is_alternate = all(is_unused | (apart == 2 * LANE_NUMBERS));

    const index_t taps = g->size[0] * g->size[1] * g->size[2], channel_stride = g->b_step;
    const index_t low = g->b_low, high = g->b_high;
    const Digits one = {0, 0, 0, 1};
    Digits tap = digits_of(g->size, k);
#pragma unroll 1
    for (int first = 0; first < min((index_t)depth, taps); first++) {
        const Place distance = distance_of(g, tap);
        tap = add_digits(g->size, tap, one);
        const indices_t is_inside = ARE_INSIDE(0, corner_z + distance.z) &
                                    ARE_INSIDE(1, corner_y + distance.y) &
                                    ARE_INSIDE(2, corner_x + distance.x);
        const mask_t keep = CONVERT(VECTOR(MASK))(is_inside);
        index_t shift = distance.offset;
#pragma unroll 1
        for (index_t row = first; row < depth; row += taps, shift += channel_stride) {
            // A vector load may take in elements of other rows, but never leaves the array.
            const index_t at = corners.s0 + shift;
            vector_t values;
            if (is_dense && at >= low && at + 16 <= high) {
                values = READ_VECTOR(b + at);
            } else if (is_alternate && at >= low && at + 32 <= high) {
                values = READ_EVEN(b + at);
            } else if (low < high) {
                const indices_t offsets = (corners + shift) & is_inside;
                values = GATHER(b, offsets);
            } else {
                values = 0;
            }
            panel[row] = JOIN(as_, VECTOR(WORKING))(JOIN(as_, VECTOR(MASK))(values) & keep);
        }
    }
}

#if OF_WEIGHTS

#define TAPS_AT_ONCE 128

INLINE void transpose(vector_t *rows);

// Pack taps [left, left + width) of windows [k, k + depth), which may span several images.
// Memory runs along the windows, so they are loaded as a conv loads them and then transposed.
INLINE void pack_taps(const Geometry *g, __local vector_t *panels, int pitch, input_t b,
                      index_t b_start, index_t left, int width, index_t k, int depth) {
    vector_t taps[TAPS_AT_ONCE];
#pragma unroll 1
    for (int first = 0; first < width; first += TAPS_AT_ONCE) {
        const int count = min(width - first, TAPS_AT_ONCE);
#pragma unroll 1
        for (int i = count; i % 16; i++) taps[i] = 0;
        index_t image = k, position = take_digit(&image, g->windows);
#pragma unroll 1
        for (int row = 0; row < depth;) {
            const int run = min(g->windows - position, (index_t)min(depth - row, 16));
            pack_windows(g, taps, b, b_start + image * g->b_column, position, left + first, count);
#pragma unroll 1
            for (int j = 0; j < count; j += 16) {
                vector_t block[16];
#pragma unroll
                for (int i = 0; i < 16; i++) block[i] = taps[j + i];
                transpose(block);
                __local vector_t *to = panels + (first + j) / 16 * pitch + row;
                // Rows past the run are overwritten later, or land on the panel's spare vector.
#pragma unroll
                for (int i = 0; i < 16; i++) to[min(i, depth - row)] = block[i];
            }
            row += run, position += run;
            if (position == g->windows) position = 0, image++;
        }
    }
}

#endif
