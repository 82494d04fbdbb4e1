// Element access for the kernels that do arithmetic, on any real dtype.
//
// Given: STORED and COMPUTED (the dtype's types in memory and in a register), WORKING (the type
// that results build up in), MASK (the signed integer as wide as WORKING), INDEX, WIDTH, and
// the flags IS_HALF (float16 or bfloat16, with halves.cl), IS_BOOL and IS_INTEGER.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define CONVERT(type) JOIN(convert_, type)
#define VECTOR(type) JOIN(type, WIDTH)
#define VLOAD VECTOR(vload)

typedef INDEX index_t;
typedef WORKING scalar_t;
typedef VECTOR(WORKING) vector_t;
typedef VECTOR(INDEX) indices_t;
typedef VECTOR(MASK) mask_t;
typedef __global const STORED *input_t;

#if IS_HALF
#define READ(p, i) load_half((p) + (i))
#define READ_VECTOR(p) LOAD_HALVES(WIDTH, p)
#define WRITE(p, i, value) store_half(value, (p) + (i))
#else
#define READ(p, i) ((scalar_t)(p)[i])
#define READ_VECTOR(p) CONVERT(VECTOR(WORKING))(VLOAD(0, p))
#define WRITE(p, i, value) ((p)[i] = (STORED)(value))
#endif

#if WIDTH == 16
#define LANE_NUMBERS ((indices_t)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define READ_FOUR(p, i) READ(p, (i).s0), READ(p, (i).s1), READ(p, (i).s2), READ(p, (i).s3)
#define GATHER(p, i)                                                                           \
    ((vector_t)(READ_FOUR(p, (i).s0123), READ_FOUR(p, (i).s4567), READ_FOUR(p, (i).s89ab),     \
                READ_FOUR(p, (i).scdef)))
// Every second element of the 32 that start at p.
#define READ_EVEN(p) ((vector_t)(READ_VECTOR(p).even, READ_VECTOR((p) + 16).even))
#endif

// OpenCL's own prefetch() does nothing on PoCL.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#else
#define PREFETCH(p)
#endif

#define INLINE static inline __attribute__((always_inline))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
