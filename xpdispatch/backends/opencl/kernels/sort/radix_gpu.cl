// One pass of a stable radix sort of long dense rows, for a GPU. Follows rank_gpu.cl.
//
// A work-group takes one tile of a row. Tables are laid out as (row, digit, tile).
//
// The first pass finds which others are `needed`, and the rest of them do nothing. So each kernel
// works out where the elements are. A pass writes to `even` if an even number are still to come,
// and else to `odd`. `needed` is null if there is only one pass.

#define START_PASS                                                                             \
    const uint id = get_local_id(0), shift = s.shift;                                          \
    const uint passes = needed ? *needed >> shift / 8 : 1, later = popcount(passes) - 1;       \
    if (!(passes & 1)) return

// After the last barrier of a block that may be skipped, PoCL has all work-items take the first
// one's branches.
#define END_PASS if (!HAS_PTX) SYNC

#define LOCATE_TILE(group)                                                                     \
    const uint row = (uint)(group) / (uint)s.tiles, tile = (group) - row * (uint)s.tiles;      \
    const long start = row * s.length, first = (long)tile * TILE;                              \
    const int count = min((long)TILE, s.length - first)

#define SOURCE(even, odd) (later % 2 ? even : odd)
#define TARGET(even, odd) (later % 2 ? odd : even)
#define ENTRY(digit) (((long)row * DIGITS + (digit)) * s.tiles + tile)

// The consecutive digits whose counts a work-item adds up.
#define OWN_DIGITS (DIGITS > GROUP ? DIGITS / GROUP : 1)

// Fills `table` with how many of the tile's elements have each digit or a lesser one. In the first
// pass, `wanted` gets the passes that the tile needs.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void count_tiles(DIGIT_PARAMS, __global const uint *restrict needed,
                 __global const bits_t *restrict x, __global const bits_t *restrict even,
                 __global const bits_t *restrict odd, __global uint *restrict table,
                 __global uint *restrict wanted) {
    __local uint counts[OWN_DIGITS * GROUP], sums[SUM_WORDS], own_passes;
    START_PASS;
    // From the end backwards, so the cache holds what `move_tiles` reads first.
    const uint group = get_num_groups(0) - 1 - get_group_id(0);
    LOCATE_TILE(group);
    __global const bits_t *source = (shift ? SOURCE(even, odd) : x) + start + first;
    word_t bits[ITEMS];
    EACH(k, ITEMS) bits[k] = source[min((int)STRIPED(k), count - 1)];
    for (int j = 0; j < OWN_DIGITS; j++) counts[STRIPED(j)] = 0;
    if (id == 0) own_passes = 1;
    SYNC;
    EACH(k, ITEMS) if (STRIPED(k) < count) atomic_add(counts + DIGIT_OF(bits[k]), 1);
    if (wanted) {
        const word_t any = TELLING_BITS((word_t)x[start]);
        word_t varying = 0;
        EACH(k, ITEMS) varying |= TELLING_BITS(bits[k]) ^ any;
        atomic_or(&own_passes, passes_for(varying));
    }
    SYNC;
    if (wanted && id == 0) wanted[group] = own_passes;
    uint sum = 0, total;
    for (int j = 0; j < OWN_DIGITS; j++) sum += counts[id * OWN_DIGITS + j];
    sum = sum_before(sum, sums, &total);
    for (int d = id * OWN_DIGITS; d < (id + 1) * OWN_DIGITS && d < DIGITS; d++)
        table[ENTRY(d)] = sum += counts[d];
    END_PASS;
}

