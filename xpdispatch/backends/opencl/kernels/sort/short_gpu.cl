// A stable merge sort of rows that fit in local memory, several to a work-group. Follows order.cl.
//
// Given: GROUP and SHORT (the elements of a work-group). Fills `out` with elements or `places`
// with indices, and is given null for the other.

#define OWNED (SHORT / GROUP)

// A work-item keeps its elements and follows their ranks. An element's rank in a merged run is
// its rank in its own half, plus what a binary search finds before it in the other.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void sort_short(const sort_t s, __global const bits_t *restrict x,
                __global bits_t *restrict out, __global long *restrict places) {
    __local word_t tile[SHORT];
    const int id = get_local_id(0), length = s.length, rows = SHORT / length;
    const long first = get_group_id(0) * rows, start = first * length;
    const int count = min((long)rows, s.rows - first) * length;
    word_t keys[OWNED];
    int bases[OWNED], ranks[OWNED];
    #pragma unroll
    for (int k = 0; k < OWNED; k++) {
        const int i = k * GROUP + id;
        keys[k] = i < count ? key_of(x[start + i], s.order) : 0;
        ranks[k] = i % length;
        bases[k] = i - ranks[k];
    }
    for (int width = 1; width < length; width *= 2) {
        #pragma unroll
        for (int k = 0; k < OWNED; k++)
            if (k * GROUP + id < count) tile[bases[k] + ranks[k]] = keys[k];
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < OWNED; k++) {
            if (k * GROUP + id < count) {
                const int is_later = ranks[k] & width, other = (ranks[k] & -width) ^ width;
                int below = 0;
                for (int open = min(width, length - other); open > 0; open /= 2) {
                    const word_t key = tile[bases[k] + other + below + open / 2];
                    if (is_later ? key <= keys[k] : key < keys[k]) below += open - open / 2;
                }
                ranks[k] += below - is_later;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    #pragma unroll
    for (int k = 0; k < OWNED; k++) {
        const int i = k * GROUP + id;
        if (i < count && out) out[start + bases[k] + ranks[k]] = x[start + i];
        else if (i < count) places[start + bases[k] + ranks[k]] = i - bases[k];
    }
}
