// Radix selection: the keys of a few ranks in each dense row, a digit at a time from the top.
// Follows order.cl.
//
// Given: RANKS, RADIX_BITS and HAS_COPIES. In each pass `count_digits` counts, for each rank,
// the next digit of the keys that begin as its pivot does so far. Ranks whose pivots are alike so
// far use the counts of the first. Tables are laid out as (row, copy, rank, digit).
//
// The pivots then put each key in one of 2 * RANKS + 1 classes: its number is that of the pivots
// below the key, counted twice, plus that of those equal to it.

#define RADIX (1 << RADIX_BITS)
#define KEY_BITS (8 * (int)sizeof(bits_t))
#define EACH_RANK(j) _Pragma("unroll") for (int j = 0; j < RANKS; j++)

// The bits above the digit at a shift.
#define KNOWN(shift) (~(word_t)0 << (shift) << RADIX_BITS)

typedef struct {
    word_t key;
    word_t rank;  // Among the keys that begin with the digits that are known.
} pivot_t;

typedef struct {
    long copies, ranks[RANKS];  // They ascend.
} wanted_t;

INLINE uint total_of(uint16 counts) {
    const uint4 four = (counts.s0123 + counts.s4567) + (counts.s89ab + counts.scdef);
    return four.s0 + four.s1 + four.s2 + four.s3;
}

// A work-item gives one row's pivots their next digit, and clears the tables. At a shift of
// KEY_BITS there is no digit yet, and it starts the pivots instead.
__kernel void choose_digits(const sort_t s, const wanted_t wanted, __global uint16 *tables,
                            __global pivot_t *pivots) {
    const long row = get_global_id(0), pitch = RANKS * RADIX / 16;
    if (row >= s.rows) return;
    tables += row * wanted.copies * pitch, pivots += row * RANKS;
    if (s.shift == KEY_BITS) {
        EACH_RANK(j) pivots[j].key = 0, pivots[j].rank = wanted.ranks[j];
    }
    for (int j = RANKS - 1; j >= 0 && s.shift < KEY_BITS; j--) {
        int owner = j;
        while (owner && pivots[owner - 1].key == pivots[j].key) owner--;
        __global const uint16 *table = tables + owner * (RADIX / 16);
        const uint rank = pivots[j].rank;
        uint below = 0, seen = 0, block = 0;
#pragma unroll 16
        for (int i = 0; i < RADIX / 16; i++) {
            uint16 counts = table[i];
            for (long copy = 1; HAS_COPIES && copy < wanted.copies; copy++)
                counts += table[copy * pitch + i];
            seen += total_of(counts);
            if (seen <= rank) below = seen, block = i + 1;
        }
        uint digit = 16 * block;
        seen = below;
#pragma unroll
        for (int i = 0; i < 15; i++) {
            for (long copy = 0; copy < (HAS_COPIES ? wanted.copies : 1); copy++)
                seen += ((__global const uint *)(table + copy * pitch + block))[i];
            if (seen <= rank) below = seen, digit++;
        }
        pivots[j].key |= (word_t)digit << s.shift, pivots[j].rank = rank - below;
    }
    // A copy is cleared by the work-item that fills it. Mesa drops such a loop of constant length.
    for (long i = 0; !HAS_COPIES && i < wanted.copies * pitch; i++) tables[i] = 0;
}
