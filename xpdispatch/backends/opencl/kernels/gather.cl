// Gather and scatter along one indexed axis, for every dtype of elements and of indices.
//
// Given: RANK (the most axes of a walk), IS_LONG (whether it comes in a buffer) and IS_CPU.

#define INLINE static inline __attribute__((always_inline))
#define OUTSIDE LONG_MIN
#if IS_CPU || IS_LONG
#define UNROLL
#else
#define UNROLL _Pragma("unroll")  // Keeps the walk among the arguments, out of private memory.
#endif

// A position or a stride in each of: the indexed array, the indices, and the array that is
// written by a gather or read by a scatter.
typedef struct { long x, index, other; } places_t;

typedef struct {
    long count, chunk;  // The elements in all, and for each work-item.
    long rank;
    long size, step;    // The length and the stride of the indexed axis.
    long index_bytes;   // Negative if the indices are signed.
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
    const long size = w.size, step = w.step, chunk = IS_CPU ? w.chunk : 1;                     \
    const int index_bytes = w.index_bytes, bytes = w.bytes;                                    \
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
#define WITH_SIZES(element, index, statement) \
    if (IS_CPU && bytes == element && index_bytes == index) { \
        const int bytes = element, index_bytes = index; \
        statement \
    } else
#define BY_SIZES(statement) \
    WITH_SIZES(4, -8, statement) WITH_SIZES(8, -8, statement) \
    WITH_SIZES(4, -4, statement) WITH_SIZES(8, -4, statement) { statement }

INLINE ulong quotient(ulong a, ulong b) { return (a | b) >> 32 ? a / b : (uint)a / (uint)b; }

INLINE void advance(places_t *at, places_t stride, long steps) {
    at->x += steps * stride.x;
    at->index += steps * stride.index;
    at->other += steps * stride.other;
}

INLINE long read_index(__global const void *indices, long i, int bytes) {
    if (bytes == -8 || bytes == 8) return ((__global const long *)indices)[i];
    if (bytes == -4) return ((__global const int *)indices)[i];
    if (bytes == 4) return ((__global const uint *)indices)[i];
    if (bytes == -2) return ((__global const short *)indices)[i];
    if (bytes == 2) return ((__global const ushort *)indices)[i];
    if (bytes == -1) return ((__global const char *)indices)[i];
    return ((__global const uchar *)indices)[i];
}

// Returns an index counted from the start, or OUTSIDE, which `flag` then reports if given.
INLINE long checked(__global const void *indices, long i, int bytes, long size,
                    __global long *flag) {
    const long given = read_index(indices, i, bytes);
    const long index = given < 0 && bytes < 0 ? given + size : given;
    if ((ulong)index < (ulong)size) return index;
    if (flag && atomic_xchg((volatile __global int *)flag, 1) == 0) flag[1] = given;
    return OUTSIDE;
}

#define INDEX(flag) checked(indices, at.index, index_bytes, size, flag)

#define MOVE(type, zero) \
    ((__global type *)to)[i] = is_valid ? ((__global const type *)from)[j] : zero

INLINE void move(__global void *to, long i, __global const void *from, long j, int bytes,
                 bool is_valid) {
    if (bytes == 4) MOVE(uint, 0);
    else if (bytes == 8) MOVE(ulong, 0);
    else if (bytes == 16) MOVE(ulong2, (ulong2)0);
    else if (bytes == 2) MOVE(ushort, 0);
    else MOVE(uchar, 0);
}

// Whether a run is a stretch of bytes on both sides, under one index.
#define IS_STRETCH (IS_CPU && stride.index == 0 && stride.x == 1 && stride.other == 1 && run > 8)

INLINE void move_stretch(__global uchar *to, long i, __global const uchar *from, long j, int bytes,
                         long run) {
    to += i * bytes;
    from += j * bytes;
    long k = 0;
    for (; k + 16 <= run * bytes; k += 16) vstore16(vload16(0, from + k), 0, to + k);
    for (; k < run * bytes; k++) to[k] = from[k];
}

// Folds one more array of indices into `joint`, which starts from `origin` unless that is -1.
__kernel void join(WALK_PARAM, __global const void *indices, __global long *joint,
                   const long origin, __global long *flag) {
    WALK(w, EACH {
        const long index = INDEX(flag);
        const long sum = origin < 0 ? joint[at.other] : origin;
        joint[at.other] = index < 0 || sum < 0 ? OUTSIDE : sum + index * step;
    })
}

__kernel void gather(WALK_PARAM, __global const void *indices, __global const void *x,
                     __global void *out, __global long *flag) {
    WALK(w,
        const long shared = IS_STRETCH ? INDEX(flag) : OUTSIDE;
        if (shared >= 0) move_stretch(out, at.other, x, at.x + shared * step, bytes, run);
        else BY_SIZES(EACH {
            const long index = INDEX(flag);
            if (index >= 0) move(out, at.other, x, at.x + index * step, bytes, true);
            else move(out, at.other, x, 0, bytes, false);
        })
    )
}

// Checks the indices, and settles which of equal ones comes last. That takes two launches: one
// clears the `owners` that are named, so that the rest cost nothing, and one bids for them.
__kernel void claim(WALK_PARAM, __global const void *indices,
                    volatile __global uint *owners, const int is_bid, __global long *flag) {
    WALK(w, EACH {
        const long index = INDEX(flag);
        if (owners && index >= 0) {
            if (is_bid) atomic_max(owners + index, (uint)at.index);
            else atomic_xchg(owners + index, 0);
        }
    })
}

#define IS_OWNER(index) (index >= 0 && (!owners || owners[index] == (uint)at.index))

__kernel void scatter(WALK_PARAM, __global const void *indices, __global void *x,
                      __global const void *values, __global const uint *owners,
                      __global const long *failed) {
    if (failed && *failed) return;
    WALK(w,
        if (IS_STRETCH) {
            const long index = INDEX(0);
            if (IS_OWNER(index)) move_stretch(x, at.x + index * step, values, at.other, bytes, run);
        } else BY_SIZES(EACH {
            const long index = INDEX(0);
            if (IS_OWNER(index)) move(x, at.x + index * step, values, at.other, bytes, true);
        })
    )
}
