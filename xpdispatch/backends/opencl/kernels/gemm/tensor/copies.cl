// The copies of `direct.cl`, which go on behind its products: cp.async.

// Start to copy `count` elements, and to fill the rest of `run` with zeros.
INLINE void start_copy(tile_t tile, int place, input_t from, int count, int run) {
    const uint to = SHARED(tile) + place * BYTES;
    if (run == RUN)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     :: "r"(to), "l"(from), "r"(count * BYTES) : "memory");
    else
#if IS_HALF  // No copy is so narrow.
        ((__local ushort *)tile)[place] = count ? *(__global const ushort *)from : 0;
#else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;"
                     :: "r"(to), "l"(from), "r"(count * BYTES), "n"(BYTES) : "memory");
#endif
}

// Keep the compiler from working out each copy's address before the loop, in a register of its own.
#define CONCEAL(number) asm volatile("" : "+r"(number))

#define END_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(stages_left)                                                              \
    asm volatile("cp.async.wait_group %0;" :: "n"(stages_left) : "memory")
