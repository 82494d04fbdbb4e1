// A scan along the last axis, for a GPU. Follows common.cl.
//
// Given: GROUP, RUNS, IS_LONG, HAS_TILES and IS_TOTAL. A team of work-items takes a segment, one
// tile at a time. Each member holds RUNS runs of 4 elements, dealt out so that neighbours touch
// neighbouring memory. Only the runs' totals pass through local memory.
//
// A long row's team is the whole group, and a short row's has `share` members. A segment is one
// tile, unless it is a whole row that HAS_TILES. Building these apart saves registers, so that more
// groups fit on a compute unit. Where only a row's total is wanted, the order is free: the members
// go through a segment's tiles each by itself, and meet once.

#define MAY_BE_CUT (IS_LONG && !HAS_TILES)
// Complex products have no order to keep, and their carries take long to apply one by one.
#define JOINS_CARRIES (HAS_EXPONENT && IS_COMPLEX)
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

// The tree over the group's runs has three levels, of up to FAN children a node. A gap after each
// node's children avoids bank conflicts.
#define FAN 16
#define NODES(level) ((GROUP * RUNS - 1 >> 4 * (level)) + 1)
#define SLOT(node) ((node) + (node) / FAN)

// Turns the totals of a node's children into their carries, and returns its own. A team's row takes
// `per_team` of the level's `nodes`.
INLINE total_t carry_children(__local total_t *level, int nodes, int parent, int per_team) {
    __local total_t *children = level + SLOT(parent * FAN);
    total_t sum = nothing();
    EACH(k, FAN) if (k < nodes) {
        const bool starts_a_row = !IS_LONG && per_team <= (k & -k);
        const total_t total = children[k];
        if (starts_a_row) sum = nothing();
        children[k] = normalised(sum);
        sum = apply(sum, total);
    }
    return normalised(sum);
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scan(SCAN_PARAMS, INPUT_PARAMS) {
    __local total_t low[SLOT(NODES(0))], middle[SLOT(NODES(1))], high[NODES(2)], tile_total;
    __local total_t carries[MAX_DEPTH];
    const int id = get_local_id(0), team = IS_LONG ? GROUP : s.share, member = id & (team - 1);
    // Totals are found from the end backwards, so the cache holds what the last launch reads first.
    const long group = out ? get_group_id(0) : get_num_groups(0) - 1 - get_group_id(0);
    const long piece = (group * GROUP + id) >> (31 - clz(team));
    const long row = !MAY_BE_CUT ? piece : s.outer == 1 ? 0 : piece / s.segments;
    const long segment = MAY_BE_CUT ? piece - row * s.segments : 0, first = segment * s.segment;
    const int count = row < s.outer ? min(s.segment, s.length - first) : 0;
    const long from = row * s.length + first, to = from + (row + 1) * s.lead;
    const int depth = MAY_BE_CUT && out ? s.depth : 0, first_run = (id - member) * RUNS + member;
    const total_t carry = id < depth ? tree[node_of(s, id, row, segment)] : nothing();
    int end = HAS_TILES ? s.segment : 1;
#if HAS_EXPONENT
    // Here an exit's place is the first position that is out of range because of it.
    __local uint exits[GROUP];
    __local uint *team_exit = exits + id - member;
    if (id < depth) carries[id] = carry;
    SYNC;
    total_t start = nothing();
    for (int l = 0; l < depth; l++) start = apply(carries[l], start);
    const int seen = range_before(start, depth, segment);
    const bool is_mending = MAY_BE_CUT && s.is_mending;
    const int before = is_mending ? mended_range(*FIRST_EXIT(row, 0), segment) : seen;
    if (is_mending && before == seen) end = 0;
    exits[id] = before ? EXIT(0, before) : NO_EXIT;
#endif

    total_t sum = nothing();
    for (int tile = 0; tile < end; tile += 4 * RUNS * team) {
        const int gap = 4 * team;
        int own;
        total_t v[RUNS][4], totals[RUNS];
        int at = tile;
        do {
            own = at + 4 * member;
#if !IS_COMPLEX
            // A whole, aligned tile needs no checks, and its loads then do not wait for each other.
            if (count - at >= RUNS * gap && !(from & 3)) {
                vector_t whole[RUNS];
                EACH(k, RUNS) whole[k] = WHOLE_RUN((from + own + k * gap) & ~3L);
                EACH(k, RUNS) unpack(v[k], whole[k]);
            } else
#endif
                EACH(k, RUNS) {
                    const int i = own + k * gap, n = min(4, count - i);
#ifdef PROLOGUE
                    unpack(v[k], n > 0 ? AS_VECTOR(PROLOGUE(from + i, n)) : 0);
                    if (HAS_EXPONENT) EACH(j, 4) if (j >= n) v[k][j] = nothing();
#else
                    EACH(j, 4) v[k][j] = j < n ? lifted(READ(x, from + i + j)) : nothing();
#endif
                }
            // What lies past the end of a row reaches no result, but for a product's total.
            EACH(k, RUNS) {
                EACH(j, 3) v[k][j + 1] = combine(v[k][j], v[k][j + 1]);
                totals[k] = IS_TOTAL && at ? combine(totals[k], v[k][3]) : v[k][3];
            }
        } while (IS_TOTAL && (at += RUNS * gap) < count);
        EACH(k, RUNS) low[SLOT(first_run + k * team)] = totals[k];
        if (!HAS_EXPONENT && id < depth) carries[id] = carry;
        SYNC;
        if (id < NODES(1)) middle[SLOT(id)] = carry_children(low, NODES(0), id, team * RUNS);
        SYNC;
        if (id < NODES(2)) high[id] = carry_children(middle, NODES(1), id, team * RUNS / FAN);
        SYNC;
        if (id == 0) tile_total = carry_children(high, NODES(2), 0, team * RUNS / (FAN * FAN));
        SYNC;
        if (out) {
            EACH(k, RUNS) {
                const int run = first_run + k * team;
                const total_t near[4] = {low[SLOT(run)], middle[SLOT(run / FAN)],
                                         high[run / (FAN * FAN)], sum};
#if JOINS_CARRIES
                total_t all = near[0];
                EACH(l, 2 + HAS_TILES) all = apply(near[l + 1], all);
                if (depth) all = apply(start, all);
                EACH(j, 4) v[k][j] = apply(all, v[k][j]);
#else
                EACH(l, 3 + HAS_TILES) EACH(j, 4) v[k][j] = apply(near[l], v[k][j]);
#endif
            }
            _Pragma("unroll 1") for (int l = 0; l < (JOINS_CARRIES ? 0 : depth); l++)
                EACH(k, RUNS) EACH(j, 4) v[k][j] = apply(carries[l], v[k][j]);
        }
        sum = combine(sum, tile_total);

        uint exit = NO_EXIT;
#if HAS_EXPONENT
        if (out && !before) EACH(k, RUNS) EACH(j, 4) {
            const int i = own + k * gap + j, range = range_of(v[k][j]);
            if (range && i < count) exit = min(exit, EXIT(i + 1, range));
        }
        if (exit != NO_EXIT) atomic_min(team_exit, exit);
        SYNC;
        exit = *team_exit;
#endif
        if (out) EACH(k, RUNS) {
            const int i = own + k * gap, n = count - i;
            element_t r[4];
            EACH(j, 4)
                r[j] = result_of(v[k][j], i + j < PLACE_OF(exit) ? IN_RANGE : RANGE_OF(exit));
#if !IS_COMPLEX
            if (n >= 4 && !(to & 3)) WRITE_RUN(out, to + i, ((vector_t)(r[0], r[1], r[2], r[3])));
            else
#endif
                EACH(j, 4) if (j < n) WRITE(out, to + i + j, r[j]);
        }
#if HAS_EXPONENT
        // After the last barrier of a block that may be skipped, PoCL has all work-items take the
        // first one's branches.
        SYNC;
#endif
    }
    if (IS_LONG && !out && id == 0) tree[node_of(s, 0, row, segment)] = sum;
#if HAS_EXPONENT
    if (depth && !s.is_mending && id == 0)
        report_exit(FIRST_EXIT(row, 0), segment, before, RANGE_OF(*team_exit));
#endif
}
