// A product on tensor cores, after `pack.cl`. A work-group owns TILE_M x TILE_N results, and each
// warp 16 of those columns. The chunks of a come through local memory. Each work-item loads its own
// elements of b, one chunk ahead, and makes them words in registers: 8 steps in two columns.
//
// Chunks pass through a ring of STAGES places. Every work-item calls fetch_chunk for each chunk,
// after it has issued the products of the one STAGES - 2 before it. hopper.cl and
// ampere.cl define the ring and the products.

#define TILE_N (ITEMS / 2)
#define SUMS (TILE_M / 2)
#define RUNS (TILE_N / 4)
#define RESULT_VECTORS (TILE_M * (RUNS + 1))
#define RING_VECTORS (STAGES * CHUNK_VECTORS)
#define BAND 8  // Tiles of rows that run together, so that their inputs meet in the cache.

#ifdef SKIPS_PADDING
#define IS_PADDING_SKIPPED SKIPS_PADDING
#else
#define IS_PADDING_SKIPPED 0
#endif

// A conv's tiles run across its images, each padded to whole runs of 4. Return the batch and the
// column in it. A place past the end gives a column past n, in the last batch.
INLINE pair_t locate_column(const Geometry *g, int matrix, int place) {
    if (!IS_CONV) return (pair_t)(matrix, place);
    const int padded = CEIL_DIV(g->n, 4) * 4;
    const int image = min(place / padded, (int)(g->batches / g->groups) - 1);
    return (pair_t)(image * g->groups + matrix, place - image * padded);
}

#define LOAD_B(table)                                                                          \
    EACH(u, PAIRS) {                                                                           \
        const indices_t pair = ((__local indices_t *)(table))[4 * u + q];                      \
        EACH(c, 2) {                                                                           \
            bits[u][c][0] = load_bits(starts[c], pair.s0, columns[c].y & pair.s1);             \
            bits[u][c][1] = load_bits(starts[c], pair.s2, columns[c].y & pair.s3);             \
        }                                                                                      \
    }

#define MULTIPLY(of_b, of_a, keep)                                                             \
    MULTIPLY_SLAB(fresh, words[of_b], slabs + (of_a) * SLAB_VECTORS, keep)
#define MULTIPLY_PARTS(of_b, of_a, keep)                                                       \
    MULTIPLY(of_b, of_a, keep);                                                         \
    MULTIPLY(PARTS + of_b, PARTS + of_a, 1)

