// Numbers, matrices and cooperation for the linear algebra kernels, real and complex alike.
//
// Given: REAL, IS_DOUBLE, IS_COMPLEX, WIDTH (the reals in a vector) and GROUP.
//
// A kernel's work is cut into units, usually one matrix each. GROUP work-items share a unit. If
// that is 1, barriers vanish and every shared loop becomes a plain one.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define INLINE static inline __attribute__((always_inline))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

typedef REAL real;
typedef JOIN(REAL, 2) real2;
typedef JOIN(REAL, 4) real4;
typedef JOIN(REAL, WIDTH) vec;

#if IS_DOUBLE
#define EPSILON DBL_EPSILON
#define LEAST_NORMAL DBL_MIN
#define MAX_EXPONENT DBL_MAX_EXP
#define BINADE(x) as_double(as_long(x) & 0x7ff0000000000000L)
#else
#define EPSILON FLT_EPSILON
#define LEAST_NORMAL FLT_MIN
#define MAX_EXPONENT FLT_MAX_EXP
#define BINADE(x) as_float(as_int(x) & 0x7f800000)
#endif

// A sum of squares outside [1 / SAFE, SAFE] is replaced by that of rescaled elements.
#if IS_DOUBLE
#define SAFE 0x1p800
#define RESCALE 0x1p600
#else
#define SAFE 0x1p80f
#define RESCALE 0x1p90f
#endif

// ---- Numbers, and vectors of PER_VECTOR of them ----

// A number over a real.
#define DIVIDED(a, b) XP_DIVIDE(a, (num)(b))

// The power of two that brings a size to between 1 and 2, if that is not subnormal.
INLINE real unit_of(real size) { return fmax(BINADE(size), LEAST_NORMAL); }

// One over `unit_of(size)`, but never subnormal.
INLINE real scale_of(real size) {
#if IS_DOUBLE
    const int exponent = clamp((int)(as_long(size) >> 32) & 2047 << 20, 1 << 20, 2045 << 20);
    return as_double((long)((2046 << 20) - exponent) << 32);
#else
    return as_float((254 << 23) - clamp(as_int(size) & 255 << 23, 1 << 23, 253 << 23));
#endif
}

INLINE real hypotenuse(real a, real b) {
    const real large = fmax(fabs(a), fabs(b)), unit = unit_of(large);
    const real x = XP_DIVIDE(a, unit), y = XP_DIVIDE(b, unit);
    return isinf(large) ? large : XP_SQRT(x * x + y * y) * unit;
}

INLINE real2 fold_to_pair(vec v) {
#if WIDTH == 16
    const real4 four = (v.lo + v.hi).lo + (v.lo + v.hi).hi;
#elif WIDTH == 8
    const real4 four = v.lo + v.hi;
#elif WIDTH == 4
    const real4 four = v;
#else
    const real4 four = (real4)(v, (real2)(0));
#endif
    return four.lo + four.hi;
}

INLINE real total(vec v) { return fold_to_pair(v).x + fold_to_pair(v).y; }

INLINE real greatest(vec v) {
    real lanes[WIDTH], most = v.s0;
    JOIN(vstore, WIDTH)(v, 0, lanes);
    for (int i = 1; i < WIDTH; i++) most = fmax(most, lanes[i]);
    return most;
}

