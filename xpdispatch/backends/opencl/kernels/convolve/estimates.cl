// Takes results from an FFT in float64. Each row of `estimates` begins with a frame's `step` results,
// and one under that frame's limit may be mostly rounding error. A tile with such a result, or a NaN,
// is marked in `doubts`, to be summed directly. Follows gpu.cl.

typedef struct { long length, step; } Frames;

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void accept(const Slide s, const Frames frames, __global const double *restrict estimates,
            __global const double *restrict limits, __global STORED *restrict out,
            __global int *restrict doubts) {
    __local int is_doubted;
    const int id = get_local_id(0);
    if (id == 0) is_doubted = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const long first = get_group_id(0) * TILE, first_frame = first / frames.step;
    const uint into = first - first_frame * frames.step, count = min((long)TILE, s.results - first);
    bool is_sure = true;
    EACH(j) {
        const uint i = min((uint)(j * GROUP + id), count - 1), later = (into + i) / (uint)frames.step;
        const long frame = first_frame + later;
        const double estimate = estimates[frame * frames.length + (into + i - later * frames.step)];
        is_sure &= fabs(estimate) >= limits[frame] && limits[frame] < INFINITY;
        if (j * GROUP + id < count) WRITE(out, first + i, estimate + 0.0);  // Sums are never -0.
    }
    if (!is_sure) atomic_or(&is_doubted, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0) doubts[get_group_id(0)] = is_doubted;
}
