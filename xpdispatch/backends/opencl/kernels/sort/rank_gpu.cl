// The stable order of a tile's digits, for the radix sorts of a GPU. Follows order.cl and group.cl.
//
// Given: ITEMS (the elements that a work-item holds), IS_FLOAT, HAS_INDICES and UNROLL.

// A partition brings digits of its own.
#ifndef DIGIT_BITS
#define DIGIT_BITS 8
#define DIGIT_OF(bits) ((uint)(KEY_OF(bits) >> shift) & 255)
#define DIGIT_PARAMS const sort_t s
#endif

#define KEY_OF(bits) (IS_FLOAT ? key_of(bits, s.order) : (bits) ^ (word_t)s.order.flip)
#define DIGITS (1 << DIGIT_BITS)
#define TILE (ITEMS * GROUP)
#define EACH(k, items) UNROLL for (int k = 0; k < ITEMS; k++) if (!HAS_PTX || k < (items))

// Two ways to deal out a tile. Digits are ranked in the second, where a warp's are consecutive.
#define STRIPED(k) ((k) * GROUP + id)
#define BY_WARPS(k, items) (id / WARP * WARP * (items) + id % WARP + (k) * WARP)

// Each warp has a counter for each digit. In the order (digit, warp), a work-item scans COUNTERS
// consecutive ones, which lie GROUP apart.
#define COUNTERS (256 / WARP)
#define COUNTER_AT(n) ((n) % COUNTERS * GROUP + (n) / COUNTERS)

typedef struct {
    union {
        word_t elements[TILE];
        uint indices[TILE];
#if !HAS_PTX
        uint lanes[COUNTERS * GROUP];
#endif
    } tile;
    uint sums[SUM_WORDS];
    ushort counts[COUNTERS * GROUP];
} shared_t;

#if HAS_PTX
#define WARP_SYNC asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

// Returns a bit for each lane of the warp that has the same digit. A vote on each bit takes less
// time than `match`, which loops over the distinct values.
INLINE uint lanes_with(uint digit) {
    uint lanes = ~0u;
#pragma unroll
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        uint agreeing;
        asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                     "  vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
                     : "=r"(agreeing) : "r"(digit), "r"(1 << bit));
        lanes &= agreeing;
    }
    return lanes;
}
#else
#define WARP_SYNC SYNC
#endif

// Replaces the first `items` digits of each work-item by their ranks in the tile.
INLINE void rank_digits(uint *digits, int items, __local shared_t *shared) {
    const uint id = get_local_id(0), lane = id % WARP;
    UNROLL for (int j = 0; j < COUNTERS; j++) {
        shared->counts[j * GROUP + id] = 0;
#if !HAS_PTX
        shared->tile.lanes[j * GROUP + id] = 0;
#endif
    }
    SYNC;
    EACH(k, items) {
        const uint counter = COUNTER_AT(digits[k] * WARPS + id / WARP % WARPS);
#if HAS_PTX
        const uint alike = lanes_with(digits[k]);
#else
        atomic_or(shared->tile.lanes + counter, 1u << lane);
        SYNC;
        const uint alike = shared->tile.lanes[counter];
#endif
        const uint rank = shared->counts[counter] + popcount(alike & ((1u << lane) - 1));
        WARP_SYNC;
        if (!(alike & (~1u << lane))) {
            shared->counts[counter] = rank + 1;
#if !HAS_PTX
            shared->tile.lanes[counter] = 0;
#endif
        }
        digits[k] = counter << 16 | rank;
        WARP_SYNC;
    }
    SYNC;
    uint starts[COUNTERS], sum = 0, total;
    UNROLL for (int j = 0; j < COUNTERS; j++) {
        starts[j] = sum;
        sum += shared->counts[j * GROUP + id];
    }
    sum = sum_before(sum, shared->sums, &total);
    UNROLL for (int j = 0; j < COUNTERS; j++) shared->counts[j * GROUP + id] = sum + starts[j];
    SYNC;
    EACH(k, items) digits[k] = (digits[k] & 0xffff) + shared->counts[digits[k] >> 16];
}

// A pass is needless if all keys have one digit there, or one that follows from their sign, as the
// upper digits of small integers do. Such bits are equal in TELLING_BITS of all the keys.
#define TELLING_BITS(bits) (KEY_OF(bits) ^ (IS_FLOAT || KEY_OF(bits) & SIGN ? 0 : SIGN - 1))

// Returns a bit for each pass in whose digit a bit varies.
INLINE uint passes_for(word_t varying) {
    uint passes = 0;
    for (int pass = 0; pass < sizeof(bits_t); pass++)
        passes |= (((varying >> 8 * pass) & 255) != 0) << pass;
    return passes;
}
