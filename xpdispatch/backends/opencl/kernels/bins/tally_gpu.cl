// A tally on a GPU, by integer atomics, whose result does not depend on their order.
// Follows tally.cl.
//
// Given: GROUP, BATCH, SLOTS, WORDS and UNROLL. A bin's sum is WORDS of 32 bits: one or two for an
// integer, and for a float two or three limbs of 64 bits in fixed point. A bin has a level, an
// exponent that none of its terms exceeds. The limbs of a term are its next `t.digits` bits from
// there down, and as many again. Their sums cannot overflow.
//
// Mostly all the bins can share the level of the largest term, and lose no bit of the smallest.
// Otherwise a pass over the keys finds the exponent of each bin's largest term.
//
// A work-group gathers its terms in SLOTS places of local memory. Few bins get `t.copies` places
// each, so that work-items seldom meet. With more bins than places, `t.copies` is 0, and a place
// goes to the first bin that asks for it. The terms of the others go straight to the table, where
// the frequent bins of skewed data would have made everyone wait.

#define IS_FLOAT (WORDS >= 4)
#define LIMBS CEIL_DIV(WORDS, 2)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define UNCLAIMED UINT_MAX

// The table has the limbs, and then the levels. A double's first two limbs are mostly both in use, so
// they lie together. A float's second seldom is.
#define LIMB_AT(limb, bin) (2 * (LIMBS == 3 ? 3L * (bin) + (limb) : (limb) * t.bins + (bin)))
#define LEVELS(table) ((table) + WORDS * t.bins)

// Add to a number whose halves are apart. The carries are as many in any order.
#define ADD_HALVES(low, high, term)                                                            \
    do {                                                                                       \
        const uint own = (uint)(term), carry = atomic_add(low, own) > ~own;                    \
        const uint upper = (uint)((term) >> 32) + carry;                                       \
        if (upper) atomic_add(high, upper);                                                    \
    } while (0)

#if WORDS > 1 && defined(cl_khr_int64_base_atomics) && defined(__ENDIAN_LITTLE__)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ADD_LIMB(words, term) atom_add((__global ulong *)(words), term)
#else
#define ADD_LIMB(words, term) ADD_HALVES(words, (words) + 1, term)
#endif

#if IS_FLOAT
#define IS_DOUBLE (sizeof(scalar_t) == 8)
#define NOT_FINITE (IS_DOUBLE ? 2047u : 255u)
// The power of two that puts a level's terms below 2 ** t.digits.
#define SHIFT(level) ((int)t.digits - 1 - ((int)(level) - (int)NOT_FINITE / 2))

// Return the biased exponent, or 0 for -0, which alone changes no sum.
INLINE uint level_of(scalar_t x) {
    const ulong bits = JOIN(as_u, MASK)(x), sign = (ulong)1 << (8 * sizeof(x) - 1);
    return max((uint)(bits >> (IS_DOUBLE ? 52 : 23)) & NOT_FINITE, (uint)(bits != sign));
}

// After the first of `faults` come the greatest level of a term, and how far the least is below
// NOT_FINITE.
#define TOP(faults) (faults)[1]
#define DEPTH(faults) (faults)[2]

// Returns the level that the bins share, or 0 if each needs its own.
INLINE uint shared_level(const Tally t, __global const uint *faults) {
    const int top = max(TOP(faults), 1u), least = NOT_FINITE - DEPTH(faults);
    const int bits = top - least + (IS_DOUBLE ? 53 : 24);
    return top < NOT_FINITE && bits <= LIMBS * t.digits ? top : 0;
}

// A bin that is not finite counts the terms that pull up, and those that pull down. NaN does both.
INLINE void to_limbs(const Tally t, scalar_t x, uint level, ulong *limbs) {
    if (level == NOT_FINITE) {
        limbs[LIMBS - 1] = 0;
        limbs[0] = !(x < INFINITY), limbs[1] = !(x > -INFINITY);
        return;
    }
    scalar_t rest = ldexp(x, SHIFT(level));
    EACH(limb, LIMBS) {
        const scalar_t whole = limb + 1 < LIMBS ? trunc(rest) : rint(rest);
        limbs[limb] = (long)whole;
        rest = (rest - whole) * (scalar_t)(1L << t.digits);
    }
}

