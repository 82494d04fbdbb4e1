// Binary search on a GPU. Follows order.cl.
//
// Given: GROUP, LEVELS, BATCH, INDEX and UNROLL. The first `s.levels` steps of all searches go through
// the same few elements, whose keys a work-group keeps in local memory, laid out as a heap.

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void search(const search_t s, __global const bits_t *restrict sorted,
            __global const bits_t *restrict values, __global long *restrict out) {
    __local word_t heap[1 << LEVELS];
    const INDEX length = s.length, stride = s.stride;
    const int levels = s.levels;
    const bool is_right = s.is_right;
    sorted += s.offset;
#define KEY_AT(i) key_of(sorted[(i) * stride], s.order)
#define FITS(key, own) (is_right ? (key) <= (own) : (key) < (own))
    for (int node = 1 + get_local_id(0); node < 1 << levels; node += GROUP) {
        INDEX below = 0, open = length;
        for (int turn = 30 - clz(node); turn >= 0; turn--, open /= 2)
            below += node >> turn & 1 ? open - open / 2 : 0;
        heap[node] = KEY_AT(below + open / 2);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#define EACH(k) UNROLL for (int k = 0; k < BATCH; k++)
    const long start = get_group_id(0) * (GROUP * BATCH) + get_local_id(0);
    for (long first = start; first < s.count; first += get_global_size(0) * BATCH) {
        word_t keys[BATCH];
        INDEX below[BATCH], open = length;
        int nodes[BATCH];
        EACH(k) {
            keys[k] = key_of(values[min(first + k * GROUP, s.count - 1)], s.order);
            below[k] = 0, nodes[k] = 1;
        }
        for (int level = 0; level < levels; level++, open /= 2) EACH(k) {
            const word_t key = heap[nodes[k]];
            nodes[k] *= 2;
            if (FITS(key, keys[k])) nodes[k]++, below[k] += open - open / 2;
        }
        for (; open > 0; open /= 2) EACH(k) {
            const word_t key = KEY_AT(below[k] + open / 2);
            below[k] += FITS(key, keys[k]) ? open - open / 2 : 0;
        }
        EACH(k) if (first + k * GROUP < s.count) out[first + k * GROUP] = below[k];
    }
}
