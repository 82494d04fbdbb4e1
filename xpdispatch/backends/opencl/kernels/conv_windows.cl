// Where the elements of a conv's matrix b lie in an image. Padding reads as zero and is
// multiplied like any element, so an infinite weight gives NaN there.

// A step of k, as its indices into one filter.
typedef struct {
    index_t channel, z, y, x;
} Tap;

// A place in an image, or a distance between two: in memory, and along each spatial axis.
typedef struct {
    index_t offset, z, y, x;
} Place;

#define SPATIAL_OFFSET(g, z, y, x)                                                             \
    ((z) * (g).in_strides[0] + (y) * (g).in_strides[1] + (x) * (g).in_strides[2])

// A negative coordinate is a huge unsigned one, so one comparison tests both ends of an axis.
typedef JOIN(u, INDEX) unsigned_t;
#define IS_INSIDE(g, axis, coordinate) ((unsigned_t)(coordinate) < (unsigned_t)(g).in_shape[axis])

INLINE Tap tap_of(const Geometry *g, index_t k) {
    Tap tap;
    tap.x = take_digit(&k, g->size[2]);
    tap.y = take_digit(&k, g->size[1]);
    tap.z = take_digit(&k, g->size[0]);
    tap.channel = k;
    return tap;
}

// Return tap_of(i + j), given tap_of(i) and tap_of(j), with no division.
INLINE Tap add_taps(const Geometry *g, Tap tap, Tap more) {
    tap.channel += more.channel, tap.z += more.z, tap.y += more.y, tap.x += more.x;
    if (tap.x >= g->size[2]) tap.x -= g->size[2], tap.y++;
    if (tap.y >= g->size[1]) tap.y -= g->size[1], tap.z++;
    if (tap.z >= g->size[0]) tap.z -= g->size[0], tap.channel++;
    return tap;
}

// Return how far a tap is from the corner of its window.
INLINE Place distance_of(const Geometry *g, Tap tap) {
    Place place = {0, tap.z * g->dilation[0], tap.y * g->dilation[1], tap.x * g->dilation[2]};
    place.offset = tap.channel * g->b_step + SPATIAL_OFFSET(*g, place.z, place.y, place.x);
    return place;
}

// Return where the window of one output position starts, which may be in the padding.
INLINE Place corner_of(const Geometry *g, index_t position) {
    Place corner;
    corner.x = take_digit(&position, g->out_shape[2]) * g->stride[2] - g->padding[2];
    corner.y = take_digit(&position, g->out_shape[1]) * g->stride[1] - g->padding[1];
    corner.z = position * g->stride[0] - g->padding[0];
    corner.offset = SPATIAL_OFFSET(*g, corner.z, corner.y, corner.x);
    return corner;
}

INLINE scalar_t read_tap(const Geometry *g, input_t image, Place corner, Place tap) {
    const bool is_inside = IS_INSIDE(*g, 0, corner.z + tap.z) & IS_INSIDE(*g, 1, corner.y + tap.y) &
                           IS_INSIDE(*g, 2, corner.x + tap.x);
    return is_inside ? READ(image, corner.offset + tap.offset) : 0;
}
