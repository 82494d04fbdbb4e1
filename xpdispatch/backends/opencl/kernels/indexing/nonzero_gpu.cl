// The positions of the Trues of a mask, for a GPU. Follows group.cl.
//
// A work-group takes a tile, in rounds in which each work-item has 16 elements.

typedef struct { long length, tile; } shape_t;

#define ROUND (16 * GROUP)

// Returns a bit for each True among the 16 elements from `i`, but for any from `end` on.
static inline uint trues_at(__global const uchar *mask, long i, long end) {
    if (i + 16 <= end) {
        // The product gathers the low bits of a word's four bytes at its top.
        const uint4 fours = ((__global const uint4 *)mask)[i / 16] * 0x10204080u >> 28;
        return fours.x | fours.y << 4 | fours.z << 8 | fours.w << 12;
    }
    uint trues = 0;
    for (int j = 0; i + j < end; j++) trues |= mask[i + j] << j;
    return trues;
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void count_true(const shape_t s, __global const uchar *restrict mask, __global long *counts) {
    __local uint sums[SUM_WORDS];
    const long first = get_group_id(0) * s.tile, end = min(first + s.tile, s.length);
    uint count = 0, total;
    for (long i = first + 16 * get_local_id(0); i < end; i += ROUND)
        count += popcount(trues_at(mask, i, end));
    sum_before(count, sums, &total);
    if (get_local_id(0) == 0) counts[get_group_id(0)] = total;
}

// A round's positions are gathered in local memory, so that neighbours write to neighbouring places.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void list_true(const shape_t s, __global const uchar *restrict mask,
               __global const long *restrict counts, __global long *restrict out) {
    __local uint sums[SUM_WORDS];
    __local ushort found[ROUND];
    const int id = get_local_id(0), tile = get_group_id(0);
    const long first = tile * s.tile, end = min(first + s.tile, s.length);
    uint trues = trues_at(mask, first + 16 * id, end), low, high;
    long earlier = 0;
    for (int i = id; i < tile; i += GROUP) earlier += counts[i];
    sum_before(earlier & 0xffff, sums, &low);
    sum_before(earlier >> 16, sums, &high);
    out += ((long)high << 16) + low;
    for (long round = first; round < end; round += ROUND) {
        const uint next = trues_at(mask, round + ROUND + 16 * id, end);
        uint total, to = sum_before(popcount(trues), sums, &total);
        for (; trues; trues &= trues - 1) found[to++] = 16 * id + popcount(~trues & (trues - 1));
        SYNC;
        for (int i = id; i < total; i += GROUP) out[i] = round + found[i];
        out += total, trues = next;
    }
}
