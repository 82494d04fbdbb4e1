// A radix sort of rows that fit in a tile, with a work-group for each. Follows rank_gpu.cl.
//
// Fills `out` with elements, or with int64 indices if HAS_INDICES.

#if HAS_INDICES
typedef long result_t;
#else
typedef bits_t result_t;
#endif

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void sort_rows(const sort_t s, __global const bits_t *restrict x, __global result_t *restrict out) {
    __local shared_t shared;
    __local uint needed;
    const uint id = get_local_id(0);
    // Without warps each item takes barriers, which PoCL cannot skip.
    const int length = s.length, items = HAS_PTX ? (length + GROUP - 1) / GROUP : ITEMS;
    x += get_group_id(0) * s.length, out += get_group_id(0) * s.length;
    if (id == 0) needed = 0;
    SYNC;
    word_t bits[ITEMS], varying = 0;
    uint indices[ITEMS], ranks[ITEMS];
    EACH(k, ITEMS) {
        indices[k] = BY_WARPS(k, items);
        bits[k] = x[min((int)indices[k], length - 1)];
    }
    const word_t first = TELLING_BITS((word_t)x[0]);
    EACH(k, items) varying |= TELLING_BITS(bits[k]) ^ first;
    atomic_or(&needed, passes_for(varying));
    SYNC;
    for (uint passes = needed; passes; passes &= passes - 1) {
        const int shift = 8 * popcount(~passes & (passes - 1));
        // What pads the row takes the greatest digit, and so stays at the end.
        EACH(k, items) ranks[k] = (int)BY_WARPS(k, items) < length ? DIGIT_OF(bits[k]) : DIGITS - 1;
        rank_digits(ranks, items, &shared);
        EACH(k, items) shared.tile.elements[ranks[k]] = bits[k];
        SYNC;
        EACH(k, items) bits[k] = shared.tile.elements[BY_WARPS(k, items)];
        SYNC;
#if HAS_INDICES
        EACH(k, items) shared.tile.indices[ranks[k]] = indices[k];
        SYNC;
        EACH(k, items) indices[k] = shared.tile.indices[BY_WARPS(k, items)];
        SYNC;
#endif
    }
    EACH(k, items) {
        const int i = BY_WARPS(k, items);
        if (i < length) out[i] = HAS_INDICES ? indices[k] : bits[k];
    }
}
