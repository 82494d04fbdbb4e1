// Runs a program of small steps in one work-group, with a barrier after each.
// codegen/bytecode/steps.py lays out the steps. Defined before this: xp_run, XP_GROUP, the places
// in the scratch memory, and a function xp_apply_T(how, a, b) for each type T of the plain steps.

typedef struct { int size, passes, items, operands, kind, how; } xp_step;

// The sizes and strides of a fold: result[row, column] combines a[row, column, k], or its product
// with b's, over k. Parts are distances from the operands' addresses.
typedef struct {
    int rows, columns, length, is_along, is_product, sign;
    int result_part, result_strides[2], a_part, a_strides[3], b_part, b_strides[3];
    uint per_run;
    int a_jump, b_jump;
} xp_fold;

// k may count through two axes. An operand then jumps after each run, whose number is k * per_run
// over 2**32.
#define XP_TERM(k, step, jump) ((k) * (step) + (int)mul_hi((uint)(k), per_run) * (jump))

#if XP_WIDTH == 1
#define XP_MEMBER ((int)get_local_id(0))
#define XP_BATCH 4
#define XP_LOOP_OF_STEP XP_INLINE
#else
#define XP_MEMBER 0
#define XP_BATCH 1
#define XP_LOOP_OF_STEP XP_OUTLINE
#endif

// A GPU would wait for memory at each field of a step, so it first copies a window of the steps.
#define XP_WINDOW 1024
#if XP_HAS_WINDOW
#define XP_BARRIER barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)
#define XP_NEAR local
#else
#define XP_BARRIER
#define XP_NEAR global
#endif

#define XP_LOAD(T, m, at, step, n) \
    (XP_WIDTH == 1 || (step) ? xp_load_##T(m, at, step, n) : (XP_VECTOR(T))(m[at]))

// result = how(a, b) over two axes. A GPU's work-item starts several loads before its first store,
// which the compiler could not do for it: the result may be where an operand is.
#define XP_DEFINE_MAP(T)                                                                     \
    XP_LOOP_OF_STEP void xp_map_##T(int how, int items, XP_NEAR const int *g, global T *result,   \
                               global const T *a, global const T *b) {                       \
        const int columns = g[0], per_row = (columns + XP_WIDTH - 1) / XP_WIDTH;             \
        const int r0 = g[1], r1 = g[2], a0 = g[3], a1 = g[4], b0 = g[5], b1 = g[6];         \
        for (int first = XP_MEMBER; first < items; first += XP_BATCH * XP_GROUP) {           \
            XP_VECTOR(T) x[XP_BATCH], y[XP_BATCH];                                           \
            int at[XP_BATCH];                                                                \
            int n;                                                                           \
            XP_UNROLL for (int u = 0; u < XP_BATCH; u++) {                                   \
                const int item = first + u * XP_GROUP;                                       \
                if (item >= items) continue;                                                 \
                const int row = items == per_row ? 0 : item / per_row;                       \
                const int column = (item - row * per_row) * XP_WIDTH;                        \
                n = min(XP_WIDTH, columns - column);                                         \
                x[u] = XP_LOAD(T, a, row * a0 + column * a1, a1, n);                         \
                y[u] = XP_LOAD(T, b, row * b0 + column * b1, b1, n);                         \
                at[u] = row * r0 + column * r1;                                              \
            }                                                                                \
            XP_UNROLL for (int u = 0; u < XP_BATCH; u++)                                     \
                if (first + u * XP_GROUP < items)                                            \
                    xp_store_##T(result, at[u], r1, n, xp_apply_##T(how, x[u], y[u]));       \
        }                                                                                    \
    }

#if XP_WIDTH == 1

