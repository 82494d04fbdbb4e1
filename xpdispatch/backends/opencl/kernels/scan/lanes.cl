// A scan along any axis but the last. Follows common.cl.
//
// A work-item takes one segment of STRIP neighbouring lanes. It loads BURST rows of them before it
// uses any, since a GPU would otherwise wait for each in turn.

__kernel void scan(SCAN_PARAMS, __global const void *restrict x) {
    const long strips = (s.inner + STRIP - 1) / STRIP, piece = get_global_id(0) / strips;
    const long lane = (get_global_id(0) - piece * strips) * STRIP;
    const long row = piece / s.segments, segment = piece - row * s.segments;
    if (row >= s.outer) return;
    const long first = segment * s.segment;
    const int count = min(s.segment, s.length - first), depth = out ? s.depth : 0;
    const int width = STRIP == 1 ? 1 : min((long)STRIP, s.inner - lane);
    const long from = (row * s.length + first) * s.inner + lane;
    const long to = from + (row + 1) * s.lead * s.inner;
    total_t carries[MAX_DEPTH], sums[STRIP];

    int before[STRIP], ranges[STRIP];
    bool is_stale = false;
    for (int j = 0; HAS_EXPONENT && j < width; j++) {
        LOAD_CARRIES(carries, depth, row, segment, lane + j);
        const int seen = range_before(carried(carries, depth, nothing()), depth, segment);
        ranges[j] = before[j] =
            s.is_mending ? mended_range(*FIRST_EXIT(row, lane + j), segment) : seen;
        is_stale |= before[j] != seen;
    }
    if (HAS_EXPONENT && s.is_mending && !is_stale) return;

    if (width < 8) {
        for (int j = 0; j < width; j++) {
            LOAD_CARRIES(carries, depth, row, segment, lane + j);
            total_t sum = nothing();
            int range = HAS_EXPONENT ? ranges[j] : IN_RANGE;
            for (int i = 0; i < count; i += BURST) {
                total_t values[BURST];
                EACH(k, BURST)
                    if (i + k < count) values[k] = lifted(READ(x, from + (i + k) * s.inner + j));
                EACH(k, BURST) {
                    if (i + k >= count) break;
                    sum = combine(sum, values[k]);
                    const long at = to + (i + k) * s.inner + j;
                    if (out) store(out, at, carried(carries, depth, sum), &range);
                }
            }
            sums[j] = sum, ranges[j] = range;
        }
    } else {
        // Two levels serve most shapes, and a fixed number of them lets the loop be vectorised.
        total_t strip[MAX_DEPTH][STRIP];
        for (int j = 0; j < width; j++) {
            LOAD_CARRIES(carries, depth, row, segment, lane + j);
            EACH(l, MAX_DEPTH) strip[l][j] = carries[l];
            sums[j] = nothing();
        }
#define STORE_STRIP(levels)                                                                    \
    for (int j = 0; j < width; j++) {                                                          \
        total_t value = sums[j];                                                               \
        EACH(l, levels) value = apply(strip[l][j], value);                                     \
        WRITE(out, to + i + j, lowered(value));                                                \
    }
        for (long i = 0; i < count * s.inner; i += s.inner) {
            for (int j = 0; j < width; j++)
                sums[j] = combine(sums[j], lifted(READ(x, from + i + j)));
            if (depth > 2) STORE_STRIP(MAX_DEPTH)
            else if (out) STORE_STRIP(2)
        }
    }
    for (int j = 0; !out && j < width; j++) tree[node_of(s, 0, row, segment) + lane + j] = sums[j];
    for (int j = 0; HAS_EXPONENT && depth && !s.is_mending && j < width; j++)
        report_exit(FIRST_EXIT(row, lane + j), segment, before[j], ranges[j]);
}
