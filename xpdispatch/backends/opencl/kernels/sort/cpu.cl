// Stable sorts of dense rows, for a CPU. Follows order_cpu.cl.
//
// Given: SHORT (the longest row of `sort_short`) and TILE.
// A sort fills `out` with elements or `places` with indices, and is given null for the other.

// An element's place is the number of those that precede it, counted for 16 elements at once.
// A work-item takes as many rows as fit in SHORT elements.
__kernel void sort_short(const sort_t s, __global const bits_t *restrict x,
                         __global bits_t *restrict out, __global long *restrict places) {
    const int length = s.length, rows = SHORT / length;
    const long first = get_global_id(0) * rows, end = min(first + rows, s.rows);
    word_t keys[SHORT] = {0}, ranks[16];
    for (long start = first * length; start < end * length; start += length) {
        for (int i = 0; i < length; i++) keys[i] = key_of(x[start + i], s.order);
        for (int i = 0; i < length; i += 16) {
            const words_t own = vload16(0, keys + i);
            const int width = min(16, length - i);
            words_t rank = 0;
            for (int j = 0; j < i; j++) rank = keys[j] <= own ? rank + 1 : rank;
            for (int j = 0; j < width; j++) {
                const words_t key = keys[i + j];
                rank = (key < own) | ((key == own) & ((word_t)j < LANES)) ? rank + 1 : rank;
            }
            for (int j = i + width; j < length; j++) rank = keys[j] < own ? rank + 1 : rank;
            vstore16(rank, 0, ranks);
            for (int j = 0; j < width; j++) {
                if (out) out[start + ranks[j]] = x[start + i + j];
                else places[start + ranks[j]] = i + j;
            }
        }
    }
}

#define BLOCK 64

// The digits of up to BLOCK elements. Found apart from their use, they are found in vectors.
INLINE void find_digits(__global const bits_t *x, int count, order_t order, int shift,
                        uint *digits) {
    if (count < BLOCK) {
        for (int i = 0; i < count; i++) digits[i] = digit_of(x[i], order, shift);
        return;
    }
    for (int i = 0; i < BLOCK / 16; i++) {
        const words_t keys = keys_of(JOIN(convert_, JOIN(WORD, 16))(vload16(i, x)), order);
        vstore16(convert_uint16(keys >> shift) & 255, i, digits);
    }
}

INLINE void count_digits(__global const bits_t *x, int count, order_t order, int shift,
                         uint *counts) {
    uint digits[BLOCK];
    for (int d = 0; d < 256; d++) counts[d] = 0;
    for (int i = 0; i < count; i += BLOCK) {
        const int width = min(BLOCK, count - i);
        find_digits(x + i, width, order, shift, digits);
        for (int j = 0; j < width; j++) counts[digits[j]]++;
    }
}

// Moves elements `first` onwards of a row, each to just before the `ends` of its digit. Indices
// travel in `carried`, start as positions if `origins` is null, and finish in `places`.
INLINE void distribute(__global const bits_t *x, __global const uint *origins, long first,
                       int count, order_t order, int shift, uint *ends, __global bits_t *out,
                       __global uint *carried, __global long *places) {
    uint digits[BLOCK];
    for (int i = (count - 1) / BLOCK * BLOCK; i >= 0; i -= BLOCK) {
        const int width = min(BLOCK, count - i);
        const long from = first + i;
        find_digits(x + from, width, order, shift, digits);
        if (!carried && !places) {
            for (int j = width - 1; j >= 0; j--) out[--ends[digits[j]]] = x[from + j];
            continue;
        }
        for (int j = width - 1; j >= 0; j--) {
            const uint to = --ends[digits[j]], origin = origins ? origins[from + j] : from + j;
            if (places) {
                places[to] = origin;
            } else {
                out[to] = x[from + j];
                carried[to] = origin;
            }
        }
    }
}

#define ROW(buffer) (buffer ? buffer + start : 0)

// One pass of the radix sort. Tables are laid out as (row, digit, tile).
__kernel void count_tiles(const sort_t s, __global const bits_t *x, __global uint *table) {
    const long row = get_global_id(0) / s.tiles, tile = get_global_id(0) % s.tiles;
    uint counts[256];
    count_digits(x + row * s.length + tile * TILE, min((long)TILE, s.length - tile * TILE),
                 s.order, s.shift, counts);
    for (int d = 0; d < 256; d++) table[(row * 256 + d) * s.tiles + tile] = counts[d];
}

// `table` holds each row's running sums of the counts. A row of one tile needs none.
__kernel void move_tiles(const sort_t s, __global const bits_t *x, __global const uint *origins,
                         __global const uint *table, __global bits_t *out,
                         __global uint *carried, __global long *places) {
    const long row = get_global_id(0) / s.tiles, tile = get_global_id(0) % s.tiles;
    const long start = row * s.length;
    const int count = min((long)TILE, s.length - tile * TILE);
    uint ends[256];
    if (table) {
        for (int d = 0; d < 256; d++) ends[d] = table[(row * 256 + d) * s.tiles + tile];
    } else {
        count_digits(x + start, count, s.order, s.shift, ends);
        for (uint d = 0, sum = 0; d < 256; d++) ends[d] = sum += ends[d];
    }
    distribute(x + start, ROW(origins), tile * TILE, count, s.order, s.shift, ends, ROW(out),
               ROW(carried), ROW(places));
}
