// Merges two solved halves of a real tridiagonal or bidiagonal matrix: one step of divide and
// conquer. Either merge is the eigenproblem of diag(poles) + z z^T, with squared poles for an SVD.
//
// Given: the values of `Field`.
//
// A node is a run of slots, each with a value and the first and last elements of its vector. Each
// phase takes one slot to a work-item and reads only what earlier phases wrote. So nothing is
// sorted or compacted, and deflation is done by weights of zero:
//
// - A slot whose z is negligible keeps its value and its vector.
// - The other poles are rounded to a grid. Of those that then coincide, the first leads: it takes
//   the weight of them all, and the others get the rest of the columns of a reflection.
// - A leader's new value is the root that lies next above its pole.
//
// A bidiagonal node has one row fewer than columns, and its last slot holds the null vector. The
// row that joins two halves is the last of the left one.

// Of a node that is scaled to between 1 and 2: the least z, and the spacing of poles.
#define GRID (EPSILON / 2)

#define PATIENCE 12
#define MAX_ITERATIONS 150
// Convergence is cubic, so after a relative step this small a root is exact.
#define LAST_STEP (IS_DOUBLE ? 0x1p-19f : 0x1p-9f)

typedef struct {
    __global real *state;
    int size, order;
    int low, middle, high;
    bool is_svd;
    // Whether its first and last vectors hold no slot of another node.
    bool is_aligned;
} node;

#define AT(field, j) n.state[field * n.size + (j)]
#define VECTOR(field, i) ((__global const vec *)(n.state + field * n.size))[i]
#define EACH_VECTOR(i) for (int i = n.low / WIDTH; i < CEIL_DIV(n.high, WIDTH); i++)
#define NONE ((vec)(0))

INLINE vec own(node n, int i, vec v) {
    const vec places = places_in(i);
    return n.is_aligned ? v : places >= (real)n.low && places < (real)n.high ? v : NONE;
}

INLINE real given(node n, int field, int j) { return j >= 0 && j < n.order ? AT(field, j) : 0; }

INLINE real least(vec v) { return -greatest(-v); }

// How far pole `a` is above pole `b`. It is accurate however close they are.
#define GAP(a, b) (((a) - (b)) * (n.is_svd ? (a) + (b) : 1))

// ---- Deflation ----

// What z is made from: the row that joins the halves, at the node's scale.
typedef struct {
    real left, right, inverse_unit, gain;
} joint;

INLINE vec edge_at(node n, int i, real left, real right) {
    const vec places = places_in(i);
    return own(n, i, places < (real)n.middle ? left * VECTOR(LAST, i) : right * VECTOR(FIRST, i));
}

INLINE vec z_at(node n, joint at, int i) {
    const vec z = edge_at(n, i, at.left, at.right);
    // Only through this slot does the joining row have a left vector, so it cannot be deflated.
    const real kept = n.is_svd && (at.left != 0 || at.right != 0) ? GRID : 0;
    const vec size = fabs(VECTOR(VALUE, i)) * at.inverse_unit;
    const vec if_negligible = places_in(i) == (real)(n.middle - 1) ? kept : NONE;
    return fabs(z) > GRID * (size > 2 ? size : (vec)(1)) ? z * at.gain : if_negligible;
}

INLINE vec pole_at(node n, joint at, int i) {
    const vec pole = rint(VECTOR(VALUE, i) * at.inverse_unit * (1 / GRID)) * GRID;
    if (!n.is_svd) return pole;
    const vec places = places_in(i);
    const vec above_zero = pole > GRID ? pole : GRID;
    return places == (real)(n.middle - 1) || places == (real)(n.high - 1) ? NONE : above_zero;
}

INLINE real of_slot(vec v, int k) { return total(places_in(k / WIDTH) == (real)k ? v : NONE); }

INLINE void deflate(node n, int k) {
    const bool is_joined = n.middle < n.high;
    const real right = is_joined ? given(n, OFF_DIAGONAL, n.middle - 1) : 0;
    const real left = is_joined && n.is_svd ? given(n, DIAGONAL, n.middle - 1) : fabs(right);
    // A value beside which its own z is negligible does not count, or it would drown small ones.
    vec sizes = fmax(fabs(left), fabs(right));
    EACH_VECTOR(i) {
        const vec size = fabs(VECTOR(VALUE, i));
        sizes = size > sizes && fabs(edge_at(n, i, left, right)) > GRID * size ? size : sizes;
    }
    const real unit = unit_of(greatest(sizes)), inverse = XP_DIVIDE((real)1, unit);
    const real gain = n.is_svd ? 1 : XP_DIVIDE((real)1, XP_SQRT(left * inverse));
    const joint at = {left * inverse, right * inverse, inverse, gain};

    const real z = of_slot(z_at(n, at, k / WIDTH), k);
    const real pole = z != 0 ? of_slot(pole_at(n, at, k / WIDTH), k) : 0;
    vec squares = 0, leaders = (real)n.high;
    if (z != 0) EACH_VECTOR(i) {
        const vec member = pole_at(n, at, i) == pole ? z_at(n, at, i) : NONE;
        squares = fma(member, member, squares);
        leaders = member != 0 && places_in(i) < leaders ? places_in(i) : leaders;
    }
    AT(SCALE, k) = unit;
    AT(Z, k) = z;
    AT(POLE, k) = pole;
    AT(CLUSTER, k) = total(squares);
    AT(LEADER, k) = least(leaders);
    AT(WEIGHT, k) = least(leaders) == k ? total(squares) : 0;
    AT(OUTER, k) = k < n.middle ? AT(FIRST, k) : AT(LAST, k);
}

