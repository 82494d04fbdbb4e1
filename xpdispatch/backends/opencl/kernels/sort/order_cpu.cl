// The keys of 16 elements at once. Follows order.cl.

typedef JOIN(WORD, 16) words_t;

#define LANES ((words_t)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

INLINE words_t keys_of(words_t bits, order_t order) {
    const word_t infinity = order.infinity;
    if (infinity) {
        const words_t size = min(bits & (SIGN - 1), (words_t)(infinity + 1));
        bits = (bits >= SIGN) & (size <= infinity) ? SIGN - size : SIGN + size;
    }
    return bits ^ (word_t)order.flip;
}
