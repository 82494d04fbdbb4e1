// The products of `gpu.cl` on Hopper by wgmma, for 16-bit floats. Four warps issue each one
// together. It reads tiles in local memory, and goes on behind the code that follows until AWAIT.
// runtime/quirks/ptx.py puts the commented instructions in force.
//
// Given, for each of DOT, KEY and VALUE: the instruction's `_SHAPE` and `_OPERANDS`, and the
// list of `_SUMS(constraint, sums)`.

// The address, the distance between panels and that between each 8 lines, in units of 16 bytes,
// and the kind of swizzle.
#define DESCRIPTOR(tile, count, offset)                                                        \
    "l"(upsample(1U << 30 | 64, (SHARED(tile) >> 4 & 0x3fff) + (offset) + (8U * (count) << 16)))

// Keep the compiler from moving the uses of these registers across the instruction beside it.
#define PIN(constraint, values, count)                                                         \
    EACH(n, count) asm volatile("" : constraint((values)[n]) :: "memory")
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(array[0])))

#define BEGIN_PRODUCTS() asm volatile("//hopper wgmma.fence.sync.aligned;" ::: "memory")
#define END_PRODUCTS() asm volatile("//hopper wgmma.commit_group.sync.aligned;" ::: "memory")
#define AWAIT(values, unfinished)                                                              \
    asm volatile("//hopper wgmma.wait_group.sync.aligned " QUOTED(unfinished) ";" ::: "memory"); \
    PIN("+f", values, COUNT_OF(values))

#define WGMMA(side) "//hopper wgmma.mma_async.sync.aligned." side##_SHAPE "." PTX_TYPES " " side##_OPERANDS

INLINE void dots(float *scores, __local const run_t *own, __local const run_t *other, int width) {
    // A shuffle tells the compiler that the warp shares this, which keeps it in a uniform register.
    uint team = get_local_id(0) / 128;
    asm("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(team));
    own += team * 64 * 8;
#define DOT_STEP(constraint, keep, step)                                                       \
    asm volatile(WGMMA(DOT) ", " #keep ", 1, 1, 0, 0;"                                       \
                 : DOT_SUMS(constraint, scores)                                              \
                 : DESCRIPTOR(own, OWN, RUN_AT(OWN, width, 0, 2 * (step))),                    \
                   DESCRIPTOR(other, OTHER, RUN_AT(OTHER, width, 0, 2 * (step)))               \
                 : "memory")
    BEGIN_PRODUCTS();
    DOT_STEP("=f", 0, 0);
    EACH(step, RUNS(MOST_WIDTH) / 2)
    if (step > 0 && step < RUNS(width) / 2) DOT_STEP("+f", 1, step);
    END_PRODUCTS();
}

#define MIX(sums, weights, other, side)                                                        \
    {                                                                                          \
        uint words[OTHER / 4];                                                                 \
        EACH(step, OTHER / 16) round_weights(words + 4 * step, weights + 4 * step);            \
        PIN("+r", words, OTHER / 4);                                                           \
        PIN("+f", sums, COUNT_OF(sums));                                                       \
        BEGIN_PRODUCTS();                                                                      \
        EACH(step, OTHER / 16)                                                                 \
        asm volatile(WGMMA(side) ", 1, 1, 1, 1;"                                               \
                     : side##_SUMS("+f", sums)                                                 \
                     : "r"(words[4 * step]), "r"(words[4 * step + 1]), "r"(words[4 * step + 2]), \
                       "r"(words[4 * step + 3]), DESCRIPTOR(other, OTHER, 16 * 8 * step)       \
                     : "memory");                                                              \
        END_PRODUCTS();                                                                        \
    }
