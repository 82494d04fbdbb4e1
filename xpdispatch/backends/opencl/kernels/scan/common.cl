// What the running sums and products of a dense (outer, length, inner) array are made from.
//
// The middle axis is cut into segments. One launch finds their totals, carry.cl turns those
// into carries, and another launch scans each segment onto its carries. No work-group waits for
// another, and the shape and the schedule alone fix the order of operations.
//
// Every level of the tree keeps one rule. A block's carry is the last result of the block before
// it, to the bit, and is added to each of the block's own results. Carries are therefore applied
// one by one, innermost first, and never added to each other. Since rounding is monotonic, a sum
// then never moves against the sign of an element, nor at a zero.
//
// Given: ELEMENT, PART (its real type), STORED (its type in memory, which may be narrower), WIDTH,
// IS_PRODUCT, IS_FLOAT, IS_HALF, IS_DOUBLE, IS_COMPLEX, LOG_RADIX, MAX_DEPTH, and perhaps the
// macros of a prologue, which then computes the elements.

#define INLINE static inline __attribute__((always_inline))
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define EACH(k, n) _Pragma("unroll") for (int k = 0; k < n; k++)
#define HAS_EXPONENT (IS_PRODUCT && IS_FLOAT && WIDTH < 16)  // A CPU has chains_cpu.cl instead.

typedef ELEMENT element_t;

#if HAS_EXPONENT
// A segment's own product may overflow where no running product does, and a zero before it would
// then give NaN. So a total has an exponent apart from its digits.
//
// The roundings of a tree of products do not cancel, as those of one long chain do. Its leaves all
// start from 1, where ties are broken downwards, and equal factors repeat each error. So the digits
// are followed by a tail, which holds what their rounding lost. A double's tail keeps 32 bits.
//
// A total is a vector, since Mesa miscompiles copies of structs.
#if IS_DOUBLE
#define TAIL_BITS(tail) (int)(as_long(tail) >> 32)
#define AS_TAIL(bits) as_double(upsample(bits, 0u))
#define DIGIT_BITS(digits) as_int2(digits)
#define AS_DIGITS(bits) as_double(bits)
#else
#define TAIL_BITS(tail) as_int(tail)
#define AS_TAIL(bits) as_float(bits)
#define DIGIT_BITS(digits) (int2)(as_int(digits), 0)
#define AS_DIGITS(bits) as_float((bits).x)
#endif
#define PACKED(digits, tail, exponent) ((int4)(exponent, TAIL_BITS(tail), DIGIT_BITS(digits)))
#define EXPONENT_OF(total) (total).s0

#if IS_COMPLEX
typedef int8 total_t;
#define TOTAL(digits, tail, exponent)                                                          \
    ((int8)(PACKED((digits).x, (tail).x, exponent), PACKED((digits).y, (tail).y, 0)))
#define DIGITS_OF(total) ((element_t)(AS_DIGITS((total).s23), AS_DIGITS((total).s67)))
#define TAIL_OF(total) ((element_t)(AS_TAIL((total).s1), AS_TAIL((total).s5)))
#define IS_NOTHING(total) (total).s4
#else
typedef int4 total_t;
#define TOTAL PACKED
#define DIGITS_OF(total) AS_DIGITS((total).s23)
#define TAIL_OF(total) AS_TAIL((total).s1)
#endif

// An exponent that is far out of range is moved further out, and then stays there.
#define FAR (1 << 20)
#define STUCK (1 << 26)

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
INLINE total_t nothing(void) {
    const element_t one = 1, zero = 0;
    total_t total = TOTAL(one, zero, 0);
#if IS_COMPLEX
    IS_NOTHING(total) = 1;
#endif
    return total;
}

#if IS_COMPLEX
INLINE PART size_of(element_t value) { return fmax(fabs(value.x), fabs(value.y)); }
#else
INLINE PART size_of(element_t value) { return fabs(value); }
#endif

INLINE total_t scaled(element_t value, element_t tail, int exponent) {
    const PART size = size_of(value);
    const int binade = (int)(JOIN(as_, BITS)(size) >> (PRECISION - 1)) - BIAS;
    const int shift = size != 0 && binade <= BIAS ? min(binade, BIAS - 1) : 0;
    value *= POWER_OF_TWO(-shift), tail *= POWER_OF_TWO(-shift);
    exponent = abs(exponent) < FAR ? exponent + shift : exponent < 0 ? -STUCK : STUCK;
    return TOTAL(value, tail, exponent);
}

