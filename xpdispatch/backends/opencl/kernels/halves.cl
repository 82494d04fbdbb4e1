// Loads and stores for the floats of 16 bits, which are computed as floats.
//
// Given: IS_BFLOAT, which tells bfloat16 from float16. `load_half` and `store_half`
// take one element, and the macros at the end a vector of `lanes`.
// `p` points to the first element in global memory, and needs no alignment.

#define WITH_LANES_(name, lanes) name##lanes
#define WITH_LANES(name, lanes) WITH_LANES_(name, lanes)

#define HALF_INLINE static inline __attribute__((always_inline))

#if IS_BFLOAT
typedef ushort bfloat;  // The upper half of a float.

#define BFLOAT_FUNCTIONS(lanes, load, store)                                                   \
    HALF_INLINE float##lanes round_half##lanes(float##lanes x) {                               \
        const uint##lanes bits = as_uint##lanes(x);                                            \
        const uint##lanes nearest = bits + 0x7fffu + (bits >> 16 & 1u);                        \
        return as_float##lanes((isnan(x) ? bits | 0x400000u : nearest) & 0xffff0000u);         \
    }                                                                                          \
    HALF_INLINE float##lanes load_half##lanes(__global const bfloat *p) {                      \
        return as_float##lanes(convert_uint##lanes(load) << 16);                               \
    }                                                                                          \
    HALF_INLINE void store_half##lanes(float##lanes x, __global bfloat *p) {                   \
        const uint##lanes upper = as_uint##lanes(round_half##lanes(x)) >> 16;                  \
        const ushort##lanes bits = convert_ushort##lanes(upper);                               \
        store;                                                                                 \
    }
#define HALF_FUNCTIONS(lanes) BFLOAT_FUNCTIONS(lanes, vload##lanes(0, p), vstore##lanes(bits, 0, p))
BFLOAT_FUNCTIONS(, *p, *p = bits)

// The sizes that round to zero and to infinity.
#define HALF_UNDERFLOW 0x1p-134f
#define HALF_OVERFLOW 0x1.ffp127f
#else
#define HALF_FUNCTIONS(lanes)                                                                  \
    HALF_INLINE float##lanes load_half##lanes(__global const half *p) { return vload_half##lanes(0, p); }\
    HALF_INLINE void store_half##lanes(float##lanes x, __global half *p) { vstore_half##lanes(x, 0, p); }
HALF_FUNCTIONS()

#define HALF_UNDERFLOW 0x1p-25f
#define HALF_OVERFLOW 65520.0f
#endif
HALF_FUNCTIONS(2) HALF_FUNCTIONS(4) HALF_FUNCTIONS(8) HALF_FUNCTIONS(16)

#define LOAD_HALVES(lanes, p) WITH_LANES(load_half, lanes)(p)
#define STORE_HALVES(lanes, values, p) WITH_LANES(store_half, lanes)(values, p)