// A pass leaves a sixteenth of each row: a work-item combines 16 elements in pairs. Passes take
// the two sides of `partials` in turn.
#define XP_DEFINE_FOLD(T)                                                                    \
    XP_LOOP_OF_STEP void xp_fold_##T(int how, int pass, XP_NEAR const xp_fold *f, global T *result, \
                                global const T *a, global const T *b, global uchar *partials) { \
        const T identity = xp_identity_##T(how);                                             \
        const int columns = f->columns, count = f->rows * columns;                           \
        const int length = ((f->length - 1) >> 4 * pass) + 1, lanes = (length + 15) / 16;    \
        const bool is_along = pass || f->is_along, is_product = !pass && f->is_product;      \
        const int a_step = pass ? 1 : f->a_strides[2], b_step = f->b_strides[2];            \
        const uint per_run = pass ? 0 : f->per_run;                                          \
        const int a_jump = f->a_jump, b_jump = f->b_jump;                                    \
        global T *next = (global T *)(partials + (pass & 1) * XP_PARTIAL_BYTES);             \
        global const T *last = (global T *)(partials + (~pass & 1) * XP_PARTIAL_BYTES);      \
        for (int item = XP_MEMBER; item < count * lanes; item += XP_GROUP) {                 \
            const int place = is_along ? item / lanes : item % count;                        \
            const int lane = is_along ? item - place * lanes : item / count;                 \
            const int row = count == columns ? 0 : place / columns;                          \
            const int column = place - row * columns;                                        \
            global const T *x = pass ? last + place * length                                 \
                : a + f->a_part + row * f->a_strides[0] + column * f->a_strides[1];          \
            global const T *y = b + f->b_part + row * f->b_strides[0] + column * f->b_strides[1]; \
            T v[16];                                                                         \
            XP_UNROLL for (int u = 0; u < 16; u++)                                           \
                v[u] = x[XP_TERM(XP_K(u), a_step, a_jump)];                                  \
            if (is_product) XP_UNROLL for (int u = 0; u < 16; u++)                           \
                v[u] = xp_apply_##T(XP_MULTIPLY, v[u], y[XP_TERM(XP_K(u), b_step, b_jump)]); \
            XP_UNROLL for (int u = 0; u < 16; u++)                                           \
                v[u] = lane + u * lanes < length ? v[u] : identity;                          \
            switch (how) {                                                                   \
                case XP_ADD: XP_TREE(T, XP_ADD, v) break;                                    \
                case XP_MULTIPLY: XP_TREE(T, XP_MULTIPLY, v) break;                          \
                case XP_MAXIMUM: XP_TREE(T, XP_MAXIMUM, v) break;                            \
                default: XP_TREE(T, XP_MINIMUM, v)                                           \
            }                                                                                \
            if (lanes > 1) {                                                                 \
                next[place * lanes + lane] = v[0];                                           \
                continue;                                                                    \
            }                                                                                \
            const T total = how == XP_ADD ? xp_apply_##T(XP_ADD, identity, v[0]) : v[0];     \
            XP_GIVE(T, total, 1)                                                             \
        }                                                                                    \
    }

// Past a row's end its last term is loaded again, which costs less than a branch.
#define XP_K(u) min(lane + (u) * lanes, length - 1)

#define XP_TREE(T, how, v)                                                                   \
    XP_UNROLL for (int gap = 1; gap < 16; gap *= 2)                                          \
        XP_UNROLL for (int u = 0; u < 16; u += 2 * gap) v[u] = xp_apply_##T(how, v[u], v[u + gap]);

#else

#define XP_DENSE(T, m, step) (step ? XP_WHOLE(T, m) : (T##16)(*(m)))

