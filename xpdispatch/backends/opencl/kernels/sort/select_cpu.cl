// A partition on a CPU. Follows order_cpu.cl and select.cl.
//
// Given: SIGNED_WORD. A short row is partitioned exactly, by `partition_rows`. For a long one, a
// sample gives a narrow range of keys that almost surely holds each pivot. The elements move to
// the classes that those ranges make, in `s.tiles` tiles. Then the class in which each rank has
// fallen is partitioned exactly, so a sample that misleads costs only time.
//
// A partition fills `out` with elements or `places` with indices, and is given null for the other.

#define KEYS_AT(x) keys_of(JOIN(convert_, JOIN(WORD, 16))(vload16(0, x)), s.order)

// A comparison of vectors gives -1 where it holds.
#define AS_WORDS JOIN(as_, JOIN(WORD, 16))
#define TOTAL(flags) total_of(convert_uint16(flags))

// AVX2 compares only signed numbers, so keys are stored with the top bit flipped.
#define TOP ((word_t)1 << (8 * sizeof(word_t) - 1))
#define AS_SIGNED JOIN(as_, JOIN(SIGNED_WORD, 16))
#define SIGNED_KEY(key) (SIGNED_WORD)((key) ^ TOP)

#define FROM(buffer, start) (buffer ? buffer + (start) : 0)

// Both ends are in it. An exact pivot is a range of one key.
typedef struct {
    word_t low, high;
} range_t;

INLINE uint total_of(uint16 counts) {
    const uint4 four = (counts.s0123 + counts.s4567) + (counts.s89ab + counts.scdef);
    return four.s0 + four.s1 + four.s2 + four.s3;
}

// Set `below` to how many elements are in the classes before each.
INLINE void count_below(const sort_t s, __global const bits_t *x, long i, long end,
                        const range_t *ranges, uint *below) {
    words_t less[RANKS], no_more[RANKS];
    EACH_RANK(j) less[j] = no_more[j] = 0;
    below[0] = 0, below[CLASSES] = end - i;
    for (; i + 16 <= end; i += 16) {
        const words_t found = KEYS_AT(x + i);
        EACH_RANK(j) less[j] -= AS_WORDS(found < ranges[j].low);
        EACH_RANK(j) no_more[j] -= AS_WORDS(found <= ranges[j].high);
    }
    EACH_RANK(j) below[2 * j + 1] = TOTAL(less[j]), below[2 * j + 2] = TOTAL(no_more[j]);
    for (; i < end; i++) {
        const word_t key = key_of(x[i], s.order);
        EACH_RANK(j) below[2 * j + 1] += key < ranges[j].low;
        EACH_RANK(j) below[2 * j + 2] += key <= ranges[j].high;
    }
    // Ranges that overlap leave these out of order.
    for (int c = 2; c < CLASSES; c++) {
        for (int d = c; below[d] < below[d - 1]; d--) {
            const uint lesser = below[d];
            below[d] = below[d - 1], below[d - 1] = lesser;
        }
    }
}

// Give each of 16 elements the `next` place of its class.
INLINE void take_places(uint16 classes, uint *next, uint *to) {
#if CLASSES <= 8
    // Each class counts the lanes before in 4 bits of a word, so that no lane waits for another.
    const uint16 shifts = 4 * classes, ones = (uint16)1 << shifts;
    uint16 before = (uint16)(0, ones.s012, ones.s3456, ones.s789abcde);
    before += (uint16)(0, before.s012, before.s3456, before.s789abcde);
    before += (uint16)((uint2)0, before.s01, before.s2345, before.s6789abcd);
    before += (uint16)((uint4)0, before.s0123, before.s456789ab);
    before += (uint16)((uint8)0, before.lo);
    uint16 places = (before >> shifts) & 15;
#pragma unroll
    for (uint c = 0; c < CLASSES; c++) {
        places += next[c] & as_uint16(classes == c);
        next[c] += ((before.sf >> 4 * c) & 15) + (classes.sf == c);
    }
    vstore16(places, 0, to);
#else
    vstore16(classes, 0, to);
#pragma unroll
    for (int k = 0; k < 16; k++) to[k] = next[to[k]]++;
#endif
}

