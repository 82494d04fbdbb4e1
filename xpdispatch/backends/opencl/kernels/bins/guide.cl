// Finds where values fall among ascending edges, mostly without a search. Follows elements.cl.
//
// Given: EDGE (the type in which they are compared) and REAL (a floating type).
// The edges' span is cut into equal cells, and `starts` holds the number of edges in the cells
// before each. No greater value has an earlier cell, however the arithmetic rounds or overflows,
// so only the edges in a value's own cell are in doubt. Edges out of order cause no stray access.

typedef struct {
    __global const EDGE *edges;
    __global const int *starts;
    int count;
    REAL first, scale, last_cell;
} Guide;

INLINE Guide guide_to(__global const EDGE *edges, int count, __global const int *starts,
                      int cells) {
    const REAL first = edges[0];
    const Guide g = {edges, starts, count, first, cells / ((REAL)edges[count - 1] - first),
                     cells - 1};
    return g;
}

INLINE int cell_of(const Guide *g, EDGE x) {
    const REAL place = ((REAL)x - g->first) * g->scale, inside = place > 0 ? place : 0;
    return (int)(inside < g->last_cell ? inside : g->last_cell);
}

// Return the number of edges that are at most x. For NaN it is 0.
INLINE int edges_up_to(const Guide *g, EDGE x) {
    const int cell = cell_of(g, x);
    int low = g->starts[cell];
    for (int open = g->starts[cell + 1] - low; open > 1; open -= open / 2)
        low += open / 2 & -(g->edges[low + open / 2 - 1] <= x);
    low = min(low, g->count - 1);
    return low + (g->edges[low] <= x);
}

// A work-item fills `run` entries of `starts`, and gallops from each to the next.
__kernel void fill_guide(const int4 sizes, __global const EDGE *edges, __global int *starts) {
    const int count = sizes.x, cells = sizes.y, run = sizes.z;
    const Guide g = guide_to(edges, count, starts, cells);
    const int first = get_global_id(0) * run;
    int low = 0;
    for (int cell = first; cell < min(first + run, cells + 1); cell++) {
        int step = 1;
        for (; step <= count - low && cell_of(&g, edges[low + step - 1]) < cell; step *= 2)
            low += step;
        for (step /= 2; step; step /= 2)
            if (step <= count - low && cell_of(&g, edges[low + step - 1]) < cell) low += step;
        starts[cell] = low;
    }
}
