// Gather and scatter along one indexed axis, for every dtype of elements and of indices.
//
// Given: RANK (the most axes of a walk) and IS_CPU.

#define INLINE static inline __attribute__((always_inline))
#define OUTSIDE LONG_MIN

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

// Runs the statement for each of this work-item's elements, with their places in `at`.
#define WALK(w, ...)                                                                           \
    long next = get_global_id(0) * (IS_CPU ? w.chunk : 1);                                     \
    const long end = min(next + (IS_CPU ? w.chunk : 1), w.count);                              \
    while (next < end) {                                                                       \
        places_t at = w.start;                                                                 \
        ulong rest = next;                                                                     \
        long run = 1;                                                                          \
        _Pragma("unroll") for (int a = 0; a < RANK; a++) {                                     \
            if (a < w.rank) {                                                                  \
                const ulong above = a + 1 < w.rank ? quotient(rest, w.axes[a].extent) : 0;     \
                const long digit = rest - above * w.axes[a].extent;                            \
                if (IS_CPU && a == 0) run = min(w.axes[0].extent - digit, end - next);         \
                advance(&at, w.axes[a].stride, digit);                                         \
                rest = above;                                                                  \
            }                                                                                  \
        }                                                                                      \
        for (next += run; run > 0; run--, advance(&at, w.axes[0].stride, 1)) { __VA_ARGS__ }   \
    }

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

#define INDEX(w, flag) checked(indices, at.index, w.index_bytes, w.size, flag)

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

// Folds one more array of indices into `joint`, which starts from `origin` unless that is -1.
__kernel void join(const walk_t w, __global const void *indices, __global long *joint,
                   const long origin, __global long *flag) {
    WALK(w,
        const long index = INDEX(w, flag), sum = origin < 0 ? joint[at.other] : origin;
        joint[at.other] = index < 0 || sum < 0 ? OUTSIDE : sum + index * w.step;
    )
}

__kernel void gather(const walk_t w, __global const void *indices, __global const void *x,
                     __global void *out, __global long *flag) {
    WALK(w,
        const long index = INDEX(w, flag);
        move(out, at.other, x, at.x + max(index, 0L) * w.step, w.bytes, index >= 0);
    )
}

// Checks the indices, and settles which of equal ones comes last. That takes two launches: one
// clears the `owners` that are named, so that the rest cost nothing, and one bids for them.
__kernel void claim(const walk_t w, __global const void *indices,
                    volatile __global uint *owners, const int is_bid, __global long *flag) {
    WALK(w,
        const long index = INDEX(w, flag);
        if (owners && index >= 0) {
            if (is_bid) atomic_max(owners + index, (uint)at.index);
            else atomic_xchg(owners + index, 0);
        }
    )
}

__kernel void scatter(const walk_t w, __global const void *indices, __global void *x,
                      __global const void *values, __global const uint *owners,
                      __global const long *failed) {
    if (failed && *failed) return;
    WALK(w,
        const long index = INDEX(w, 0);
        if (index >= 0 && (!owners || owners[index] == (uint)at.index))
            move(x, at.x + index * w.step, values, at.other, w.bytes, true);
    )
}
