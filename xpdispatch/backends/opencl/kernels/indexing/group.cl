// Running sums over the work-items of a group, on a GPU.
//
// Given: GROUP (a power of two, at least 16) and HAS_PTX. A warp is WARP neighbouring work-items.
// Only with PTX is it the hardware's.

#define WARP (GROUP < 32 ? GROUP : 32)
#define WARPS (GROUP / WARP)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

// `sum_before` returns the sum of the earlier work-items' values, and gives `total` that of all.
// It takes SUM_WORDS of local memory, which are free again when it returns.
#if HAS_PTX
#define SUM_WORDS WARPS

static inline uint warp_sum(uint value) {
    uint sum;
    asm volatile("redux.sync.add.u32 %0, %1, 0xffffffff;" : "=r"(sum) : "r"(value));
    return sum;
}

static inline __attribute__((always_inline))
uint sum_before(uint value, __local uint *sums, uint *total) {
    const uint lane = get_local_id(0) % WARP, warp = get_local_id(0) / WARP;
    uint sum = value;
#pragma unroll
    for (int gap = 1; gap < WARP; gap *= 2) {
        uint earlier;
        asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, 0xffffffff;"
                     : "=r"(earlier) : "r"(sum), "r"(gap));
        if (lane >= gap) sum += earlier;
    }
    if (lane == WARP - 1) sums[warp] = sum;
    SYNC;
    const uint part = lane < WARPS ? sums[lane] : 0;
    SYNC;
    *total = warp_sum(part);
    return warp_sum(lane < warp ? part : 0) + sum - value;
}
#else
#define SUM_WORDS (GROUP + GROUP / 16)

// Each 16 values are followed by their total, which also avoids bank conflicts.
static inline __attribute__((always_inline))
uint sum_before(uint value, __local uint *sums, uint *total) {
    const int id = get_local_id(0);
    sums[id + id / 16] = value;
    SYNC;
    if (id < GROUP / 16) {
        uint part = 0;
        for (int i = 0; i < 16; i++) {
            const uint next = sums[id * 17 + i];
            sums[id * 17 + i] = part;
            part += next;
        }
        sums[id * 17 + 16] = part;
    }
    SYNC;
    uint before = sums[id + id / 16];
    *total = 0;
    for (int i = 0; i < GROUP / 16; i++) {
        *total += sums[i * 17 + 16];
        before += i < id / 16 ? sums[i * 17 + 16] : 0;
    }
    SYNC;
    return before;
}
#endif
