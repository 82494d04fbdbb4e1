// Copies between blocks of any strides, and pads where the target is the larger.
//
// Given: TILE_ROWS and TILE_COLUMNS, the elements of one work-item, and the values of `Part`.
// An `order` is that of `lu`, and moves and rescales the rows as that did.

// Declares the `matrix` of block b that the work-item has, and the edges of its elements.
#define FIND_TILE(b)                                                                           \
    const long across = CEIL_DIV(b.columns, TILE_COLUMNS), down = CEIL_DIV(b.rows, TILE_ROWS); \
    const long strip = UNIT / across, matrix = strip / down;                                   \
    const long top = (strip - matrix * down) * TILE_ROWS;                                      \
    const long left = (UNIT - strip * across) * TILE_COLUMNS;                                  \
    const long bottom = min(top + TILE_ROWS, b.rows), right = min(left + TILE_COLUMNS, b.columns)

__kernel void copy(const long units, BLOCK(to), BLOCK(from), BLOCK_OF(int, order), const int part) {
    SKIP_SPARE_UNITS();
    FIND_TILE(to);
    __global num *target = START(to, matrix);
    __global const num *source = START(from, matrix);
    __global const int *rows = START(order, matrix);

    const bool is_above = left >= bottom, is_below = top >= right;
    const bool is_beyond = top >= from.rows || left >= from.columns;
    const bool has_no_ones = is_above || is_below || part == ALL;
    const bool is_dropped = part == UPPER ? is_below : part == LOWER && is_above;
    if (!order.columns && has_no_ones && (is_beyond || is_dropped)) {
        for (long i = top; i < bottom; i++)
            for (long j = left; j < right; j++) target[i * to.row + j * to.column] = ZERO;
        return;
    }
    const bool is_kept =
        part <= OVER_IDENTITY || (part == UPPER ? is_above : part == LOWER && is_below);
    if (!order.columns && is_kept && bottom <= from.rows && right <= from.columns) {
        for (long i = top; i < bottom; i++)
            for (long j = left; j < right; j++)
                target[i * to.row + j * to.column] =
                    conjugate_if(from.is_conjugate, source[i * from.row + j * from.column]);
        return;
    }
    for (long i = top; i < bottom; i++) {
        const long row = order.columns ? rows[i] : i;
        const int shift = order.columns ? rows[to.rows + 1 + row] : 0;
        for (long j = left; j < right; j++) {
            num value = part == OVER_IDENTITY && row == j ? ONE : ZERO;
            if (row < from.rows && j < from.columns)
                value = conjugate_if(from.is_conjugate, source[row * from.row + j * from.column]);
            if (part == DIAGONAL_SIGNS) value = row != j ? ZERO : re(value) < 0 ? -ONE : ONE;
            if ((part == UPPER && j < row) || (part == LOWER && j > row)) value = ZERO;
            target[i * to.row + j * to.column] = shift ? shifted(value, shift) : value;
        }
    }
}

#if IS_COMPLEX
// Writes each row and then i times it, or -i times: what the two parts of a left factor multiply.
__kernel void spread(const long units, BLOCK(from), BLOCK(to), const int is_left_conjugate) {
    SKIP_SPARE_UNITS();
    FIND_TILE(from);
    __global num *target = START(to, matrix);
    __global const num *source = START(from, matrix);
    for (long i = top; i < bottom; i++)
        for (long j = left; j < right; j++) {
            const num z = conjugate_if(from.is_conjugate, source[i * from.row + j * from.column]);
            const num turned = (num)(-z.y, z.x);
            target[2 * i * to.row + j] = z;
            target[(2 * i + 1) * to.row + j] = is_left_conjugate ? -turned : turned;
        }
}
#endif
