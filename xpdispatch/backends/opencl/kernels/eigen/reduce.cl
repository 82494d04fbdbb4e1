// Reduces a Hermitian matrix to real tridiagonal form, or any other to real upper bidiagonal form.
//
// A step finds the reflection I - tau c^H c that clears the tail of one row, and multiplies the
// rows below by it: q = tau conj(M) c. The update that follows from q is left to the next step,
// which makes it as it reads each row. So a step passes over the matrix once, and needs no barrier
// between the units that share its rows: each of them finds the reflection for itself.
//
// A bidiagonal form takes steps on the adjoint and on the matrix by turns. Both are stored, so
// that every product runs along rows, and each owes the updates of the last two steps.
//
// Given: LINE, the vectors in a line of the cache.

// `_pack_plan` in reduce.py. Each matrix has one array, whose rows are padded with zeros.
typedef struct {
    long elements, pitch;
    long rows, columns, sides;
    // The first rows of: the q of the last RING steps, the taus, each step's c, and the notes.
    long products, taus, reflectors, notes;
    // The reals from one matrix's diagonal to the next's, and to its own off-diagonal.
    long state, size;
    // The units of each matrix, in this launch and in the last.
    long shares, earlier_shares, first, last;
} plan;

#define RING 4

// Row i of the matrix has yet to lose conj(w_older[i]) c_older + conj(c[i]) w, where w is
// q - alpha c. Of a Hermitian matrix, the older step is the last one.
typedef struct {
    __global const num *q, *c, *older_q, *older_c;
    real alpha;
} debt;

typedef struct {
    num of_c, of_w;
} row_debt;

#define VECTORS(row) ((__global vec *)(row))

INLINE row_debt debt_of_row(debt owed, int i) {
    const row_debt found = {conjugate(owed.alpha * owed.older_c[i] - owed.older_q[i]),
                            -conjugate(owed.c[i])};
    return found;
}

INLINE vec w_at(debt owed, int i) {
    return fma((vec)(-owed.alpha), VECTORS(owed.c)[i], VECTORS(owed.q)[i]);
}

INLINE vec paid(vec row, row_debt owed, vec older_c, vec w) {
    return add_scaled(add_scaled(row, owed.of_c, older_c), owed.of_w, w);
}

INLINE num paid_element(__global const num *row, debt owed, row_debt own, int j) {
    const num w = owed.q[j] - owed.alpha * owed.c[j];
    return row[j] + times(own.of_c, owed.older_c[j]) + times(own.of_w, w);
}

// c is 1 at `start`, and after that the row times `raise` times `inverse`.
typedef struct {
    num tau, inverse;
    real beta, raise;
    int start;
} reflection;

#define PARTS (WIDTH / PER_VECTOR)

INLINE vec tail_of(vec row, int i, int start) {
    return places_in(i) >= (real)(PARTS * (start + 1)) ? row : (vec)(0);
}

INLINE vec reflector_at(reflection h, vec row, int i) {
    const vec tail = scaled(h.inverse, tail_of(row, i, h.start) * h.raise);
    return places_in(i) == (real)(PARTS * h.start) ? (vec)(1) : tail;
}

// `squares` are those of the tail: as it is, raised by RESCALE and lowered by RESCALE.
INLINE reflection reflection_of(num head, real4 squares, int start) {
    const real rough = squares.x + square(head);
    const bool is_small = rough * SAFE < 1, is_large = rough > SAFE;
    const real raise = is_small ? RESCALE : 1, lower = is_large ? 1 / RESCALE : 1;
    const num first = head * (raise * lower);
    const real tail = is_small ? squares.y : is_large ? squares.z : squares.x;
    const real beta = -copysign(XP_SQRT(square(first) + tail), re(first));
    const num gap = first - number(beta, 0);
    const reflection none = {ZERO, ZERO, re(head), 1, start};
    if (squares.y == 0 && im(head) == 0) return none;
    const real undo = is_small ? 1 / RESCALE : is_large ? RESCALE : 1;
    const reflection found = {DIVIDED(-gap, beta), over(ONE, gap) * lower, beta * undo, raise,
                              start};
    return found;
}

// ---- A unit that is a single work-item ----
//
// A CPU is short of arithmetic and of bandwidth. So each unit has rows of notes, where it keeps
// what a GPU would rather work out again. And of a Hermitian matrix it passes only over the blocks
// on and above the diagonal. What those below would have added to q goes to a row of its notes,
// one for even steps and one for odd, and the next step adds them all up.
enum { NOTED_W, NOTED_C, NOTED_Q, MIRRORED, NOTES = MIRRORED + 2 };
#define IS_ALONE (GROUP == 1)
#define DIAGONAL_BLOCK (PER_VECTOR > STRIP ? PER_VECTOR : STRIP)

