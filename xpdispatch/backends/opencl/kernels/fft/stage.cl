// One Stockham stage of a tile: runs of DONE transformed points become runs of DONE * RADIX.
// A piece is one butterfly. It comes from the local memory that FROM lays out, and goes to TO.
// The first stage has no FROM and reads the input; the last has no TO unless it is untangled.
    {
        PAIR held[ROUNDS * RADIX];

        EACH(u, ROUNDS) {
            PIECE(u);
            if (is_busy) EACH(q, RADIX) {
#ifdef FROM
                v[q] = shared[SLOT(FROM, c, j) + SLOT(FROM, 0, q * COUNT)];
#else
                const index_t e = ALONG_AXIS(q);
#if CHIRPS_IN
                const index_t near = min(e, POINTS - 1);
                const PAIR chirped =
                    times(ELEMENT(near), conjugate(chirps[near]) * ((REAL)1 / HEADROOM));
                v[q] = IS_IN_FIRST_HALF(q) && e < POINTS ? chirped : (PAIR)(0);
#else
                v[q] = ELEMENT(e);
#endif
#endif
            }
        }

        // Twiddle 4a + b is the product of twiddles 4a and b, which saves loads and registers.
        EACH(u, ROUNDS) {
            PIECE(u);
            if (!is_busy) continue;
#if DONE > 1 && RADIX > 1
            global const PAIR *own = twiddles + TWIDDLES + j % DONE;
            EACH(q, RADIX) if (q) {
                const PAIR fine = own[(q % 4 ? q % 4 - 1 : 0) * DONE];
                const PAIR coarse = own[(q < 4 ? 0 : 2 + q / 4) * DONE];
                v[q] = times(v[q], q < 4 ? fine : q % 4 ? times(coarse, fine) : coarse);
            }
#endif
            TRANSFORM(v);
#if WEIGHS
            // These are the very elements with which a butterfly of the inverse transform begins.
            EACH(q, RADIX) v[q] = conjugate(times(v[q], weights[ALONG_AXIS(q)]));
            TRANSFORM(v);
#endif
#if IS_LAST && CHIRPS_OUT
            EACH(q, RADIX) v[q] = conjugate(times(v[q], chirps[min(ALONG_AXIS(q), POINTS - 1)]));
#elif IS_LAST && TURNS
            // Twiddles that are all 1 are left out, which keeps an infinity from becoming NaN.
            if (line.shift) EACH(q, RADIX) {
                const index_t order = LENGTH * SPREAD, low = j + q % 4 * COUNT;
                const PAIR fine = root(line.shift * low, order, job.of_pass);
                const PAIR coarse = root(line.shift * (q / 4 * 4 * COUNT), order, job.of_pass);
                v[q] = times(v[q], q < 4 ? fine : times(coarse, fine));
            }
#endif
        }

#if defined(FROM) && defined(TO)
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        EACH(u, ROUNDS) {
            PIECE(u);
            if (is_busy) EACH(q, RADIX) if (!(IS_LAST && CHIRPS_OUT) || IS_IN_FIRST_HALF(q)) {
#ifdef TO
                const uint run = WEIGHS ? 1 : DONE, first = j / run * run * RADIX + j % run;
                shared[SLOT(TO, c, first) + SLOT(TO, 0, q * run)] = v[q];
#elif TURNS
                // With this axis moved inwards, the last pass leaves all in order.
                const index_t row = (line.outer * SPREAD + line.shift) * LENGTH + j + q * COUNT;
                if (line.exists) y[row * INNER + line.place] = v[q];
#else
                if (line.exists) PUT(ALONG_AXIS(q), v[q]);
#endif
            }
        }
#ifdef TO
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
