// How `gpu.cl` lays out and copies its tiles for NVIDIA's tensor cores.
//
// A warp has ROWS / 2 blocks of 16 rows. Of each block of 16 x 8 results, lane 4g + q has columns
// 2q and 2q + 1 of rows g and g + 8. The left operand of the next product lies nearly the same
// way, so weights never leave their registers.

#define LANE ((int)get_local_id(0) % 32)
#define WARP_ROW ((int)get_local_id(0) / 32 * 8 * ROWS)
#define COLUMNS (OTHER / 4)
#define ROW(i) (WARP_ROW + 8 * (i) + LANE / 4)
#define COLUMN(j) ((j) / 2 * 8 + LANE % 4 * 2 + (j) % 2)

typedef uint4 run_t;
#define RUNS(width) (ROUND_UP(width, 16) / RUN)
// Either way, the same run of eight lines meets different banks.
#if IS_ASYNCHRONOUS
// As wgmma reads them: panels of lines of 8 runs, whose order changes from line to line.
#define PITCH(width) ROUND_UP(RUNS(width), 8)
#define RUN_AT(count, width, line, run)                                                        \
    ((run) / 8 * 8 * (count) + (line) * 8 + ((run) & 7 ^ (line) & 7))
#define TILE_ALIGNMENT 1024
#define AWAIT_FETCHES() asm volatile("cp.async.wait_all; fence.proxy.async;" ::: "memory")
#else
#define PITCH(width) (RUNS(width) + 1)
#define RUN_AT(count, width, line, run) ((line) * PITCH(width) + (run))
#define TILE_ALIGNMENT 16
#define AWAIT_FETCHES() asm volatile("cp.async.wait_all;" ::: "memory")
#endif
#define SUMS(width) (ROUND_UP(width, 16) / 4)
#define SUM_COLUMN(n) COLUMN(n)

#define DECLARE_EXCHANGE

INLINE float power(float exponent) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(exponent));
    return result;
}

// Start to copy `count` lines from `first` on, with zeros for those from `end` on.
INLINE void fetch(__local run_t *tile, const Lines *lines, int first, int end, int share, int count,
                  int width) {
    const long starts = (long)lines->first | (lines->line | (share > 1 ? lines->head : 0)) * BYTES;
    if (lines->step != 1 || starts & 15) {
#pragma unroll 1
        for (uint i = get_local_id(0); i < count * RUNS(width) * RUN; i += ITEMS) {
            const uint line = i / (RUNS(width) * RUN), column = i % (RUNS(width) * RUN);
            start_copy((tile_t)tile, RUN_AT(count, width, line, column / RUN) * RUN + column % RUN,
                       line_at(lines, first + line, share) + column * lines->step,
                       first + (int)line < end && column < width, 1);
        }
        return;
    }
    // A work-item has the same run of every so many lines.
    const int together = ITEMS / RUNS(width), run = (uint)get_local_id(0) % RUNS(width);
    int top = (uint)get_local_id(0) / RUNS(width);
    CONCEAL(top);
    if (ITEMS % RUNS(width) && top >= together) return;
    const int elements = width % 16 ? clamp(width - run * RUN, 0, RUN) : RUN;
    input_t from = line_at(lines, first + top, share) + run * RUN;
    const long to_next = (long)(together / share) * lines->line;
#pragma unroll
    for (int more = 0; more < count; more += together, from += to_next) {
        if (more + together > count && top + more >= count) break;
        if (together % share) from = line_at(lines, first + top + more, share) + run * RUN;
        const int place = together % 8 ? RUN_AT(count, width, top + more, run)
                                       : RUN_AT(count, width, top, run) + RUN_AT(count, width, more, 0);
        start_copy((tile_t)tile, place * RUN, from, more < end - first - top ? elements : 0, RUN);
    }
}

INLINE void fetch_number(__local float *to, __global const float *from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(SHARED(to)), "l"(from) : "memory");
}

#define FOLD_ROWS(values, is_max)                                                              \
    EACH(i, ROWS) EACH(bit, 2) {                                                               \
        float theirs;                                                                          \
        asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"                          \
                     : "=f"(theirs) : "f"(values[i]), "r"(1 << bit));                          \
        values[i] = is_max ? fmax(values[i], theirs) : values[i] + theirs;                     \
    }

#if IS_HALF
INLINE uint round_pair(float low, float high) {
#if IS_BFLOAT
    return round_to_bfloat16(low, high);
#else
    uint pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#endif
}

INLINE void write_pair(__global STORED *to, float first, float second) {
    *(__global uint *)to = round_pair(first, second);
}

// Round the weights of two rows and 16 lines into a product's left operand.
INLINE void round_weights(uint *words, const float *weights) {
    EACH(w, 4) {
        const float *pair = weights + w % 2 * COLUMNS + w / 2 * 2;
        words[w] = round_pair(pair[0], pair[1]);
    }
}
#else
INLINE void write_pair(__global float *to, float first, float second) {
    *(__global float2 *)to = (float2)(first, second);
}
#endif
