// What the fused kernels of both tiers are made from.
// Defined before this: XP_WIDTH (1, 4 or 16), XP_LANES (the same, but empty for 1), xp_index.

#define XP_INLINE static inline __attribute__((always_inline))
#define XP_OUTLINE static __attribute__((noinline))
#define XP_PASTE(a, b) a##b
#define XP_JOIN(a, b) XP_PASTE(a, b)
#define XP_VECTOR(T) XP_JOIN(T, XP_LANES)
#define XP_CONVERT(T) XP_JOIN(convert_##T, XP_LANES)
#define XP_ANY(mask) (mask)
#define XP_ANY16(mask) any(mask)

// A scalar argument fills the low end of a 64-bit word.
#define XP_WORD_int(word) as_int((uint)(word))
#define XP_WORD_uint(word) ((uint)(word))
#define XP_WORD_float(word) as_float((uint)(word))
#define XP_WORD_long(word) as_long((ulong)(word))
#define XP_WORD_ulong(word) ((ulong)(word))
#define XP_WORD_double(word) as_double((ulong)(word))

// XP_DEFINE_ACCESS(S) gives xp_load_S and xp_store_S, which move the first n lanes, `step`
// elements apart. A loop's tail runs the same vector code as the rest, since scalar and vector
// built-ins can differ in the last bit. Its spare lanes repeat the first, which is harmless.
#if XP_WIDTH == 1

#define XP_LANE 0
#define XP_DEFINE_ACCESS(S)                                                                  \
    XP_INLINE S xp_load_##S(global const S *m, xp_index at, xp_index step, int n) {          \
        return m[at];                                                                        \
    }                                                                                        \
    XP_INLINE void xp_store_##S(global S *m, xp_index at, xp_index step, int n, S v) {       \
        m[at] = v;                                                                           \
    }

#elif XP_WIDTH == 4

// vload4 promises no alignment, so GPU compilers turn it into four loads.
#define XP_LANE ((int4)(0, 1, 2, 3))
#define XP_DEFINE_ACCESS(S)                                                                  \
    XP_INLINE S##4 xp_load_##S(global const S *m, xp_index at, xp_index step, int n) {       \
        if (step == 1 && n == 4 && (at & 3) == 0) return *(global const S##4 *)(m + at);     \
        return (S##4)(m[at], m[at + (n > 1 ? step : 0)], m[at + (n > 2 ? 2 * step : 0)],     \
                      m[at + (n > 3 ? 3 * step : 0)]);                                       \
    }                                                                                        \
    XP_INLINE void xp_store_##S(global S *m, xp_index at, xp_index step, int n, S##4 v) {    \
        if (step == 1 && n == 4 && (at & 3) == 0) {                                          \
            *(global S##4 *)(m + at) = v;                                                    \
            return;                                                                          \
        }                                                                                    \
        m[at] = v.s0;                                                                        \
        if (n > 1) m[at + step] = v.s1;                                                      \
        if (n > 2) m[at + 2 * step] = v.s2;                                                  \
        if (n > 3) m[at + 3 * step] = v.s3;                                                  \
    }
#define XP_PAIRS(op, v) v = op(v.s0202, v.s1313)
#define XP_FOLD(op, v) XP_PAIRS(op, v); XP_PAIRS(op, v)

#else

#define XP_LANE ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define XP_DEFINE_ACCESS(S)                                                                  \
    typedef S##16 __attribute__((aligned(sizeof(S)))) xp_unaligned_##S;                      \
    XP_OUTLINE void xp_gather_##S(global const S *m, xp_index step, int n, S *lanes) {       \
        for (int i = 0; i < 16; i++) lanes[i] = m[i < n ? i * step : 0];                     \
    }                                                                                        \
    XP_OUTLINE void xp_scatter_##S(global S *m, xp_index step, int n, const S *lanes) {      \
        _Pragma("unroll 1") for (int i = 0; i < n; i++) m[i * step] = lanes[i];              \
    }                                                                                        \
    XP_INLINE S##16 xp_load_##S(global const S *m, xp_index at, xp_index step, int n) {      \
        if (step == 1 && n == 16) return *(global const xp_unaligned_##S *)(m + at);         \
        S##16 v;                                                                             \
        xp_gather_##S(m + at, step, n, (S *)&v);                                             \
        return v;                                                                            \
    }                                                                                        \
    XP_INLINE void xp_store_##S(global S *m, xp_index at, xp_index step, int n, S##16 v) {   \
        if (step == 1 && n == 16) {                                                          \
            *(global xp_unaligned_##S *)(m + at) = v;                                        \
        } else if (n == 1) {                                                                 \
            m[at] = v.s0;                                                                    \
        } else {                                                                             \
            S##16 lanes = v;                                                                 \
            xp_scatter_##S(m + at, step, n, (const S *)&lanes);                              \
        }                                                                                    \
    }
#define XP_PAIRS(op, v) v = op(v.s02468ace02468ace, v.s13579bdf13579bdf)
#define XP_FOLD(op, v) XP_PAIRS(op, v); XP_PAIRS(op, v); XP_PAIRS(op, v); XP_PAIRS(op, v)

#endif

// A float sum adds XP_BLOCK steps plainly, then adds that block to a total whose rounding
// errors are collected apart (Knuth's two-sum). Once a total is infinite they are NaN.
#define XP_BLOCK 16
#define XP_ADD_BLOCK(T, total, error, block)                                                 \
    {                                                                                        \
        T xp_sum = total + block, xp_taken = xp_sum - total;                                 \
        error += (total - (xp_sum - xp_taken)) + (block - xp_taken);                         \
        total = xp_sum;                                                                      \
    }
#define XP_COMPENSATED(T, total, error) (error - error == (T)(0) ? total + error : total)

// Combines v over the work-items that share a row, in pairs, and gives each the result.
// They are `pitch` apart in the group. T is the type that passes through local memory, and
// `part` picks it from a vector V.
#define XP_SHARE(V, T, part, op, v)                                                          \
    {                                                                                        \
        local T *xp_shared = (local T *)scratch + member;                                    \
        *xp_shared = v part;                                                                 \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                 \
        for (int gap = 1; gap < threads; gap *= 2) {                                         \
            if ((thread & (2 * gap - 1)) == 0)                                               \
                *xp_shared = op((V)(*xp_shared), (V)(xp_shared[gap * pitch])) part;          \
            barrier(CLK_LOCAL_MEM_FENCE);                                                    \
        }                                                                                    \
        v = (V)(xp_shared[-thread * pitch]);                                                 \
        barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    }
