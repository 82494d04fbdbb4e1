// Radix selection on a GPU, which finds the pivots a digit at a time from the top. Follows
// select.cl, and comes before radix_gpu.cl, which then moves each element to its class.
//
// Given: GROUP, and SPAN, the elements of a row that a work-group counts. Each pass counts, for
// each rank, the next digit of the keys that begin as its pivot does so far. Ranks whose pivots are
// alike so far use the counts of the first. Tables are laid out as (row, rank, digit).

#define RADIX 256
#define KEY_BITS (8 * (int)sizeof(bits_t))
#define BATCH 8

// The bits above the digit at a shift.
#define KNOWN(shift) (~(word_t)0 << (shift) << 8)

typedef struct {
    word_t key;
    word_t rank;  // Among the keys that begin with the digits that are known.
} pivot_t;

// A work-item gives one row's pivots their next digit, and clears the tables. At a shift of
// KEY_BITS there is no digit yet, and it starts the pivots instead. `s.tiles` is a row's vectors
// of counts, as an argument because Mesa drops a clearing loop of constant length.
__kernel void choose_digits(const sort_t s, const wanted_t wanted, __global uint16 *tables,
                            __global pivot_t *pivots) {
    const long row = get_global_id(0);
    if (row >= s.rows) return;
    tables += row * s.tiles, pivots += row * RANKS;
    if (s.shift == KEY_BITS) {
        EACH_RANK(j) pivots[j].key = 0, pivots[j].rank = wanted.ranks[j];
    }
    for (int j = RANKS - 1; j >= 0 && s.shift < KEY_BITS; j--) {
        int owner = j;
        while (owner && pivots[owner - 1].key == pivots[j].key) owner--;
        __global const uint16 *table = tables + owner * (RADIX / 16);
        const uint rank = pivots[j].rank;
        uint below = 0, seen = 0, block = 0;
#pragma unroll
        for (int i = 0; i < RADIX / 16; i++) {
            seen += total_of(table[i]);
            if (seen <= rank) below = seen, block = i + 1;
        }
        uint digit = 16 * block;
        seen = below;
#pragma unroll
        for (int i = 0; i < 15; i++) {
            seen += ((__global const uint *)(table + block))[i];
            if (seen <= rank) below = seen, digit++;
        }
        pivots[j].key |= (word_t)digit << s.shift, pivots[j].rank = rank - below;
    }
    for (long i = 0; i < s.tiles; i++) tables[i] = 0;
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void count_digits(const sort_t s, __global const bits_t *restrict x,
                  __global const pivot_t *restrict pivots, __global uint *tables) {
    __local uint counts[RANKS * RADIX];
    const int id = get_local_id(0);
    const long row = get_group_id(0) / s.tiles, first = (get_group_id(0) - row * s.tiles) * SPAN;
    const int count = min((long)SPAN, s.length - first), shift = s.shift;
    x += row * s.length + first;
    word_t starts[RANKS];
    EACH_RANK(j) starts[j] = pivots[row * RANKS + j].key;
    for (int i = id; i < RANKS * RADIX; i += GROUP) counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = id; i < count; i += BATCH * GROUP) {
        word_t bits[BATCH];
        UNROLL for (int k = 0; k < BATCH; k++) bits[k] = x[min(i + k * GROUP, count - 1)];
        UNROLL for (int k = 0; k < BATCH; k++) {
            const word_t key = key_of(bits[k], s.order), start = key & KNOWN(shift);
            int owner = -1;
            EACH_RANK(j) if (start == starts[RANKS - 1 - j]) owner = RANKS - 1 - j;
            if (owner >= 0 && i + k * GROUP < count)
                atomic_inc(counts + owner * RADIX + ((key >> shift) & (RADIX - 1)));
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = id; i < RANKS * RADIX; i += GROUP)
        if (counts[i]) atomic_add(tables + row * (RANKS * RADIX) + i, counts[i]);
}

INLINE uint class_of(word_t key, __global const pivot_t *pivots) {
    uint found = 0;
    EACH_RANK(j) found += (key >= pivots[j].key) + (key > pivots[j].key);
    return found;
}

#define DIGIT_BITS 4
#define DIGIT_OF(bits, shift) class_of(key_of(bits, s.order), pivots + row * RANKS)
#define DIGIT_PARAMS const sort_t s, __global const pivot_t *restrict pivots
