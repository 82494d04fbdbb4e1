// Selection on a GPU. Follows select.cl, and comes before radix_gpu.cl, which then moves each
// element to its class in a single pass.
//
// Given: GROUP, and SPAN, the elements of a row that a work-group counts.

#define BATCH 8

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
