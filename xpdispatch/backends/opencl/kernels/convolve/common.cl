// Result k is the sum of signal[k - before + i] * taps[i], over the i that fall in the signal. No
// zero stands in for the others, since an infinite tap would make NaN of it. Follows elements.cl.
//
// A long sum with few results is split into parts, which `add_parts` adds in order.
// If `doubts` is given, it marks the tiles to compute, and estimates.cl has filled the others.

typedef struct {
    long length, taps, before, results, tiles, parts, part_taps, tile;
} Slide;

#if IS_INTEGER
#define MULTIPLY_ADD(a, b, sum) ((sum) + (a) * (b))
#else
#define MULTIPLY_ADD(a, b, sum) fma(a, b, sum)
#endif

// Declare a tile's first result, its place in the signal, and the taps that any of it meets.
#define LOCATE_TILE(tile_size)                                                                 \
    const long part = get_group_id(0) / s.tiles;                                               \
    const long first = (get_group_id(0) - part * s.tiles) * (tile_size);                       \
    const long place = first - s.before, count = min((long)(tile_size), s.results - first);    \
    const long start = max(part * s.part_taps, 1 - place - count);                             \
    const long end = min(min((part + 1) * s.part_taps, s.taps), s.length - place);             \
    out += part * s.results + first

__kernel void add_parts(const Slide s, input_t restrict parts, __global STORED *restrict out,
                        __global const int *doubts) {
    const long k = get_global_id(0);
    if (k >= s.results || (doubts && !doubts[k / s.tile])) return;
    scalar_t total = 0;
    for (long block = 0; block < s.parts; block += 32) {
        scalar_t sum = 0;
        for (long part = block; part < min(block + 32, s.parts); part++)
            sum += READ(parts, part * s.results + k);
        total += sum;
    }
    WRITE(out, k, total);
}