// An infinity or NaN in an input, or an overflow of the scaled parts, leaves a sum that is not
// finite. Return those sums as plain arithmetic gives them.
INLINE float4 mend(const Geometry *g, input_t a, input_t b, __global const uint4 *packed, pair_t at,
                   int row, int first_step, int steps, float4 sums) {
    pair_t columns[4];
    EACH(c, 4) columns[c] = column_entry(g, at.x, at.y + c);
    const int4 is_sound = isfinite(sums);
    float4 plain = 0;
    for (int i = 0; i < steps && !all(is_sound | isnan(plain)); i++) {
        __global const uint4 *table = TABLE(packed + i / DEPTH * CHUNK_VECTORS);
        const pair_t step = ((__global const pair_t *)table)[TABLE_INDEX(i % DEPTH)];
        float factors[4];
        EACH(c, 4) factors[c] = columns[c].y & step.y ? 0 : READ(b, columns[c].x + step.x);
        const float4 next = fma(READ(a, offset_in_a(g, at.x, row, first_step + i)),
                                (float4)(factors[0], factors[1], factors[2], factors[3]), plain);
        const int4 outside = (int4)(columns[0].y, columns[1].y, columns[2].y, columns[3].y);
        plain = IS_PADDING_SKIPPED ? select(next, plain, (outside & (int)step.y) != 0) : next;
    }
    return select(plain, sums, is_sound);
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product(
    const Geometry g, input_t restrict a_base, input_t restrict b_base,
    __global const uint4 *restrict packed, RESULT_PARAMS) {
    __local uint4 memory[RING_VECTORS > RESULT_VECTORS ? RING_VECTORS : RESULT_VECTORS]
        __attribute__((aligned(128)));
    __local ulong signals[STAGES];
    const int member = get_local_id(0), q = member % 4;
    index_t matrix = get_group_id(0);
    const int tile = take_digit(&matrix, g.tiles_m * g.tiles_n);
    const int part = take_digit(&matrix, g.parts);
    const int band = tile / (BAND * g.tiles_n) * BAND, height = min((int)g.tiles_m - band, BAND);
    const int tile_m = band + (tile - band * g.tiles_n) % height;
    const int first_place = (tile - band * g.tiles_n) / height * TILE_N;
    const int first_step = part * g.part_depth, steps = min(g.part_depth, g.k - first_step);
    const int chunks = CEIL_DIV(steps, DEPTH);
    packed += ((matrix * g.tiles_m + tile_m) * CEIL_DIV(g.k, DEPTH) + first_step / DEPTH) *
              CHUNK_VECTORS;
    const input_t a = a_base + g.a_offset, b = b_base + g.b_offset;

    START_RING(signals);
    EACH(chunk, STAGES - 2) fetch_chunk(memory, signals, packed, chunk, chunks);
    const int own_place = member / 4 * 2;
    pair_t columns[2];
    input_t starts[2];
    EACH(c, 2) {
        const pair_t at = locate_column(&g, matrix, first_place + own_place + c);
        columns[c] = column_entry(&g, at.x, at.y);
        starts[c] = b + columns[c].x;
    }
    float sums[SUMS], fresh[SUMS];  // Only the exact split needs both.
    EACH(i, SUMS) sums[i] = fresh[i] = 0;
    uint bits[PAIRS][2][2];
    await_chunk(signals, 0);
    LOAD_B(TABLE(memory))

#pragma unroll 1
    for (int chunk = 0; chunk < chunks; chunk++) {
        uint words[SLABS][4];
        EACH(u, PAIRS) EACH(c, 2) {
            uint parts[PARTS];
            to_words(bits[u][c][0], bits[u][c][1], parts);
            EACH(p, PARTS) words[SLAB_OF(u, p)][2 * HALF_OF(u, p) + c] = parts[p];
        }
        EACH(slab, SLABS) EACH(i, 4) SETTLE(words[slab][i]);
        await_chunk(signals, chunk);
        LOAD_B(TABLE(STAGE(memory, chunk)) + TABLE_VECTORS)

        const slab_t slabs = first_slab(STAGE(memory, chunk));
        BEGIN_PRODUCTS(fresh);
#if IS_EXACT
        // Tensor cores cut off what they add. So a chunk is summed apart, its smallest products
        // first, and then added with rounding. The three that are left out are below 2**-26.
#if IS_COMPENSATED
        MULTIPLY_PARTS(2, 0, 1);
#else
        MULTIPLY_PARTS(2, 0, 0);
#endif
        MULTIPLY_PARTS(0, 2, 1);
        MULTIPLY_PARTS(1, 1, 1);
        MULTIPLY_PARTS(1, 0, 1);
        MULTIPLY_PARTS(0, 1, 1);
        MULTIPLY_PARTS(0, 0, 1);
#else
        EACH(slab, SLABS) MULTIPLY(slab, slab, 1);
#endif
        END_PRODUCTS();
        fetch_chunk(memory, signals, packed, chunk + STAGES - 2, chunks);
        AWAIT_PRODUCTS(fresh);
        if (IS_EXACT) EACH(i, SUMS) {
            const float before = sums[i];
            sums[i] += fresh[i];
            if (IS_COMPENSATED) fresh[i] -= sums[i] - before;  // Kahan: keep what was lost.
        }
    }

    END_RING();

    // Results are stored in runs along n, so they change hands in local memory.
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(i, SUMS) {
        const int row = i / 4 * 8 + q * 2 + i % 2;
        ((__local float *)(memory + row * (RUNS + 1)))[own_place + i / 2 % 2] =
            IS_EXACT ? sums[i] * (1 / SCALE / SCALE) : fresh[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const pair_t at = locate_column(&g, matrix, first_place + member % RUNS * 4);
    const int first_row = tile_m * TILE_M;
    const int rows = at.y < g.n ? min((int)g.m - first_row, TILE_M) : 0;
#if IS_EXACT || defined(SKIPS_PADDING)
#pragma unroll 1
#else
#pragma unroll 4
#endif
    for (int row = member / RUNS; row < rows; row += ITEMS / RUNS) {
        float4 run = as_float4(memory[row * (RUNS + 1) + member % RUNS]);
        if ((IS_EXACT || IS_PADDING_SKIPPED) && !all(isfinite(run)))
            run = mend(&g, a, b, packed, at, first_row + row, first_step, steps, run);
        EMIT(g, part, at.x, first_row + row, at.y, run);
    }
}