INLINE __global vec *note(const plan p, __global num *work, int share, int row) {
    return VECTORS(work + (p.notes + share * NOTES + row) * p.pitch);
}

// ---- A step ----

// Where it stands. Rows are live from vector `begin` to `end`.
typedef struct {
    __global num *matrix;
    int step, share, pivot, height, begin, end;
    bool is_halved;
} position;

// The pivot's row, with its debt paid.
INLINE vec pivot_row_at(const plan p, position at, debt owed, row_debt own, int i) {
    const vec row = VECTORS(at.matrix + at.pivot * p.pitch)[i];
    return paid(row, own, VECTORS(owed.older_c)[i], w_at(owed, i));
}

// Pays the debt of this unit's rows below the pivot, and writes their elements of q.
INLINE void pass_over_rows(SHARED real4 *scratch, const plan p, __global num *work, position at,
                           debt owed, row_debt own, reflection h, __global num *q) {
    __global vec *ws = note(p, work, at.share, NOTED_W), *cs = note(p, work, at.share, NOTED_C);
    __global vec *mirrored = note(p, work, at.share, MIRRORED + at.step % 2);
    for (int i = at.begin; IS_ALONE && i < at.end; i++) {
        ws[i] = w_at(owed, i);
        cs[i] = reflector_at(h, pivot_row_at(p, at, owed, own, i), i);
        mirrored[i] = 0;
    }

    const int live = at.pivot + 1, first = at.is_halved ? live & -STRIP : live;
    const int strips = live < at.height ? CEIL_DIV(at.height - first, STRIP) : 0;
    // Teams are as wide as they can be if the units are to take all the rows at once.
    const int each = CEIL_DIV(strips, (int)p.shares);
    const int widest = max(GROUP >> (32 - clz(max(each, 1) - 1)), LINE);
    const team t = teams_across(min(at.end - at.begin, widest));
    const int rounds = CEIL_DIV(each, t.count);
    // Passes go back and forth, so that each starts with what the last one left in the cache.
    const bool is_backwards = at.pivot % 2;
    for (int round = 0; round < rounds; round++) {
        const int turn = is_backwards ? rounds - 1 - round : round;
        const int top = first + ((turn * (int)p.shares + at.share) * t.count + t.index) * STRIP;
        const int corner = (top & -DIAGONAL_BLOCK) / PER_VECTOR;
        const int begin = at.is_halved ? max(corner, at.begin) : at.begin;
        const int runs = top < at.height ? CEIL_DIV(at.end - begin, t.lanes) : 0;
        __global vec *rows[STRIP];
        row_debt debts[STRIP];
        num weights[STRIP];
        // A short strip repeats a row.
        EACH_OF_STRIP(r) {
            const int i = clamp(top + r, live, at.height - 1);
            rows[r] = VECTORS(at.matrix + i * p.pitch);
            debts[r] = debt_of_row(owed, i);
            const bool is_mirrored = at.is_halved && i == top + r;
            weights[r] = is_mirrored ? times(h.tau, ((__global num *)cs)[i]) : ZERO;
        }
        strip_sums sums;
        clear(&sums);
        for (int run = 0; run < runs; run++) {
            const int place = !IS_ALONE && is_backwards ? runs - 1 - run : run;
            const int i = begin + place * t.lanes + t.lane;
            if (!IS_ALONE && i >= at.end) continue;
            vec held[STRIP];
            EACH_OF_STRIP(r) held[r] = rows[r][i];
            const vec older_c = VECTORS(owed.older_c)[i], w = IS_ALONE ? ws[i] : w_at(owed, i);
            const vec c = IS_ALONE ? cs[i] : reflector_at(h, pivot_row_at(p, at, owed, own, i), i);
            EACH_OF_STRIP(r) {
                rows[r][i] = held[r] = paid(held[r], debts[r], older_c, w);
                add_to_row(&sums, r, held[r], c);
            }
            if (!at.is_halved || i < corner + DIAGONAL_BLOCK / PER_VECTOR) continue;
            vec sum = scaled(weights[0], held[0]);
            EACH_OF_STRIP(r) if (r) sum = add_scaled(sum, weights[r], held[r]);
            mirrored[i] += sum;
        }
        num found[STRIP];
        finish(scratch, t, &sums, found);
        EACH_OF_STRIP(r) {
            const bool is_live = top + r >= live && top + r < at.height;
            if (t.lane == 0 && is_live) q[top + r] = times(h.tau, found[r]);
        }
    }
}

