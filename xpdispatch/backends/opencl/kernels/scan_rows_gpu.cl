// A scan along the last axis, for a GPU. Follows scan.cl.
//
// Given: GROUP and RUNS. A team of `share` work-items takes a segment, one tile at a time. Each
// member holds RUNS runs of 4 elements, dealt out so that neighbours touch neighbouring memory.
// Only the runs' totals pass through local memory.

#define EACH(k, n) _Pragma("unroll") for (int k = 0; k < n; k++)
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

#ifdef PROLOGUE
#define WHOLE_RUN(i) AS_VECTOR(PROLOGUE(i, 4))
#else
#define WHOLE_RUN(i) READ_RUN(x, i)
#endif

#if !IS_COMPLEX
INLINE void unpack(total_t *to, vector_t run) {
    to[0] = lifted(run.s0), to[1] = lifted(run.s1), to[2] = lifted(run.s2), to[3] = lifted(run.s3);
}
#endif

// Leaves each member's running total in `sums`.
INLINE void scan_team(__local total_t *sums, int member, int team, total_t sum) {
    *sums = sum;
    SYNC;
    for (int gap = 1; gap < team; gap *= 4) {
        EACH(k, 3) if (member >= (k + 1) * gap) sum = combine(sums[-(k + 1) * gap], sum);
        SYNC;
        *sums = sum;
        SYNC;
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scan(SCAN_PARAMS, INPUT_PARAMS) {
    __local total_t runs[GROUP * RUNS], sums[GROUP];
    const int id = get_local_id(0), team = s.share, member = id & (team - 1);
    // Totals are found from the end backwards, so the cache holds what the last launch reads first.
    const long group = out ? get_group_id(0) : get_num_groups(0) - 1 - get_group_id(0);
    const long piece = (group * GROUP + id) >> (31 - clz(team));
    const long row = s.outer == 1 ? piece >= s.segments : piece / s.segments;
    const long first = (piece - row * s.segments) * s.segment;
    const int count = row < s.outer ? min(s.segment, s.length - first) : 0;
    const long from = row * s.length + first, to = from + (row + 1) * s.lead;
    const total_t before = out && count && first ? totals[piece - 1] : nothing();
    __local total_t *dealt = runs + (id - member) * RUNS + member, *owned = runs + id * RUNS;

    total_t carry = nothing();
    for (int tile = 0; tile < s.segment; tile += 4 * RUNS * team) {
        // A whole, aligned tile needs no checks, and its loads then do not wait for each other.
        const bool is_whole = count - tile >= 4 * RUNS * team;
        const int own = tile + 4 * member, gap = 4 * team;
        total_t v[RUNS][4];
#if !IS_COMPLEX
        if (is_whole && !(from & 3) && !(IS_PRODUCT && s.holds_totals)) {
            vector_t whole[RUNS];
            EACH(k, RUNS) whole[k] = WHOLE_RUN((from + own + k * gap) & ~3L);
            EACH(k, RUNS) unpack(v[k], whole[k]);
        } else
#endif
            EACH(k, RUNS) {
                const int i = own + k * gap, n = min(4, count - i);
#ifdef PROLOGUE
                unpack(v[k], n > 0 ? AS_VECTOR(PROLOGUE(from + i, n)) : 0);
#else
                EACH(j, 4) v[k][j] = j < n ? load(x, from + i + j, s.holds_totals) : nothing();
#endif
            }
        // What lies past the end of a row is arbitrary, and reaches no result.
        EACH(k, RUNS) {
            EACH(j, 3) v[k][j + 1] = combine(v[k][j], v[k][j + 1]);
            dealt[k * team] = v[k][3];
        }
        SYNC;
        total_t starts[RUNS], sum = nothing();
        EACH(k, RUNS) starts[k] = sum, sum = combine(sum, owned[k]);
        scan_team(sums + id, member, team, sum);
        const total_t left = combine(carry, member ? sums[id - 1] : nothing());
        EACH(k, RUNS) owned[k] = combine(before, combine(left, starts[k]));
        carry = combine(carry, sums[id - member + team - 1]);
        SYNC;
        if (out) EACH(k, RUNS) {
            const int i = own + k * gap, n = count - i;
            const total_t start = dealt[k * team];
            EACH(j, 4) v[k][j] = combine(start, v[k][j]);
#if !IS_COMPLEX
            if (n >= 4 && !(to & 3) && !(IS_PRODUCT && s.holds_totals))
                WRITE_RUN(out, to + i, ((vector_t)(lowered(v[k][0]), lowered(v[k][1]),
                                                   lowered(v[k][2]), lowered(v[k][3]))));
            else
#endif
                EACH(j, 4) if (j < n) store(out, to + i + j, v[k][j], s.holds_totals);
        }
    }
    if (!out && count && member == 0) totals[piece] = carry;
}
