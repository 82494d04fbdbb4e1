// Write a as chunks: for each matrix, each tile of rows and each 32 steps. A work-item takes 8
// steps of one row. Rows past m and steps past k are zero.

__kernel void pack(const Geometry g, input_t restrict a_base, __global uint4 *restrict packed) {
    index_t rest = get_global_id(0) / (PAIRS * TILE_M);
    const int item = get_global_id(0) % (PAIRS * TILE_M);
    packed += rest * CHUNK_VECTORS;
    const int first_step = take_digit(&rest, CEIL_DIV(g.k, DEPTH)) * DEPTH;
    const int u = item / 8 % PAIRS, own_row = item / 32 * 8 + item % 8;
    const int row = take_digit(&rest, g.tiles_m) * TILE_M + own_row;

    uint bits[8], words[4][PARTS];
    EACH(i, 8) {
        const int step = first_step + 8 * u + i;
        const index_t offset = offset_in_a(&g, rest, min(row, (int)g.m - 1), step);
        bits[i] = load_bits(a_base + g.a_offset, offset, row >= g.m || step >= g.k);
    }
    EACH(q, 4) to_words(bits[q], bits[4 + q], words[q]);
    EACH(part, PARTS) {
        const int block = own_row / 8 * 2 + HALF_OF(u, part);
        packed[SLAB_OF(u, part) * SLAB_VECTORS + 8 * block + own_row % 8] =
            (uint4)(words[0][part], words[1][part], words[2][part], words[3][part]);
    }
    if (item < 2 * DEPTH)
        ((__global pair_t *)TABLE(packed))[TABLE_INDEX(item)] = step_entry(&g, first_step + item);
}