// Vectors lie along the rows or across them. Floats are added as in a fused kernel.
#define XP_DEFINE_FOLD(T)                                                                    \
    XP_LOOP_OF_STEP void xp_fold_##T(int how, int pass, XP_NEAR const xp_fold *f, global T *result, \
                                global const T *a, global const T *b, global uchar *partials) { \
        typedef T##16 V;                                                                     \
        const V identity = (V)(xp_identity_##T(how));                                        \
        const bool is_along = f->is_along, is_product = f->is_product;                       \
        const bool is_blocked = how == XP_ADD && (T)(0.5f) != 0;                             \
        const int columns = f->columns, length = f->length, leap = is_along ? 16 : 1;        \
        const int a_step = f->a_strides[2], a_lane = f->a_strides[1 + is_along];            \
        const int b_step = f->b_strides[2], b_lane = f->b_strides[1 + is_along];            \
        const uint per_run = f->per_run;                                                     \
        const int a_jump = f->a_jump, b_jump = f->b_jump;                                    \
        for (int row = 0; row < f->rows; row++)                                              \
            for (int column = 0; column < columns; column += 17 - leap) {                    \
                global const T *x = a + f->a_part + row * f->a_strides[0] + column * f->a_strides[1]; \
                global const T *y = b + f->b_part + row * f->b_strides[0] + column * f->b_strides[1]; \
                const int across = is_along ? 1 : min(16, columns - column);                 \
                const bool is_dense = how == XP_ADD && !per_run                              \
                    && (ulong)(a_lane | b_lane) < 2 && (is_along || across == 16);           \
                V total = identity, error = 0;                                               \
                for (int block = 0; block < length; block += 16 * leap) {                    \
                    V value = is_blocked ? identity : total;                                 \
                    const int end = min(block + 16 * leap, length);                          \
                    int k = block;                                                           \
                    for (; is_dense && k + leap <= end; k += leap) {                         \
                        V v = XP_DENSE(T, x + k * a_step, a_lane);                           \
                        if (is_product)                                                      \
                            v = xp_apply_##T(XP_MULTIPLY, v, XP_DENSE(T, y + k * b_step, b_lane)); \
                        value = xp_apply_##T(XP_ADD, value, v);                              \
                    }                                                                        \
                    for (; k < end; k += leap) {                                             \
                        const int n = is_along ? min(16, length - k) : across;               \
                        const int y_at = XP_TERM(k, b_step, b_jump);                         \
                        V v = XP_LOAD(T, x, XP_TERM(k, a_step, a_jump), a_lane, n);          \
                        if (is_product)                                                      \
                            v = xp_apply_##T(XP_MULTIPLY, v, XP_LOAD(T, y, y_at, b_lane, n)); \
                        if (n < 16) v = convert_##T##16(XP_LANE) < (V)(n) ? v : identity;    \
                        value = xp_apply_##T(how & 3, value, v);                             \
                    }                                                                        \
                    if (is_blocked) XP_ADD_BLOCK(V, total, error, value) else total = value; \
                }                                                                            \
                if (is_blocked) total = XP_COMPENSATED(V, total, error);                     \
                XP_LOOP for (int level = 0; level < 4 * is_along; level++)                   \
                    total = xp_apply_##T(how & 3, total.s02468ace02468ace, total.s13579bdf13579bdf); \
                XP_GIVE(T, total, across)                                                    \
            }                                                                                \
    }

#endif

// Stores a fold's totals. Those of a complex product's second term join the first's, by a sign.
#define XP_GIVE(T, total, n)                                                                 \
    const int step = f->result_strides[1];                                                  \
    const int at = f->result_part + row * f->result_strides[0] + column * step;             \
    xp_store_##T(result, at, step, n, !f->sign ? total                                       \
        : xp_load_##T(result, at, step, n) + (f->sign < 0 ? -total : total));

$definitions

// The top of an address picks a buffer, or else the step's `own` operands, which have its scalars.
XP_INLINE global uchar *xp_place(global uchar **memory, global uchar *own, long address) {
    const int slot = address >> XP_SLOT_SHIFT;
    return (slot > XP_BUFFERS ? own : memory[slot]) + (address & ((1L << XP_SLOT_SHIFT) - 1));
}

#define XP_CALL_MAP(T) \
    xp_map_##T(step->how, step->items, (XP_NEAR const int *)(step + 1), XP_PLACES(T))
#define XP_CALL_FOLD(T)                                                                      \
    xp_fold_##T(step->how, pass, (XP_NEAR const xp_fold *)(step + 1), XP_PLACES(T),          \
                scratch + XP_PARTIALS)
