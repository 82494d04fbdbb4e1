// The positions of the Trues of a mask. Each work-item takes `chunk` consecutive elements.

typedef struct { long length, chunk; } shape_t;

__kernel void count_true(const shape_t s, __global const uchar *mask, __global long *counts) {
    const long first = get_global_id(0) * s.chunk, end = min(first + s.chunk, s.length);
    if (first >= end) return;
    int count = 0;
    long i = first;
    for (; i + 8 <= end; i += 8) count += popcount(((__global const ulong *)mask)[i / 8]);
    for (; i < end; i++) count += mask[i];
    counts[get_global_id(0)] = count;
}

// `ends` holds the running sums of the counts.
__kernel void list_true(const shape_t s, __global const uchar *restrict mask,
                        __global const long *restrict ends, __global long *restrict out) {
    const long id = get_global_id(0), first = id * s.chunk, end = min(first + s.chunk, s.length);
    if (first >= end) return;
    const long last = ends[id];
    // Writing every candidate, for the next to overwrite, leaves a CPU no branch to mispredict.
    for (long i = first, to = id ? ends[id - 1] : 0; to < last && i < end; to += mask[i++])
        if (IS_CPU || mask[i]) out[to] = i;
}
