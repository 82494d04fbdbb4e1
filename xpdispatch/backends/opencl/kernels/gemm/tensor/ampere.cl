// The ring and the products on Ampere and all later GPUs: cp.async and mma.sync.

#define START_RING(signals)
#define END_RING()

INLINE void fetch_chunk(__local uint4 *ring, __local ulong *signals, __global const uint4 *packed,
                        int chunk, int chunks) {
    if (chunk < chunks)
        for (int i = get_local_id(0); i < CHUNK_VECTORS; i += ITEMS)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                         :: "r"(SHARED(STAGE(ring, chunk) + i)),
                            "l"(packed + chunk * CHUNK_VECTORS + i) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
}

INLINE void await_chunk(__local ulong *signals, int chunk) {
    asm volatile("cp.async.wait_group %0;" :: "n"(STAGES - 3) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void multiply_block(float *sums, const uint *words, uint low, uint high) {
#if IS_TF32
    asm volatile("mma.sync.aligned.m16n8k8.row.col." PTX_TYPES ".f32"
#else
    asm volatile("mma.sync.aligned.m16n8k16.row.col." PTX_TYPES ".f32"
#endif
                 "    {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(low), "r"(high));
}

INLINE void multiply_slab(float *sums, const uint *words, __local const uint4 *slab, bool keep) {
#pragma unroll
    for (int i = 0; i < TILE_M / 2; i++) sums[i] = keep ? sums[i] : 0;
#pragma unroll
    for (int i = 0; i < TILE_M / 16; i++) {
        uint blocks[4];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])
                     : "r"(SHARED(slab + 32 * i + get_local_id(0) % 32)) : "memory");
        multiply_block(sums + 8 * i, words, blocks[0], blocks[1]);
        multiply_block(sums + 8 * i + 4, words, blocks[2], blocks[3]);
    }
}

typedef __local const uint4 *slab_t;
#define first_slab(chunk) (chunk)
#define MULTIPLY_SLAB multiply_slab
#define BEGIN_PRODUCTS(sums)
#define END_PRODUCTS()
#define AWAIT_PRODUCTS(sums)
#define SETTLE(word)
