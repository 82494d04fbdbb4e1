// The softmax's exponential on a CPU, where the driver's own would cost as much as the products.

typedef VECTOR(MASK) lanes_t;
#if IS_DOUBLE
#define LANE_INDICES ((lanes_t)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANE_INDICES ((lanes_t)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#endif
#define FMA(a, b, c) fma((vector_t)(a), (vector_t)(b), (vector_t)(c))
#define LANE(vector, i) ((scalar_t *)&(vector))[i]

// Return 2^x for an x below 127. What would be subnormal is 0, since those are slow to multiply.
INLINE vector_t power(vector_t x) {
#if IS_DOUBLE
    return x < -1000.0 ? 0.0 : exp2(x < -1000.0 ? 0.0 : x);
#else
    const lanes_t vanishes = x < -110.0f;
    x = vanishes ? 0.0f : x;
    const vector_t rounded = x + 0x1.8p23f, r = x - (rounded - 0x1.8p23f);
    vector_t p = FMA(FMA(1.535336188e-4f, r, 1.339887440e-3f), r, 9.618437357e-3f);
    p = FMA(FMA(FMA(p, r, 5.550332471e-2f), r, 2.402264791e-1f), r, 6.931472029e-1f);
    return vanishes ? 0.0f : FMA(p, r, 1.0f) * as_float16((as_uint16(rounded) + 127u) << 23);
#endif
}
