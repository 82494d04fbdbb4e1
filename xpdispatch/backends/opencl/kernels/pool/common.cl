// What max pooling (IS_MAX, with LOWEST) and average pooling share. Follows elements.cl.

typedef struct {
    long offset;
    index_t items, runs, bands;  // The work-items in all, along a row, and down a plane.
    index_t channels, image_stride, channel_stride;
    index_t low, high;  // The offsets of x's elements lie in [low, high).
    index_t in_shape[3], in_strides[3], out_shape[3], size[3], stride[3], padding[3];
} Geometry;

#if !IS_MAX
#define IDENTITY 0
#define COMBINE(a, b) ((a) + (b))
#elif IS_BOOL || IS_INTEGER
#define IDENTITY LOWEST
#define COMBINE(a, b) max(a, b)
#else
#define IDENTITY LOWEST
#define BEATS(b, a) (((b) > (a)) | ((b) != (b)))
#define COMBINE(a, b) (BEATS(b, a) ? (b) : (a))
#endif

// The number of places that a window covers on one axis, padding included. With ceil_mode a
// window may overhang the padding too, and that part is not counted.
#define COVERED(type, start, axis)                                                             \
    min((type)g.size[axis], g.in_shape[axis] + g.padding[axis] - (start))
