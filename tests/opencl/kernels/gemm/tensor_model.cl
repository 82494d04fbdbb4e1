// The tensor-core instructions in portable C, after the PTX manual's account of them.

INLINE uint load_bits(input_t start, index_t offset, int outside) {
    const input_t from = start + offset;
    return outside ? 0 : IS_HALF ? *(__global const ushort *)from : *(__global const uint *)from;
}

INLINE uint nearest_bfloat16(float x) {
    return isnan(x) ? 0x7fff : (as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1)) >> 16;
}

INLINE uint round_to_bfloat16(float low, float high) {
    return nearest_bfloat16(low) | nearest_bfloat16(high) << 16;
}

INLINE uint round_to_tf32(float x) { return isnan(x) ? 0x7fffe000 : as_uint(x) + 0x1000 & ~0x1fff; }

#define END_RING()
#define START_RING(signals) __local uint4 handed[ITEMS]
#define await_chunk(signals, chunk) barrier(CLK_LOCAL_MEM_FENCE)
#define fetch_chunk(ring, signals, packed, chunk, chunks)                                      \
    for (int i = get_local_id(0); i < CHUNK_VECTORS && (chunk) < chunks; i += ITEMS)           \
    STAGE(ring, chunk)[i] = packed[(chunk) * CHUNK_VECTORS + i]

INLINE float2 factors_of(uint word) {
    if (IS_HALF && !IS_BFLOAT) return vload_half2(0, (const half *)&word);
    return IS_TF32 ? (float2)(as_float(word), 0) : as_float2((uint2)(word << 16, word & ~0xffff));
}

// Four neighbouring work-items hold the words of two rows of the operand in registers.
__attribute__((noinline)) void multiply_slab(float *sums, __local const uint *of_four,
                                             __local const uint *slab, int q, bool keep) {
    for (int i = 0; i < TILE_M / 2; i++) {
        const int row = i / 2 % 2, column = 2 * q + i % 2;
        float sum = 0;
        for (int j = 0; j < 8; j++) {
            const float2 products = factors_of(of_four[j % 4 * 4 + j / 4 * 2 + row]) *
                                    factors_of(slab[i / 4 * 64 + j / 4 * 32 + column * 4 + j % 4]);
            sum += products.x + products.y;
        }
        sums[i] = keep ? sums[i] + sum : sum;
    }
}

typedef __local const uint4 *slab_t;
#define first_slab(chunk) (chunk)
#define MULTIPLY_SLAB(sums, words, slab, keep)                                                 \
    do {                                                                                       \
        handed[member] = vload4(0, words);                                                     \
        barrier(CLK_LOCAL_MEM_FENCE);                                                          \
        multiply_slab(sums, (__local uint *)(handed + member - q), (__local uint *)(slab), q,  \
                      keep);                                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                          \
    } while (0)
#define BEGIN_PRODUCTS(sums)
#define END_PRODUCTS()
#define AWAIT_PRODUCTS(sums)
#define SETTLE(word)
