// A sum of squared deviations, from one reading of the data. Each bundle of elements is passed
// over twice in registers: first to move the centre to the mean of all that the lane has seen,
// then to add the deviations from it. So nothing cancels, whatever the mean or the order.

// `linear` and `square` are the sums of the deviations from `centre`, and of their squares. The
// first holds what rounding the centre lost. One element has -0 for both, which compilers drop.
#define XP_DEFINE_MOMENTS(V)                                                                 \
    typedef struct { V count, centre, linear, square; } xp_state_##V;                        \
    XP_INLINE xp_state_##V xp_moments_##V(V count, V centre, V linear, V square) {           \
        const xp_state_##V m = {count, centre, linear, square};                              \
        return m;                                                                            \
    }                                                                                        \
    XP_INLINE xp_state_##V xp_about_##V(xp_state_##V m, V centre) {                          \
        const V gap = m.centre - centre, linear = m.count * gap + m.linear;                  \
        return xp_moments_##V(m.count, centre, linear, gap * (linear + m.linear) + m.square); \
    }                                                                                        \
    XP_INLINE V xp_spread_##V(xp_state_##V m) {                                              \
        const V spread = m.square - m.linear * XP_DIVIDE(m.linear, m.count);                 \
        return spread < (V)(0) ? (V)(0) : spread;                                            \
    }

#define XP_START_MOMENTS(V, m, parts, size, error)                                           \
    xp_state_##V m = xp_moments_##V((V)(0), (V)(0), (V)(0), (V)(0)), parts[size];            \
    V error = (V)(0);                                                                        \
    XP_EMPTY(V, m, parts, size)

// Steps past the end of a row leave their parts empty.
#define XP_EMPTY(V, m, parts, size)                                                          \
    XP_UNROLL for (int u = 0; u < size; u++)                                                 \
        parts[u] = xp_moments_##V((V)(0), m.centre, (V)(-0.0f), (V)(-0.0f));

#define XP_ABSORB(V, m, parts, size, error)                                                  \
    {                                                                                        \
        V xp_count = (V)(-0.0f), xp_pull = m.linear;                                         \
        XP_UNROLL for (int u = 0; u < size; u++) {                                           \
            xp_count += parts[u].count;                                                      \
            xp_pull += xp_about_##V(parts[u], m.centre).linear;                              \
        }                                                                                    \
        xp_count += m.count;                                                                 \
        const V xp_divisor = xp_count == (V)(0) ? (V)(1) : xp_count;                         \
        const V xp_centre = m.centre + XP_DIVIDE(xp_pull, xp_divisor);                       \
        xp_state_##V xp_new =                                                                \
            xp_about_##V(xp_moments_##V(m.count, m.centre, m.linear, (V)(-0.0f)), xp_centre); \
        XP_UNROLL for (int u = 0; u < size; u++) {                                           \
            const xp_state_##V xp_part = xp_about_##V(parts[u], xp_centre);                  \
            xp_new.linear += xp_part.linear;                                                 \
            xp_new.square += xp_part.square;                                                 \
        }                                                                                    \
        XP_ADD_BLOCK(V, m.square, error, xp_new.square)                                      \
        m = xp_moments_##V(xp_count, xp_centre, xp_new.linear, m.square);                    \
        XP_EMPTY(V, m, parts, size)                                                          \
    }