INLINE total_t lifted(element_t value) { return scaled(value, 0, 0); }

INLINE element_t lowered(total_t total) {
    // The first product is exact, so the digits are rounded once. `ldexp` is far slower.
    const int exponent = EXPONENT_OF(total);
    const int last = clamp(exponent, 1 - BIAS, BIAS), first = clamp(exponent - last, -90, 90);
    const element_t digits = DIGITS_OF(total);
    return exponent ? digits * POWER_OF_TWO(first) * POWER_OF_TWO(last) : digits;
}

// The digits grow by under two bits for each factor, until they are normalised. A real factor of
// 1 changes no bit.
INLINE total_t apply(total_t carry, total_t value) {
    const element_t p = DIGITS_OF(carry), p_tail = TAIL_OF(carry);
    element_t digits = DIGITS_OF(value), tail = TAIL_OF(value);
#if IS_COMPLEX
    if (IS_NOTHING(carry)) return value;
    if (IS_NOTHING(value)) return carry;
    const element_t turned = (element_t)(-digits.y, digits.x);
    const element_t first = p.xx * digits, second = p.yy * turned;
    const element_t rounded = first + second, taken = rounded - first;
    element_t lost = (first - (rounded - taken)) + (second - taken);
    lost += fma(p.xx, digits, -first) + fma(p.yy, turned, -second);
    lost = fma(p.xx, tail, fma(p.yy, (element_t)(-tail.y, tail.x), lost));
    lost = fma(p_tail.xx, digits, fma(p_tail.yy, turned, lost));
#else
    const element_t rounded = p * digits;
    const element_t lost = fma(p_tail, digits, fma(p, tail, fma(p, digits, -rounded)));
#endif
    // Zeros keep their sign, and where the digits are not finite, only the tail becomes NaN.
    digits = fabs(lost) > 0 ? rounded + lost : rounded;
    tail = lost - (digits - rounded);
    const int exponent = EXPONENT_OF(carry);
    return TOTAL(digits, tail, exponent + (abs(exponent) < STUCK / 2 ? EXPONENT_OF(value) : 0));
}

INLINE total_t normalised(total_t total) {
#if IS_COMPLEX
    if (IS_NOTHING(total)) return total;
#endif
    return scaled(DIGITS_OF(total), TAIL_OF(total), EXPONENT_OF(total));
}
#else
typedef element_t total_t;
// Only a negative zero leaves every float as it is.
INLINE total_t nothing(void) { return IS_PRODUCT ? (total_t)1 : -(total_t)0; }
INLINE total_t lifted(element_t value) { return value; }
INLINE element_t lowered(total_t total) { return total; }
INLINE total_t apply(total_t a, total_t b) { return IS_PRODUCT ? a * b : a + b; }
INLINE total_t normalised(total_t total) { return total; }
#endif

INLINE total_t combine(total_t a, total_t b) { return normalised(apply(a, b)); }

// ---- The tree over the segments ----

typedef struct {
    long outer, length, inner;
    long segment, segments;
    long lead;        // The elements that `out` has before the first result, along the axis.
    long share;       // How work is dealt out, which each kernel explains.
    long depth;       // The levels of carries, which is 0 if a segment is the whole axis.
    long is_mending;  // Whether this is a product's last launch, described below.
    long is_total;    // Whether only the last result is wanted, which the root then holds.
} shape_t;

// With no `out`, a kernel puts the segments' totals in the tree.
#define SCAN_PARAMS const shape_t s, __global total_t *restrict tree, __global void *restrict out

// Level 0 has a node for each segment, and level `depth` has only the root. A level is stored as a
// dense (child, outer, parent, inner) array, so that neighbouring parents read neighbouring memory.
#define RADIX (1 << LOG_RADIX)
INLINE long nodes_at(shape_t s, int level) { return ((s.segments - 1) >> LOG_RADIX * level) + 1; }

// Returns where a level has the node above a segment, for the first lane.
INLINE long node_of(shape_t s, int level, long row, long segment) {
    long below = 0;
    _Pragma("unroll 1") for (int l = 0; l < level; l++)
        below += min(nodes_at(s, l), (long)RADIX) * nodes_at(s, l + 1);
    const long node = segment >> LOG_RADIX * level, parents = nodes_at(s, level + 1);
    const long own = ((node & (RADIX - 1)) * s.outer + row) * parents + (node >> LOG_RADIX);
    return (below * s.outer + own) * s.inner;
}

