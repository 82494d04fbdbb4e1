// A scan along any axis but the last. Follows scan.cl.
//
// A work-item takes one segment of STRIP neighbouring lanes. It loads BURST rows of them before it
// uses any, since a GPU would otherwise wait for each in turn.

__kernel void scan(SCAN_PARAMS, __global const void *restrict x) {
    const long strips = (s.inner + STRIP - 1) / STRIP, piece = get_global_id(0) / strips;
    const long lane = (get_global_id(0) - piece * strips) * STRIP;
    const long row = piece / s.segments, first = (piece - row * s.segments) * s.segment;
    if (row >= s.outer) return;
    const int count = min(s.segment, s.length - first);
    const int width = STRIP == 1 ? 1 : min((long)STRIP, s.inner - lane);
    const long from = (row * s.length + first) * s.inner + lane;
    const long to = from + (row + 1) * s.lead * s.inner, own = piece * s.inner + lane;
    if (width < 8) {
        for (int j = 0; j < width; j++) {
            const total_t before = out && first ? totals[own - s.inner + j] : nothing();
            total_t sum = nothing();
            for (int i = 0; i < count; i += BURST) {
                total_t values[BURST];
                #pragma unroll
                for (int k = 0; k < BURST; k++)
                    if (i + k < count)
                        values[k] = load(x, from + (i + k) * s.inner + j, s.holds_totals);
                #pragma unroll
                for (int k = 0; k < BURST; k++) {
                    if (i + k >= count) break;
                    sum = combine(sum, values[k]);
                    const long at = to + (i + k) * s.inner + j;
                    if (out) store(out, at, combine(before, sum), s.holds_totals);
                }
            }
            if (!out) totals[own + j] = sum;
        }
        return;
    }
    total_t before[STRIP], sums[STRIP];
    for (int j = 0; j < width; j++) {
        before[j] = out && first ? totals[own - s.inner + j] : nothing();
        sums[j] = nothing();
    }
    for (long i = 0; i < count * s.inner; i += s.inner) {
        for (int j = 0; j < width; j++)
            sums[j] = combine(sums[j], load(x, from + i + j, s.holds_totals));
        for (int j = 0; out && j < width; j++)
            store(out, to + i + j, combine(before[j], sums[j]), s.holds_totals);
    }
    for (int j = 0; !out && j < width; j++) totals[own + j] = sums[j];
}
