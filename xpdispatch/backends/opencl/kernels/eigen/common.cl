// What the kernels of eigenproblems share: the scale of their input, and sums over teams.
//
// Given: HAS_SHUFFLE, whether the work-items of a warp can exchange values through PTX.

// In place of a count of bits, for input that is not finite or does not converge.
#define FAILED INT_MAX

// Input is scaled to just under 2 to this power. That leaves room for a few times its norm, and
// all the rest of the range to small values.
INLINE int top_exponent(long order) { return MAX_EXPONENT - 4 - (64 - clz(order)); }

// Returns the bits to shift a matrix by, or FAILED.
INLINE int bits_for(real largest, long order) {
    if (isinf(largest)) return FAILED;
    int found;
    frexp(largest, &found);
    return top_exponent(order) - found;
}

INLINE real unscaled(real value, int bits) { return bits == FAILED ? NAN : ldexp(value, -bits); }

// A Hermitian matrix is read from its lower triangle.
INLINE num element(__global const num *source, const block x, long i, long j, bool is_hermitian) {
    if (!is_hermitian || i > j) return source[i * x.row + j * x.column];
    const num mirrored = source[j * x.row + i * x.column];
    return i == j ? number(re(mirrored), 0) : conjugate(mirrored);
}

// The positions, in a row, of the reals of its `i`th vector.
INLINE vec places_in(int i) {
    const real counted[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return JOIN(vload, WIDTH)(0, counted) + (real)(i * WIDTH);
}

// A team works on this many rows at once. They share its loads, and their sums fill a real4.
#define STRIP 4
#define EACH_OF_STRIP(r) _Pragma("unroll") for (int r = 0; r < STRIP; r++)

#if HAS_SHUFFLE
#define WARP 32

INLINE uint word_of_partner(uint word, int distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(word) : "r"(distance));
    return word;
}

INLINE real of_partner(real value, int distance) {
#if IS_DOUBLE
    const uint2 words = as_uint2(value);
    const uint low = word_of_partner(words.x, distance), high = word_of_partner(words.y, distance);
    return as_double((uint2)(low, high));
#else
    return as_float(word_of_partner(as_uint(value), distance));
#endif
}
#else
#define WARP 16
#endif

// Sums over a team of any width. Every work-item of the group must reach it.
INLINE real4 team_total(SHARED real4 *scratch, team t, real4 value) {
#if HAS_SHUFFLE
    for (int distance = min(t.lanes, WARP) / 2; distance; distance /= 2)
        value += (real4)(of_partner(value.x, distance), of_partner(value.y, distance),
                         of_partner(value.z, distance), of_partner(value.w, distance));
    if (t.lanes <= WARP) return value;
#else
    value = team_sum(scratch, teams_of(min(t.lanes, WARP)), value);
#endif
#if GROUP > WARP
    if (t.lane % WARP == 0) scratch[ID] = value;
    SYNC();
    value = 0;
    for (int i = 0; i < t.lanes; i += WARP) value += scratch[ID - t.lane + i];
    SYNC();
#endif
    return value;
}

// For each row of a strip, the sum of conj(x) * y.
typedef struct {
    vec dots[STRIP], crosses[STRIP];
} strip_sums;

INLINE void clear(strip_sums *sums) { EACH_OF_STRIP(r) sums->dots[r] = sums->crosses[r] = 0; }

INLINE void add_to_row(strip_sums *sums, int r, vec x, vec y) {
    sums->dots[r] = fma(x, y, sums->dots[r]);
    sums->crosses[r] = add_cross(sums->crosses[r], x, y);
}

INLINE real4 totals(const vec *v) {
    return (real4)(total(v[0]), total(v[1]), total(v[2]), total(v[3]));
}

INLINE void finish(SHARED real4 *scratch, team t, const strip_sums *sums, num *results) {
    const real4 dots = team_total(scratch, t, totals(sums->dots));
#if IS_COMPLEX
    const real4 crosses = team_total(scratch, t, totals(sums->crosses));
#else
    const real4 crosses = 0;
#endif
    results[0] = number(dots.x, crosses.x);
    results[1] = number(dots.y, crosses.y);
    results[2] = number(dots.z, crosses.z);
    results[3] = number(dots.w, crosses.w);
}
