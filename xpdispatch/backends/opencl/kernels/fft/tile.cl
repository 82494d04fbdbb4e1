// One pass over a dense (outer, LENGTH, spread, inner) array. A line is the LENGTH elements along
// its second axis. A work-group transforms a tile of LINES neighbouring lines, in stages that
// exchange them through local memory. Every transform is a forward one: an inverse conjugates.
// Follows complex.cl and perhaps a prologue or an epilogue. tiles.py describes the macros.

typedef INDEX_TYPE index_t;

// 4 / order, and a quarter turn over `order` as the sum of two numbers.
typedef struct { REAL quarters, high, low, unused; } Angle;

typedef struct {
    long lines, spread, inner;
    long given, wanted;  // The lengths of the whole axis in the input and in the output.
    long points;         // That of the whole complex transform.
    Angle of_pass, of_reals;
    REAL flip, unused, scale[2];  // Factors for imaginary parts as they come, and for results.
} Job;

#define EACH(k, n) UNROLL for (int k = 0; k < (n); k++)
#define SPREAD (IS_SPREAD ? (index_t)job.spread : 1)
#define INNER (HAS_INNER ? (index_t)job.inner : 1)
#define POINTS (IS_SPREAD || CHIRPS_IN || CHIRPS_OUT ? (index_t)job.points : LENGTH)
#define WANTED ((index_t)job.wanted)

// Returns exp(-2 pi i k / order). Quarter turns are taken out in integers, exactly, and a Taylor
// series does the rest. That is quicker than scattered reads of a table, and as accurate.
INLINE PAIR root(index_t k, index_t order, const Angle angle) {
    const int quarters = (int)((float)k * (float)angle.quarters + 0.5f);
    const REAL rest = (index_t)(4 * (UNSIGNED)k - (UNSIGNED)quarters * (UNSIGNED)order);
    const REAL x = fma(rest, angle.high, rest * angle.low), z = x * x;
    const REAL cosine = fma(z, COSINE_TAIL(z), (REAL)1), sine = fma(x * z, SINE_TAIL(z), x);
    const REAL real = quarters & 1 ? sine : cosine, imag = quarters & 1 ? cosine : sine;
    return (PAIR)((quarters + 1) & 2 ? -real : real, quarters & 2 ? imag : -imag);
}

typedef struct {
    index_t outer, shift, place;  // Its indices along the other three axes.
    bool exists;                  // Spare lines repeat the last, and store nothing.
} Line;

// To untangle, a tile's second half has the lines that mirror those of its first.
#define IS_PAIRED (STORE == UNTANGLE && IS_SPREAD)
#define OWN_LINES (IS_PAIRED ? LINES / 2 : LINES)

INLINE Line line_at(const Job job, index_t tile, int c) {
    const index_t own = tile * OWN_LINES + (IS_PAIRED ? c % OWN_LINES : c);
    const UNSIGNED number = min(own, (index_t)job.lines - 1), row = number / (UNSIGNED)INNER;
    const UNSIGNED shifts = IS_PAIRED ? SPREAD / 2 + 1 : SPREAD;
    Line line;
    line.exists = own < (index_t)job.lines;
    line.outer = row / shifts, line.shift = row % shifts, line.place = number - row * INNER;
    if (IS_PAIRED && c >= OWN_LINES && line.shift) line.shift = SPREAD - line.shift;
    return line;
}

// Tangling reads each element for two tiles, which take turns so that the cache serves the second.
INLINE index_t own_tile(const Job job) {
    const index_t group = get_group_id(0);
    if (LOAD != TANGLE || !IS_SPREAD) return group;
    const index_t run = (SPREAD * INNER + LINES - 1) / LINES, step = group % run;
    const index_t first = group - step, end = min(first + run, (index_t)get_num_groups(0));
    return step & 1 ? end - 1 - step / 2 : first + step / 2;
}

// Element e of the whole axis, for `line`. Loads are clamped rather than skipped, since a GPU would
// wait for each one that it met in a branch.
#ifdef PROLOGUE
#define INPUT PROLOGUE_PARAMS
#define READ(e) PROLOGUE(line.outer, e, line.place)
#else
#define INPUT global const GIVEN_TYPE *restrict x
#define READ(e) x[(line.outer * (index_t)job.given + (e)) * INNER + line.place]
#endif

INLINE GIVEN_TYPE or_zero(bool exists, GIVEN_TYPE value) {
    return exists ? value : (GIVEN_TYPE)(0);
}

#if IS_PADDED
#define GIVEN(e) or_zero((e) < (index_t)job.given, READ(min(e, (index_t)job.given - 1)))
#else
#define GIVEN(e) READ(e)
#endif
#define FLIPPED(e) (GIVEN(e) * (PAIR)((REAL)1, job.flip))

