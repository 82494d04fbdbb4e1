// The positions of the Trues of a mask. A work-group takes a tile of it, which is whole words.
// Given: GROUP, which is 1 in the CPU schedule.

typedef struct { long length, tile; } shape_t;

#define INLINE static inline __attribute__((always_inline))

// Counts the Trues among the eight elements from `i`, but for any from `end` on.
INLINE int count_word(__global const uchar *mask, long i, long end) {
    if (i + 8 <= end) return popcount(((__global const ulong *)mask)[i / 8]);
    int count = 0;
    for (int j = 0; j < 7; j++) count += i + j < end ? mask[i + j] : 0;
    return count;
}

// Leaves the running sums of the work-items' values in `sums`, until the next call.
INLINE void add_up(__local long *sums, long value) {
    const int member = get_local_id(0);
    for (int gap = 1; gap <= GROUP; gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[member] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member >= gap) value += sums[member - gap];
    }
}

__kernel void count_true(const shape_t s, __global const uchar *mask, __global long *counts) {
    __local long sums[GROUP];
    const long first = get_group_id(0) * s.tile, end = min(first + s.tile, s.length);
    long count = 0;
    for (long i = first + 8 * get_local_id(0); i < end; i += 8 * GROUP)
        count += count_word(mask, i, end);
    add_up(sums, count);
    if (get_local_id(0) == 0) counts[get_group_id(0)] = sums[GROUP - 1];
}

__kernel void list_true(const shape_t s, __global const uchar *restrict mask,
                        __global const long *restrict counts, __global long *restrict out) {
    const int member = get_local_id(0), tile = get_group_id(0);
    const long first = tile * s.tile, end = min(first + s.tile, s.length);
    long start = 0;
    for (int earlier = member; earlier < tile; earlier += GROUP) start += counts[earlier];
#if GROUP == 1
    // Writing every candidate, for the next to overwrite, leaves a CPU no branch to mispredict.
    const long last = start + counts[tile];
    for (long i = first, to = start; to < last; to += mask[i++]) out[to] = i;
#else
    __local long sums[GROUP];
    add_up(sums, start);
    start = sums[GROUP - 1];
    for (long round = first; round < end; round += 8 * GROUP) {
        const long i = round + 8 * member;
        const int count = count_word(mask, i, end);
        add_up(sums, count);
        long to = start + sums[member] - count;
        for (int j = 0; j < 8; j++)
            if (count && i + j < end && mask[i + j]) out[to++] = i + j;
        start += sums[GROUP - 1];
    }
#endif
}