#define EACH_LEVEL(l, depth) EACH(l, MAX_DEPTH) if (l < (depth))
#define LOAD_CARRIES(carries, depth, row, segment, lane)                                       \
    EACH(l, MAX_DEPTH)                                                                         \
        carries[l] = l < (depth) ? tree[node_of(s, l, row, segment) + (lane)] : nothing()

INLINE total_t carried(const total_t *carries, int depth, total_t value) {
    EACH_LEVEL(l, depth) value = apply(carries[l], value);
    return value;
}

// ---- Products that leave the range ----
//
// A running product that has overflowed or underflowed stays there, as NumPy's does, although its
// exponent may come back. A segment knows only its own results and the one before them. So the root
// records the first segment that left, and one more launch mends those that this changes.

#define IN_RANGE 0
#define UNDERFLOWED 1
#define OVERFLOWED 2

// An exit packs where and how a product left the range, so that the first is the least.
#define NO_EXIT 0xfffffffcu
#define EXIT(place, range) ((uint)(place) << 2 | (range))
#define PLACE_OF(exit) ((exit) >> 2)
#define RANGE_OF(exit) (int)((exit) & 3)
#define FIRST_EXIT(row, lane) ((__global uint *)(tree + node_of(s, s.depth, row, 0) + (lane)))

#if HAS_EXPONENT
// The sizes that are stored as zero and as infinity.
#if IS_HALF
#define TOO_SMALL HALF_UNDERFLOW
#define TOO_LARGE HALF_OVERFLOW
#else
#define TOO_SMALL (PART)(0)
#define TOO_LARGE (PART)(INFINITY)
#endif
#define LIMIT_OF(range) (PART)((range) == OVERFLOWED ? INFINITY : 0)

INLINE int range_at(PART size) {
    return size <= TOO_SMALL ? UNDERFLOWED : size >= TOO_LARGE ? OVERFLOWED : IN_RANGE;
}

INLINE int range_of(total_t total) { return range_at(size_of(lowered(total))); }

// The digits give the sign, and NaN where a zero has met an infinity.
INLINE element_t result_of(total_t total, int range) {
    return range ? DIGITS_OF(total) * LIMIT_OF(range) : lowered(total);
}
#else
INLINE int range_of(total_t total) { return IN_RANGE; }
INLINE element_t result_of(total_t total, int range) { return total; }
#endif

// Returns the range that a segment is put in by its carries, whose total is `start`.
INLINE int range_before(total_t start, int depth, long segment) {
    return depth && segment ? range_of(start) : IN_RANGE;
}

// Returns the range that it truly starts in, once the root is known.
INLINE int mended_range(uint first_exit, long segment) {
    return PLACE_OF(first_exit) < segment ? RANGE_OF(first_exit) : IN_RANGE;
}

INLINE void report_exit(__global uint *first_exit, long segment, int before, int after) {
    if (after && !before) atomic_min(first_exit, EXIT(segment, after));
}

// ---- Elements in memory ----

#define AT(buffer, i) ((__global STORED *)(buffer) + (i))
#if IS_HALF
#define READ(buffer, i) load_half(AT(buffer, i))
#define WRITE(buffer, i, value) store_half(value, AT(buffer, i))
#else
#define READ(buffer, i) (*AT(buffer, i))
#define WRITE(buffer, i, value) (*AT(buffer, i) = (value))
#endif

// Writes a result, and keeps `range` up to date.
INLINE void store(__global void *out, long i, total_t value, int *range) {
    WRITE(out, i, result_of(value, *range));
    if (!*range) *range = range_of(value);
}

#if !IS_COMPLEX
typedef JOIN(ELEMENT, WIDTH) vector_t;
#define AS_VECTOR JOIN(convert_, JOIN(ELEMENT, WIDTH))

// WIDTH neighbouring elements. A GPU's must be aligned.
#if IS_HALF
#define READ_RUN(buffer, i) LOAD_HALVES(WIDTH, AT(buffer, i))
#define WRITE_RUN(buffer, i, run) STORE_HALVES(WIDTH, run, AT(buffer, i))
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
