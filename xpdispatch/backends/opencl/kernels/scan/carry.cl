// Turns the totals of a scan's segments into their carries. Follows common.cl.
//
// A work-item goes through the children of one node, BURST at a time, and gives the node their
// total. Only a launch of one work-group may take several levels.

#define BURST (128 / (int)sizeof(total_t))

__kernel void carry(const shape_t s, __global total_t *tree, const int lowest, const int end) {
    for (int level = lowest; level < end; level++) {
        const long children = nodes_at(s, level), parents = nodes_at(s, level + 1);
        const long items = s.outer * parents * s.inner;
        for (long item = get_global_id(0); item < items; item += get_global_size(0)) {
            const long line = item / s.inner, lane = item - line * s.inner;
            const long row = line / parents, parent = line - row * parents;
            const int count = min((long)RADIX, children - parent * RADIX);
            __global total_t *child = tree + node_of(s, level, 0, 0) + item;
            total_t sum = nothing();
            for (int i = 0; i < count; i += BURST, child += BURST * items) {
                total_t totals[BURST];
                EACH(k, BURST) totals[k] = i + k < count ? child[k * items] : nothing();
                EACH(k, BURST) {
                    if (i + k < count) child[k * items] = normalised(sum);
                    sum = apply(sum, totals[k]);
                }
            }
            const long segment = parent << LOG_RADIX * (level + 1);
            if (parents > 1 || s.is_total)
                tree[node_of(s, level + 1, row, segment) + lane] = normalised(sum);
            else if (HAS_EXPONENT) *FIRST_EXIT(row, lane) = NO_EXIT;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

#if HAS_EXPONENT
__kernel void write_totals(const shape_t s, __global const total_t *tree, __global void *out) {
    const long i = get_global_id(0);
    if (i < s.outer * s.inner) WRITE(out, i, lowered(tree[node_of(s, s.depth, 0, 0) + i]));
}
#endif
