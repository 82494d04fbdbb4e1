// What every attention kernel shares: its arguments, and a work-group's task.
//
// A work-group *owns* OWN lines of one side, and meets the lines of the *other* side OTHER at a
// time. It owns queries when PASS is FORWARD or OF_QUERIES, and keys when it is OF_KEYS. Each side
// has a first operand of KEY_WIDTH (queries or keys) and a second of VALUE_WIDTH (the result's
// gradient, or values). The SHARE heads of queries that use one head of keys are interleaved into
// one run of lines, so they read those keys once.
//
// Given too: MASKING; LINE_STRIDE, a type; and IS_SCALED_FIRST, without which `scale` must be
// positive and far from the ends of its range.

#define FORWARD 0
#define OF_QUERIES 1
#define OF_KEYS 2

#define NO_MASK 0
#define BOOLS 1
#define LIKE_OPERANDS 2
#define LIKE_SUMS 3

#if MASKING == LIKE_OPERANDS
typedef input_t mask_input_t;
#elif MASKING == LIKE_SUMS
typedef __global const scalar_t *mask_input_t;
#else
typedef __global const uchar *mask_input_t;
#endif

#if IS_DOUBLE
#define LOG2E M_LOG2E
#else
#define LOG2E M_LOG2E_F
#endif
#define HIDDEN ((scalar_t)(-INFINITY))
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)
#define ROUND_UP(a, b) (CEIL_DIV(a, b) * (b))

// An offset and strides, in elements.
typedef struct {
    long start, outer, batch, head, line, step;
} Layout;

typedef struct {
    long tiles, parts, part_keys;
    long batches, key_heads, queries, keys, is_causal;
    Layout query, key, value, mask, grad;
} Problem;

#define INPUTS                                                                                 \
    const Problem problem, const scalar_t scale, input_t query, input_t key, input_t value,    \
    mask_input_t mask, __global scalar_t *peaks, __global scalar_t *log_totals
#if PASS == FORWARD
#define PARAMETERS INPUTS, __global STORED *out, __global scalar_t *partial
#define FIND_TASK() find_task(&problem, query, key, value, mask, query)
#define OUT_WIDTH VALUE_WIDTH
#else
#define PARAMETERS                                                                             \
    INPUTS, __global const scalar_t *centres, input_t grad, __global STORED *out,              \
    __global STORED *of_values
#define FIND_TASK() find_task(&problem, query, key, value, mask, grad)
#define OUT_WIDTH KEY_WIDTH
#endif

#if PASS == OF_KEYS
#define OWN_SHARE 1
#define OTHER_SHARE SHARE
#define QUERY_OF(own, other) (other)
#define KEY_OF(own, other) (own)
#else
#define OWN_SHARE SHARE
#define OTHER_SHARE 1
#define QUERY_OF(own, other) (own)
#define KEY_OF(own, other) (other)
#endif

// One operand's lines for one head of keys.
typedef struct {
    input_t first;
    long head, step;
    LINE_STRIDE line;
} Lines;

typedef struct {
    Lines own[2], other[2];
    mask_input_t mask;
    long head;          // Of keys, counted through the whole batch.
    int first, owned;   // Its first own line, and how many that side has.
    int begin, end;     // The other side's lines that it meets.
    int part;
} Task;

INLINE long corner(const Problem *problem, Layout layout, uint head, int share) {
    const uint heads = problem->key_heads, batches = problem->batches, batch = head / heads;
    return layout.start + batch / batches * layout.outer + batch % batches * layout.batch
           + head % heads * share * layout.head;
}

INLINE Lines lines_of(const Problem *problem, input_t x, Layout layout, uint head, int share) {
    const Lines lines = {x + corner(problem, layout, head, share), layout.head, layout.step,
                         (LINE_STRIDE)layout.line};
    return lines;
}

INLINE input_t line_at(const Lines *lines, uint line, uint share) {
    return lines->first + (long)(int)(line / share) * lines->line + (int)(line % share) * lines->head;
}

INLINE Task find_task(const Problem *problem, input_t query, input_t key, input_t value,
                      mask_input_t mask, input_t grad) {
    const uint group = get_group_id(0);
    const uint tiles = problem->tiles, parts = problem->parts;
    const uint head = group / tiles / parts, tile = group % tiles;
    const int rows = problem->queries * SHARE, keys = problem->keys;
    Task task;
    task.head = head;
    task.part = group / tiles % parts;
    task.mask = MASKING == NO_MASK ? mask : mask + corner(problem, problem->mask, head, SHARE);
    Lines *queried = QUERY_OF(task.own, task.other), *keyed = KEY_OF(task.own, task.other);
    queried[0] = lines_of(problem, query, problem->query, head, SHARE);
    queried[1] = lines_of(problem, grad, problem->grad, head, SHARE);
    keyed[0] = lines_of(problem, key, problem->key, head, 1);
    keyed[1] = lines_of(problem, value, problem->value, head, 1);
#if PASS == OF_KEYS
    task.first = tile * OWN;
    task.owned = keys;
    task.begin = problem->is_causal ? min(task.first, (int)problem->queries) * SHARE : 0;
    task.end = rows;
#else
    task.first = (tiles - 1 - tile) * OWN;  // Late queries see the most keys, so they start first.
    task.owned = rows;
    task.begin = task.part * problem->part_keys;
    task.end = min(keys, task.begin + (int)problem->part_keys);
    if (problem->is_causal) task.end = min(task.end, (min(task.first + OWN, rows) - 1) / SHARE + 1);
#endif
    return task;
}

