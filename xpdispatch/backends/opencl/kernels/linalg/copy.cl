// Copies between blocks of any strides, and pads where the target is the larger.
//
// Given: TILE_ROWS and TILE_COLUMNS, the elements of one work-item, and the values of `Part`.
// An `order` is that of `lu`, and moves and rescales the rows as that did.

__kernel void copy(const long units, BLOCK(to), BLOCK(from), BLOCK_OF(int, order), const int part) {
    SKIP_SPARE_UNITS();
    const long across = CEIL_DIV(to.columns, TILE_COLUMNS), down = CEIL_DIV(to.rows, TILE_ROWS);
    const long strip = UNIT / across, matrix = strip / down;
    const long top = (strip - matrix * down) * TILE_ROWS;
    const long left = (UNIT - strip * across) * TILE_COLUMNS;
    const long bottom = min(top + TILE_ROWS, to.rows), right = min(left + TILE_COLUMNS, to.columns);
    __global num *target = START(to, matrix);
    __global const num *source = START(from, matrix);
    __global const int *rows = START(order, matrix);

    if (part <= OVER_IDENTITY && !order.columns && bottom <= from.rows && right <= from.columns) {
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
