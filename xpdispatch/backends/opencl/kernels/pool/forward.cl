// Pooling over three spatial axes; it follows common.cl. A work-item computes a run of results
// along the last axis: a vector of 16 on a CPU, and one on a GPU.
// FOR_GRADIENT, the result is where each maximum lies in its plane, counted in C order.

#if IS_VECTOR
typedef vector_t run_t;
typedef indices_t places_t;
#define AS_WORKING CONVERT(VECTOR(WORKING))
#define AS_PLACES CONVERT(VECTOR(INDEX))
#else
typedef scalar_t run_t;
typedef index_t places_t;
#define AS_WORKING CONVERT(WORKING)
#define AS_PLACES CONVERT(INDEX)
#endif

#if FOR_GRADIENT
#define RESULT INDEX
#define LANE INDEX
#else
#define RESULT STORED
#define LANE WORKING
#endif
#define PLACE(z, y, x) (((z) * g.in_shape[1] + (y)) * g.in_shape[2] + (x))

#define TAPS_PER_BLOCK 128

__kernel void pool(const Geometry g, input_t restrict base, __global RESULT *restrict out) {
    index_t rest = get_global_id(0);
    if (rest >= g.items) return;
    const index_t column = rest % g.runs * (IS_VECTOR ? 16 : 1);
    rest /= g.runs;
    out += rest * g.out_shape[2] + column;
    const index_t y0 = rest % g.out_shape[1] * g.stride[1] - g.padding[1];
    rest /= g.out_shape[1];
    const index_t z0 = rest % g.out_shape[0] * g.stride[0] - g.padding[0];
    rest /= g.out_shape[0];
    const index_t plane = rest / g.channels * g.image_stride + rest % g.channels * g.channel_stride;
    input_t x = base + g.offset;

#if IS_VECTOR
    const int count = min(g.out_shape[2] - column, (index_t)16);
    const places_t columns = column + min(LANE_NUMBERS, (places_t)(count - 1));
    const places_t x0 = columns * g.stride[2] - g.padding[2];
    const index_t apart = count > 1 ? g.stride[2] * g.in_strides[2] : 1;
    const index_t first_tap = 0, last_tap = g.size[2];
#else
    const places_t x0 = column * g.stride[2] - g.padding[2];
    const index_t first_tap = max(-x0, (index_t)0), last_tap = min(g.size[2], g.in_shape[2] - x0);
#endif

    // Sums are taken in blocks, so that a large window stays accurate.
    run_t total = IDENTITY, block = IDENTITY;
    places_t winners = PLACE(max(z0, (index_t)0), max(y0, (index_t)0), max(x0, (places_t)0));
    int taps = 0;
    for (index_t z = max(z0, (index_t)0); z < min(z0 + g.size[0], g.in_shape[0]); z++) {
        for (index_t y = max(y0, (index_t)0); y < min(y0 + g.size[1], g.in_shape[1]); y++) {
            const index_t row = plane + z * g.in_strides[0] + y * g.in_strides[1];
#pragma unroll 1
            for (index_t tap = first_tap; tap < last_tap; tap++) {
                const places_t places = x0 + tap;
                const places_t at = row + places * g.in_strides[2];
                run_t values;
#if IS_VECTOR
                // A vector load may take in elements of other rows, but never leaves the array.
                const indices_t is_inside = (places >= 0) & (places < g.in_shape[2]);
                if (apart == 1 && at.s0 >= g.low && at.s0 + 16 <= g.high) {
                    values = READ_VECTOR(x + at.s0);
                } else if (apart == 2 && at.s0 >= g.low && at.s0 + 32 <= g.high) {
                    values = READ_EVEN(x + at.s0);
                } else {
                    const indices_t offsets = at & is_inside;
                    values = GATHER(x, offsets);
                }
                values = CONVERT(VECTOR(MASK))(is_inside) ? values : (run_t)IDENTITY;
#else
                values = READ(x, at);
#endif
#if FOR_GRADIENT
                winners = AS_PLACES(BEATS(values, block)) ? PLACE(z, y, places) : winners;
#endif
                block = COMBINE(block, values);
                if (!IS_MAX && ++taps == TAPS_PER_BLOCK) total += block, block = 0, taps = 0;
            }
        }
    }
#if IS_MAX
    total = block;
#else
    const index_t rows = COVERED(index_t, z0, 0) * COVERED(index_t, y0, 1);
    total = XP_DIVIDE(total + block, AS_WORKING(rows * COVERED(places_t, x0, 2)));
#endif

#if FOR_GRADIENT
#define RESULTS winners
#define WRITE_RESULT(i, value) out[i] = (value)
#define WRITE_RESULTS(value) vstore16(value, 0, out)
#else
#define RESULTS total
#define WRITE_RESULT(i, value) WRITE(out, i, value)
#if IS_HALF
#define WRITE_RESULTS(value) STORE_HALVES(16, value, out)
#else
#define WRITE_RESULTS(value) vstore16(CONVERT(VECTOR(STORED))(value), 0, out)
#endif
#endif
#if IS_VECTOR
    if (count == 16) {
        WRITE_RESULTS(RESULTS);
        return;
    }
    LANE lanes[16];
    vstore16(RESULTS, 0, lanes);
#pragma unroll 1
    for (int i = 0; i < count; i++) WRITE_RESULT(i, lanes[i]);
#else
    WRITE_RESULT(0, RESULTS);
#endif
}
