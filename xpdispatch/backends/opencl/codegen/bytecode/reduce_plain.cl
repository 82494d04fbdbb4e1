// The generic tier's reduction of contiguous rows. It follows a specialised kernel's order
// (Order, in codegen/routine.py) one lane at a time. A work-item combines `together`
// neighbouring lanes of one chunk of one row.
// Defined before this: T, IS_FLOAT, and combine(how, a, b), in which `how` 0 adds.

typedef struct {
    ulong identity;
    long how, block, rows, runs, run_length, lanes, together, steps, chunks;
} reduction;

kernel void reduce_plain(global const T *in, global T *out, reduction p) {
    const long item = get_global_id(0), parts = p.lanes / p.together;
    if (item >= p.chunks * p.rows * parts) return;
    const long per_run = (p.run_length + p.lanes - 1) / p.lanes;
    const long first = item / parts / p.rows * p.steps;
    const long last = min(first + p.steps, p.runs * per_run);
    const T identity = XP_JOIN(XP_WORD_, T)(p.identity);
    in += item / parts % p.rows * p.runs * p.run_length;

    T waiting[16];  // one unpaired value for each level of the tree
    int depth = 0;
    for (long i = 0; i < p.together; i++) {
        const long lane = item % parts * p.together + i;
        long run = first / per_run, at = first % per_run * p.lanes + lane;
        T total = identity, error = 0;
        for (long block = first; block < last; block += p.block) {
            const bool is_blocked = IS_FLOAT && p.how == 0;
            T value = is_blocked ? identity : total;
            for (long step = block; step < min(block + p.block, last); step++) {
                if (at < p.run_length) value = combine(p.how, value, in[run * p.run_length + at]);
                at += p.lanes;
                if (at - lane >= p.run_length) at = lane, run++;
            }
            if (is_blocked) XP_ADD_BLOCK(T, total, error, value) else total = value;
        }
        if (IS_FLOAT && p.how == 0) total = XP_COMPENSATED(T, total, error);
        for (long pairs = i; pairs & 1; pairs >>= 1) total = combine(p.how, waiting[--depth], total);
        waiting[depth++] = total;
    }
    out[item] = waiting[0];
}
