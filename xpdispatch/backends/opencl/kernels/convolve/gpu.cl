// A work-group takes a tile of results, and its signal and taps pass through local memory. Each
// work-item has RUN neighbouring results and slides a window of as many registers along the signal,
// so that a tap costs two reads for RUN products. Follows common.cl.
//
// Given: GROUP, RUN (odd, so that work-items read different banks) and UNROLL.

#define TILE (GROUP * RUN)
#define CHUNK (16 * RUN)  // The taps in local memory, which are summed apart.
#define EACH(j) UNROLL for (int j = 0; j < RUN; j++)

// Add RUN taps. If masked, only the first `count` exist, and the signal spans `low` to `high`.
INLINE void add_taps(scalar_t *sums, scalar_t *window, __local const scalar_t *signal,
                     __local const scalar_t *taps, const bool is_masked, int count, int low,
                     int high) {
    EACH(i) {
        if (i < count) {
            const scalar_t tap = taps[i];
            EACH(j) {
                if (!is_masked || (low <= i + j && i + j < high))
                    sums[j] = MULTIPLY_ADD(window[(i + j) % RUN], tap, sums[j]);
            }
            window[i] = signal[i + RUN];
        }
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void slide(const Slide s, input_t restrict signal, input_t restrict taps,
           __global STORED *restrict out, __global const int *doubts) {
    __local scalar_t near[TILE + CHUNK], own_taps[CHUNK];
    const int id = get_local_id(0), own = id * RUN;
    LOCATE_TILE(TILE);
    const bool is_wanted = !doubts || doubts[first / TILE];
    scalar_t totals[RUN];
    EACH(j) totals[j] = 0;

    for (long chunk = start; is_wanted && chunk < end; chunk += CHUNK) {
        const long corner = place + chunk;
        const int depth = min((long)CHUNK, end - chunk), needed = count + depth;
        const int low = clamp(-corner, 0L, (long)(TILE + CHUNK));
        const int high = clamp(s.length - corner, 0L, (long)(TILE + CHUNK));
#define NEAR(i) (low <= (i) && (i) < min(high, needed) ? READ(signal, corner + (i)) : 0)
        scalar_t window[RUN], sums[RUN];
        EACH(j) window[j] = NEAR(j * GROUP + id);
        EACH(j) near[j * GROUP + id] = window[j];
        for (int i = id; i < depth; i += GROUP)
            near[TILE + i] = NEAR(TILE + i), own_taps[i] = READ(taps, chunk + i);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (own < count) {
            EACH(j) sums[j] = 0, window[j] = near[own + j];
            __local const scalar_t *from = near + own;
            int i = 0;
            if (low <= own && own + RUN + depth - 1 <= high) {
                for (; i + RUN <= depth; i += RUN)
                    add_taps(sums, window, from + i, own_taps + i, false, RUN, 0, 0);
            }
            for (; i < depth; i += RUN)
                add_taps(sums, window, from + i, own_taps + i, true, depth - i, low - own - i,
                         high - own - i);
            EACH(j) totals[j] += sums[j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // Results change hands, so that neighbouring work-items store neighbours.
    EACH(j) near[own + j] = totals[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) if (is_wanted && j * GROUP + id < count)
        WRITE(out, j * GROUP + id, near[j * GROUP + id]);
}
