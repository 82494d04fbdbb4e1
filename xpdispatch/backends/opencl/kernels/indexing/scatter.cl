// Scatter along one indexed axis, for every dtype.
//
// Given: RANK (the most axes of a walk), IS_LONG (whether it comes in a buffer), BIDS and IS_CPU.

#define INLINE static inline __attribute__((always_inline))
#if IS_CPU || IS_LONG
#define UNROLL
#else
#define UNROLL _Pragma("unroll")  // Keeps the walk among the arguments, out of private memory.
#endif

// A position or a stride in each of the target, the indices and the values.
typedef struct { long x, index, value; } places_t;

typedef struct {
    long count, chunk;  // The elements in all, and for each work-item.
    long rank;
    long step;          // The stride of the indexed axis.
    long bytes;         // Of one element.
    places_t start;
    struct { long extent; places_t stride; } axes[RANK];  // The innermost comes first.
} walk_t;

#if IS_LONG
#define WALK_PARAM __global const walk_t *walk
#define w (*walk)
#else
#define WALK_PARAM const walk_t w
#endif

// Runs the statement for each run of this work-item's elements along the innermost axis. The
// `run` elements start `at` and are `stride` apart.
#define WALK(w, statement)                                                                     \
    const places_t stride = w.axes[0].stride;                                                  \
    const long step = w.step, chunk = IS_CPU ? w.chunk : 1;                                    \
    const int bytes = w.bytes;                                                                 \
    const long first = get_global_id(0) * chunk, end = min(first + chunk, w.count);            \
    for (long next = first, run = 1; next < end; next += run) {                                \
        places_t at = w.start;                                                                 \
        ulong rest = next;                                                                     \
        UNROLL for (int a = 0; a < RANK; a++) {                                                \
            if (a < w.rank) {                                                                  \
                const ulong above = a + 1 < w.rank ? quotient(rest, w.axes[a].extent) : 0;     \
                const long digit = rest - above * w.axes[a].extent;                            \
                if (IS_CPU && a == 0) run = min(w.axes[0].extent - digit, end - next);         \
                advance(&at, w.axes[a].stride, digit);                                         \
                rest = above;                                                                  \
            }                                                                                  \
        }                                                                                      \
        statement                                                                              \
    }
#define EACH for (long left = run; left > 0; left--, advance(&at, stride, 1))

// On a CPU, gives the commonest sizes a copy of the statement in which they are constants.
#define WITH_SIZE(size, statement) \
    if (IS_CPU && bytes == size) { \
        const int bytes = size; \
        statement \
    } else
#define BY_SIZE(statement) WITH_SIZE(4, statement) WITH_SIZE(8, statement) { statement }

INLINE ulong quotient(ulong a, ulong b) { return (a | b) >> 32 ? a / b : (uint)a / (uint)b; }

INLINE void advance(places_t *at, places_t stride, long steps) {
    at->x += steps * stride.x;
    at->index += steps * stride.index;
    at->value += steps * stride.value;
}

#define MOVE(type) ((__global type *)to)[i] = ((__global const type *)from)[j]

INLINE void move(__global void *to, long i, __global const void *from, long j, int bytes) {
    if (bytes == 4) MOVE(uint);
    else if (bytes == 8) MOVE(ulong);
    else if (bytes == 16) MOVE(ulong2);
    else if (bytes == 2) MOVE(ushort);
    else MOVE(uchar);
}

// Whether a run is a stretch of bytes on both sides, under one index.
#define IS_STRETCH (IS_CPU && stride.index == 0 && stride.x == 1 && stride.value == 1 && run > 8)

// PoCL's vload16 and vstore16 move one byte at a time.
typedef uchar16 __attribute__((aligned(1))) unaligned_t;

INLINE void move_stretch(__global uchar *to, long i, __global const uchar *from, long j, int bytes,
                         long run) {
    to += i * bytes;
    from += j * bytes;
    long k = 0;
    for (; k + 16 <= run * bytes; k += 16)
        *(__global unaligned_t *)(to + k) = *(__global const unaligned_t *)(from + k);
    for (; k < run * bytes; k++) to[k] = from[k];
}

// `owners` settles which of equal indices comes last: each target gets 1 more than its position. One
// launch clears those that are named, or else all, and one bids for them.
typedef struct { long count, window; } claim_t;

__kernel void clear_all(const claim_t c, __global uint4 *owners) {
    if (get_global_id(0) < c.count) owners[get_global_id(0)] = 0;
}

__kernel void clear_named(const claim_t c, __global const long *indices, __global uint *owners) {
    if (get_global_id(0) < c.count) atomic_xchg(owners + indices[get_global_id(0)], 0);
}

// The second dimension of the launch goes through windows of the targets, each of which stays in
// the cache.
__kernel void bid(const claim_t c, __global const long *restrict indices,
                  __global uint *restrict owners) {
    const long first = get_group_id(0) * get_local_size(0) * BIDS + get_local_id(0);
    long targets[BIDS];
    UNROLL for (int k = 0; k < BIDS; k++)
        targets[k] = indices[min(first + k * (long)get_local_size(0), c.count - 1)];
    UNROLL for (int k = 0; k < BIDS; k++) {
        const long i = first + k * get_local_size(0);
        if (i < c.count && (ulong)(targets[k] - get_global_id(1) * c.window) < c.window)
            atomic_max(owners + targets[k], (uint)i + 1);
    }
}

// Walks the targets in place of the indices, and so writes in order. `step` is the values' stride.
__kernel void collect(WALK_PARAM, __global void *x, __global const void *values,
                      __global const uint *owners, __global const long *failed) {
    if (failed && *failed) return;
    WALK(w, EACH {
        const long owner = owners[at.index];
        if (owner) move(x, at.x, values, at.value + (owner - 1) * step, bytes);
    })
}

#define IS_OWNER (!owners || owners[indices[at.index]] == (uint)at.index + 1)
#define PLACE (at.x + indices[at.index] * step)

__kernel void scatter(WALK_PARAM, __global const long *indices, __global void *x,
                      __global const void *values, __global const uint *owners,
                      __global const long *failed) {
    if (failed && *failed) return;
    WALK(w,
        if (IS_STRETCH) {
            if (IS_OWNER) move_stretch(x, PLACE, values, at.value, bytes, run);
        } else BY_SIZE(EACH {
            if (IS_OWNER) move(x, PLACE, values, at.value, bytes);
        })
    )
}
