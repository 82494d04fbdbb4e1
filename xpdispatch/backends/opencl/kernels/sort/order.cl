// The order of sorting, as a map from an element's bits to an unsigned key.
//
// Given: BITS (the unsigned type as wide as an element) and WORD (uint, or ulong for 8 bytes).
// Buffers hold elements, never keys, so signed zeros and NaN payloads come through unchanged.

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

typedef BITS bits_t;
typedef WORD word_t;

#define SIGN ((word_t)1 << (8 * sizeof(bits_t) - 1))

typedef struct {
    ulong infinity;  // Its bits, or 0 for an integer dtype.
    ulong flip;      // The sign bit for a signed integer, and all inverted to descend.
} order_t;

// Both zeros get one key, and so do all NaNs: the one after infinity's.
INLINE word_t key_of(word_t bits, order_t order) {
    // What depends only on the order is found once, outside a kernel's loops.
    const word_t infinity = order.infinity, past_infinity = infinity ? infinity + 1 : 0;
    const word_t positive = infinity ? SIGN : 0, nan = infinity ? SIGN + past_infinity : ~(word_t)0;
    const bool is_negative = (bits ^ SIGN) < past_infinity;
    return (is_negative ? 2 * SIGN - bits : min(bits | positive, nan)) ^ (word_t)order.flip;
}

INLINE uint digit_of(word_t bits, order_t order, int shift) {
    return (key_of(bits, order) >> shift) & 255;
}

typedef struct {
    order_t order;
    long rows, length;
    long tiles;  // For each row.
    long shift;  // Of this pass's digit.
} sort_t;

typedef struct {
    order_t order;
    long length, stride, offset;  // Of the sorted vector.
    long count, is_right;
    long levels;  // See search/gpu.cl.
} search_t;