#if LOAD == WIDEN
#define ELEMENT(e) (PAIR)(GIVEN(e), (REAL)0)
#elif LOAD == PACK
#define ELEMENT(e) (PAIR)(GIVEN(2 * (e)), GIVEN(2 * (e) + 1) * job.flip)
#elif LOAD == MIRROR
#define ELEMENT(e) mirrored(FLIPPED(min(e, POINTS - (e))), (e) == 0, 2 * (e) < POINTS)
#elif LOAD == TANGLE
#define ELEMENT(e)                                                                             \
    tangled(FLIPPED(e), conjugate(FLIPPED(POINTS - (e))), root(e, 2 * POINTS, job.of_reals),   \
            (e) == 0)
#else
#define ELEMENT(e) FLIPPED(e)
#endif

#ifdef EPILOGUE
#define OUTPUT EPILOGUE_PARAMS
#define WRITE(k, value) EPILOGUE(line.outer, k, line.place, value)
#else
#define OUTPUT global WANTED_TYPE *restrict y
#define WRITE(k, value) y[(line.outer * WANTED + (k)) * INNER + line.place] = value
#endif

// Stores term k of the whole transform, for `line`.
#if STORE == UNPACK
#define PUT_SCALED(k) WRITE(2 * (k), scaled.x), WRITE(2 * (k) + 1, scaled.y)
#elif STORE == REAL_PART
#define PUT_SCALED(k) WRITE(k, scaled.x)
#else
#define PUT_SCALED(k) WRITE(k, (PAIR)(scaled.x, STORE == HALVE && (k) == 0 ? (REAL)0 : scaled.y))
#endif
#define PUT(k, value)                                                                          \
    if (STORE == HALVE ? (k) < WANTED : STORE == UNTANGLE || !CHIRPS_OUT || (k) < POINTS) {    \
        const PAIR scaled = (value) * (PAIR)(job.scale[0], job.scale[1]);                      \
        PUT_SCALED(k);                                                                         \
    }

// Work-item `id` takes pieces id, id + GROUP and so on, of the `count` that each line has.
// Neighbours take neighbouring lines if `is_across`, and else neighbouring pieces.
#define SHARE(u, lines, count, is_across)                                                      \
    const uint piece = id + (u) * GROUP;                                                       \
    const bool is_busy = ((u) + 1) * GROUP <= (lines) * (count) || piece < (lines) * (count);  \
    const uint c = (is_across) ? (GROUP % (lines) ? piece : id) % (lines) : piece / (count);   \
    const uint j = (is_across) ? piece / (lines) : piece % (count)

// For stage.cl, whose pieces are butterflies.
#define COUNT (LENGTH / RADIX)
#define ROUNDS ((LINES * COUNT + GROUP - 1) / GROUP)
#define PIECE(u)                                                                               \
    SHARE(u, LINES, COUNT, IS_ACROSS);                                                         \
    const Line line = line_at(job, tile, c);                                                   \
    PAIR *v = held + (u) * RADIX

// Where a butterfly's element q lies in the whole axis.
#define ALONG_AXIS(q) (line.shift + (index_t)(j + (q) * COUNT) * SPREAD)

// Bluestein's signal and its result both lie in the first half of the convolution.
#define IS_IN_FIRST_HALF(q) (2 * (q) < RADIX)

// Where local memory has element e of line c. Each `block` elements are followed by a gap.
#define SLOT(layout, c, e) SLOT_IN(c, e, layout)
#define SLOT_IN(c, e, line_pitch, pitch, block, gap) \
    ((c) * (line_pitch) + ((e) + (e) / (block) * (gap)) * (pitch))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void fft_tile(const Job job, global const PAIR *restrict twiddles,
              global const PAIR *restrict chirps, global const PAIR *restrict weights, INPUT,
              OUTPUT) {
    local PAIR shared[SLOTS];
    const uint id = get_local_id(0);
    const index_t tile = own_tile(job);

$stages

#if STORE == UNTANGLE
    // One piece gives terms k and POINTS - k.
#define PIECES (IS_SPREAD ? LENGTH : LENGTH / (CHIRPS_OUT ? 4 : 2) + 1)
    EACH(u, (OWN_LINES * PIECES + GROUP - 1) / GROUP) {
        SHARE(u, OWN_LINES, PIECES, IS_SPREAD || HAS_INNER);
        const Line line = line_at(job, tile, c);
        const index_t k = line.shift + j * SPREAD;
        const bool mirrors_itself = line.shift == 0 || 2 * line.shift == SPREAD;
        if (is_busy && line.exists && !(mirrors_itself && 2 * k > POINTS)) {
            const uint last = IS_SPREAD ? LENGTH : POINTS;
            const uint other = line.shift ? last - 1 - j : j ? last - j : 0;
            const PAIR a = shared[SLOT(LAST_LAYOUT, c, j)];
            const PAIR b = shared[SLOT(LAST_LAYOUT, c + LINES - OWN_LINES, other)];
            PAIR even, odd;
            untangle(a, conjugate(b), root(k, 2 * POINTS, job.of_reals), &even, &odd);
            PUT(k, k ? even + odd : (PAIR)(a.x + a.y, (REAL)0));
            const PAIR mirror = k ? conjugate(even - odd) : (PAIR)(a.x - a.y, (REAL)0);
            if (2 * k != POINTS) PUT(POINTS - k, mirror);
        }
    }
#endif
}
