// A scan along the last axis, for a CPU. Follows scan.cl.
//
// A work-item takes `share` segments, 16 elements at a time.

#define HAS_VECTORS (!IS_PRODUCT && !IS_COMPLEX)

#if HAS_VECTORS
INLINE vector_t running_sums(vector_t v) {
    const vector_t none = nothing();
    v += (vector_t)(none.s0, v.s012, none.s0, v.s456, none.s0, v.s89a, none.s0, v.scde);
    v += (vector_t)(none.s01, v.s01, none.s01, v.s45, none.s01, v.s89, none.s01, v.scd);
    v += (vector_t)(none.s0123, v.s3333, none.s0123, v.sbbbb);
    return v + (vector_t)(none.lo, v.s77777777);
}
#endif

__kernel void scan(SCAN_PARAMS, INPUT_PARAMS) {
    long piece = get_global_id(0) * s.share, row = piece / s.segments;
    long first = (piece - row * s.segments) * s.segment;
    for (const long end = min(piece + s.share, s.outer * s.segments); piece < end; piece++) {
        const int count = min(s.segment, s.length - first);
        const long from = row * s.length + first, to = from + (row + 1) * s.lead;
        const total_t before = out && first ? totals[piece - 1] : nothing();
        total_t sum = nothing();
        for (int i = 0; i < count; i += 16) {
            // Reading on into the next row is quicker than stopping, and changes no earlier lane.
            const int n = min(16, count - i), readable = min(16L, s.outer * s.length - from - i);
            element_t lanes[16];
#ifdef PROLOGUE
            const vector_t values = AS_VECTOR(PROLOGUE(from + i, readable));
#elif HAS_VECTORS
            if (readable < 16)
                for (int j = 0; j < 16; j++) lanes[j] = READ(x, from + i + min(j, readable - 1));
            const vector_t values = readable < 16 ? vload16(0, lanes) : READ_RUN(x, from + i);
#endif
#if HAS_VECTORS
            const vector_t sums = running_sums(values), results = before + (sum + sums);
            // So is writing on, over results that this work-item has yet to find.
            const bool has_room = !s.lead && from + i + 16 <= end * s.length && s.segments == 1;
            if (out && (n == 16 || has_room)) {
                WRITE_RUN(out, to + i, results);
            } else if (out) {
                vstore16(results, 0, lanes);
                for (int j = 0; j < n; j++) WRITE(out, to + i + j, lanes[j]);
            }
            sum += sums.sf;  // Spoilt only at the end of a row, whose total nothing needs.
#else
            total_t part = nothing();
#ifdef PROLOGUE
            vstore16(values, 0, lanes);
            #define NEXT(j) lifted(lanes[j])
#else
            #define NEXT(j) load(x, from + i + j, s.holds_totals)
#endif
            const total_t start = combine(before, sum);
            for (int j = 0; j < n; j++) {
                part = combine(part, NEXT(j));
                if (out) store(out, to + i + j, combine(start, part), s.holds_totals);
            }
            sum = combine(sum, part);
#endif
        }
        if (!out) totals[piece] = sum;
        first += s.segment;
        if (first >= s.length) first = 0, row++;
    }
}
