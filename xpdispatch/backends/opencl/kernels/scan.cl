// Running sums and products of a dense (outer, length, inner) array along its middle axis.
//
// The axis is cut into segments. One launch finds their totals, which are scanned in the same
// way, and another scans each segment onto the total before it. No work-group waits for another,
// and the shape and the schedule alone fix the order of operations.
//
// Given: ELEMENT, PART (its real type), IS_PRODUCT, IS_FLOAT, IS_COMPLEX, and for the CPU
// schedule STRIP, or for the GPU schedule GROUP and ITEMS.

#define INLINE static inline __attribute__((always_inline))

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
    long holds_totals;  // Whether `x` and `out` hold total_t.
    long team;          // The work-items that share a segment in `scan_tiles`.
} shape_t;

INLINE total_t load(__global const void *x, long i, bool holds_totals) {
    if (IS_PRODUCT && holds_totals) return ((__global const total_t *)x)[i];
    return lifted(((__global const element_t *)x)[i]);
}

INLINE void store(__global void *out, long i, total_t value, bool holds_totals) {
    if (IS_PRODUCT && holds_totals) ((__global total_t *)out)[i] = value;
    else ((__global element_t *)out)[i] = lowered(value);
}

#ifndef STRIP
#define STRIP 1
#endif

#define HAS_VECTORS (STRIP > 1 && !IS_PRODUCT && !IS_COMPLEX)
#if HAS_VECTORS
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
typedef JOIN(ELEMENT, 8) vector_t;

// Scans whole vectors of a contiguous segment, and returns their total.
INLINE total_t scan_vectors(__global const element_t *x, __global element_t *out, int vectors,
                            total_t before) {
    const vector_t none = nothing();
    vector_t sum = none;
    for (int i = 0; i < vectors; i++) {
        vector_t v = vload8(i, x);
        v += (vector_t)(none.s0, v.s012, none.s0, v.s456);
        v += (vector_t)(none.s01, v.s01, none.s01, v.s45);
        v += (vector_t)(none.lo, v.s3333);
        if (out) vstore8(before + (sum + v), i, out);
        sum += v.s7;
    }
    return sum.s0;
}
#endif

// A work-item takes one segment of STRIP neighbouring lanes. With no `out`, it fills `totals`.
__kernel void scan_lanes(const shape_t s, __global const void *restrict x,
                         __global total_t *restrict totals, __global void *restrict out) {
    const long strips = (s.inner + STRIP - 1) / STRIP, piece = get_global_id(0) / strips;
    const long lane = (get_global_id(0) - piece * strips) * STRIP;
    const long row = piece / s.segments, first = (piece - row * s.segments) * s.segment;
    if (row >= s.outer) return;
    const int count = min(s.segment, s.length - first), width = min((long)STRIP, s.inner - lane);
    long from = (row * s.length + first) * s.inner + lane;
    long to = from + (row + 1) * s.lead * s.inner;
    const long own = piece * s.inner + lane;
    if (STRIP == 1 || width == 1) {
        const total_t before = out && first ? totals[own - s.inner] : nothing();
        total_t sum = nothing();
        int i = 0;
#if HAS_VECTORS
        if (s.inner == 1) {
            __global element_t *results = out ? (__global element_t *)out + to : 0;
            sum = scan_vectors((__global const element_t *)x + from, results, count / 8, before);
            i = count / 8 * 8;
            from += i;
            to += i;
        }
#endif
        for (; i < count; i++, from += s.inner, to += s.inner) {
            sum = combine(sum, load(x, from, s.holds_totals));
            if (out) store(out, to, combine(before, sum), s.holds_totals);
        }
        if (!out) totals[own] = sum;
        return;
    }
    total_t before[STRIP], sums[STRIP];
    for (int j = 0; j < width; j++) {
        before[j] = out && first ? totals[own - s.inner + j] : nothing();
        sums[j] = nothing();
    }
    for (int i = 0; i < count; i++, from += s.inner, to += s.inner) {
        for (int j = 0; j < width; j++)
            sums[j] = combine(sums[j], load(x, from + j, s.holds_totals));
        for (int j = 0; out && j < width; j++)
            store(out, to + j, combine(before[j], sums[j]), s.holds_totals);
    }
    for (int j = 0; !out && j < width; j++) totals[own + j] = sums[j];
}

#ifdef GROUP
// The same for inner == 1. A team of work-items moves a segment through local memory, so that
// neighbours touch neighbouring elements. ITEMS is odd, which avoids bank conflicts.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan_tiles(const shape_t s, __global const void *restrict x,
                __global total_t *restrict totals, __global void *restrict out) {
    __local total_t tile[GROUP * ITEMS], sums[GROUP];
    const int id = get_local_id(0), team = s.team, member = id & (team - 1);
    const int base = (id - member) * ITEMS;
    const long piece = get_global_id(0) >> (31 - clz(team));
    const long row = piece / s.segments, first = (piece - row * s.segments) * s.segment;
    const int count = row < s.outer ? min(s.segment, s.length - first) : 0;
    const long from = row * s.length + first, to = from + (row + 1) * s.lead;

    total_t own[ITEMS];
    #pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const int i = k * team + member;
        own[k] = i < count ? load(x, from + i, s.holds_totals) : nothing();
    }
    #pragma unroll
    for (int k = 0; k < ITEMS; k++) tile[base + k * team + member] = own[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    total_t sum = nothing();
    #pragma unroll
    for (int k = 0; k < ITEMS; k++) own[k] = sum = combine(sum, tile[id * ITEMS + k]);
    sums[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 1; gap < team; gap *= 2) {
        if (member >= gap) sum = combine(sums[id - gap], sum);
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (out) {
        const total_t left = member ? sums[id - 1] : nothing();
        #pragma unroll
        for (int k = 0; k < ITEMS; k++) tile[id * ITEMS + k] = combine(left, own[k]);
    } else if (count && member == team - 1) {
        totals[piece] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (out) {
        const total_t before = count && first ? totals[piece - 1] : nothing();
        #pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int i = k * team + member;
            if (i < count) store(out, to + i, combine(before, tile[base + i]), s.holds_totals);
        }
    }
}
#endif