// ---- The roots of 1 + sum(weight / (pole - root)) ----

// That function at `offset` from the pole `origin`, less the pole's own term: its value, its slope
// times the offset, half its curvature times the square of that, and the sum of its terms' sizes.
INLINE real4 secular(node n, real origin, real offset) {
    vec value = 0, slope = 0, bend = 0, size = 0;
    EACH_VECTOR(i) {
        const vec gap = GAP(VECTOR(POLE, i), origin);
        const vec weight = gap != 0 ? own(n, i, VECTOR(WEIGHT, i)) : NONE;
        const vec inverse = XP_DIVIDE((vec)(1), weight != 0 ? gap - offset : (vec)(1));
        const vec term = weight * inverse, ratio = offset * inverse;
        value += term;
        size += fabs(term);
        slope = fma(term, ratio, slope);
        bend = fma(term * ratio, ratio, bend);
    }
    return (real4)(1 + total(value), total(slope), total(bend), 1 + total(size));
}

// Returns the factor that takes the offset to the root of a model. That has the nearest pole's own
// term, and one more pole that stands for the `rest`. Both have the signs of a positive offset.
INLINE real factor_to_root(real own_term, real4 rest) {
    const real nearness = rest.y != 0 ? XP_DIVIDE(rest.z, rest.y) : 0;
    const real scale = XP_DIVIDE((real)1, unit_of(fabs(rest.x) + rest.y + own_term));
    const real value = rest.x * scale, slope = rest.y * scale, term = own_term * scale;
    const real a = slope - value * nearness, c = term * (1 + nearness);
    const real b = value * (1 + nearness) - slope + term * nearness;
    const real root = XP_SQRT(fabs(fma(b, b, 4 * a * c)));
    return b > 0 ? XP_DIVIDE(2 * c, b + root) : XP_DIVIDE(root - b, 2 * a);
}

// A root is kept as an offset from the nearer pole, so that its distance from each is accurate.
INLINE void find_root(node n, int k) {
    real origin = AT(POLE, k), weight = AT(WEIGHT, k), sign = 1;
    if (weight == 0) {
        if (AT(Z, k) != 0) AT(VALUE, k) = origin * AT(SCALE, k);
        AT(ORIGIN, k) = AT(OFFSET, k) = 0;
        return;
    }
    vec nearest = (real)INFINITY, its_weight = 0, weights = 0;
    EACH_VECTOR(i) {
        const vec each = own(n, i, VECTOR(WEIGHT, i));
        const vec pole = each != 0 && VECTOR(POLE, i) > origin ? VECTOR(POLE, i) : (real)INFINITY;
        its_weight = pole < nearest ? each : its_weight;
        nearest = pole < nearest ? pole : nearest;
        weights += each;
    }
    const real above = least(nearest);
    const bool is_last = isinf(above);
    real distance = is_last ? total(weights) : GAP(above, origin) / 2;
    // Rounding may put the root a little beyond the first guess, seen from either side.
    real too_near = LEAST_NORMAL / EPSILON, too_far = distance * (real)1.25f;

    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        const real4 rest = secular(n, origin, sign * distance) * (real4)(sign, sign, sign, 1);
        const real own_term = XP_DIVIDE(weight, distance), excess = rest.x - own_term;
        if (fabs(excess) <= EPSILON / 2 * (rest.w + own_term)) break;
        if (iteration == 0 && excess < 0 && !is_last) {
            origin = above;
            weight = total(nearest == above ? its_weight : NONE);
            sign = -1;
            continue;
        }
        too_near = excess < 0 ? distance : too_near;
        too_far = excess < 0 ? too_far : distance;
        const real factor = factor_to_root(own_term, rest), next = distance * factor;
        if (fabs(factor - 1) <= LAST_STEP) {
            distance = next;
            break;
        }
        // If the model is slow to converge, every other step bisects the exponent.
        const bool is_models_turn = iteration < PATIENCE || iteration % 2;
        const bool is_trusted = is_models_turn && next > too_near && next < too_far;
        distance = is_trusted ? next : XP_SQRT(too_near) * XP_SQRT(too_far);
        if (too_far - too_near <= 2 * EPSILON * too_far) break;
    }
    const real offset = sign * distance;
    AT(ORIGIN, k) = origin;
    AT(OFFSET, k) = offset;
    const real root = n.is_svd ? XP_SQRT(fma(origin, origin, offset)) : origin + offset;
    AT(VALUE, k) = root * AT(SCALE, k);
}

