// The tail that lets a GEMM set, add to or subtract from a block in place.
//
// Given: XP_REAL and XP_WIDTH. The block's columns lie `column` reals apart.

#define XP_PASTE(a, b) a##b
#define XP_JOIN(a, b) XP_PASTE(a, b)
#define XP_VECTOR(name) XP_JOIN(name, XP_WIDTH)

typedef struct {
    long offset, matrix, row, column, sign, accumulates;
} xp_target;

static inline __attribute__((always_inline)) void
xp_update(const xp_target at, __global XP_REAL *to, int n, XP_VECTOR(XP_REAL) value) {
    if (at.sign < 0) value = -value;
    if (n == XP_WIDTH && at.column == 1) {
        XP_VECTOR(vstore)(at.accumulates ? XP_VECTOR(vload)(0, to) + value : value, 0, to);
        return;
    }
    XP_REAL lanes[XP_WIDTH];
    XP_VECTOR(vstore)(value, 0, lanes);
    for (int i = 0; i < n; i++, to += at.column) *to = at.accumulates ? *to + lanes[i] : lanes[i];
}

#define EPILOGUE_PARAMS const xp_target xp_at, __global XP_REAL *xp_data
#define EPILOGUE(i0, i1, i2, n, value)                                                         \
    xp_update(xp_at,                                                                           \
              xp_data + (xp_at.offset + (i0) * xp_at.matrix + (i1) * xp_at.row +               \
                         (i2) * xp_at.column),                                                 \
              n, value)
