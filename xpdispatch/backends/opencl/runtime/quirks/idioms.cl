// The idioms of our kernels that compilers have been known to get wrong, each in a few lines.
// Row i of `out` has the results of the idiom at position i in `idioms.py`.

typedef union { float4 real; int4 whole; } slot;

kernel void idioms(global const int *in, global const float *reals, global int *out,
                   global int *spare) {
    const int id = get_global_id(0), count = get_global_size(0);
    const int member = get_local_id(0), size = get_local_size(0);

    // A fold over the group, whose rounds use the two sides of local memory in turn.
    local int scratch[2 * 64], tally;
    int total = in[id];
    if (member == 0) tally = 0;
    for (int gap = 1, side = 0; gap < size; gap *= 2, side ^= 64) {
        local int *shared = scratch + side + member;
        *shared = total;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        shared -= member & gap;
        total = shared[0] + shared[gap];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&tally, in[id]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = total + 3 * tally;

    // A vector that is loaded through a cast, kept in a union, and shuffled.
    slot slots[2];
    slots[in[id] & 1].whole = *(global const int4 *)(in + (id & ~3));
    const int4 bits = as_int4(slots[in[id] & 1].real), pairs = bits.s0202 - bits.s1313;
    out[count + id] = select(pairs, -pairs, pairs < 0).s1;

    // A quotient by way of a 64-bit product.
    out[2 * count + id] = (int)((ulong)(2 * (uint)in[id]) * 0x92492493u >> 32) >> 3;

    const float a = reals[id], b = reals[count + id];
    out[3 * count + id] = as_int(XP_DIVIDE(a, b));
    out[4 * count + id] = as_int(XP_SQRT(a));

    // Steps that reach global memory through a table, and choose their op in nested switches.
    const int base = get_group_id(0) * size;
    global int *memory[] = {spare + base, spare + count + base};
    memory[0][member] = in[id];
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int step = 0; step < in[count]; step++) {
        int value = memory[step & 1][(member + 1) % size];
        switch (step >> 1) {
        case 0:
            switch (step) {
            case 0: value += 5; break;
            default: value *= 3;
            }
            break;
        default: value ^= step;
        }
        memory[~step & 1][member] = value;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    out[5 * count + id] = memory[0][member];
}
