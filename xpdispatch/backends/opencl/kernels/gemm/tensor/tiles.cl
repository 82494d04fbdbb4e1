// How `direct.cl` keeps DEPTH steps of k of an input in local memory. A tile is `size` rows of a
// or columns of b. Its lines run the way that the input does, and are padded or swizzled so that
// the work-items which read together meet different banks.

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ITEMS (32 * (TILE_M / ROWS) * (TILE_N / COLUMNS))
#define BYTES ((int)sizeof(STORED))
#define RUN (16 / BYTES)          // The elements of the widest copy.
#define STEPS (IS_HALF ? 16 : 8)  // Of one product instruction.

#define LINES(size, along_k) ((along_k) ? (size) : DEPTH)
#define LENGTH(size, along_k) ((along_k) ? DEPTH : (size))
#if IS_SWIZZLED
// As wgmma reads them: panels of lines of 8 runs, whose order changes from line to line.
#define ELEMENTS(size, along_k) ((size) * DEPTH)
#define IN_LINE(size, along_k, line, place)                                                    \
    ((place) / 64 * 64 * LINES(size, along_k) + (line) * 64 + ((place) & 63 ^ ((line) & 7) * 8))
#define LINE_AFTER(size, along_k, line, more, place)                                           \
    (IN_LINE(size, along_k, (line) + ((more) & 7), place) + ((more) & ~7) * 64)
#else
#define ELEMENTS(size, along_k) (LINES(size, along_k) * PITCH(size, along_k))
#define PADDING(along_k) (IS_HALF || (BYTES == 4 && !(along_k)) ? 8 : 4)
#define PITCH(size, along_k) (LENGTH(size, along_k) + PADDING(along_k))
#define IN_LINE(size, along_k, line, place) ((line) * PITCH(size, along_k) + (place))
#define LINE_AFTER(size, along_k, line, more, place) IN_LINE(size, along_k, (line) + (more), place)
#endif
#define PLACE(size, along_k, across, step)                                                     \
    ((along_k) ? IN_LINE(size, 1, across, step) : IN_LINE(size, 0, step, across))

typedef __local STORED *tile_t;

// A warp's sums are blocks of 16 x 8. Lane 4g + q has columns 2q and 2q + 1 of rows g and g + 8.
#if IS_HALF || IS_TF32
typedef float sum_t;
#else
typedef double sum_t;
#endif
#define BLOCK(i, j) (4 * ((i) * (COLUMNS / 8) + (j)))
#define WARP_ROW ((int)get_local_id(0) / 32 / (TILE_N / COLUMNS) * ROWS)
#define WARP_COLUMN ((int)get_local_id(0) / 32 % (TILE_N / COLUMNS) * COLUMNS)
