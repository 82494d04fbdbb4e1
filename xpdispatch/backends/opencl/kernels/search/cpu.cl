// Binary search on a CPU, with a work-item for each CHUNK values. Follows order.cl.

__kernel void search(const search_t s, __global const bits_t *sorted,
                     __global const bits_t *values, __global long *out) {
    const long first = get_global_id(0) * CHUNK;
    if (first >= s.count) return;
    word_t keys[CHUNK];
    long below[CHUNK];
    for (int k = 0; k < CHUNK; k++) {
        keys[k] = key_of(values[min(first + k, s.count - 1)], s.order);
        below[k] = 0;
    }
    // The searches keep in step, so that their cache misses overlap.
    for (long open = s.length; open > 0; open /= 2) {
        for (int k = 0; k < CHUNK; k++) {
            const word_t key = key_of(sorted[s.offset + (below[k] + open / 2) * s.stride], s.order);
            const long fits = (key < keys[k]) | ((key == keys[k]) & s.is_right);
            below[k] += (open - open / 2) & -fits;
        }
    }
    for (int k = 0; k < CHUNK && first + k < s.count; k++) out[first + k] = below[k];
}
