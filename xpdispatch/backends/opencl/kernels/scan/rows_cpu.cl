// A sum, or a product of integers, along the last axis, for a CPU. Follows common.cl.
//
// A work-item takes `share` segments, 16 elements at a time.

#if !IS_COMPLEX
#if IS_PRODUCT
#define OP *
#else
#define OP +
#endif

// Replaces elements by their results, given the `sum` of the segment so far, and returns the new sum.
// Each step carries the last lane of a block onto the next block (Sklansky's scan).
INLINE total_t scan_vector(vector_t *values, total_t sum, const total_t *carries, int depth) {
    const vector_t none = nothing();
    vector_t v = *values;
    v = v OP(vector_t)(none.s0, v.s0, none.s0, v.s2, none.s0, v.s4, none.s0, v.s6, none.s0, v.s8,
                       none.s0, v.sa, none.s0, v.sc, none.s0, v.se);
    v = v OP(vector_t)(none.s01, v.s11, none.s01, v.s55, none.s01, v.s99, none.s01, v.sdd);
    v = v OP(vector_t)(none.s0123, v.s3333, none.s0123, v.sbbbb);
    v = v OP(vector_t)(none.lo, v.s77777777);
    *values = sum OP v;
    EACH_LEVEL(l, depth) *values = carries[l] OP *values;
    return sum OP v.sf;
}
#endif

__kernel void scan(SCAN_PARAMS, INPUT_PARAMS) {
    long piece = get_global_id(0) * s.share, row = piece / s.segments;
    long segment = piece - row * s.segments;
    const int depth = out ? s.depth : 0;
    const long end = min(piece + s.share, s.outer * s.segments);
    for (; piece < end; piece++, segment++) {
        if (segment == s.segments) segment = 0, row++;
        const long first = segment * s.segment;
        const int count = min(s.segment, s.length - first);
        const long from = row * s.length + first, to = from + (row + 1) * s.lead;
        total_t carries[MAX_DEPTH], sum = nothing();
        LOAD_CARRIES(carries, depth, row, segment, 0);
        for (int i = 0; i < count; i += 16) {
            const int n = min(16, count - i);
#if IS_COMPLEX
            total_t own = nothing();
            for (int j = i; j < i + n; j++) {
                own = combine(own, lifted(READ(x, from + j)));
                if (out) WRITE(out, to + j, carried(carries, depth, apply(sum, own)));
            }
            sum = combine(sum, own);
#else
            // Reading on into the next row is quicker than stopping. It changes no earlier lane,
            // and nothing needs the total of a row's last segment.
            const int readable = min(16L, s.outer * s.length - from - i);
            element_t lanes[16];
#ifdef PROLOGUE
            vector_t values = AS_VECTOR(PROLOGUE(from + i, readable));
#else
            if (readable < 16)
                for (int j = 0; j < 16; j++) lanes[j] = READ(x, from + i + min(j, readable - 1));
            vector_t values = readable < 16 ? vload16(0, lanes) : READ_RUN(x, from + i);
#endif
            if (!out) {
                sum = scan_vector(&values, sum, carries, 0);
                continue;
            }
            sum = scan_vector(&values, sum, carries, depth);
            // So is writing on, over results that this work-item has yet to find.
            const bool has_room = !s.lead && s.segments == 1 && from + i + 16 <= end * s.length;
            if (n == 16 || has_room) {
                WRITE_RUN(out, to + i, values);
            } else {
                vstore16(values, 0, lanes);
                for (int j = 0; j < n; j++) WRITE(out, to + i + j, lanes[j]);
            }
#endif
        }
        if (!out) tree[node_of(s, 0, row, segment)] = sum;
    }
}
