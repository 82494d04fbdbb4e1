// Adds source[:, i, :] to x[:, keys[i], :], given the stable order of the keys. Each result is
// summed by one work-item, so nothing is atomic. Sorted rows are first summed in blocks of about
// the square root of their number, so that a target with most of them is no bottleneck.
// A work-item takes RUN neighbouring columns.

typedef struct {
    long outer, rows, targets, columns, block, blocks;
} Sizes;

typedef __global const long *longs_t;

#define RUNS CEIL_DIV(s.columns, RUN)
#define EACH_COLUMN for (int j = 0; j < (RUN == 1 ? 1 : count); j++)

// Declare `outer`, `middle`, `column` and `count` for an item of an (outer, size, RUNS) grid.
#define LOCATE(item, size)                                                                     \
    const long line = (item) / RUNS, column = ((item) - line * RUNS) * RUN;                    \
    const long outer = line / (size), middle = line - outer * (size);                          \
    const int count = min(s.columns - column, (long)RUN);                                      \
    source += outer * s.rows * s.columns + column;                                             \
    scalar_t sums[RUN];                                                                        \
    EACH_COLUMN sums[j] = 0

#define ADD_ROWS(first, end)                                                                   \
    for (long i = (first); i < (end); i++) {                                                   \
        input_t row = source + order[i] * s.columns;                                           \
        EACH_COLUMN sums[j] += READ(row, j);                                                   \
    }

// The first items find where each target's rows start. The rest sum the blocks of one target.
__kernel void prepare(const Sizes s, __global const KEY *keys, longs_t order, input_t source,
                      __global long *starts, __global scalar_t *block_sums) {
    const long target = get_global_id(0), item = target - (s.targets + 1);
    if (item < 0) {
        long low = 0, high = s.rows;
        while (low < high) {
            const long half_way = (low + high) / 2;
            if (keys[order[half_way]] < target) low = half_way + 1; else high = half_way;
        }
        starts[target] = low;
        return;
    }
    if (item >= s.outer * s.blocks * RUNS) return;
    LOCATE(item, s.blocks);
    const long first = middle * s.block, end = first + s.block;
    if (keys[order[first]] != keys[order[end - 1]]) return;
    ADD_ROWS(first, end);
    EACH_COLUMN block_sums[line * s.columns + column + j] = sums[j];
}

__kernel void scatter_add(const Sizes s, longs_t order, input_t source, longs_t starts,
                          __global const scalar_t *block_sums, input_t x,
                          __global STORED *restrict out) {
    const long item = get_global_id(0);
    if (item >= s.outer * s.targets * RUNS) return;
    LOCATE(item, s.targets);
    const long start = starts[middle], end = starts[middle + 1];
    long done = start;
    if (end - start >= s.block) {
        const long first_block = CEIL_DIV(start, s.block), end_block = end / s.block;
        ADD_ROWS(start, first_block * s.block);
        for (long i = first_block; i < end_block; i++) {
            __global const scalar_t *row = block_sums + (outer * s.blocks + i) * s.columns + column;
            EACH_COLUMN sums[j] += row[j];
        }
        done = end_block * s.block;
    }
    ADD_ROWS(done, end);
    x += line * s.columns + column, out += line * s.columns + column;
    // Adding an empty sum would turn -0 into 0.
    EACH_COLUMN WRITE(out, j, start < end ? READ(x, j) + sums[j] : READ(x, j));
}
