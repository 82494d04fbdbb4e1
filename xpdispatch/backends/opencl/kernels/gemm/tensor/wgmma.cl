// The float16 products of `direct.cl` on Hopper by wgmma, which reads both tiles in local memory.
// Four warps issue each one together, and have 16 rows each.
// Given: the operand lists WGMMA_OPERANDS and WGMMA_SUMS(sums), whose length depends on TILE_N.

#define SHOW_COPIES() asm volatile("fence.proxy.async;" ::: "memory")
#define AWAIT_PRODUCTS(sums, unfinished)                                                       \
    asm volatile("//hopper wgmma.wait_group.sync.aligned " QUOTED(unfinished) ";"              \
                 : WGMMA_SUMS(sums) :: "memory")

// The address, the distance between panels and that between each 8 lines, in units of 16 bytes,
// and the kind of swizzle.
INLINE ulong descriptor(tile_t corner) {
    return upsample(1U << 30 | 64, (uint)(8 * DEPTH) << 16 | SHARED(corner) >> 4 & 0x3fff);
}

INLINE void multiply_steps(sum_t *sums, tile_t a, tile_t b, int step) {
    a += PLACE(TILE_M, A_ALONG_K, WARP_ROW / 64 * 64, step);
    b += PLACE(TILE_N, B_ALONG_K, 0, step);
    if (step == 0)
        asm volatile("//hopper wgmma.fence.sync.aligned;" : WGMMA_SUMS(sums) :: "memory");
    asm volatile("//hopper wgmma.mma_async.sync.aligned.m64n" QUOTED(TILE_N) "k16." PTX_TYPES " "
                 WGMMA_OPERANDS ", 1, 1, 1, " QUOTED(1 - A_ALONG_K) ", " QUOTED(1 - B_ALONG_K) ";"
                 : WGMMA_SUMS(sums) : "l"(descriptor(a)), "l"(descriptor(b)) : "memory");
    if (step == DEPTH - STEPS)
        asm volatile("//hopper wgmma.commit_group.sync.aligned;" ::: "memory");
}
