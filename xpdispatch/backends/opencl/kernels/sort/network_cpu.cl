// A bitonic sort of the values of dense rows, 16 keys at a time, for a CPU. Follows order_cpu.cl.
//
// A row's keys fill `vectors` vectors, a multiple of 4, and are padded with the greatest key. Each
// merge first compares its halves mirrored, so every exchange sends the greater key to the right,
// and vectors past the end need not exist. A work-item does all that lies inside a block.
// Equal keys are equal elements, but for zeros and NaNs, which `restore` puts back in their order.

typedef struct {
    order_t order;
    long rows, length, vectors;
    long block, blocks;  // In vectors, and for each row.
    long share;          // The rows or blocks that a work-item takes.
    long gap, is_mirrored;
} network_t;

#define LAST ((words_t)(word_t)-1)

INLINE void exchange(words_t *low, words_t *high) {
    const words_t a = *low, b = *high;
    *low = a < b ? a : b;
    *high = a < b ? b : a;
}

// Exchanges each lane with its partner. Those with `bit` in their number take the greater key.
INLINE words_t within(words_t v, words_t partners, word_t bit) {
    exchange(&v, &partners);
    return (LANES & bit) != 0 ? partners : v;
}

INLINE words_t merge_1(words_t v) { return within(v, v.s1032547698badcfe, 1); }
INLINE words_t merge_2(words_t v) { return merge_1(within(v, v.s23016745ab89efcd, 2)); }
INLINE words_t merge_4(words_t v) { return merge_2(within(v, v.s45670123cdef89ab, 4)); }
INLINE words_t merge_8(words_t v) { return merge_4(within(v, v.s89abcdef01234567, 8)); }
INLINE words_t mirrored(words_t v) { return v.sfedcba9876543210; }

INLINE words_t sorted(words_t v) {
    v = merge_1(v);
    v = merge_1(within(v, v.s32107654ba98fedc, 2));
    v = merge_2(within(v, v.s76543210fedcba98, 4));
    return merge_4(within(v, mirrored(v), 8));
}

// Finishes a merge whose gaps of 4 vectors or more are done.
INLINE void merge_four(__global words_t *to, words_t a, words_t b, words_t c, words_t d) {
    exchange(&a, &c), exchange(&b, &d);
    exchange(&a, &b), exchange(&c, &d);
    to[0] = merge_8(a), to[1] = merge_8(b), to[2] = merge_8(c), to[3] = merge_8(d);
}

INLINE void sort_four(__global words_t *keys) {
    words_t a = sorted(keys[0]), b = mirrored(sorted(keys[1]));
    words_t c = sorted(keys[2]), d = mirrored(sorted(keys[3]));
    exchange(&a, &b), exchange(&c, &d);
    merge_four(keys, merge_8(a), merge_8(b), mirrored(merge_8(d)), mirrored(merge_8(c)));
}

// Exchanges across `gap` vectors, and if `twice` across half of that too, in sets `first` to `end`
// of 4 vectors each. Mirrored vectors may stay so: the rest of the merge sorts their lanes.
INLINE void exchange_far(__global words_t *keys, int count, int first, int end, int gap,
                         bool is_mirrored, bool twice) {
    const int step = gap / 2;
    for (int set = first; set < end; set++) {
        const int turn = set & (step - 1), i = 4 * (set - turn) + turn, j = i + step;
        const int k = is_mirrored ? i + 3 * step - 1 - 2 * turn : i + gap, l = k + step;
        if (i >= count) return;
        words_t a = keys[i], b = j < count ? keys[j] : LAST;
        words_t c = k < count ? keys[k] : LAST, d = l < count ? keys[l] : LAST;
        if (is_mirrored) {
            c = mirrored(c), d = mirrored(d);
            exchange(&a, &d), exchange(&b, &c);
        } else {
            exchange(&a, &c), exchange(&b, &d);
        }
        if (twice) exchange(&a, &b), exchange(&c, &d);
        keys[i] = a;
        if (j < count) keys[j] = b;
        if (k < count) keys[k] = c;
        if (l < count) keys[l] = d;
    }
}

static __attribute__((noinline)) void merge(__global words_t *keys, int count, int gap,
                                            bool is_mirrored) {
    for (; gap >= 4; gap /= 4, is_mirrored = false) {
        if (is_mirrored) exchange_far(keys, count, 0, count, gap, true, gap >= 8);
        else exchange_far(keys, count, 0, count, gap, false, gap >= 8);
    }
    for (int i = 0; i < count; i += 4)
        merge_four(keys + i, keys[i], keys[i + 1], keys[i + 2], keys[i + 3]);
}

