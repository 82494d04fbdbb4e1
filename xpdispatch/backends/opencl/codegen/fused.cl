// What the fused kernels of both tiers are made from.
// Defined before this: XP_WIDTH (1, 4 or 16), XP_LANES (the same, but empty for 1), xp_index.

#define XP_INLINE static inline __attribute__((always_inline))
#define XP_OUTLINE static __attribute__((noinline))
#define XP_UNROLL _Pragma("unroll")
#define XP_LOOP _Pragma("unroll 1")
#define XP_PASTE(a, b) a##b
#define XP_JOIN(a, b) XP_PASTE(a, b)
#define XP_VECTOR(T) XP_JOIN(T, XP_LANES)
#define XP_CONVERT(T) XP_JOIN(convert_##T, XP_LANES)
#define XP_ANY(mask) (mask)
#define XP_ANY16(mask) any(mask)

// Divides an int that is not negative, by way of its divisor's reciprocal.
#define XP_QUOTIENT(a, magic, shift) ((int)((ulong)(2 * (uint)(a)) * (uint)(magic) >> 32) >> (shift))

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
#define XP_FOLD(op, v)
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

// Whether this is compiled straight for a CPU. Other compilers inline and unpack every vector.
#if defined(__x86_64__) || defined(__aarch64__)
#define XP_IS_NATIVE 1
#else
#define XP_IS_NATIVE 0
#endif

// An x86 moves part of a vector by masked accesses of one register each, which touch no other
// memory. `size` counts bytes, and may be negative or more than a register.
#if defined(__x86_64__) && defined(__AVX512BW__)
typedef char xp_piece __attribute__((vector_size(64)));
#define XP_HAS_MASKS(S) true
#define XP_MASK(size) ((size) >= 64 ? ~0UL : (1UL << max(size, 0)) - 1)
#define XP_READ(m, size, v) v = __builtin_ia32_loaddquqi512_mask((xp_piece *)(m), v, XP_MASK(size))
#define XP_WRITE(m, size, v) __builtin_ia32_storedquqi512_mask((xp_piece *)(m), v, XP_MASK(size))
#elif defined(__x86_64__) && defined(__AVX2__)
typedef int xp_piece __attribute__((vector_size(32)));
#define XP_HAS_MASKS(S) (sizeof(S) >= 4)
#define XP_MASK(size) __builtin_astype((int8)(0, 4, 8, 12, 16, 20, 24, 28) < (size), xp_piece)
#define XP_READ(m, size, v) \
    v = __builtin_ia32_maskloadd256((xp_piece *)(m), XP_MASK(size)) | (v & ~XP_MASK(size))
#define XP_WRITE(m, size, v) __builtin_ia32_maskstored256((xp_piece *)(m), XP_MASK(size), v)
#else
typedef int xp_piece;
#define XP_HAS_MASKS(S) false
#define XP_READ(m, size, v)
#define XP_WRITE(m, size, v)
#endif

// AVX-512 makes a vector of bools by a masked load of a constant. While no lane is true that never
// maps the constant's page, and takes a hundred times as long. One plain read maps it.
#if defined(__x86_64__) && defined(__AVX512F__)
constant int xp_among_constants = 1;
#define XP_MAP_CONSTANTS (void)*(volatile constant int *)&xp_among_constants;
#else
#define XP_MAP_CONSTANTS
#endif

