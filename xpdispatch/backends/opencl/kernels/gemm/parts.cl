// The end of a product that was split along k: add the parts in a fixed order.

#define PARTS_PER_BLOCK 32

__kernel void product(const Geometry g, __global const vector_t *restrict partial_sums,
                      EPILOGUE_PARAMS) {
    const index_t runs = CEIL_DIV(g.n, WIDTH), part_size = g.batches * g.m * runs;
    const index_t item = get_global_id(0);
    if (item >= part_size) return;

    vector_t total = 0;
    for (index_t start = 0; start < g.parts; start += PARTS_PER_BLOCK) {
        const index_t end = min(start + PARTS_PER_BLOCK, g.parts);
        vector_t block = 0;
        // A GPU needs many loads in flight: a weight gradient has few results and many parts.
#if WIDTH < 16
#pragma unroll 8
#endif
        for (index_t part = start; part < end; part++)
            block = ADD(block, partial_sums[part * part_size + item]);
        total = ADD(total, block);
    }
    index_t batch = item;
    const index_t column = take_digit(&batch, runs) * WIDTH;
    const index_t row = take_digit(&batch, g.m);
    EMIT(g, 0, batch, row, column, total);
}