// Move elements of a row, each to the `next` place of its class.
INLINE void distribute(const sort_t s, __global const bits_t *x, long i, long end,
                       const range_t *ranges, uint *next, __global bits_t *out,
                       __global long *places) {
    for (; i + 16 <= end; i += 16) {
        const words_t found = KEYS_AT(x + i);
        words_t sum = 0;
        EACH_RANK(j) sum -= AS_WORDS(found >= ranges[j].low) + AS_WORDS(found > ranges[j].high);
        uint to[16];
        take_places(convert_uint16(sum), next, to);
        if (out) {
#pragma unroll
            for (int k = 0; k < 16; k++) out[to[k]] = x[i + k];
        } else {
#pragma unroll
            for (int k = 0; k < 16; k++) places[to[k]] = i + k;
        }
    }
    for (; i < end; i++) {
        const word_t key = key_of(x[i], s.order);
        uint own = 0;
        EACH_RANK(j) own += (key >= ranges[j].low) + (key > ranges[j].high);
        if (out) out[next[own]++] = x[i];
        else places[next[own]++] = i;
    }
}

INLINE word_t least_of(words_t v) {
    const JOIN(WORD, 4) four = min(min(v.s0123, v.s4567), min(v.s89ab, v.scdef));
    return min(min(four.s0, four.s1), min(four.s2, four.s3));
}

// Return the key of a rank, which lies in a range. Halving that range takes a count of
// the whole row, but in vectors and with no branch. It stops when one key is left in the range.
INLINE word_t key_of_rank(__global const words_t *row, long length, uint rank, range_t range) {
    const long vectors = (length + 15) / 16;
    word_t low = range.low, high = range.high;
    for (uint below = 0, through = length; low < high && through - below > 1;) {
        const word_t middle = low + (high - low) / 2;
        words_t above = 0;
        for (long i = 0; i < vectors; i++)
            above -= AS_WORDS(AS_SIGNED(row[i]) > SIGNED_KEY(middle));
        const uint count = 16 * vectors - TOTAL(above);
        const word_t is_above = -(word_t)(count <= rank);
        low = bitselect(low, middle + 1, is_above), high = bitselect(middle, high, is_above);
        below = bitselect(below, count, (uint)is_above);
        through = bitselect(count, through, (uint)is_above);
    }
    words_t excess = ~(word_t)0;
    for (long i = 0; i < vectors; i++) excess = min(excess, (row[i] ^ TOP) - low);
    return low + least_of(excess);
}

// Store the keys of some elements in whole vectors, and return a range that holds them. If there
// are under 16, it reads what lies before them, which can only widen the range.
INLINE range_t store_keys(const sort_t s, __global const bits_t *x, long length,
                          __global words_t *keys) {
    const words_t last = KEYS_AT(x + length - 16);
    words_t lowest = last, highest = last;
    for (long i = 0; i < length / 16; i++) {
        const words_t found = KEYS_AT(x + 16 * i);
        keys[i] = found ^ TOP, lowest = min(lowest, found), highest = max(highest, found);
    }
    // The last vector overlaps the one before, and the greatest key hides what they share.
    keys[length / 16] = (last | AS_WORDS(LANES < (word_t)(16 - length % 16))) ^ TOP;
    const range_t range = {least_of(lowest), ~least_of(~highest)};
    return range;
}

static void partition_exactly(const sort_t s, const wanted_t wanted, __global const bits_t *x,
                              long length, __global words_t *keys, __global bits_t *out,
                              __global long *places) {
    range_t open = store_keys(s, x, length, keys), pivots[RANKS];
    for (int j = 0; j < RANKS; j++) {
        if (j == 0 || wanted.ranks[j] > wanted.ranks[j - 1])
            open.low = key_of_rank(keys, length, wanted.ranks[j], open);
        pivots[j].low = pivots[j].high = open.low;
    }
    uint next[CLASSES + 1];
    count_below(s, x, 0, length, pivots, next);
    distribute(s, x, 0, length, pivots, next, out, places);
}

// Each work-item takes some whole rows. It has `room` for the keys of one, for a copy of its
// elements with a spare vector in front, and for their indices.
#define ROOM (s.length / 16 + 2)
#define EACH_OWN_ROW                                                                           \
    __global words_t *keys = room + get_global_id(0) * ROOM;                                   \
    __global bits_t *copy = (__global bits_t *)(keys + get_global_size(0) * ROOM + 1);         \
    __global uint *origins = (__global uint *)(keys + 2 * get_global_size(0) * ROOM);          \
    for (long row = get_global_id(0) * s.rows / get_global_size(0);                            \
         row < (get_global_id(0) + 1) * s.rows / get_global_size(0); row++)

