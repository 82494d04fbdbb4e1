// Checks a few indices and assigns to the elements that they choose, all in one work-group.
//
// Given: GROUP, and AXES, the most that the target may have. Each axis has a dense array of int32 or
// int64 indices. Nothing is written if one is out of range, or if `failed` is not zero.

typedef struct {
    long count, rank, bytes;
    long offset, value_offset, value_stride;
    ulong scalar[2];  // The value, if there is no array of them.
    struct { long size, stride, is_wide; } axes[AXES];
} few_t;

#define EACH_AXIS(a) _Pragma("unroll") for (int a = 0; a < AXES; a++) if (a < f.rank)
#define EACH_INDEX(i) for (int i = get_local_id(0); i < count; i += GROUP)
#define ARRAY(a) ((a) == 0 ? first : (a) == 1 ? second : third)
#define INDEX(a, i)                                                                            \
    (f.axes[a].is_wide ? ((__global const long *)ARRAY(a))[i] : ((__global const int *)ARRAY(a))[i])
#define WRAPPED(a, i) (INDEX(a, i) + (INDEX(a, i) < 0 ? f.axes[a].size : 0))

// Declares an element's `place` in memory, and its `number` in C order.
#define LOCATE(i)                                                                              \
    long place = f.offset, number = 0;                                                         \
    EACH_AXIS(a) {                                                                             \
        const long index = WRAPPED(a, i);                                                      \
        place += index * f.axes[a].stride, number = number * f.axes[a].size + index;           \
    }

#define ASSIGN(type, scalar)                                                                   \
    ((__global type *)x)[place] =                                                              \
        values ? ((__global const type *)values)[f.value_offset + i * f.value_stride] : (scalar)

// `report` gets the first bad index or else zero, and `bad_axis` its axis. `owners` has a word for
// each element of the target, to settle which of equal indices comes last. A lone work-item needs none.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void assign_few(const few_t f, __global void *x, __global const void *values,
                __global const void *first, __global const void *second, __global const void *third,
                __global const long *failed, volatile __global uint *owners, __global long *report,
                __global long *bad_axis) {
    __local uint first_bad;
    if (get_local_id(0) == 0) first_bad = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);
    int count = failed && *failed ? 0 : f.count;
    EACH_INDEX(i) EACH_AXIS(a)
        if ((ulong)WRAPPED(a, i) >= f.axes[a].size) atomic_min(&first_bad, (uint)(a * count + i));
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint bad = first_bad;
    if (get_local_id(0) == 0) {
        *report = 0;
        EACH_AXIS(a)
            if (bad != UINT_MAX && bad / count == a) *report = INDEX(a, bad % count), *bad_axis = a;
    }
    count = bad == UINT_MAX ? count : 0;
#if GROUP > 1
    EACH_INDEX(i) {
        LOCATE(i);
        atomic_xchg(owners + number, 0);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH_INDEX(i) {
        LOCATE(i);
        atomic_max(owners + number, (uint)i);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    EACH_INDEX(i) {
        LOCATE(i);
        if (GROUP > 1 && owners[number] != i) continue;
        if (f.bytes == 4) ASSIGN(uint, (uint)f.scalar[0]);
        else if (f.bytes == 8) ASSIGN(ulong, f.scalar[0]);
        else if (f.bytes == 16) ASSIGN(ulong2, (ulong2)(f.scalar[0], f.scalar[1]));
        else if (f.bytes == 2) ASSIGN(ushort, (ushort)f.scalar[0]);
        else ASSIGN(uchar, (uchar)f.scalar[0]);
    }
}
