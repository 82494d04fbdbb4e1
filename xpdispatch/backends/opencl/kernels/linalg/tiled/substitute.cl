// Turns b into the solution of t x = b, for lower triangular t. A group takes TILE columns.
__kernel WHOLE_GROUP void substitute(BLOCK(t), BLOCK(b), const int units, const int is_unit) {
    LOCAL_TILE(left);
    LOCAL_TILE(right);
    const view triangle = VIEW(t), x = part_of(VIEW(b), 0, PLACE * TILE, b.rows, TILE);
    ROLLED for (int top = 0; top < x.rows; top += TILE) {
        const view corner = transposed(tile_of(triangle, top, top));
        const share of_corner = fetch(corner), given = load(tile_of(x, top, 0));
        const share known =
            product(left, right, part_of(triangle, top, 0, TILE, top), part_of(x, 0, 0, top, TILE));
        place(left, of_corner, lies_down(corner));
        store(tile_of(x, top, 0), solved(left, right, minus(given, known), TILE, is_unit));
        SYNC();
    }
}