#define XP_MOVE_PART(S, move, m, n, value)                                                   \
    union { S##16 whole; xp_piece pieces[128 / sizeof(xp_piece)]; } xp_part;                 \
    xp_part.whole = value;                                                                   \
    XP_UNROLL for (int i = 0; i < (int)sizeof(S##16); i += sizeof(xp_piece))                 \
        move((size_t)(m) + i, n * (int)sizeof(S) - i, xp_part.pieces[i / sizeof(xp_piece)]);

// A prefetch is a hint and no access, so it may point anywhere. A streamed vector goes to memory
// without its cache line being read first; the driver's locks flush it as a work-group ends.
#if XP_IS_NATIVE
#define XP_PREFETCH(m) __builtin_prefetch((const char *)(size_t)(m), 0, 2);
#else
#define XP_PREFETCH(m)
#endif
#if defined(__x86_64__) && defined(__AVX2__)
#define XP_STREAM(S, m, is_wanted, n, v)                                                     \
    if (is_wanted && n == 16 && (size_t)(m) % 64 == 0) {                                     \
        typedef S##16 __attribute__((aligned(64))) xp_line;                                  \
        __builtin_nontemporal_store(v, (global xp_line *)(m));                               \
    } else
#else
#define XP_STREAM(S, m, is_wanted, n, v)
#endif

#define XP_WHOLE(S, m) (*(global xp_unaligned_##S *)(m))
#define XP_FOUR(i) m[i * step], m[(i + 1) * step], m[(i + 2) * step], m[(i + 3) * step]
#define XP_LANE ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define XP_DEFINE_ACCESS(S)                                                                  \
    typedef S##16 __attribute__((aligned(sizeof(S)))) xp_unaligned_##S;                      \
    XP_OUTLINE void xp_gather_##S(global const S *m, long step, int n, S##16 *lanes) {       \
        if (!XP_IS_NATIVE || n < 16)                                                         \
            XP_LOOP for (int i = 0; i < 16; i++) ((S *)lanes)[i] = m[i < n ? i * step : 0];  \
        else if (step == 2) *lanes = (S##16)(XP_WHOLE(S, m).even, XP_WHOLE(S, m + 15).odd);  \
        else if (step == -1) *lanes = XP_WHOLE(S, m - 15).sfedcba9876543210;                 \
        else *lanes = (S##16)(XP_FOUR(0), XP_FOUR(4), XP_FOUR(8), XP_FOUR(12));              \
    }                                                                                        \
    XP_OUTLINE void xp_scatter_##S(global S *m, long step, int n, const S *lanes) {          \
        if (!XP_IS_NATIVE || n < 16)                                                         \
            XP_LOOP for (int i = 0; i < n; i++) m[i * step] = lanes[i];                      \
        else XP_UNROLL for (int i = 0; i < 16; i++) m[i * step] = lanes[i];                  \
    }                                                                                        \
    XP_INLINE S##16 xp_load_##S(global const S *m, xp_index at, xp_index step, int n) {      \
        if (step == 1 && n == 16) return XP_WHOLE(S, m + at);                                \
        if (step == 1 && XP_HAS_MASKS(S)) {                                                  \
            XP_MOVE_PART(S, XP_READ, m + at, n, (S##16)(m[at]))                              \
            return xp_part.whole;                                                            \
        }                                                                                    \
        S##16 v;                                                                             \
        xp_gather_##S(m + at, step, n, &v);                                                  \
        return v;                                                                            \
    }                                                                                        \
    XP_INLINE void xp_store_##S(global S *m, xp_index at, xp_index step, int n, S##16 v) {   \
        if (step == 1 && n == 16) {                                                          \
            XP_WHOLE(S, m + at) = v;                                                         \
        } else if (n == 1) {                                                                 \
            m[at] = v.s0;                                                                    \
        } else if (step == 1 && XP_HAS_MASKS(S)) {                                           \
            XP_MOVE_PART(S, XP_WRITE, m + at, n, v)                                          \
        } else {                                                                             \
            S##16 lanes = v;                                                                 \
            xp_scatter_##S(m + at, step, n, (const S *)&lanes);                              \
        }                                                                                    \
    }
#define XP_PAIRS(op, v) v = op(v.s02468ace02468ace, v.s13579bdf13579bdf)
#define XP_FOLD(op, v) XP_PAIRS(op, v); XP_PAIRS(op, v); XP_PAIRS(op, v); XP_PAIRS(op, v)

// Transposes 16 vectors. Each round moves one bit of the lane's number into the vector's.
#define XP_TRANSPOSE(V, rows)                                                                \
    XP_LOOP for (int xp_round = 0; xp_round < 4; xp_round++) {                               \
        V xp_dealt[16];                                                                      \
        XP_UNROLL for (int u = 0; u < 8; u++) {                                              \
            xp_dealt[u] = (V)(rows[2 * u].even, rows[2 * u + 1].even);                       \
            xp_dealt[u + 8] = (V)(rows[2 * u].odd, rows[2 * u + 1].odd);                     \
        }                                                                                    \
        XP_UNROLL for (int u = 0; u < 16; u++) rows[u] = xp_dealt[u];                        \
    }

#endif

// A float sum adds a few steps plainly, then adds that block to a total whose rounding
// errors are collected apart (Knuth's two-sum). Once a total is infinite they are NaN.
#define XP_ADD_BLOCK(T, total, error, block)                                                 \
    {                                                                                        \
        T xp_sum = total + block, xp_taken = xp_sum - total;                                 \
        error += (total - (xp_sum - xp_taken)) + (block - xp_taken);                         \
        total = xp_sum;                                                                      \
    }
#define XP_COMPENSATED(T, total, error) (error - error == (T)(0) ? total + error : total)

// Combines v over the work-items that share a row, in pairs, and gives each the result. They
// are `pitch` apart in the group. A round takes two levels of the tree, and rounds use the two
// sides of `scratch` in turn, so one barrier each is enough. T is the type that passes through
// local memory, and `part` picks it from a vector V.
#define XP_SHARE(V, T, part, op, v)                                                          \
    for (int gap = 1; gap < threads; gap *= 4, side ^= XP_GROUP) {                           \
        local T *xp_shared = (local T *)(scratch + side) + member;                           \
        *xp_shared = v part;                                                                 \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                 \
        const int apart = gap * pitch;                                                       \
        xp_shared -= (thread & 3 * gap) * pitch;                                             \
        v = op((V)(xp_shared[0]), (V)(xp_shared[apart]));                                    \
        if (2 * gap < threads)                                                               \
            v = op(v, op((V)(xp_shared[2 * apart]), (V)(xp_shared[3 * apart])));             \
    }
