// Whether keys are among some members, by a hash table with linear probing. Follows order.cl.
//
// Given: CHUNK, the elements of a work-item. A slot is 0, or 1 more than the position of a member.
// Which slot a member gets may vary, but no answer does.

typedef struct { order_t order; long count, log_slots; } members_t;

#define EACH(i)                                                                                \
    for (long i = get_global_id(0) * CHUNK, end = min(i + CHUNK, m.count); i < end; i++)
#define BATCH (CHUNK < 128 ? CHUNK : 128)
#define FIRST_SLOT(key) (uint)(hash(key) >> (64 - m.log_slots))
#define NEXT_SLOT(slot) (((slot) + 1) & ((1u << m.log_slots) - 1))
#define MEMBER(held) key_of(members[(held) - 1], m.order)

// Two rounds, since one would leave evenly spaced keys in clusters at some spacings.
INLINE ulong hash(ulong key) {
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15UL;
    return (key ^ key >> 32) * 0x9e3779b97f4a7c15UL;
}

__kernel void clear_slots(const members_t m, __global uint4 *slots) { EACH(i) slots[i] = 0; }

__kernel void insert_members(const members_t m, __global const bits_t *members,
                             volatile __global uint *slots) {
    EACH(i) {
        const word_t key = key_of(members[i], m.order);
        for (uint slot = FIRST_SLOT(key);; slot = NEXT_SLOT(slot)) {
            const uint held = atomic_cmpxchg(slots + slot, 0, (uint)i + 1);
            if (!held || MEMBER(held) == key) break;
        }
    }
}

__kernel void find_members(const members_t m, __global const bits_t *restrict members,
                           __global const uint *restrict slots,
                           __global const bits_t *restrict keys, __global uchar *restrict out) {
    const word_t nan = key_of(SIGN - 1, m.order);
    const bool has_nan = m.order.infinity;
    const long start = get_global_id(0) * CHUNK, end = min(start + CHUNK, m.count);
    for (long first = start; first < end; first += BATCH) {
        // The first probes take no branch, so that their cache misses overlap.
        const int count = min((long)BATCH, end - first);
        word_t own[BATCH];
        uint held[BATCH];
        for (int k = 0; k < count; k++) own[k] = key_of(keys[first + k], m.order);
        for (int k = 0; k < count; k++) held[k] = slots[FIRST_SLOT(own[k])];
        uchar taken[BATCH];
        int open = 0;
        for (int k = 0; k < count; k++) {
            taken[open] = k;
            open += (held[k] != 0) & (MEMBER(max(held[k], 1u)) != own[k]);
        }
        for (int j = 0; j < open; j++) {
            const int k = BATCH > 1 ? taken[j] : 0;
            uint slot = FIRST_SLOT(own[k]);
            do held[k] = slots[slot = NEXT_SLOT(slot)];
            while (held[k] && MEMBER(held[k]) != own[k]);
        }
        for (int k = 0; k < count; k++)
            out[first + k] = (held[k] != 0) & !(has_nan & (own[k] == nan));
    }
}
