// Masked and indexed loads, and reports of faults. A mask has a bit for each lane of a vector.
// Its bits past the first n mean nothing.

#define XP_LIVE(n) ((1 << (n)) - 1)
#define XP_LANES_OF(mask) (((XP_VECTOR(int))(mask) >> XP_LANE) & 1)

// Returns the lanes whose position is from 0 up to `limit`. The step is 0 or 1.
XP_INLINE int xp_inside(xp_index at, xp_index step, xp_index limit) {
    if (XP_WIDTH == 1 || step == 0) return at >= 0 && at < limit ? 0xffff : 0;
    const xp_index none = 0, all = XP_WIDTH;
    return XP_LIVE((int)clamp(limit - at, none, all)) & ~XP_LIVE((int)clamp(-at, none, all));
}

// Keeps the first value at fault, in a long that was zero. Atomics of 64 bits are optional, so a
// work-item claims it by its low half.
XP_INLINE void xp_flag(global long *m, long v) {
    volatile global int *halves = (volatile global int *)m;
    if (v == 0) return;
    if (atomic_cmpxchg(halves, 0, (int)v) == 0) atomic_xchg(halves + 1, (int)(v >> 32));
}

// XP_DEFINE_MASKED(S) gives two loads that read only the lanes of a mask, and make the others zero:
// xp_load_masked_S, and xp_pick_S, which adds `jumps` to the lanes' positions.
#if XP_WIDTH == 1

#define XP_FIRST(v) (v)
#define XP_DEFINE_PICK(S)                                                                    \
    XP_INLINE S xp_pick_##S(global const S *m, xp_index at, xp_index step, int n, int mask,  \
                            long jumps) {                                                    \
        return mask & 1 ? m[at + (xp_index)jumps] : 0;                                       \
    }

XP_INLINE void xp_report(global long *m, int n, long v) {
    xp_flag(m, v);
}

#elif XP_WIDTH == 4

#define XP_FIRST(v) (v).s0
#define XP_PICKED(S, i) (S)(mask >> i & 1 ? m[at + i * step + (xp_index)jumps.s##i] : 0)
#define XP_DEFINE_PICK(S)                                                                    \
    XP_INLINE S##4 xp_pick_##S(global const S *m, xp_index at, xp_index step, int n,         \
                               int mask, long4 jumps) {                                      \
        mask &= XP_LIVE(n);                                                                  \
        return (S##4)(XP_PICKED(S, 0), XP_PICKED(S, 1), XP_PICKED(S, 2), XP_PICKED(S, 3));   \
    }

XP_INLINE void xp_report(global long *m, int n, long4 v) {
    const long found = v.s0 ? v.s0 : n > 1 && v.s1 ? v.s1 : n > 2 && v.s2 ? v.s2 : n > 3 ? v.s3 : 0;
    xp_flag(m, found);
}

#else

#define XP_FIRST(v) (v).s0
#define XP_DEFINE_PICK(S)                                                                    \
    XP_OUTLINE void xp_pick_lanes_##S(global const S *m, long at, long step, int mask,       \
                                      const long *jumps, S *lanes) {                         \
        if (XP_IS_NATIVE && mask == 0xffff)                                                  \
            XP_UNROLL for (int i = 0; i < 16; i++) lanes[i] = m[at + i * step + jumps[i]];   \
        else XP_LOOP for (int i = 0; i < 16; i++)                                            \
            lanes[i] = mask >> i & 1 ? m[at + i * step + jumps[i]] : 0;                      \
    }                                                                                        \
    XP_INLINE S##16 xp_pick_##S(global const S *m, xp_index at, xp_index step, int n,        \
                                int mask, long16 jumps) {                                    \
        S##16 v;                                                                             \
        xp_pick_lanes_##S(m, at, step, mask & XP_LIVE(n), (const long *)&jumps, (S *)&v);    \
        return v;                                                                            \
    }

XP_OUTLINE void xp_report_lanes(global long *m, int n, const long *lanes) {
    XP_LOOP for (int i = 0; i < n; i++) xp_flag(m, lanes[i]);
}

XP_INLINE void xp_report(global long *m, int n, long16 v) {
    const long8 eight = v.lo | v.hi;
    const long4 four = eight.lo | eight.hi;
    if (four.s0 | four.s1 | four.s2 | four.s3) {
        long16 lanes = v;
        xp_report_lanes(m, n, (const long *)&lanes);
    }
}

#endif

#define XP_DEFINE_MASKED(S)                                                                  \
    XP_DEFINE_PICK(S)                                                                        \
    XP_INLINE XP_VECTOR(S) xp_load_masked_##S(global const S *m, xp_index at, xp_index step, \
                                              int n, int mask) {                             \
        if ((mask & XP_LIVE(n)) == XP_LIVE(n)) return xp_load_##S(m, at, step, n);           \
        return xp_pick_##S(m, at, step, n, mask, (XP_VECTOR(long))(0));                      \
    }