#define XP_PLACES(T) (global T *)result, (global const T *)a, (global const T *)b

XP_INLINE void xp_take_plain_step(XP_NEAR const xp_step *step, int pass, global uchar **memory,
                                  global uchar *scratch, global uchar *own) {
    XP_NEAR const long *addresses = (XP_NEAR const long *)step + step->operands;
    global uchar *result = xp_place(memory, own, addresses[0]);
    global uchar *a = xp_place(memory, own, addresses[1]), *b = xp_place(memory, own, addresses[2]);
    switch (step->kind) {
$cases
    }
}

// With a `program`, all work-items share one routine, whose words may be `spilled`. With none, one
// group runs the steps at the start of the scratch memory, which comes in the same argument. The
// first word is then their length, and a few steps come in the words after it.
// Some compilers inline everything, so there is only one call of xp_run.
kernel __attribute__((reqd_work_group_size(XP_GROUP, 1, 1))) void interpret(
    $parameters, xp_arguments arguments, global uchar *spilled, global const long *program) {
    global uchar *memory[] = {spilled, $buffers};
    global long *steps = (global long *)spilled;
    const bool has_steps = XP_HAS_STEPS && !program;
    const int length = has_steps ? arguments.words[0] : 0;
    for (int i = XP_MEMBER; has_steps && i < length && length < XP_WORDS; i += XP_GROUP)
        steps[i] = arguments.words[1 + i];
    int done = 0, pass = 0;
#if XP_HAS_WINDOW
    local long window[XP_WINDOW + XP_PLAIN_WORDS];
    // Only a `program` reads these, and then the length is 0. Were the address a constant, it would
    // be folded into xp_run, where PoCL does not see this group's memory.
    local const ulong *given = (local const ulong *)window + (length & 1);
#else
    const ulong *given = arguments.words;
#endif
    do {
#if XP_HAS_WINDOW
        const int start = done, stop = min(start + XP_WINDOW, length);
        const int seen = has_steps ? min(stop + XP_PLAIN_WORDS, length) : XP_WORDS;
        for (int i = start + XP_MEMBER; i < seen; i += XP_GROUP)
            window[i - start] = has_steps ? steps[i] : (long)arguments.words[i];
        XP_BARRIER;
#else
        global const long *window = steps;
        const int start = 0, stop = length;
#endif
        do {
            global const long *routine = program, *words = steps;
            global uchar *places[XP_BUFFERS];
            long first = 0, end = 0;
            if (!has_steps) {
                first = get_global_id(0) * program[4], end = min(first + program[4], program[3]);
            } else {
                XP_NEAR const xp_step *step = (XP_NEAR const xp_step *)(window + (done - start));
                global long *operands = steps + done + step->operands;
                global uchar *own = (global uchar *)operands;
                if (XP_MEMBER < step->items && step->kind)
                    xp_take_plain_step(step, pass, memory, spilled, own);
                if (XP_MEMBER < step->items && !step->kind) {
                    XP_LOOP for (int i = 0; i < step->how; i++)
                        places[i] = xp_place(memory, own, operands[i]);
                    routine = steps + done + sizeof(xp_step) / 8, words = operands + step->how;
                    first = XP_MEMBER, end = step->items;
                }
                if (++pass == step->passes) pass = 0, done += step->size;
            }
            for (long slot = first; slot < end; slot += has_steps ? XP_GROUP : 1)
                xp_run(routine, has_steps ? places : memory + 1, given,
                       (global const ulong *)words, slot);
            XP_BARRIER;
        } while (done < stop);
    } while (done < length);
}
