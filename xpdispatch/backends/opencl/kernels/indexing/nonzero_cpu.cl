// The positions of the Trues of a mask, for a CPU. A work-item takes a tile, which is whole words.

typedef struct { long length, tile; } shape_t;

__kernel void count_true(const shape_t s, __global const uchar *mask, __global long *counts) {
    const long first = get_global_id(0) * s.tile, end = min(first + s.tile, s.length);
    long count = 0, i = first;
    for (; i + 8 <= end; i += 8) count += popcount(((__global const ulong *)mask)[i / 8]);
    for (; i < end; i++) count += mask[i];
    counts[get_global_id(0)] = count;
}

__kernel void list_true(const shape_t s, __global const uchar *restrict mask,
                        __global const long *restrict counts, __global long *restrict out) {
    const int tile = get_global_id(0);
    long start = 0;
    for (int earlier = 0; earlier < tile; earlier++) start += counts[earlier];
    // Writing every candidate, for the next to overwrite, leaves no branch to mispredict.
    const long last = start + counts[tile];
    for (long i = tile * s.tile, to = start; to < last; to += mask[i++]) out[to] = i;
}
