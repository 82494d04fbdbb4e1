// One 8-bit pass of a stable radix sort of dense rows, for a GPU. Follows order.cl.
//
// Given: GROUP (16 to 256), TILE (an odd multiple of it, at least 11), HAS_INDICES and
// UNROLL. A work-group takes one tile of a row. Tables are laid out as (row, digit, tile).

// A partition brings digits of its own.
#ifndef DIGIT_BITS
#define DIGIT_BITS 8
#define DIGIT_OF(bits, shift) digit_of(bits, s.order, shift)
#define DIGIT_PARAMS const sort_t s
#endif

#define DIGITS (1 << DIGIT_BITS)
#define ITEMS (TILE / GROUP)
#define EACH(k) UNROLL for (int k = 0; k < ITEMS; k++)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

// Two ways to deal out a tile. An odd ITEMS keeps the second free of bank conflicts.
#define STRIPED(k) ((k) * GROUP + id)
#define BLOCKED(k) (id * ITEMS + (k))

// Sends each work-item's `values` to the positions `to`, and takes those at `from` instead.
// Local memory holds 32 bits of each at a time.
#define EXCHANGE(values, to, from)                                                             \
    do {                                                                                       \
        EACH(k) shared[to] = values[k];                                                        \
        SYNC;                                                                                  \
        EACH(k) values[k] = (values[k] & 0xffffffff00000000UL) | shared[from];                 \
        SYNC;                                                                                  \
        if (sizeof(values[0]) == 8) {                                                          \
            EACH(k) shared[to] = (ulong)values[k] >> 32;                                       \
            SYNC;                                                                              \
            EACH(k) values[k] = upsample(shared[from], (uint)values[k]);                       \
            SYNC;                                                                              \
        }                                                                                      \
    } while (0)

#define LOCATE_TILE                                                                            \
    const int id = get_local_id(0);                                                            \
    const long row = get_group_id(0) / s.tiles, tile = get_group_id(0) - row * s.tiles;        \
    const long start = row * s.length, first = tile * TILE;                                    \
    const int count = min((long)TILE, s.length - first)

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void count_tiles(DIGIT_PARAMS, __global const bits_t *restrict x, __global uint *restrict table) {
    __local uint counts[DIGITS];
    LOCATE_TILE;
    word_t bits[ITEMS];
    EACH(k) bits[k] = STRIPED(k) < count ? x[start + first + STRIPED(k)] : 0;
    for (int d = id; d < DIGITS; d += GROUP) counts[d] = 0;
    SYNC;
    EACH(k) if (STRIPED(k) < count) atomic_inc(counts + DIGIT_OF(bits[k], s.shift));
    SYNC;
    for (int d = id; d < DIGITS; d += GROUP) table[(row * DIGITS + d) * s.tiles + tile] = counts[d];
}

// Replaces blocked 4-bit digits by their stable ranks in the tile.
//
// Each work-item counts its own digits, so there is no atomic and no need for warps. Digits d and
// d + 8 share a word, and one scan of all the words gives every counter's start. A ninth row of
// words makes the runs that are scanned odd.
INLINE void rank_digits(__local uint *shared, int id, uint *digits) {
    __local uint *sums = shared + 9 * GROUP, *parts = sums + GROUP + GROUP / 16;
    UNROLL for (int i = 0; i < 9; i++) shared[i * GROUP + id] = 0;
    EACH(k) {
        const uint at = (digits[k] & 7) * GROUP + id, shift = (digits[k] & 8) * 2;
        const uint seen = shared[at];
        shared[at] = seen + (1 << shift);
        digits[k] |= ((seen >> shift) & 0xffff) << 4;
    }
    SYNC;
    uint words[9], sum = 0;
    UNROLL for (int i = 0; i < 9; i++) {
        words[i] = sum;
        sum += shared[id * 9 + i];
    }
    sums[id + id / 16] = sum;
    SYNC;
    if (id < GROUP / 16) {
        uint part = 0;
        UNROLL for (int i = 0; i < 16; i++) {
            const uint next = sums[id * 17 + i];
            sums[id * 17 + i] = part;
            part += next;
        }
        parts[id] = part;
    }
    SYNC;
    uint before = sums[id + id / 16];
    UNROLL for (int i = 0; i < GROUP / 16; i++) {
        // All the digits under 8 come before any of the others.
        before += (parts[i] << 16) + (i < id / 16 ? parts[i] : 0);
    }
    UNROLL for (int i = 0; i < 9; i++) shared[id * 9 + i] = before + words[i];
    SYNC;
    EACH(k) {
        const uint starts = shared[(digits[k] & 7) * GROUP + id];
        digits[k] = (digits[k] >> 4) + ((starts >> (digits[k] & 8) * 2) & 0xffff);
    }
    SYNC;
}

// Sorts the tile in local memory, 4 bits at a time, so that it leaves in runs of one digit.
// `table` holds each row's running sums of the counts. Indices travel in `carried`, start as
// positions if `origins` is null, and finish in `places`.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void move_tiles(DIGIT_PARAMS, __global const bits_t *restrict x,
                __global const uint *restrict origins, __global const uint *restrict table,
                __global bits_t *restrict out, __global uint *restrict carried,
                __global long *restrict places) {
    __local uint shared[TILE], offsets[DIGITS];
    LOCATE_TILE;
    const int shift = s.shift;
    for (int d = id; d < DIGITS; d += GROUP) offsets[d] = 0;
    word_t bits[ITEMS];
    uint ranks[ITEMS];
    EACH(k) bits[k] = STRIPED(k) < count ? x[start + first + STRIPED(k)] : 0;
    EXCHANGE(bits, STRIPED(k), BLOCKED(k));
#if HAS_INDICES
    uint indices[ITEMS];
    EACH(k) {
        const long i = first + STRIPED(k);
        indices[k] = origins && STRIPED(k) < count ? origins[start + i] : i;
    }
    EXCHANGE(indices, STRIPED(k), BLOCKED(k));
#endif

    UNROLL for (int part = 0; part < DIGIT_BITS; part += 4) {
        // What pads the last tile takes the greatest digit, and so stays at the end.
        EACH(k) ranks[k] = BLOCKED(k) < count ? DIGIT_OF(bits[k], shift + part) & 15 : 15;
        rank_digits(shared, id, ranks);
        EXCHANGE(bits, ranks[k], part + 4 == DIGIT_BITS ? STRIPED(k) : BLOCKED(k));
#if HAS_INDICES
        EXCHANGE(indices, ranks[k], part + 4 == DIGIT_BITS ? STRIPED(k) : BLOCKED(k));
#endif
    }

    // A run's last element goes just before the table's entry for its digit.
    uint digits[ITEMS];
    EACH(k) shared[STRIPED(k)] = digits[k] = DIGIT_OF(bits[k], shift);
    SYNC;
    EACH(k) {
        const int next = STRIPED(k) + 1;
        if (next == count || (next < count && shared[next] != digits[k])) offsets[digits[k]] = next;
    }
    SYNC;
    for (int d = id; d < DIGITS; d += GROUP)
        offsets[d] = table[(row * DIGITS + d) * s.tiles + tile] - offsets[d];
    SYNC;
    EACH(k) {
        if (STRIPED(k) < count) {
            const long to = start + (uint)(offsets[digits[k]] + STRIPED(k));
            if (out) out[to] = bits[k];
#if HAS_INDICES
            if (places) places[to] = indices[k];
            else carried[to] = indices[k];
#endif
        }
    }
}
