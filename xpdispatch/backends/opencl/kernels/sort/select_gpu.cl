// Radix selection on a GPU, which finds the pivots a digit at a time from the top. Follows group.cl
// and select.cl, and comes before radix_gpu.cl, which then moves each element to its class.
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

// A work-group gives one row's pivots their next digit, and clears the tables. At a shift of
// KEY_BITS there is no digit yet, and it starts the pivots instead.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void choose_digits(const sort_t s, const wanted_t wanted, __global uint *tables,
                   __global pivot_t *pivots) {
    __local uint sums[SUM_WORDS], counts[RANKS * RADIX];
    __local word_t keys[RANKS], ranks[RANKS];
    const int id = get_local_id(0), own = id * (RADIX / GROUP);
    const bool is_start = s.shift == KEY_BITS;
    tables += get_group_id(0) * (RANKS * RADIX), pivots += get_group_id(0) * RANKS;
    for (int i = id; i < RANKS * RADIX; i += GROUP) {
        counts[i] = is_start ? 0 : tables[i];
        tables[i] = 0;
    }
    EACH_RANK(j) if (id == j) {
        if (is_start) pivots[j].key = 0, pivots[j].rank = wanted.ranks[j];
        keys[j] = pivots[j].key, ranks[j] = pivots[j].rank;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    UNROLL for (int j = 0; j < RANKS; j++) {
        int owner = j;
        while (owner && keys[owner - 1] == keys[j]) owner--;
        uint below = 0, total;
        for (int d = own; d < own + RADIX / GROUP; d++) below += counts[owner * RADIX + d];
        below = sum_before(below, sums, &total);
        for (int d = own; d < own + RADIX / GROUP; below += counts[owner * RADIX + d++]) {
            if (ranks[j] < below || ranks[j] - below >= counts[owner * RADIX + d]) continue;
            pivots[j].key = keys[j] | (word_t)d << s.shift, pivots[j].rank = ranks[j] - below;
        }
        SYNC;
    }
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
#define DIGIT_OF(bits) class_of(KEY_OF(bits), pivots + (long)row * RANKS)
#define DIGIT_PARAMS const sort_t s, __global const pivot_t *restrict pivots
