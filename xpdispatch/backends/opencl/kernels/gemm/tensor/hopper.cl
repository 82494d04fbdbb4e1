// The ring and the products on Hopper: bulk copies that signal their end, and wgmma.
// Given: the operand lists WGMMA_OPERANDS and WGMMA_SUMS(sums), whose length depends on TILE_M.

#define TEAMS (ITEMS / 128)
#define FILLED(signals, chunk) SHARED((signals) + (uint)(chunk) % STAGES)

// Return a value that a warp's work-items share, in a way that tells the compiler so. Where it
// suspects that a warp could part, it spends three instructions on each load.
INLINE uint uniform(uint value) {
    asm volatile("shfl.sync.idx.b32 %0, %0, 0, 31, 0xffffffff;" : "+r"(value));
    return value;
}

// Teams of 128 take turns to issue their products, so that one's arithmetic runs beside another's
// products. A turn also tells a team that all have finished the chunk before the last.
INLINE void await_turn(uint team) {
    if (TEAMS == 1) barrier(CLK_LOCAL_MEM_FENCE);
    else asm volatile("bar.sync %0, 256;" :: "r"(1 + team) : "memory");
}

INLINE void pass_turn(uint team) {
    if (TEAMS > 1) asm volatile("bar.arrive %0, 256;" :: "r"(1 + (team + 1) % TEAMS) : "memory");
}

INLINE void start_ring(__local ulong *signals) {
    if (get_local_id(0) == 0) {
        EACH(i, STAGES)
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(FILLED(signals, i)) : "memory");
        asm volatile("fence.proxy.async;" ::: "memory");
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

#define START_RING(signals)                                                                    \
    start_ring(signals);                                                                       \
    const uint team = uniform(get_local_id(0) / 128);                                          \
    if (team == TEAMS - 1) pass_turn(team)
#define END_RING()                                                                             \
    if (TEAMS > 1 && team == 0) await_turn(team)

// These two have no branch that could part a warp, which would cost the loop its uniform registers.
INLINE void fetch_chunk(__local uint4 *ring, __local ulong *signals, __global const uint4 *packed,
                        int chunk, int chunks) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %4, 0;"
                 "  @p mbarrier.arrive.expect_tx.shared.b64 _, [%2], %3;"
                 "  @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 "      [%0], [%1], %3, [%2]; }"
                 :: "r"(SHARED(STAGE(ring, chunk))), "l"(packed + chunk * CHUNK_VECTORS),
                    "r"(FILLED(signals, chunk)), "r"(CHUNK_VECTORS * 16),
                    "r"((uint)((get_local_id(0) == 0) & (chunk < chunks)))
                 : "memory");
}

INLINE void await_chunk(__local ulong *signals, int chunk) {
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;"
                 "  @!p bra.uni again; }"
                 :: "r"(FILLED(signals, chunk)), "r"((uint)chunk / STAGES & 1) : "memory");
}

// runtime/quirks/ptx.py puts the commented instructions in force. A descriptor gives a slab's address,
// and the distances of its blocks along k and along m, all in units of 16 bytes.
#if IS_TF32
#define WGMMA(keep) "k8." PTX_TYPES " " WGMMA_OPERANDS ", " keep ", 1, 1;"
#else
#define WGMMA(keep) "k16." PTX_TYPES " " WGMMA_OPERANDS ", " keep ", 1, 1, 0;"
#endif
typedef uint slab_t;
#define first_slab(chunk) (SHARED(chunk) >> 4 | 8 << 16)
#define MULTIPLY_SLAB(sums, words, slab, keep)                                                 \
    asm volatile("//hopper wgmma.mma_async.sync.aligned.m64n" QUOTED(TILE_M) WGMMA(#keep)      \
                 : WGMMA_SUMS(sums)                                                            \
                 : "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]),                 \
                   "l"(upsample(16U, slab))                                                    \
                 : "memory")
#define BEGIN_PRODUCTS(sums)                                                                   \
    await_turn(team);                                                                          \
    asm volatile("//hopper wgmma.fence.sync.aligned;" : WGMMA_SUMS(sums) :: "memory")
#define END_PRODUCTS()                                                                         \
    asm volatile("//hopper wgmma.commit_group.sync.aligned;" ::: "memory");                    \
    pass_turn(team)
#define AWAIT_PRODUCTS(sums)                                                                   \
    asm volatile("//hopper wgmma.wait_group.sync.aligned 0;" : WGMMA_SUMS(sums) :: "memory")
// A product reads its words after it is issued, so they must be final before the fence.
#define SETTLE(word) asm volatile("" : "+r"(word) :: "memory")
