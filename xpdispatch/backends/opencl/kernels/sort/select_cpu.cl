// Selection and partition on a CPU. Follows order_cpu.cl and select.cl.
//
// Given: SIGNED_WORD.
// A long row is cut into `s.tiles` tiles, each with a copy of the tables. A row that fits in the
// cache is left to `partition_rows`. The move fills `out` with elements or `places` with indices,
// and is given null for the other.

#define CLASSES (2 * RANKS + 1)
#define KEYS_AT(x) keys_of(JOIN(convert_, JOIN(WORD, 16))(vload16(0, x)), s.order)

// A comparison of vectors gives -1 where it holds.
#define AS_WORDS JOIN(as_, JOIN(WORD, 16))
#define TOTAL(flags) total_of(convert_uint16(flags))

// AVX2 compares only signed numbers, so `partition_rows` keeps its keys with the top bit flipped.
#define TOP ((word_t)1 << (8 * sizeof(word_t) - 1))
#define AS_SIGNED JOIN(as_, JOIN(SIGNED_WORD, 16))
#define SIGNED_KEY(key) (SIGNED_WORD)((key) ^ TOP)

#define LOCATE_TILE                                                                            \
    const long row = get_global_id(0) / s.tiles, tile = get_global_id(0) % s.tiles;            \
    const long first = s.length * tile / s.tiles, end = s.length * (tile + 1) / s.tiles;       \
    word_t keys[RANKS];                                                                        \
    EACH_RANK(j) keys[j] = pivots[row * RANKS + j].key;                                        \
    x += row * s.length

__kernel void count_digits(const sort_t s, __global const bits_t *restrict x,
                           __global const pivot_t *restrict pivots,
                           __global uint *restrict tables) {
    LOCATE_TILE;
    __global uint *counts = tables + get_global_id(0) * (RANKS * RADIX);
    const int shift = s.shift;
    const word_t known = KNOWN(shift);
    const bool is_first = shift + RADIX_BITS == KEY_BITS;
    for (int i = 0; i < (is_first ? 1 : RANKS) * RADIX; i++) counts[i] = 0;
    for (long i = first; i < end; i += 16) {
        const int width = min(16L, end - i);
        if (width == 16) {
            const words_t found = KEYS_AT(x + i);
            if (is_first) {
                uint digits[16];
                vstore16(convert_uint16(found >> shift), 0, digits);
#pragma unroll
                for (int k = 0; k < 16; k++) counts[digits[k]]++;
                continue;
            }
            words_t hits = 0;
            EACH_RANK(j) hits |= AS_WORDS((found & known) == keys[j]);
            if (!TOTAL(hits)) continue;
        }
        for (int k = 0; k < width; k++) {
            const word_t key = key_of(x[i + k], s.order);
            int owner = -1;
            EACH_RANK(j) if ((key & known) == keys[RANKS - 1 - j]) owner = RANKS - 1 - j;
            counts[max(owner, 0) * RADIX + ((key >> shift) & (RADIX - 1))] += owner >= 0;
        }
    }
}

// Set `below` to how many elements are in the classes before each.
INLINE void count_below(const sort_t s, __global const bits_t *x, long i, long end,
                        const word_t *keys, uint *below) {
    words_t less[RANKS], no_more[RANKS];
    EACH_RANK(j) less[j] = no_more[j] = 0;
    below[0] = 0, below[CLASSES] = end - i;
    for (; i + 16 <= end; i += 16) {
        const words_t found = KEYS_AT(x + i);
        EACH_RANK(j) less[j] -= AS_WORDS(found < keys[j]), no_more[j] -= AS_WORDS(found <= keys[j]);
    }
    EACH_RANK(j) below[2 * j + 1] = TOTAL(less[j]), below[2 * j + 2] = TOTAL(no_more[j]);
    for (; i < end; i++) {
        const word_t key = key_of(x[i], s.order);
        EACH_RANK(j) below[2 * j + 1] += key < keys[j], below[2 * j + 2] += key <= keys[j];
    }
    // Equal pivots leave these out of order.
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
                       const word_t *keys, uint *next, __global bits_t *out,
                       __global long *places) {
    for (; i + 16 <= end; i += 16) {
        const words_t found = KEYS_AT(x + i);
        words_t sum = 0;
        EACH_RANK(j) sum -= AS_WORDS(found >= keys[j]) + AS_WORDS(found > keys[j]);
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
        EACH_RANK(j) own += (key >= keys[j]) + (key > keys[j]);
        if (out) out[next[own]++] = x[i];
        else places[next[own]++] = i;
    }
}