__kernel void partition_rows(const sort_t s, const wanted_t wanted, __global const bits_t *x,
                             __global words_t *room, __global bits_t *out, __global long *places) {
    EACH_OWN_ROW {
        const long start = row * s.length;
        partition_exactly(s, wanted, x + start, s.length, keys, FROM(out, start),
                          FROM(places, start));
    }
}

// A row's sample has one element from each stretch of `s.shift`, at a place that looks random.
__kernel void sample_rows(const sort_t s, const wanted_t wanted, __global const bits_t *x,
                          __global words_t *room, __global range_t *ranges) {
    const long stretch = s.shift, count = s.length / stretch;
    EACH_OWN_ROW {
        __global const bits_t *own = x + row * s.length;
        for (uint i = 0; i < count; i++)
            copy[i] = own[i * stretch + mul_hi(i * 0x9e3779b1u, (uint)stretch)];
        const range_t all = store_keys(s, copy, count, keys);
        for (int j = 0; j < RANKS; j++) {
            __global range_t *range = ranges + row * RANKS + j;
            if (j && wanted.ranks[j] == wanted.ranks[j - 1]) {
                *range = range[-1];
                continue;
            }
            // The rank's place in the sample is binomial. This allows it three deviations.
            const long place = wanted.ranks[j] / stretch;
            const long margin = 2 + 3 * sqrt(max(place * (1 - (float)place / count), 0.0f));
            const long first = place - margin, last = place + margin;
            range->low = first < 0 ? 0 : key_of_rank(keys, count, first, all);
            range->high = last >= count ? ~(word_t)0 : key_of_rank(keys, count, last, all);
        }
    }
}

#define LOCATE_TILE                                                                            \
    const long row = get_global_id(0) / s.tiles, tile = get_global_id(0) % s.tiles;            \
    const long first = s.length * tile / s.tiles, end = s.length * (tile + 1) / s.tiles;       \
    range_t own[RANKS];                                                                        \
    EACH_RANK(j) own[j] = ranges[row * RANKS + j];                                             \
    x += row * s.length

#define COUNT(tile, c) table[(row * s.tiles + (tile)) * CLASSES + (c)]

__kernel void count_classes(const sort_t s, __global const range_t *ranges,
                            __global const bits_t *x, __global uint *table) {
    LOCATE_TILE;
    uint below[CLASSES + 1];
    count_below(s, x, first, end, own, below);
    for (int c = 0; c < CLASSES; c++) COUNT(tile, c) = below[c + 1] - below[c];
}

__kernel void move_classes(const sort_t s, __global const range_t *ranges,
                           __global const bits_t *x, __global const uint *table,
                           __global bits_t *out, __global long *places) {
    LOCATE_TILE;
    uint next[CLASSES], seen = 0;
    for (int c = 0; c < CLASSES; c++) {
        for (long other = 0; other < s.tiles; other++) {
            if (other == tile) next[c] = seen;
            seen += COUNT(other, c);
        }
    }
    const long start = row * s.length;
    distribute(s, x, first, end, own, next, FROM(out, start), FROM(places, start));
}

__kernel void settle_rows(const sort_t s, const wanted_t wanted, __global const bits_t *x,
                          __global words_t *room, __global const range_t *ranges,
                          __global const uint *table, __global bits_t *out, __global long *places) {
    EACH_OWN_ROW {
        long first = 0, end = 0;
        for (int c = 0, j = 0; j < RANKS; c++, first = end) {
            for (long tile = 0; tile < s.tiles; tile++) end += COUNT(tile, c);
            const int lowest = j;
            while (j < RANKS && wanted.ranks[j] < end) j++;
            if (j == lowest) continue;

            __global const bits_t *source = x + row * s.length;
            __global bits_t *elements = FROM(out, row * s.length + first);
            __global long *indices = FROM(places, row * s.length + first);
            const range_t range = ranges[row * RANKS + lowest];
            const word_t key = key_of(out ? elements[0] : source[indices[0]], s.order);
            if (range.low == key && range.high == key) continue;  // All in this class are equal.

            const long length = end - first;
            wanted_t inside;
            for (int k = 0; k < RANKS; k++)
                inside.ranks[k] = wanted.ranks[clamp(k, lowest, j - 1)] - first;
            for (long i = 0; out && i < length; i++) copy[i] = elements[i];
            for (long i = 0; places && i < length; i++) copy[i] = source[origins[i] = indices[i]];
            partition_exactly(s, inside, copy, length, keys, elements, indices);
            for (long i = 0; places && i < length; i++) indices[i] = origins[indices[i]];
        }
    }
}
