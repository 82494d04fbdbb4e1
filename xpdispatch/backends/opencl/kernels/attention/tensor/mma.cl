// The products of `gpu.cl` by mma.sync, for which a warp loads its operands into registers.

// Load four matrices of 8 runs. Lanes 8m to 8m + 7 name the runs of matrix m.
#define LOAD_MATRICES(words, order, run)                                                       \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];"   \
                 : "=r"((words)[0]), "=r"((words)[1]), "=r"((words)[2]), "=r"((words)[3])      \
                 : "r"(SHARED(run)) : "memory")

#if IS_HALF
#define SHAPE "m16n8k16"
#else
#define SHAPE "m16n8k8"
#endif

// Add a product to the block whose rows start at `sums` and `pitch` further on.
INLINE void multiply(float *sums, int pitch, const uint *a, const uint *b) {
    asm("mma.sync.aligned." SHAPE ".row.col." PTX_TYPES ".f32"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[pitch]), "+f"(sums[pitch + 1])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

#define LOAD_OWN(words, block, step)                                                           \
    LOAD_MATRICES(words, "", own + (WARP_ROW + LANE % 16) * PITCH(width) + LANE / 16           \
                             + (16 * (block) * PITCH(width) + 2 * (step)))
// Words 0 and 1 are of the first 8 of 16 lines.
#define LOAD_OTHER(words, sixteen, step)                                                       \
    LOAD_MATRICES(words, "", other + (LANE / 16 * 8 + LANE % 8) * PITCH(width) + LANE / 8 % 2  \
                             + (16 * (sixteen) * PITCH(width) + 2 * (step)))
#define EACH_UP_TO(i, most, count) EACH(i, most) if (i < (count))
#define EACH_STEP EACH_UP_TO(step, RUNS(MOST_WIDTH) / 2, RUNS(width) / 2)
#define EACH_SIXTEEN_COLUMNS EACH_UP_TO(n, SUMS(MOST_WIDTH) / 4, SUMS(width) / 4)

#if IS_HALF
INLINE void dots(float *scores, __local const run_t *own, __local const run_t *other, int width) {
    EACH(n, ROWS * COLUMNS) scores[n] = 0;
    EACH_STEP {
        uint a[ROWS / 2][4], b[4];
        EACH(m, ROWS / 2) LOAD_OWN(a[m], m, step);
        EACH(n, OTHER / 16) {
            LOAD_OTHER(b, n, step);
            EACH(m, ROWS / 2) EACH(h, 2)
            multiply(scores + 2 * m * COLUMNS + 4 * n + 2 * h, COLUMNS, a[m], b + 2 * h);
        }
    }
}

INLINE void mix_lines(float *sums, const float *weights, __local const run_t *other, int width) {
    other += LANE % 16 * PITCH(width) + LANE / 16;
    EACH(step, OTHER / 16) {
        uint a[ROWS / 2][4], b[4];
        EACH(m, ROWS / 2) round_weights(a[m], weights + 2 * m * COLUMNS + 4 * step);
        EACH_SIXTEEN_COLUMNS {
            LOAD_MATRICES(b, ".trans", other + 16 * step * PITCH(width) + 2 * n);
            EACH(m, ROWS / 2) EACH(h, 2)
            multiply(sums + 2 * m * SUMS(width) + 4 * n + 2 * h, SUMS(width), a[m], b + 2 * h);
        }
    }
}
#else
// A float32 is the sum of two TF32 parts, and of the four products of parts the least is left out.
// Tensor cores cut their sums off where plain arithmetic rounds. So the small products are summed
// apart from the large, and each tile apart from the running sums.
INLINE void split(uint *high, uint *low, int count, bool is_rounded) {
    EACH_UP_TO(i, 4, count) {
        const uint bits = high[i], kept = (bits + (is_rounded ? 0x1000 : 0)) & 0xffffe000;
        low[i] = as_uint(as_float(bits) - as_float(kept));
        if (is_rounded) high[i] = kept;  // The instruction itself ignores the last 13 bits.
    }
}

INLINE void dots(float *scores, __local const run_t *own, __local const run_t *other, int width) {
    float small[ROWS * COLUMNS];
    EACH(n, ROWS * COLUMNS) scores[n] = small[n] = 0;
    EACH_STEP {
        uint a[ROWS / 2][4], a_low[ROWS / 2][4], b[4], b_low[4];
        EACH(m, ROWS / 2) {
            LOAD_OWN(a[m], m, step);
            split(a[m], a_low[m], 4, PASS != OF_KEYS);
        }
        EACH(n, OTHER / 16) {
            LOAD_OTHER(b, n, step);
            split(b, b_low, 4, PASS == OF_KEYS);
            EACH(m, ROWS / 2) EACH(h, 2) {
                // Every pass adds the same terms in the same order, and so finds the same scores.
                const int block = 2 * m * COLUMNS + 4 * n + 2 * h;
                if (PASS != OF_KEYS) multiply(small + block, COLUMNS, a_low[m], b + 2 * h);
                multiply(small + block, COLUMNS, a[m], b_low + 2 * h);
                if (PASS == OF_KEYS) multiply(small + block, COLUMNS, a_low[m], b + 2 * h);
                multiply(scores + block, COLUMNS, a[m], b + 2 * h);
            }
        }
    }
    EACH(n, ROWS * COLUMNS) scores[n] += small[n];
}

// Lane 4g + q has the weights of lines 2q and 2q + 1, which take the place of steps q and q + 4.
INLINE void mix_lines(float *sums, const float *weights, __local const run_t *other, int width) {
    const int pitch = PITCH(width) * RUN;
    __local const uint *corner = (__local const uint *)other + LANE % 4 * 2 * pitch + LANE / 4;
    uint a[OTHER / 8][ROWS / 2][4], a_low[OTHER / 8][ROWS / 2][4];
    EACH(step, OTHER / 8) EACH(m, ROWS / 2) {
        EACH(w, 4) a[step][m][w] = as_uint(weights[(2 * m + w % 2) * COLUMNS + 2 * step + w / 2]);
        split(a[step][m], a_low[step][m], 4, true);
    }
    EACH_SIXTEEN_COLUMNS {
        float large[ROWS * 4], small[ROWS * 4];
        EACH(k, ROWS * 4) large[k] = small[k] = 0;
        EACH(step, OTHER / 8) EACH(h, 2) {
            uint b[2], b_low[2];
            EACH(w, 2) b[w] = corner[(8 * step + w) * pitch + 16 * n + 8 * h];
            split(b, b_low, 2, false);
            EACH(m, ROWS / 2) {
                multiply(small + 8 * m + 2 * h, 4, a_low[step][m], b);
                multiply(large + 8 * m + 2 * h, 4, a[step][m], b);
                multiply(small + 8 * m + 2 * h, 4, a[step][m], b_low);
            }
        }
        EACH(i, ROWS) EACH(k, 4)
        sums[i * SUMS(width) + 4 * n + k] += large[4 * i + k] + small[4 * i + k];
    }
}
#endif

#define MIX(sums, weights, other, side) mix_lines(sums, weights, other, side##_WIDTH)
#define AWAIT(values, unfinished)
