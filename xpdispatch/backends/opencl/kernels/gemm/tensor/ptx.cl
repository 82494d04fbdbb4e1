// The PTX instructions that load and round elements for the tensor cores.

#if IS_BFLOAT
#define PTX_BITS "u16"
#define PTX_TYPES "f32.bf16.bf16"
#elif IS_HALF
#define PTX_BITS "u16"
#define PTX_TYPES "f32.f16.f16"
#elif IS_TF32
#define PTX_BITS "b32"
#define PTX_TYPES "f32.tf32.tf32"
#else
#define PTX_BITS "b32"
#define PTX_TYPES "f32.bf16.bf16"
#endif

// Return an element's bits, or 0 if `outside` is not 0. It is not a load of read-only
// data, which the compiler would put off until after the products that should hide it.
INLINE uint load_bits(input_t start, index_t offset, int outside) {
    uint bits;
    asm volatile("{ .reg .pred p; setp.eq.s32 p, %2, 0; mov.b32 %0, 0;"
                 "  @p ld.global." PTX_BITS " %0, [%1]; }"
                 : "=r"(bits) : "l"(start + offset), "r"(outside));
    return bits;
}

INLINE uint round_to_bfloat16(float low, float high) {
    uint pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

INLINE uint round_to_tf32(float value) {
    uint bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

#define SHARED(pointer) ((uint)(ulong)(pointer))
#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)