// ---- Vectors ----

// Finds the z for which the roots are exact, as Gu and Eisenstat do. The vectors that are made from
// it are orthogonal however close the roots are.
INLINE void fit(node n, int k) {
    const real z = AT(Z, k), pole = AT(POLE, k);
    vec ratios = 1, own_root = 0;
    if (z != 0) EACH_VECTOR(i) {
        const vec weight = own(n, i, VECTOR(WEIGHT, i)), to_pole = GAP(VECTOR(POLE, i), pole);
        const vec to_root = VECTOR(OFFSET, i) - GAP(pole, VECTOR(ORIGIN, i));
        ratios *= weight != 0 && to_pole != 0 ? XP_DIVIDE(to_root, to_pole) : (vec)(1);
        own_root += weight != 0 && to_pole == 0 ? to_root : NONE;
    }
    real lanes[WIDTH], product = 1;
    JOIN(vstore, WIDTH)(ratios, 0, lanes);
    for (int i = 0; i < WIDTH; i++) product *= lanes[i];
    AT(FITTED, k) = z != 0 ? z * XP_SQRT(XP_DIVIDE(product * total(own_root), AT(CLUSTER, k))) : 0;
}

// A new vector in terms of the old ones, up to its length. Of an SVD there is also the left one.
typedef struct {
    vec left, right;
} vectors;

INLINE vectors of_root(node n, int k, int i) {
    const real origin = AT(ORIGIN, k), offset = AT(OFFSET, k);
    const vec fitted = own(n, i, VECTOR(FITTED, i)), pole = VECTOR(POLE, i);
    const vec quotient = XP_DIVIDE(fitted, fitted != 0 ? GAP(pole, origin) - offset : (vec)(1));
    const vec left = places_in(i) == (real)(n.middle - 1) ? (vec)(-1) : pole * quotient;
    // These factors keep the squares in range.
    const vectors found = {left * (origin != 0 ? fabs(offset) : 1), quotient * fabs(offset)};
    return found;
}

INLINE vectors of_deflated(node n, int k, int i) {
    const vec unit = places_in(i) == (real)k ? (vec)(1) : NONE;
    vectors found = {unit, unit};
    if (AT(Z, k) == 0) return found;
    const int leader = AT(LEADER, k);
    const real length = XP_SQRT(AT(CLUSTER, k)), head = AT(Z, leader);
    const real lengthened = head + copysign(length, head);
    const vec members = VECTOR(POLE, i) == AT(POLE, k) ? own(n, i, VECTOR(Z, i)) : NONE;
    const vec normal = places_in(i) == (real)leader ? lengthened : members;
    found.right -= normal * XP_DIVIDE(AT(Z, k), length * fabs(lengthened));
    if (k != n.high - 1) found.left = found.right;
    return found;
}

INLINE vectors vectors_at(node n, int k, int i) {
    return AT(WEIGHT, k) != 0 ? of_root(n, k, i) : of_deflated(n, k, i);
}

// Finds the ends of slot k's new vector. If there is a `row`, writes the vector's element j at
// `row[j]`, and `jump` further on in the right half. A left vector lies `side` reals before it.
INLINE void make_vectors(node n, int k, __global real *row, long jump, long side) {
    vec left = 0, right = 0, first = 0, last = 0;
    EACH_VECTOR(i) {
        const vectors v = vectors_at(n, k, i);
        const vec outer = v.right * VECTOR(OUTER, i);
        left = fma(v.left, v.left, left);
        right = fma(v.right, v.right, right);
        first += places_in(i) < (real)n.middle ? outer : NONE;
        last += places_in(i) < (real)n.middle ? NONE : outer;
        if (!row) continue;
        __global real *to = row + i * WIDTH + (i * WIDTH < n.middle ? 0 : jump);
        *(__global vec *)to = v.right;
        if (n.is_svd) *(__global vec *)(to - side) = v.left;
    }
    const real of_right = XP_DIVIDE((real)1, XP_SQRT(total(right)));
    const real of_left = XP_DIVIDE((real)1, XP_SQRT(total(left)));
    if (row) EACH_VECTOR(i) {
        __global real *to = row + i * WIDTH + (i * WIDTH < n.middle ? 0 : jump);
        *(__global vec *)to *= of_right;
        if (n.is_svd) *(__global vec *)(to - side) *= of_left;
    }
    if (n.middle >= n.high) return;
    AT(FIRST, k) = total(first) * of_right;
    AT(LAST, k) = total(last) * of_right;
}
