// What the running sums and products of a dense (outer, length, inner) array are made from.
//
// The middle axis is cut into segments. One launch finds their totals, which are scanned in the
// same way, and another scans each segment onto the total before it. No work-group waits for
// another, and the shape and the schedule alone fix the order of operations.
//
// Given: ELEMENT, PART (its real type), STORED (its type in memory, which may be narrower), WIDTH,
// IS_PRODUCT, IS_FLOAT, IS_HALF, IS_DOUBLE, IS_COMPLEX, and perhaps the macros of a prologue,
// which then computes the elements.

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

typedef ELEMENT element_t;

#if IS_PRODUCT && IS_FLOAT
// A segment's own product may overflow where no running product does, and a zero before it would
// then give NaN. So a total is an exponent, and then the bits of its digits. It is a vector, since
// Mesa miscompiles copies of structs.
#if IS_DOUBLE && IS_COMPLEX
typedef long4 total_t;
#define TOTAL(digits, exponent) ((total_t)(exponent, 0L, as_long2(digits)))
#define DIGITS_OF(total) as_double2((total).hi)
#elif IS_DOUBLE
typedef long2 total_t;
#define TOTAL(digits, exponent) ((total_t)(exponent, as_long(digits)))
#define DIGITS_OF(total) as_double((total).y)
#elif IS_COMPLEX
typedef long2 total_t;
#define TOTAL(digits, exponent)                                                                \
    ((total_t)(exponent, upsample(as_int((digits).y), as_uint((digits).x))))
#define DIGITS_OF(total) ((float2)(as_float((uint)(total).y), as_float((uint)((total).y >> 32))))
#else
typedef long2 total_t;
#define TOTAL(digits, exponent) ((total_t)(exponent, (long)as_uint(digits)))
#define DIGITS_OF(total) as_float((uint)(total).y)
#endif
#define EXPONENT_OF(total) (total).x

#if IS_DOUBLE
#define PRECISION DBL_MANT_DIG
#define BIAS 1023
#define BITS long
#else
#define PRECISION FLT_MANT_DIG
#define BIAS 127
#define BITS int
#endif
#define POWER_OF_TWO(n) JOIN(as_, PART)((BITS)((n) + BIAS) << (PRECISION - 1))

// No factor yet. Multiplying by one would spoil a complex infinity, so that is marked.
INLINE total_t nothing(void) { return TOTAL((element_t)1, IS_COMPLEX ? LONG_MIN : 0L); }

INLINE total_t scaled(element_t value, long exponent) {
#if IS_COMPLEX
    const PART size = fmax(fabs(value.x), fabs(value.y));
#else
    const PART size = fabs(value);
#endif
    const int binade = (int)(JOIN(as_, BITS)(size) >> (PRECISION - 1)) - BIAS;
    const int shift = abs(binade) > 20 && size != 0 && binade <= BIAS ? min(binade, BIAS - 1) : 0;
    return TOTAL(shift ? value * POWER_OF_TWO(-shift) : value, exponent + shift);
}

INLINE total_t lifted(element_t value) { return scaled(value, 0); }

INLINE element_t lowered(total_t total) {
    // The first product is exact, so the result is rounded once. `ldexp` is far slower.
    const int exponent = clamp(EXPONENT_OF(total), -4096L, 4096L);
    const int last = clamp(exponent, 1 - BIAS, BIAS), first = clamp(exponent - last, -90, 90);
    const element_t digits = DIGITS_OF(total);
    return exponent ? digits * POWER_OF_TWO(first) * POWER_OF_TWO(last) : digits;
}

INLINE total_t combine(total_t a, total_t b) {
    const element_t p = DIGITS_OF(a), q = DIGITS_OF(b);
#if IS_COMPLEX
    if (EXPONENT_OF(a) == LONG_MIN) return b;
    if (EXPONENT_OF(b) == LONG_MIN) return a;
    const element_t product = (element_t)(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x);
#else
    const element_t product = p * q;
#endif
    return scaled(product, EXPONENT_OF(a) + EXPONENT_OF(b));
}
#else
typedef element_t total_t;
// Only a negative zero leaves every float as it is.
INLINE total_t nothing(void) { return IS_PRODUCT ? (total_t)1 : -(total_t)0; }
INLINE total_t lifted(element_t value) { return value; }
INLINE element_t lowered(total_t total) { return total; }
INLINE total_t combine(total_t a, total_t b) { return IS_PRODUCT ? a * b : a + b; }
#endif

typedef struct {
    long outer, length, inner;
    long segment, segments;
    long lead;          // The elements that `out` has before the first result, along the axis.
    long holds_totals;  // Whether the input and `out` hold total_t.
    long share;         // How work is dealt out, which each kernel explains.
} shape_t;

// With no `out`, a kernel fills `totals`. Otherwise they hold their own running totals.
#define SCAN_PARAMS const shape_t s, __global total_t *restrict totals, __global void *restrict out

#define AT(buffer, i) ((__global STORED *)(buffer) + (i))
#if IS_HALF
#define READ(buffer, i) vload_half(0, AT(buffer, i))
#define WRITE(buffer, i, value) vstore_half(value, 0, AT(buffer, i))
#else
#define READ(buffer, i) (*AT(buffer, i))
#define WRITE(buffer, i, value) (*AT(buffer, i) = (value))
#endif

INLINE total_t load(__global const void *x, long i, bool holds_totals) {
    if (IS_PRODUCT && holds_totals) return ((__global const total_t *)x)[i];
    return lifted(READ(x, i));
}

INLINE void store(__global void *out, long i, total_t value, bool holds_totals) {
    if (IS_PRODUCT && holds_totals) ((__global total_t *)out)[i] = value;
    else WRITE(out, i, lowered(value));
}

#if !IS_COMPLEX
typedef JOIN(ELEMENT, WIDTH) vector_t;
#define AS_VECTOR JOIN(convert_, JOIN(ELEMENT, WIDTH))

// WIDTH neighbouring elements. A GPU's must be aligned.
#if IS_HALF
#define READ_RUN(buffer, i) JOIN(vload_half, WIDTH)(0, AT(buffer, i))
#define WRITE_RUN(buffer, i, run) JOIN(vstore_half, WIDTH)(run, 0, AT(buffer, i))
#else
typedef JOIN(STORED, WIDTH) __attribute__((aligned(sizeof(STORED) * (WIDTH == 4 ? 4 : 1)))) run_t;
#define READ_RUN(buffer, i) AS_VECTOR(*(__global run_t *)AT(buffer, i))
#define WRITE_RUN(buffer, i, run)                                                              \
    (*(__global run_t *)AT(buffer, i) = JOIN(convert_, JOIN(STORED, WIDTH))(run))
#endif
#endif

#ifdef PROLOGUE
#define INPUT_PARAMS PROLOGUE_PARAMS
#else
#define INPUT_PARAMS __global const void *restrict x
#endif
