// Where the elements of a conv's matrix b lie in an image. Padding reads as zero and is
// multiplied like any element, so an infinite weight gives NaN there. With SKIPS_PADDING, as
// for an input's gradient, the sums that come out as NaN are found again without it.

// A tap, as its channel and its indices in the kernel; or a window, as its image and its indices
// in the result.
typedef struct {
    index_t outer, z, y, x;
} Digits;

// A place in an image, or a distance between two: in memory, and along each spatial axis.
typedef struct {
    index_t offset, z, y, x;
} Place;

#define SPATIAL_OFFSET(g, z, y, x)                                                             \
    ((z) * (g).in_strides[0] + (y) * (g).in_strides[1] + (x) * (g).in_strides[2])

// A negative coordinate is a huge unsigned one, so one comparison tests both ends of an axis.
typedef JOIN(u, INDEX) unsigned_t;
#define IS_INSIDE(g, axis, coordinate) ((unsigned_t)(coordinate) < (unsigned_t)(g).in_shape[axis])

INLINE Digits digits_of(const index_t *shape, index_t number) {
    Digits digits;
    digits.x = take_digit(&number, shape[2]);
    digits.y = take_digit(&number, shape[1]);
    digits.z = take_digit(&number, shape[0]);
    digits.outer = number;
    return digits;
}

// Return the digits of i + j, given those of i and j, with no division.
INLINE Digits add_digits(const index_t *shape, Digits digits, Digits more) {
    digits.outer += more.outer, digits.z += more.z, digits.y += more.y, digits.x += more.x;
    if (digits.x >= shape[2]) digits.x -= shape[2], digits.y++;
    if (digits.y >= shape[1]) digits.y -= shape[1], digits.z++;
    if (digits.z >= shape[0]) digits.z -= shape[0], digits.outer++;
    return digits;
}

// Return how far a tap is from the corner of its window.
INLINE Place distance_of(const Geometry *g, Digits tap) {
    Place place = {0, tap.z * g->dilation[0], tap.y * g->dilation[1], tap.x * g->dilation[2]};
    place.offset = tap.outer * g->b_step + SPATIAL_OFFSET(*g, place.z, place.y, place.x);
    return place;
}

// Return where a window starts, which may be in the padding.
INLINE Place corner_of(const Geometry *g, Digits window) {
    Place corner = {0, window.z * g->stride[0] - g->padding[0],
                    window.y * g->stride[1] - g->padding[1],
                    window.x * g->stride[2] - g->padding[2]};
    corner.offset = SPATIAL_OFFSET(*g, corner.z, corner.y, corner.x);
    if (OF_WEIGHTS) corner.offset += window.outer * g->b_column;
    return corner;
}

// An element of b lies at the sum of its step's place and its column's.
#if OF_WEIGHTS
#define STEP_SHAPE out_shape
#define STEP_PLACE corner_of
#define COLUMN_SHAPE size
#define COLUMN_PLACE distance_of
#else
#define STEP_SHAPE size
#define STEP_PLACE distance_of
#define COLUMN_SHAPE out_shape
#define COLUMN_PLACE corner_of
#endif

INLINE bool is_in_image(const Geometry *g, Place corner, Place tap) {
    return IS_INSIDE(*g, 0, corner.z + tap.z) & IS_INSIDE(*g, 1, corner.y + tap.y) &
           IS_INSIDE(*g, 2, corner.x + tap.x);
}

INLINE scalar_t read_tap(const Geometry *g, input_t image, Place corner, Place tap) {
    return is_in_image(g, corner, tap) ? READ(image, corner.offset + tap.offset) : 0;
}

#ifdef SKIPS_PADDING
// Return a run of sums over the steps from `start` to `end`. Each that is NaN, and whose window
// reaches into the padding, is summed again over the taps in the image.
INLINE vector_t without_padding(const Geometry *g, input_t filter, input_t image, index_t column,
                                index_t start, index_t end, vector_t sums) {
    const Digits first = {0, 0, 0, 0}, next = digits_of(g->size, 1);
    const Digits last = {0, g->size[0] - 1, g->size[1] - 1, g->size[2] - 1};
#if WIDTH == 16
    const mask_t lanes = CONVERT(VECTOR(MASK))(LANE_NUMBERS);
#else
    const mask_t lanes = (mask_t)(0, 1, 2, 3);
#endif
#pragma unroll 1
    for (int lane = 0; lane < WIDTH && column + lane < g->n; lane++) {
        const mask_t is_spoilt = isnan(sums) & (lanes == lane);
        const Place corner = corner_of(g, digits_of(g->out_shape, column + lane));
        const bool is_whole = is_in_image(g, corner, distance_of(g, first)) &&
                              is_in_image(g, corner, distance_of(g, last));
        if (is_whole || !any(is_spoilt)) continue;
        Digits step = digits_of(g->size, start);
        scalar_t sum = 0;
#pragma unroll 1
        for (index_t k = start; k < end && !isnan(sum); k++) {
            const Place tap = distance_of(g, step);
            if (is_in_image(g, corner, tap))
                sum = fma(READ(filter, k * g->a_step), READ(image, corner.offset + tap.offset), sum);
            step = add_digits(g->size, step, next);
        }
        sums = select(sums, (vector_t)sum, is_spoilt);
    }
    return sums;
}
#endif

// The GPU kernels keep those places as entries.
#if OF_WEIGHTS
#define STEP_ENTRY window_entry
#define COLUMN_ENTRY tap_entry
#else
#define STEP_ENTRY tap_entry
#define COLUMN_ENTRY window_entry
#endif

#if HAS_TAP_BITS
// Each index along each axis of a small kernel has a bit. A tap holds the bits of its three
// indices, and a window those of the indices that fall in the padding.
typedef JOIN(INDEX, 2) entry_t;

INLINE entry_t tap_entry(const Geometry *g, Digits tap) {
    const int bits = 1 << tap.x | (1 << tap.y | 1 << tap.z << g->size[1]) << g->size[2];
    return (entry_t)(distance_of(g, tap).offset, bits);
}

#define APPEND_OUTSIDE(axis, start)                                                            \
    _Pragma("unroll 1") for (int i = g->size[axis] - 1; i >= 0; i--) outside =                 \
        outside << 1 | !IS_INSIDE(*g, axis, (start) + i * g->dilation[axis])

INLINE entry_t window_entry(const Geometry *g, Digits window) {
    const Place corner = corner_of(g, window);
    int outside = 0;
    APPEND_OUTSIDE(0, corner.z);
    APPEND_OUTSIDE(1, corner.y);
    APPEND_OUTSIDE(2, corner.x);
    return (entry_t)(corner.offset, outside);
}

#define read_entry(g, image, one, other) (one.y & other.y ? 0 : READ(image, one.x + other.x))
#else
typedef Place entry_t;
#define tap_entry distance_of
#define window_entry corner_of
#define read_entry read_tap
#endif