// Return where a line lies in a dense array of results or statistics, whose heads have `count`.
INLINE long place_of(const Task *task, uint line, uint count, uint share) {
    return task->head * count + line % share * (count / share) + line / share;
}
#define OWN_PLACE(task, line) place_of(&(task), line, (task).owned, OWN_SHARE)
#define QUERY_PLACE(task, line) place_of(&(task), line, problem.queries * SHARE, SHARE)

// These take any line, so that those past the end need no branch.
INLINE long mask_row(const Problem *problem, int line) {
    const uint row = min(line, (int)problem->queries * SHARE - 1);
    return row / SHARE * problem->mask.line + row % SHARE * problem->mask.head;
}

#define MASK_ROW(line) mask_row(&problem, line)
#define MASK_COLUMN(line) (min(line, (int)problem.keys - 1) * problem.mask.step)

INLINE scalar_t masked(scalar_t score, mask_input_t mask, long offset) {
#if MASKING == BOOLS
    return mask[offset] ? score : HIDDEN;
#elif MASKING == LIKE_OPERANDS
    return score + READ(mask, offset);
#elif MASKING == LIKE_SUMS
    return score + mask[offset];
#else
    return score;
#endif
}

// Whether some of `owns` lines from `own` on and `others` from `other` on lie across the diagonal.
#define CROSSES_DIAGONAL(own, owns, other, others)                                             \
    (problem.is_causal                                                                         \
     && KEY_OF((own) + (owns), (other) + (others)) - 1 > QUERY_OF(own, other) / SHARE)

// What the scores are measured from. While no key has been seen, any finite number serves.
#define FINITE(peak) ((peak) == HIDDEN ? 0 : (peak))

#if PASS == FORWARD
// Where the keys are split, each part leaves a query's sums, then its peak and its total.
#define PART_OF(place, part) (partial + ((place) * problem.parts + (part)) * (VALUE_WIDTH + 2))

#define STORE_STATISTICS(place, peak, total)                                                   \
    peaks[place] = FINITE(peak);                                                               \
    log_totals[place] = (total) == 0 ? 0 : log(total)

#define FINISH_QUERY(place, peak, total)                                                       \
    if (problem.parts > 1) {                                                                   \
        PART_OF(place, task.part)[VALUE_WIDTH] = peak;                                         \
        PART_OF(place, task.part)[VALUE_WIDTH + 1] = total;                                    \
    } else {                                                                                   \
        STORE_STATISTICS(place, peak, total);                                                  \
    }

#define RECIPROCAL(total) ((total) == 0 ? 0 : 1 / (total))

// A work-item finishes one element of the result, from its parts in order.
__kernel void join_parts(const Problem problem, const long size, __global const scalar_t *partial,
                         __global scalar_t *peaks, __global scalar_t *log_totals,
                         __global STORED *out) {
    const long index = get_global_id(0), place = index / VALUE_WIDTH;
    const int column = index % VALUE_WIDTH;
    if (index >= size) return;
    scalar_t peak = HIDDEN, total = 0, sum = 0;
#pragma unroll 8
    for (int part = 0; part < problem.parts; part++)
        peak = fmax(peak, PART_OF(place, part)[VALUE_WIDTH]);
#pragma unroll 8
    for (int part = 0; part < problem.parts; part++) {
        __global const scalar_t *sums = PART_OF(place, part);
        const scalar_t weight = exp(sums[VALUE_WIDTH] - FINITE(peak));
        total = fma(weight, sums[VALUE_WIDTH + 1], total);
        sum = fma(weight, sums[column], sum);
    }
    WRITE(out, index, sum * RECIPROCAL(total));
    if (column == 0) {
        STORE_STATISTICS(place, peak, total);
    }
}
#endif

// Return WIDTH elements of a line of `width`, from `column` on, with zeros past its end.
INLINE vector_t read_run(input_t line, long step, int column, int width) {
    if (step == 1 && column + WIDTH <= width) return READ_VECTOR(line + column);
    scalar_t run[WIDTH];
#if WIDTH > 4
#pragma nounroll
#endif
    for (int i = 0; i < WIDTH; i++)
        run[i] = column + i < width ? READ(line, (column + i) * step) : 0;
    return VLOAD(0, run);
}
