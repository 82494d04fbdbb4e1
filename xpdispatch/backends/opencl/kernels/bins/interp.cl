// Linear interpolation, rounded as NumPy's is. Follows guide.cl, whose edges are the knots.
//
// Given: POINT (the type of x in memory), RUN (the points of a work-item) and APART (how far
// they are from each other).

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
    long count, offset, stride, knots, cells;
} Points;

INLINE EDGE interpolated(const Guide *g, input_t values, EDGE left, EDGE right, EDGE x) {
    const int next = edges_up_to(g, x);
    if (next == 0) return x < g->edges[0] ? left : g->count == 1 ? values[0] : NAN;
    const EDGE x0 = g->edges[next - 1], y0 = values[next - 1];
    if (x == x0) return y0;
    if (next == g->count) return right;
    const EDGE x1 = g->edges[next], y1 = values[next], slope = (y1 - y0) / (x1 - x0);
    const EDGE y = slope * (x - x0) + y0;
    if (y == y) return y;
    // From an infinite end the line is NaN, so it is drawn from the other, or taken as level.
    const EDGE other = slope * (x - x1) + y1;
    return other != other && y0 == y1 ? y0 : other;
}

// `left` and `right` may be null.
__kernel void interp(const Points p, __global const POINT *restrict x, input_t restrict knots,
                     __global const int *restrict starts, input_t restrict values, input_t left,
                     input_t right, __global EDGE *restrict out) {
    const Guide g = guide_to(knots, p.knots, starts, p.cells);
    const EDGE before = left ? *left : values[0], after = right ? *right : values[p.knots - 1];
    const long first = get_group_id(0) * (long)(RUN * APART) + get_local_id(0);
    const long end = min(first + RUN * APART, p.count);
    for (long i = first; i < end; i += APART)
        out[i] = interpolated(&g, values, before, after, x[p.offset + i * p.stride]);
}
