// What both schedules of a tally share: each key chooses a bin, and its weight is added there.
// Follows elements.cl, which describes the result, and guide.cl if HAS_EDGES.
//
// Given: KEY, and WEIGHT unless each key counts as 1. Without edges a key is an index, which may
// count from the end.

typedef struct {
    long count, key_offset, key_stride, weight_offset, weight_stride;
    long bins, cells;
    long parts, pitch;  // The tables that `finish` adds up, and how far they are apart.
    long copies, digits;  // See tally_gpu.cl.
} Tally;

#if !HAS_EDGES
typedef KEY EDGE;
#endif

#ifndef WEIGHT
typedef STORED WEIGHT;
#define WEIGHT_AT(i) 1
#elif IS_HALF
#define WEIGHT_AT(i) READ(weights, t.weight_offset + (i) * t.weight_stride)
#else
#define WEIGHT_AT(i) (scalar_t) weights[t.weight_offset + (i) * t.weight_stride]
#endif

#define KEY_AT(i) keys[t.key_offset + (i) * t.key_stride]

#define TALLY_PARAMS                                                                           \
    const Tally t, __global const KEY *restrict keys, __global const WEIGHT *restrict weights, \
        __global const EDGE *restrict edges, __global const int *restrict starts

// BIN_OF gives `t.bins` for a key that has no bin.
#if HAS_EDGES
#define START_BINS                                                                             \
    const Guide guide = guide_to(edges, t.bins + 1, starts, t.cells);                          \
    const EDGE last_edge = edges[t.bins]
// The last bin also holds its right edge.
#define BIN_OF(key)                                                                            \
    min((uint)(edges_up_to(&guide, key) - 1 - ((EDGE)(key) == last_edge)), (uint)t.bins)
#else
#define START_BINS
#define BIN_OF(key) (uint) min((ulong)(key) + ((key) < 0 ? t.bins : 0), (ulong)t.bins)
#endif

// Each of `faults` is 0, or 1 more than the position of an index that is out of range.
INLINE void report_fault(const Tally t, __global const KEY *keys, uint fault, __global long *report) {
    *report = fault ? (long)KEY_AT(fault - 1) : 0;
}

// After a fault, `base` comes through as it was.
INLINE void write_sum(input_t base, __global STORED *out, long bin, scalar_t sum, uint fault) {
    const scalar_t start = base ? READ(base, bin) : 0;
    WRITE(out, bin, base && fault ? start : start + sum);
}

// `base` is what the sums are added to. It and `report` may be null.
#define FINISH_PARAMS                                                                          \
    const Tally t, __global const KEY *keys, __global const uint *faults, input_t base,        \
        __global STORED *restrict out, __global long *report
