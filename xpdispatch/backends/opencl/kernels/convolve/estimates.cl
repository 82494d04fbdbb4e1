// Takes results from an FFT in float64, of frames that overlap. estimates.py has the method.
// Follows gpu.cl and frames.cl. Given: TRUSTED and MOST_DOUBTS.

// Returns the sum of the work-items' values, in a fixed order.
INLINE double group_sum(__local double *parts, double value) {
    const int id = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    parts[id] = value;
    for (int gap = GROUP / 2; gap; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < gap) parts[id] += parts[id + gap];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return parts[0];
}

// Group 0 sums the squares of the taps, and each further group those of a frame.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void sum_squares(const Slide s, const Frames frames, input_t restrict signal,
                 input_t restrict taps, __global double *restrict squares) {
    __local double parts[GROUP];
    const long group = get_group_id(0), corner = (group - 1) * frames.step - frames.before;
    const long end = group ? min(corner + frames.size, s.length) : s.taps;
    input_t values = group ? signal : taps;
    double sum = 0;
    _Pragma("unroll 8")
    for (long i = (group ? max(corner, 0L) : 0) + get_local_id(0); i < end; i += GROUP)
        sum += (double)values[i] * values[i];
    sum = group_sum(parts, sum);
    if (get_local_id(0) == 0) squares[group] = sum;
}

// A result that is small beside its frame may be mostly rounding error. A work-group sums a few
// such of its tile by itself. With more, or with a NaN, it marks the tile in `doubts` for `slide`.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void accept(const Slide s, const Frames frames, input_t restrict signal, input_t restrict taps,
            __global const double *restrict squares, __global const double *restrict estimates,
            __global STORED *restrict out, __global int *restrict doubts) {
    __local double parts[GROUP];
    __local int doubted[MOST_DOUBTS], listed;
    const int id = get_local_id(0);
    if (id == 0) listed = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const long first = get_group_id(0) * TILE, first_frame = first / frames.step;
    const uint into = first - first_frame * frames.step, count = min((long)TILE, s.results - first);
    double found[RUN], least[RUN];
    EACH(j) {
        const uint place = into + min((uint)(j * GROUP + id), count - 1);
        const uint later = place / (uint)frames.step;
        found[j] = estimates[(first_frame + later) * frames.size + (place - later * frames.step)];
        least[j] = squares[first_frame + later + 1] * squares[0] * (TRUSTED * TRUSTED);
    }
    EACH(j) if (j * GROUP + id < count) {
        if (found[j] * found[j] >= least[j] && least[j] < INFINITY) {
            WRITE(out, first + j * GROUP + id, found[j] + 0.0);  // A sum is never -0.
        } else {
            const int place = atomic_inc(&listed);
            if (place < MOST_DOUBTS) doubted[place] = j * GROUP + id;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int few = listed <= MOST_DOUBTS ? listed : 0;
    if (id == 0) doubts[get_group_id(0)] = listed > MOST_DOUBTS;
    for (int d = 0; d < few; d++) {
        const long k = first + doubted[d], corner = k - s.before;
        double sum = 0;
        _Pragma("unroll 8")
        for (long i = max(-corner, 0L) + id; i < min(s.taps, s.length - corner); i += GROUP)
            sum += (double)signal[corner + i] * taps[i];
        sum = group_sum(parts, sum);
        if (id == 0) WRITE(out, k, sum);
    }
}
