// What both schedules of a partition share. Follows order.cl.
//
// Given: RANKS. The key that a sort would put at a rank is its pivot. The pivots put each key in a
// class: the number of those below the key, counted twice, plus the number of those equal to it.

#define CLASSES (2 * RANKS + 1)
#define EACH_RANK(j) _Pragma("unroll") for (int j = 0; j < RANKS; j++)

typedef struct {
    long ranks[RANKS];  // None is less than the one before.
} wanted_t;
