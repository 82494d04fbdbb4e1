// Divide and conquer on real tridiagonal or bidiagonal matrices, from single slots upwards.
//
// Vectors are columns. Those of a level's nodes are stacked, with an SVD's left ones first.

// `_pack_tree` in divide.py. A matrix of `order` is padded to `size` slots by zeros, which merge
// with nothing, so its own values stay in the first slots.
typedef struct {
    long order, size, sides;
    // The matrices of the results' values that come before these.
    long earlier;
} tree;

INLINE node node_of(const tree t, __global real *states, long matrix, int low, int span, int end,
                    bool is_aligned) {
    const node found = {states + matrix * FIELDS * t.size, t.size, t.order, low, low + span,
                        min(low + 2 * span, end), t.sides == 2, is_aligned};
    return found;
}

// Makes column k of a leaf's new vectors. `old` is zero outside the blocks of the two halves.
INLINE void multiply(node n, int k, int base, int leaf, __global const real *old,
                     __global const real *turns, __global real *new) {
    __global const vec *turn = (__global const vec *)(turns + k * leaf - base);
    for (int j = n.low; j < n.high; j++) {
        __global const vec *row = (__global const vec *)(old + j * leaf - base);
        const int from = j < n.middle ? n.low : n.middle;
        const int to = j < n.middle ? min(n.middle, n.high) : n.high;
        vec sum = 0;
        for (int i = from / WIDTH; i < CEIL_DIV(to, WIDTH); i++) sum = fma(row[i], turn[i], sum);
        new[j * leaf + k - base] = total(sum);
    }
}

// Solves each run of `leaf` slots. The vectors end in `solved`, if that is given, and `spare` has
// twice its room. A leaf that is the whole matrix is also sorted.
__kernel void solve_leaves(const long units, const tree t, __global real *states,
                           __global real *solved, __global real *spare, const int leaf,
                           __global const int *bits_of, __global real *values, __global int *orders,
                           __global int *flag) {
    SKIP_SPARE_UNITS();
    const int leaves = t.size / leaf, matrix = UNIT / leaves;
    const int base = UNIT % leaves * leaf, end = base + leaf;
    const long side = t.size * leaf, all = t.sides * side;
    const bool has_odd_levels = (32 - clz(leaf - 1)) % 2;
    __global real *turns = spare + 2 * matrix * all;
    __global real *old = has_odd_levels ? turns + all : solved + matrix * all;
    __global real *new = has_odd_levels ? solved + matrix * all : turns + all;

#define EACH_SLOT(k) for (int k = base + ID; k < end; k += GROUP)
#define NODE_OF(k) node_of(t, states, matrix, base + (k - base & -2 * span), span, end, false)
    const node n = node_of(t, states, matrix, base, leaf, end, false);
    EACH_SLOT(k) {
        const real torn = fabs(given(n, OFF_DIAGONAL, k - 1)) + fabs(given(n, OFF_DIAGONAL, k));
        AT(VALUE, k) = n.is_svd ? 0 : given(n, DIAGONAL, k) - torn;
        AT(FIRST, k) = AT(LAST, k) = 1;
        for (long at = 0; solved && at < all; at += side)
            for (int j = base; j < end; j++)
                old[at + j * leaf + k - base] = new[at + j * leaf + k - base] = j == k;
    }
    SYNC();
    for (int span = 1; span < leaf; span *= 2) {
        EACH_SLOT(k) deflate(NODE_OF(k), k);
        SYNC();
        EACH_SLOT(k) find_root(NODE_OF(k), k);
        SYNC();
        EACH_SLOT(k) fit(NODE_OF(k), k);
        SYNC();
        EACH_SLOT(k) {
            make_vectors(NODE_OF(k), k, solved ? turns + all - side + k * leaf - base : 0, 0, side);
            for (long at = 0; solved && at < all; at += side)
                multiply(NODE_OF(k), k, base, leaf, old + at, turns + at, new + at);
        }
        SYNC();
        __global real *const made = new;
        new = old;
        old = made;
    }
    const int count = leaves == 1 ? t.order : 0;
    for (int k = ID; k < count; k += GROUP)
        place(n, k, bits_of[matrix], orders + matrix * t.order);
    SYNC();
    for (int k = ID * BUNDLE; k < count; k += GROUP * BUNDLE)
        finish_values(n, k, bits_of[matrix], values + (t.earlier + matrix) * t.order, flag);
}

// Runs one phase of the merges of halves of `span` slots, with a work-item for each slot. The last
// writes any `turns`: for each half, a row for each new vector.
__kernel void merge(const long units, const tree t, __global real *states, __global real *turns,
                    const int span, const int phase) {
    const long matrix = get_global_id(0) / t.size, side = t.size * 2 * span;
    const int k = get_global_id(0) % t.size, low = k - k % (2 * span);
    if (get_global_id(0) >= units * t.size) return;
    const node n = node_of(t, states, matrix, low, span, t.size, true);
    const long row = ((matrix + 1) * t.sides - 1) * side + (long)(low + k) * span - low;
    if (phase == 0) deflate(n, k);
    else if (phase == 1) find_root(n, k);
    else if (phase == 2) fit(n, k);
    else make_vectors(n, k, turns ? turns + row : 0, (2L * span - 1) * span, side);
}

// Runs one of the two phases that make the results' values, with a work-item for each slot.
__kernel void sort(const long units, const tree t, __global real *states,
                   __global const int *bits_of, __global real *values, __global int *orders,
                   __global int *flag, const int phase) {
    const long matrix = get_global_id(0) / t.size;
    const int k = get_global_id(0) % t.size;
    if (matrix >= units || k >= t.order) return;
    const node n = node_of(t, states, matrix, 0, t.size, t.size, true);
    if (phase == 0) place(n, k, bits_of[matrix], orders + matrix * t.order);
    else if (k % BUNDLE == 0)
        finish_values(n, k, bits_of[matrix], values + (t.earlier + matrix) * t.order, flag);
}