// Fills `offsets` with how far each digit's elements move from their places in the sorted tile: past
// the lesser digits of the other tiles, and the same digit of the earlier ones. A team of
// work-items takes one digit of a row. In the first pass, `found` gets what `needed` is to hold.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void place_tiles(const sort_t s, const int team, __global const uint *restrict needed,
                 __global const uint *restrict table, __global uint *restrict offsets,
                 __global const uint *restrict wanted, __global uint *restrict found) {
    __local uint sums[SUM_WORDS], alike[GROUP + 1], lesser[GROUP + 1], all_passes;
    START_PASS;
    if (id == 0) all_passes = 0;
    const long line = get_global_id(0) >> (31 - clz(team));
    const int member = id & (team - 1), tiles = s.tiles, share = (tiles + team - 1) / team;
    const int first = member * share, end = line < s.rows * DIGITS ? min(first + share, tiles) : 0;
    table += line * tiles, offsets += line * tiles;
    // Loads come in batches, so that they do not wait for each other.
#define EACH_BATCH for (int tile = first; tile < end; tile += ITEMS)
#define OWN(k) (tile + (k) < end ? table[tile + (k)] : 0)
#define LESSER(k) (tile + (k) < end && line % DIGITS ? table[tile + (k) - tiles] : 0)
    uint up_to = 0, below = 0, all_alike, all_lesser;
    EACH_BATCH EACH(k, ITEMS) up_to += OWN(k), below += LESSER(k);
    const uint earlier = sum_before(up_to - below, sums, &all_alike);
    const uint earlier_lesser = sum_before(below, sums, &all_lesser);
    alike[id] = earlier, lesser[id] = earlier_lesser;
    if (id == 0) lesser[GROUP] = all_lesser;
    if (wanted && get_group_id(0) == 0) {
        uint own = 0;
        for (long i = id, count = s.rows * tiles; i < count; i += TILE)
            EACH(k, ITEMS) own |= wanted[min(i + k * GROUP, count - 1)];
        atomic_or(&all_passes, own);
    }
    SYNC;
    if (wanted && get_global_id(0) == 0) *found = all_passes;
    const int leader = id - member;
    uint place = lesser[leader + team] - lesser[leader] + alike[id] - alike[leader];
    EACH_BATCH {
        uint places[ITEMS];
        EACH(k, ITEMS) {
            places[k] = place -= LESSER(k);
            place += OWN(k);
        }
        EACH(k, ITEMS) if (tile + k < end) offsets[tile + k] = places[k];
    }
    END_PASS;
}

// Sorts the tile in local memory, so that it leaves in runs of one digit. Indices start as
// positions, travel as 32 bits, and finish in `places`. The last pass may then drop the elements.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void move_tiles(DIGIT_PARAMS, __global const uint *restrict needed,
                __global const bits_t *restrict x, __global bits_t *even, __global bits_t *odd,
                __global const uint *restrict table, __global uint *even_indices,
                __global uint *odd_indices, __global long *restrict places,
                const int keeps_elements) {
    __local shared_t shared;
    __local uint offsets[DIGITS];
    START_PASS;
    LOCATE_TILE(get_group_id(0));
    const int own = BY_WARPS(0, ITEMS), left = count - own;
    __global const bits_t *source = (shift ? SOURCE(even, odd) : x) + start + first + own;
    word_t bits[ITEMS];
    uint ranks[ITEMS];
    EACH(k, ITEMS) bits[k] = k * WARP < left ? source[k * WARP] : 0;
    for (int d = id; d < DIGITS; d += GROUP) offsets[d] = table[ENTRY(d)];
    // What pads the last tile takes the greatest digit, and so stays at the end.
    EACH(k, ITEMS) ranks[k] = DIGIT_OF(bits[k]);
    if (count < TILE) EACH(k, ITEMS) ranks[k] = k * WARP < left ? ranks[k] : DIGITS - 1;
    rank_digits(ranks, ITEMS, &shared);
    EACH(k, ITEMS) shared.tile.elements[ranks[k]] = bits[k];
#if HAS_INDICES
    uint indices[ITEMS], targets[ITEMS];
    EACH(k, ITEMS) {
        const long i = first + own + k * WARP;
        indices[k] = shift && k * WARP < left ? SOURCE(even_indices, odd_indices)[start + i] : i;
    }
#endif
    SYNC;
    __global bits_t *out = TARGET(even, odd) + start;
    EACH(k, ITEMS) {
        const word_t moved = shared.tile.elements[STRIPED(k)];
        const uint to = offsets[DIGIT_OF(moved)] + STRIPED(k);
        if (k * GROUP < count - (int)id && (later || keeps_elements)) out[to] = moved;
#if HAS_INDICES
        targets[k] = to;
#endif
    }
#if HAS_INDICES
    SYNC;
    EACH(k, ITEMS) shared.tile.indices[ranks[k]] = indices[k];
    SYNC;
    __global uint *carried = TARGET(even_indices, odd_indices) + start;
    places += start;
    EACH(k, ITEMS) {
        const uint index = shared.tile.indices[STRIPED(k)];
        if (k * GROUP >= count - (int)id) continue;
        if (later) carried[targets[k]] = index;
        else places[targets[k]] = index;
    }
#endif
    END_PASS;
}
