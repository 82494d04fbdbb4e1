// What the running sums and products of a dense (outer, length, inner) array are made from.
//
// The middle axis is cut into segments. One launch finds their totals, which are scanned in the
// same way, and another scans each segment onto the total before it. No work-group waits for
// another, and the shape and the schedule alone fix the order of operations.
//
// Given: ELEMENT, PART (its real type), IS_PRODUCT, IS_FLOAT, IS_COMPLEX, WIDTH, and perhaps the
// macros of a prologue, which then computes the elements.

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

typedef ELEMENT element_t;

#if IS_PRODUCT && IS_FLOAT
// A segment's own product may overflow where no running product does, and a zero before it would
// then give NaN. So the exponent is kept apart.
typedef struct { element_t digits; long exponent; } __attribute__((aligned(16))) total_t;

// No factor yet. Multiplying by one instead would spoil a complex infinity.
INLINE total_t nothing(void) { total_t none = {(element_t)0, LONG_MIN}; return none; }

INLINE total_t scaled(element_t value, long exponent) {
#if IS_COMPLEX
    const PART size = fmax(fabs(value.x), fabs(value.y));
#else
    const PART size = fabs(value);
#endif
    if ((size < 0x1p-20f || size > 0x1p20f) && size != 0 && isfinite(size)) {
        int shift;
        frexp(size, &shift);
        value = value * ldexp((PART)1, -(shift / 2)) * ldexp((PART)1, shift / 2 - shift);
        exponent += shift;
    }
    total_t total = {value, exponent};
    return total;
}

INLINE total_t lifted(element_t value) { return scaled(value, 0); }

INLINE element_t lowered(total_t total) {
    if (total.exponent == 0) return total.digits;
    const int exponent = clamp(total.exponent, -4096L, 4096L);
#if IS_COMPLEX
    return (element_t)(ldexp(total.digits.x, exponent), ldexp(total.digits.y, exponent));
#else
    return ldexp(total.digits, exponent);
#endif
}

INLINE total_t combine(total_t a, total_t b) {
    if (a.exponent == LONG_MIN) return b;
    if (b.exponent == LONG_MIN) return a;
    const element_t p = a.digits, q = b.digits;
#if IS_COMPLEX
    const element_t product = (element_t)(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x);
#else
    const element_t product = p * q;
#endif
    return scaled(product, a.exponent + b.exponent);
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

INLINE total_t load(__global const void *x, long i, bool holds_totals) {
    if (IS_PRODUCT && holds_totals) return ((__global const total_t *)x)[i];
    return lifted(((__global const element_t *)x)[i]);
}

INLINE void store(__global void *out, long i, total_t value, bool holds_totals) {
    if (IS_PRODUCT && holds_totals) ((__global total_t *)out)[i] = value;
    else ((__global element_t *)out)[i] = lowered(value);
}

#if !IS_COMPLEX
typedef JOIN(ELEMENT, WIDTH) vector_t;
#define AS_VECTOR JOIN(convert_, JOIN(ELEMENT, WIDTH))
#endif

#ifdef PROLOGUE
#define INPUT_PARAMS PROLOGUE_PARAMS
#else
#define INPUT_PARAMS __global const void *restrict x
#endif
