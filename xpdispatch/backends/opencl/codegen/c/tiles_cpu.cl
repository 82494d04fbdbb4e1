// How a CPU transposes 16 vectors of 16 lanes.
//
// Its quick shuffles stay within 16 bytes, which hold L lanes. So squares of L by L change places
// as they are loaded, and are then transposed side by side, by log2(L) rounds of interleaving.

#define XP_LOW_16(a, b) a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3, \
                        a.s4, b.s4, a.s5, b.s5, a.s6, b.s6, a.s7, b.s7
#define XP_HIGH_16(a, b) a.s8, b.s8, a.s9, b.s9, a.sa, b.sa, a.sb, b.sb, \
                         a.sc, b.sc, a.sd, b.sd, a.se, b.se, a.sf, b.sf
#define XP_LOW_8(a, b) a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3, \
                       a.s8, b.s8, a.s9, b.s9, a.sa, b.sa, a.sb, b.sb
#define XP_HIGH_8(a, b) a.s4, b.s4, a.s5, b.s5, a.s6, b.s6, a.s7, b.s7, \
                        a.sc, b.sc, a.sd, b.sd, a.se, b.se, a.sf, b.sf
#define XP_LOW_4(a, b) a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5, \
                       a.s8, b.s8, a.s9, b.s9, a.sc, b.sc, a.sd, b.sd
#define XP_HIGH_4(a, b) a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7, \
                        a.sa, b.sa, a.sb, b.sb, a.se, b.se, a.sf, b.sf
#define XP_LOW_2(a, b) a.s0, b.s0, a.s2, b.s2, a.s4, b.s4, a.s6, b.s6, \
                       a.s8, b.s8, a.sa, b.sa, a.sc, b.sc, a.se, b.se
#define XP_HIGH_2(a, b) a.s1, b.s1, a.s3, b.s3, a.s5, b.s5, a.s7, b.s7, \
                        a.s9, b.s9, a.sb, b.sb, a.sd, b.sd, a.sf, b.sf

// Joins the pieces at `m` of every Lth row.
#define XP_PIECE(S, L, m, i) (*(const S##L *)((m) + 16 * L * (i)))
#define XP_PIECES_16(S, m) XP_PIECE(S, 16, m, 0)
#define XP_PIECES_8(S, m) XP_PIECE(S, 8, m, 0), XP_PIECE(S, 8, m, 1)
#define XP_PIECES_4(S, m) \
    XP_PIECE(S, 4, m, 0), XP_PIECE(S, 4, m, 1), XP_PIECE(S, 4, m, 2), XP_PIECE(S, 4, m, 3)
#define XP_PIECES_2(S, m)                                                                    \
    XP_PIECE(S, 2, m, 0), XP_PIECE(S, 2, m, 1), XP_PIECE(S, 2, m, 2), XP_PIECE(S, 2, m, 3),  \
    XP_PIECE(S, 2, m, 4), XP_PIECE(S, 2, m, 5), XP_PIECE(S, 2, m, 6), XP_PIECE(S, 2, m, 7)

#define XP_TRANSPOSE(S, L, given, turned)                                                    \
    XP_LOOP for (int first = 0; first < 16; first += L) {                                    \
        S##16 now[L], next[L];                                                               \
        XP_UNROLL for (int u = 0; u < L; u++)                                                \
            now[u] = (S##16)(XP_PIECES_##L(S, (const S *)(given + u) + first));              \
        XP_UNROLL for (int done = 1; done < L; done *= 2) {                                  \
            XP_UNROLL for (int u = 0; u < L / 2; u++) {                                      \
                const S##16 a = now[u], b = now[u + L / 2];                                  \
                next[2 * u] = (S##16)(XP_LOW_##L(a, b));                                     \
                next[2 * u + 1] = (S##16)(XP_HIGH_##L(a, b));                                \
            }                                                                                \
            XP_UNROLL for (int u = 0; u < L; u++) now[u] = next[u];                          \
        }                                                                                    \
        XP_UNROLL for (int u = 0; u < L; u++) turned[first + u] = now[u];                    \
    }