#define ROW(buffer) (buffer ? buffer + row * s.length : 0)

// `table` is laid out as (row, tile, class).
__kernel void count_classes(const sort_t s, __global const pivot_t *pivots,
                            __global const bits_t *x, __global uint *table) {
    LOCATE_TILE;
    uint below[CLASSES + 1];
    count_below(s, x, first, end, keys, below);
    for (int c = 0; c < CLASSES; c++)
        table[get_global_id(0) * CLASSES + c] = below[c + 1] - below[c];
}

__kernel void move_classes(const sort_t s, __global const pivot_t *pivots,
                           __global const bits_t *x, __global const uint *table,
                           __global bits_t *out, __global long *places) {
    LOCATE_TILE;
    uint next[CLASSES], seen = 0;
    for (int c = 0; c < CLASSES; c++) {
        for (long other = 0; other < s.tiles; other++) {
            if (other == tile) next[c] = seen;
            seen += table[(row * s.tiles + other) * CLASSES + c];
        }
    }
    distribute(s, x, first, end, keys, next, ROW(out), ROW(places));
}

INLINE word_t least_of(words_t v) {
    const JOIN(WORD, 4) four = min(min(v.s0123, v.s4567), min(v.s89ab, v.scdef));
    return min(min(four.s0, four.s1), min(four.s2, four.s3));
}

// Return the key of a rank, which lies from `low` to `high`. Halving that range takes a count of
// the whole row, but in vectors and with no branch. It stops when one key is left in the range.
INLINE word_t key_of_rank(__global const words_t *row, int length, uint rank, word_t low,
                          word_t high) {
    const int vectors = (length + 15) / 16;
    for (uint below = 0, through = length; low < high && through - below > 1;) {
        const word_t middle = low + (high - low) / 2;
        words_t above = 0;
        for (int i = 0; i < vectors; i++) above -= AS_WORDS(AS_SIGNED(row[i]) > SIGNED_KEY(middle));
        const uint count = 16 * vectors - TOTAL(above);
        const word_t is_above = -(word_t)(count <= rank);
        low = bitselect(low, middle + 1, is_above), high = bitselect(middle, high, is_above);
        below = bitselect(below, count, (uint)is_above);
        through = bitselect(count, through, (uint)is_above);
    }
    words_t excess = ~(word_t)0;
    for (int i = 0; i < vectors; i++) excess = min(excess, (row[i] ^ TOP) - low);
    return low + least_of(excess);
}

// A work-item takes `s.tiles` whole rows, and has room in `scratch` for the keys of one.
__kernel void partition_rows(const sort_t s, const wanted_t wanted, __global const bits_t *x,
                             __global words_t *scratch, __global bits_t *out,
                             __global long *places) {
    const int length = s.length, whole = length / 16;
    const long first = get_global_id(0) * s.tiles;
    scratch += get_global_id(0) * (whole + 1);
    for (long row = first; row < min(first + s.tiles, s.rows); row++) {
        __global const bits_t *own = x + row * length;
        words_t lowest = ~(word_t)0, highest = 0;
        for (int i = 0; i < whole; i++) {
            const words_t found = KEYS_AT(own + 16 * i);
            scratch[i] = found ^ TOP, lowest = min(lowest, found), highest = max(highest, found);
        }
        // The last vector overlaps the one before, and the greatest key hides what they share.
        const words_t last = KEYS_AT(own + length - 16);
        scratch[whole] = (last | AS_WORDS(LANES < (word_t)(16 - length % 16))) ^ TOP;
        const word_t high = ~least_of(~max(highest, last));
        word_t keys[RANKS], low = least_of(min(lowest, last));
        for (int j = 0; j < RANKS; j++) {
            if (j == 0 || wanted.ranks[j] > wanted.ranks[j - 1])
                low = key_of_rank(scratch, length, wanted.ranks[j], low, high);
            keys[j] = low;
        }
        uint next[CLASSES + 1];
        count_below(s, own, 0, length, keys, next);
        distribute(s, own, 0, length, keys, next, ROW(out), ROW(places));
    }
}