INLINE void take_step(SHARED real4 *scratch, const plan p, __global num *work,
                      __global real *diagonal, int share, int step) {
    const bool is_hermitian = p.sides == 1, is_second = !is_hermitian && step % 2;
    const int pivot = is_hermitian ? step : step / 2, older = step - p.sides;
    const int start = is_hermitian || is_second ? pivot + 1 : pivot;
    const int height = is_second ? p.rows : p.columns, width = is_second ? p.columns : p.rows;
    const int begin = pivot / PER_VECTOR / LINE * LINE, end = CEIL_DIV(width, PER_VECTOR);
    __global num *matrix = work + (is_second ? p.columns * p.pitch : 0);
    const position at = {matrix, step, share, pivot, height, begin, end, IS_ALONE && is_hermitian};
    __global num *products = work + p.products * p.pitch, *taus = work + p.taus * p.pitch;
    __global num *c = work + (p.reflectors + step) * p.pitch, *q = products + step % RING * p.pitch;
    debt owed = {products + (step + RING - 1) % RING * p.pitch, c - p.pitch,
                 products + (older + RING) % RING * p.pitch, c - p.sides * p.pitch, 0};
    const team all = teams_of(GROUP);

    if (at.is_halved) {
        __global vec *whole = note(p, work, share, NOTED_Q);
        for (int i = begin; i < end; i++) whole[i] = VECTORS(owed.q)[i];
        for (int other = 0; other < (step == p.first ? p.earlier_shares : 1); other++)
            for (int i = begin; i < end; i++)
                whole[i] += note(p, work, other, MIRRORED + (step + 1) % 2)[i];
        owed.q = owed.older_q = (__global const num *)whole;
    }
    vec dot = 0, cross = 0;
    for (int i = begin + ID; is_hermitian && i < end; i += GROUP) {
        dot = fma(VECTORS(owed.q)[i], VECTORS(owed.c)[i], dot);
        cross = add_cross(cross, VECTORS(owed.q)[i], VECTORS(owed.c)[i]);
    }
    const num last_tau = step ? taus[step - 1] : ZERO;
    const real4 overlap = team_total(scratch, all, (real4)(total(dot), total(cross), 0, 0));
    owed.alpha = re(times(last_tau, number(overlap.x, overlap.y))) / 2;

    __global const num *x = matrix + pivot * p.pitch;
    const row_debt own = debt_of_row(owed, pivot);
    const num head = start < width ? paid_element(x, owed, own, start) : ZERO;
    vec squares[STRIP] = {(vec)(0), (vec)(0), (vec)(0), (vec)(0)};
    for (int i = begin + ID; i < end; i += GROUP) {
        const vec tail = tail_of(pivot_row_at(p, at, owed, own, i), i, start);
        const vec up = tail * RESCALE, down = tail * (1 / RESCALE);
        squares[0] = fma(tail, tail, squares[0]);
        squares[1] = fma(up, up, squares[1]);
        squares[2] = fma(down, down, squares[2]);
    }
    const reflection h = reflection_of(head, team_total(scratch, all, totals(squares)), start);

    // Each unit writes a run of c.
    const int vectors = p.pitch / PER_VECTOR;
    const int run = CEIL_DIV(vectors, (int)p.shares * GROUP) * GROUP;
    for (int i = share * run + ID; i < min((share + 1) * run, vectors); i += GROUP) {
        const bool is_live = i >= begin && i < end && start < width;
        VECTORS(c)[i] = is_live ? reflector_at(h, pivot_row_at(p, at, owed, own, i), i) : (vec)(0);
    }
    if (share == 0 && ID == 0) {
        taus[step] = h.tau;
        diagonal[pivot + (start > pivot ? p.size : 0)] = h.beta;
        if (is_hermitian) diagonal[pivot] = re(paid_element(x, owed, own, pivot));
        // Only these are left from the last use of this row of the ring.
        for (int i = max(pivot + 1 - RING, 0); i <= pivot; i++) q[i] = ZERO;
    }
    pass_over_rows(scratch, p, work, at, owed, own, h, q);
    SYNC();
}

// Takes steps `first` to `last`. There can be several only if one unit has the whole matrix.
__kernel void reduce(const long units, const plan p, __global num *work, __global real *state) {
    SKIP_SPARE_UNITS();
    SHARED real4 scratch[GROUP];
    const int matrix = (int)UNIT / (int)p.shares, share = UNIT - matrix * p.shares;
    for (int step = p.first; step < p.last; step++)
        take_step(scratch, p, work + matrix * p.elements, state + matrix * p.state, share, step);
}