#if IS_COMPLEX
typedef real2 num;
#define PER_VECTOR (WIDTH / 2)
INLINE num number(real re, real im) { return (num)(re, im); }
INLINE real re(num a) { return a.x; }
INLINE real im(num a) { return a.y; }
INLINE real magnitude(num a) { return hypotenuse(a.x, a.y); }
INLINE num times(num a, num b) { return (num)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// Scaling by a power of two keeps the squares in range, and `a / a` exactly 1.
INLINE num over(num a, num b) {
    const real scale = scale_of(fmax(fabs(b.x), fabs(b.y)));
    a *= scale;
    b *= scale;
    return DIVIDED(times(a, (num)(b.x, -b.y)), b.x * b.x + b.y * b.y);
}

INLINE vec times_i(vec v) {
    vec turned;
    turned.even = -v.odd;
    turned.odd = v.even;
    return turned;
}
INLINE vec scaled(num a, vec v) { return a.x * v + a.y * times_i(v); }
INLINE vec add_scaled(vec sum, num a, vec v) {
    return fma((vec)(a.y), times_i(v), fma((vec)(a.x), v, sum));
}
// Adds to a vector whose total is the imaginary part of the sum of conj(x) * y.
INLINE vec add_cross(vec sum, vec x, vec y) { return fma(times_i(x), y, sum); }
#else
typedef real num;
#define PER_VECTOR WIDTH
INLINE num number(real re, real im) { return re; }
INLINE real re(num a) { return a; }
INLINE real im(num a) { return 0; }
INLINE real magnitude(num a) { return fabs(a); }
INLINE num times(num a, num b) { return a * b; }
INLINE num over(num a, num b) { return XP_DIVIDE(a, b); }
INLINE vec scaled(num a, vec v) { return a * v; }
INLINE vec add_scaled(vec sum, num a, vec v) { return fma((vec)(a), v, sum); }
INLINE vec add_cross(vec sum, vec x, vec y) { return sum; }
#endif

#define ZERO number(0, 0)
#define ONE number(1, 0)
INLINE num conjugate(num a) { return number(re(a), -im(a)); }
INLINE num conjugate_if(bool wanted, num a) { return wanted ? conjugate(a) : a; }
INLINE bool is_zero(num a) { return re(a) == 0 && im(a) == 0; }
INLINE real square(num a) { return re(a) * re(a) + im(a) * im(a); }
INLINE num shifted(num a, int bits) { return number(ldexp(re(a), bits), ldexp(im(a), bits)); }

// The larger part's magnitude. NaN counts as infinite, so that sizes are ordered.
INLINE real size_of(num a) {
    return isnan(re(a)) || isnan(im(a)) ? INFINITY : fmax(fabs(re(a)), fabs(im(a)));
}

// The bits by which LU shifts a row: if it might overflow, or is so far below the largest element
// that its multipliers might underflow.
INLINE int row_shift(real size, real largest) {
    const real highest = ldexp((real)1, MAX_EXPONENT - 16);
    const real lowest = fmin(largest * ldexp((real)1, -MAX_EXPONENT / 2), (real)1);
    return size > 0 && size < INFINITY ? ilogb(clamp(size, lowest, highest)) - ilogb(size) : 0;
}

// ---- Batches of matrices: `Block` in blocks.py ----

typedef struct {
    long offset, inners, rows, columns, outer, inner, row, column, is_conjugate;
} block;

#define BLOCK_OF(type, name) const block name, __global type *name##_data
#define BLOCK(name) BLOCK_OF(num, name)
#define START(b, matrix)                                                                       \
    (b##_data + (b.offset + (matrix) / b.inners * b.outer + (matrix) % b.inners * b.inner))

// ---- Sharing a unit ----

#if GROUP == 1
#define UNIT ((long)get_global_id(0))
#define ID 0
#define SHARED
#define SYNC()
#define AHEAD 1
#define SKIP_SPARE_UNITS() if (UNIT >= units) return
#else
#define UNIT ((long)get_group_id(0))
#define ID ((int)get_local_id(0))
#define SHARED __local
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// A compiler may not move a load above a store, so updates load this many elements first.
#define AHEAD 4
#define SKIP_SPARE_UNITS()
#endif

// Visits the AHEAD values of `i` that start at `first`, as far as they lie below `end`.
#define EACH_AHEAD(u, i, first, step, end)                                                     \
    _Pragma("unroll") for (int u = 0, i = (first); u < AHEAD; u++, i += (step)) if (i < (end))

// The group as `count` teams of `lanes` work-items. A team takes a row, and its lanes go along it.
typedef struct {
    int lane, lanes, index, count;
} team;

INLINE team teams_of(int lanes) {
    lanes = GROUP == 1 ? 1 : min(lanes, GROUP);
    const team t = {ID & (lanes - 1), lanes, ID >> (31 - clz(lanes)), GROUP >> (31 - clz(lanes))};
    return t;
}

// Teams just wide enough for a row.
INLINE team teams_across(int columns) { return teams_of(1 << (32 - clz(max(columns, 1) - 1))); }

// The widest teams that take all the rows at once, within what suits memory and `team_sum`.
INLINE team teams_down(int rows) {
    return teams_of(clamp(GROUP >> (32 - clz(max(rows, 1) - 1)), 4, 32));
}

// Every work-item of the group must reach the three functions below.

INLINE real4 team_sum(SHARED real4 *scratch, team t, real4 value) {
#if GROUP > 1
    scratch[ID] = value;
    SYNC();
    value = 0;
    for (int i = 0; i < t.lanes; i++) value += scratch[ID - t.lane + i];
    SYNC();
#endif
    return value;
}

// Intel's CPU runtime loses `value` across the first barrier, unless it is truly read back.
#define FAN (GROUP < 16 ? GROUP : 16)
#define GROUP_FOLD(name, type, combine)                                                        \
    INLINE type name(SHARED type *scratch, type value) {                                       \
        scratch[ID] = value;                                                                   \
        SYNC();                                                                                \
        if (ID < FAN) {                                                                        \
            value = ((volatile SHARED type *)scratch)[ID];                                     \
            for (int i = ID + FAN; i < GROUP; i += FAN) value = combine(value, scratch[i]);    \
            scratch[ID] = value;                                                               \
        }                                                                                      \
        SYNC();                                                                                \
        value = scratch[0];                                                                    \
        for (int i = 1; i < FAN; i++) value = combine(value, scratch[i]);                      \
        SYNC();                                                                                \
        return value;                                                                          \
    }

INLINE real4 sum_of(real4 a, real4 b) { return a + b; }
// Of two (key, position) pairs, the one with the greater key, or else the earlier.
INLINE real2 best_of(real2 a, real2 b) { return b.x > a.x || (b.x == a.x && b.y < a.y) ? b : a; }

GROUP_FOLD(group_sum, real4, sum_of)
GROUP_FOLD(group_best, real2, best_of)

INLINE void report(__global int *flag) {
    if (flag && ID == 0) atomic_or(flag, 1);
}