INLINE scalar_t from_limbs(const Tally t, const long *limbs, uint level) {
    if (level == NOT_FINITE) return limbs[0] && limbs[1] ? NAN : limbs[0] ? INFINITY : -INFINITY;
    if (level == 0) return -(scalar_t)0;
    scalar_t sum = 0;
    EACH(i, LIMBS) sum = (scalar_t)limbs[LIMBS - 1 - i] + ldexp(sum, -(int)t.digits);
    return ldexp(sum, -SHIFT(level));
}
#else
INLINE uint shared_level(const Tally t, __global const uint *faults) { return 0; }
#endif

INLINE void add_to_table(const Tally t, __global uint *table, uint bin, int limb, ulong term) {
    if (!term) return;
    if (WORDS == 1) atomic_add(table + bin, (uint)term);
    else ADD_LIMB(table + LIMB_AT(limb, bin), term);
}

// One pass over the keys, which finds the levels or else the sums.
INLINE void gather(const Tally t, __global const KEY *keys, __global const WEIGHT *weights,
                   __global const EDGE *edges, __global const int *starts, __global uint *faults,
                   __global uint *table, __local uint *owners, __local uint *words,
                   const bool finds_levels) {
    const int id = get_local_id(0), copies = t.copies;
    const uint level = shared_level(t, faults);
    // No early return, since PoCL is unsure of barriers that may be skipped.
    const long count = finds_levels && level ? 0 : t.count;
    const int used = finds_levels && level ? 0 : copies ? t.bins * copies : SLOTS;
    for (int slot = id; slot < used; slot += GROUP) {
        owners[slot] = UNCLAIMED;
        EACH(word, finds_levels ? 1 : WORDS) words[word * SLOTS + slot] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    START_BINS;
    const long stride = get_global_size(0) * BATCH;
    for (long first = get_group_id(0) * (GROUP * BATCH) + id; first < count; first += stride) {
        // All the loads come before any atomic, so that they overlap.
        KEY batch[BATCH];
        scalar_t terms[BATCH];
        uint bins[BATCH], levels[BATCH];
        UNROLL for (int k = 0; k < BATCH; k++) {
            const long i = min(first + k * GROUP, t.count - 1);
            batch[k] = KEY_AT(i), terms[k] = WEIGHT_AT(i);
        }
        UNROLL for (int k = 0; k < BATCH; k++) {
            bins[k] = BIN_OF(batch[k]);
            if (IS_FLOAT && !finds_levels)
                levels[k] = level ? level : LEVELS(table)[min(bins[k], (uint)t.bins - 1)];
        }
        UNROLL for (int k = 0; k < BATCH; k++) {
            const uint bin = bins[k];
            if (first + k * GROUP >= t.count) continue;
            if (bin == t.bins) {
                if (!HAS_EDGES) atomic_max(faults, (uint)(first + k * GROUP + 1));
                continue;
            }
            // The hash keeps bins that are a power of two apart from asking for one place.
            const int slot = copies ? bin * copies + (id & (copies - 1))
                                    : mul_hi(bin * 0x9e3779b1u, (uint)SLOTS);
            const uint owner = copies ? bin : atomic_cmpxchg(owners + slot, UNCLAIMED, bin);
            const bool is_local = owner == bin || owner == UNCLAIMED;
            ulong limbs[LIMBS];
#if IS_FLOAT
            if (finds_levels) {
                if (is_local) atomic_max(words + slot, level_of(terms[k]));
                else atomic_max(LEVELS(table) + bin, level_of(terms[k]));
                continue;
            }
            to_limbs(t, terms[k], levels[k], limbs);
#else
            limbs[0] = terms[k];
#endif
            EACH(limb, LIMBS) {
                __local uint *low = words + 2 * limb * SLOTS + slot;
                if (!is_local) add_to_table(t, table, bin, limb, limbs[limb]);
                else if (WORDS == 1) atomic_add(low, (uint)limbs[limb]);
                else if (limbs[limb]) ADD_HALVES(low, low + SLOTS, limbs[limb]);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int each = max(copies, 1);
    for (int place = id; place * each < used; place += GROUP) {
        const uint bin = copies ? place : owners[place];
        if (bin == UNCLAIMED) continue;
        EACH(limb, finds_levels ? 1 : LIMBS) {
            ulong total = 0;
            for (int copy = 0; copy < each; copy++) {
                // Neighbours start at different copies, which are in different banks.
                __local const uint *low =
                    words + 2 * limb * SLOTS + place * each + ((copy + id) & (each - 1));
                if (finds_levels) total = max(total, (ulong)*low);
                else total += upsample(WORDS == 1 ? 0 : low[SLOTS], *low);
            }
            if (!finds_levels) add_to_table(t, table, bin, limb, total);
            else if (total) atomic_max(LEVELS(table) + bin, (uint)total);
        }
    }
}

// The table's words are `t.pitch`, a multiple of 4.
__kernel void clear(const Tally t, __global uint *faults, __global uint4 *table) {
    const long i = get_global_id(0);
    if (i < 3) faults[i] = 0;
    if (4 * i < t.pitch) table[i] = 0;
}

#if IS_FLOAT
// Finds TOP and DEPTH. Only a bin's own level can tell that no term came to change a -0 in `base`,
// so that counts as a term which is not finite.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void find_span(const Tally t, __global const WEIGHT *restrict weights, input_t base,
               __global uint *faults) {
    __local uint span[3];
    if (get_local_id(0) < 3) span[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint top = 0, least = NOT_FINITE;
    // The last element may be read again, so that no load waits for a branch.
#define EACH_PART(count)                                                                       \
    for (long first = get_group_id(0) * (GROUP * 8) + get_local_id(0); first < (count);        \
         first += get_global_size(0) * 8)                                                      \
        UNROLL for (int k = 0; k < 8; k++)
    EACH_PART(t.count) {
        const scalar_t term = WEIGHT_AT(min(first + k * GROUP, t.count - 1));
        top = max(top, level_of(term));
        least = min(least, term == 0 ? NOT_FINITE : level_of(term));
    }
    EACH_PART(base ? t.bins : 0)
        top = level_of(READ(base, min(first + k * GROUP, t.bins - 1))) ? top : NOT_FINITE;
    atomic_max(&TOP(span), top);
    atomic_max(&DEPTH(span), NOT_FINITE - least);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_max(&TOP(faults), TOP(span));
        atomic_max(&DEPTH(faults), DEPTH(span));
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void find_levels(TALLY_PARAMS, __global uint *faults, __global uint *table) {
    __local uint owners[SLOTS], words[SLOTS];
    gather(t, keys, weights, edges, starts, faults, table, owners, words, true);
}
#endif

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void add(TALLY_PARAMS, __global uint *faults, __global uint *table) {
    __local uint owners[SLOTS], words[WORDS * SLOTS];
    gather(t, keys, weights, edges, starts, faults, table, owners, words, false);
}

#define HALF(limb, i) table[LIMB_AT(limb, bin) + (i)]
#define LIMB(limb) upsample(HALF(limb, 1), HALF(limb, 0))

__kernel void finish(FINISH_PARAMS, __global const uint *restrict table) {
    const long bin = get_global_id(0);
    if (bin >= t.bins) return;
    if (report && !bin) report_fault(t, keys, *faults, report);
#if IS_FLOAT
    long limbs[LIMBS];
    EACH(limb, LIMBS) limbs[limb] = LIMB(limb);
    const uint level = shared_level(t, faults);
    const scalar_t sum = from_limbs(t, limbs, level ? level : LEVELS(table)[bin]);
#else
    const scalar_t sum = WORDS == 1 ? table[bin] : LIMB(0);
#endif
    write_sum(base, out, bin, sum, *faults);
}
