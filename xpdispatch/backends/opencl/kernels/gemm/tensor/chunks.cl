// What pack.cl and packed.cl share: how elements become words, and the packed form of a.
//
// A chunk holds 32 steps of k for TILE_M rows of a, as slabs and then two tables. A slab is what
// one product instruction reads: for each 8 rows, two halves of 8 x 4 words. The tables have the
// entry in b of each step, of this chunk and of the next.
//
// Steps 8u + q and 8u + 4 + q are a pair, which becomes PARTS words. They are word q of their
// rows, so that four neighbouring work-items read neighbouring steps of b.

#define DEPTH 32
#define PAIRS 4
#define SLABS (2 * PARTS)
#define SLAB_VECTORS (2 * TILE_M)
#define TABLE_VECTORS (DEPTH * (int)sizeof(index_t) / 8)
#define CHUNK_VECTORS (SLABS * SLAB_VECTORS + 2 * TABLE_VECTORS)
#define TABLE(chunk) ((chunk) + SLABS * SLAB_VECTORS)
#define STAGE(ring, chunk) ((ring) + (uint)(chunk) % STAGES * CHUNK_VECTORS)
#define IS_EXACT (PARTS == 3)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#if IS_TF32
#define SLAB_OF(u, part) (u)
#define HALF_OF(u, part) (part)
#else
#define SLAB_OF(u, part) ((u) / 2 * PARTS + (part))
#define HALF_OF(u, part) ((u) % 2)
#endif

// Three bfloat16 parts hold all 24 bits of a float. Scaled by this, those of a subnormal one do.
#define SCALE 0x1p16f

INLINE void to_words(uint first, uint second, uint *words) {
#if IS_HALF
    words[0] = first | second << 16;
#elif IS_TF32
    words[0] = round_to_tf32(as_float(first)), words[1] = round_to_tf32(as_float(second));
#else
    float low = as_float(first) * SCALE, high = as_float(second) * SCALE;
    EACH(part, PARTS) {
        words[part] = round_to_bfloat16(low, high);
        low -= as_float(words[part] << 16), high -= as_float(words[part] & 0xffff0000);
    }
#endif
}

// An element of b lies at the sum of the offsets (.x) of its step's entry and its column's. It is
// zero if their bits (.y) meet. Every column has the bit of the steps past k.
#define PAST_K INT_MIN
typedef JOIN(INDEX, 2) pair_t;

INLINE pair_t step_entry(const Geometry *g, int step) {
    if (step >= g->k) return (pair_t)(0, PAST_K);
#if IS_CONV
    return STEP_ENTRY(g, digits_of(g->STEP_SHAPE, step));
#else
    return (pair_t)(step * g->b_step, 0);
#endif
}

INLINE pair_t column_entry(const Geometry *g, int batch, int column) {
    LOCATE_BATCH((*g), batch);
    column = min(column, (int)g->n - 1);
#if IS_CONV
    const pair_t entry = COLUMN_ENTRY(g, digits_of(g->COLUMN_SHAPE, column));
#else
    const pair_t entry = (pair_t)(column * g->b_column, 0);
#endif
    return (pair_t)(b_start + entry.x, entry.y | PAST_K);
}

// Where a step's entry is in its chunk's table: the two of a pair are one vector.
#define TABLE_INDEX(step) ((step) / 8 * 8 + (step) % 4 * 2 + (step) / 4 % 2)

INLINE index_t offset_in_a(const Geometry *g, int batch, int row, int step) {
    LOCATE_BATCH((*g), batch);
    return a_start + row * g->a_row + step * g->a_step +
           (OF_WEIGHTS ? step / g->windows * g->a_skip : 0);
}