// Fills `count` vectors from `length` elements. Returns whether there is a -0 or a NaN.
INLINE bool load(__global words_t *keys, int count, __global const word_t *x, int length,
                 order_t order) {
    words_t odd = 0;
    for (int i = 0; i < count; i++) {
        const int n = min(length - 16 * i, 16);
        word_t lanes[16];
        if (n < 16)
            for (int j = 0; j < 16; j++) lanes[j] = x[min(16 * i + j, length - 1)];
        const words_t bits = n < 16 ? vload16(0, lanes) : vload16(i, x);
        odd = (bits == SIGN) | ((bits & (SIGN - 1)) > (word_t)order.infinity) ? LAST : odd;
        keys[i] = LANES < (word_t)max(n, 0) ? keys_of(bits, order) : LAST;
    }
    return any(odd != 0);
}

INLINE void store(__global word_t *out, int length, __global const words_t *keys, order_t order) {
    for (int i = 0; i < length; i += 16) {
        words_t bits = keys[i / 16] ^ (word_t)order.flip;
        if (order.infinity) bits = bits >= SIGN ? bits - SIGN : (SIGN - bits) | SIGN;
        word_t lanes[16];
        if (i + 16 <= length) {
            vstore16(bits, 0, out + i);
        } else {
            vstore16(bits, 0, lanes);
            for (int j = i; j < length; j++) out[j] = lanes[j - i];
        }
    }
}

// With `x`, sorts each block of it. Otherwise finishes a merge whose wider gaps are done.
// With `out`, writes the elements. Rows of one block reuse their work-item's part of `keys`.
__kernel void sort_blocks(const network_t s, __global const word_t *x, __global words_t *keys,
                          __global word_t *out, __global uchar *has_ties) {
    const long id = get_global_id(0), end = min((id + 1) * s.share, s.rows * s.blocks);
    for (long piece = id * s.share; piece < end; piece++) {
        const long row = s.blocks == 1 ? piece : piece / s.blocks;
        const long first = (piece - row * s.blocks) * s.block, at = row * s.length + 16 * first;
        const int count = min(s.block, s.vectors - first);
        const int length = min(16 * s.block, s.length - 16 * first);
        __global words_t *own = keys + (s.blocks == 1 ? id : row) * s.vectors + first;
        if (x) {
            has_ties[piece] = load(own, count, x + at, length, s.order);
            for (int i = 0; i < count; i += 4) sort_four(own + i);
            // Each part of 256 vectors is sorted while it is in the first cache.
            for (int i = 0; i < count; i += 256)
                for (int gap = 4; gap < min(256, count - i); gap *= 2)
                    merge(own + i, min(256, count - i), gap, true);
            for (int gap = 256; gap < count; gap *= 2) merge(own, count, gap, true);
        } else {
            merge(own, count, s.block / 2, false);
        }
        if (out) store(out + at, length, own, s.order);
    }
}

// The exchanges of one or two gaps between blocks. A work-item takes a block's worth.
__kernel void sort_across(const network_t s, __global words_t *keys) {
    const long row = get_global_id(0) / s.share, sets = s.block / 4;
    const int first = get_global_id(0) % s.share * sets;
    exchange_far(keys + row * s.vectors, s.vectors, first, first + sets, s.gap, s.is_mirrored,
                 s.gap > s.block);
}

INLINE long place_of(word_t key, __global const word_t *row, long length, order_t order) {
    long below = 0;
    for (long open = length; open > 0; open /= 2)
        if (key_of(row[below + open / 2], order) < key) below += open - open / 2;
    return below;
}

__kernel void restore(const network_t s, __global const word_t *x, __global word_t *out,
                      __global const uchar *has_ties) {
    const word_t zero = key_of(0, s.order), nan = key_of(SIGN - 1, s.order);
    const long end = min((long)(get_global_id(0) + 1) * s.share, s.rows);
    for (long row = get_global_id(0) * s.share; row < end; row++) {
        bool is_needed = false;
        for (long i = 0; i < s.blocks; i++) is_needed |= has_ties[row * s.blocks + i];
        if (!is_needed) continue;
        __global word_t *to = out + row * s.length;
        long zeros = place_of(zero, to, s.length, s.order);
        long nans = place_of(nan, to, s.length, s.order);
        for (long i = 0; i < s.length; i++) {
            const word_t bits = x[row * s.length + i], size = bits & (SIGN - 1);
            if (size == 0) to[zeros++] = bits;
            else if (size > s.order.infinity) to[nans++] = bits;
        }
    }
}
