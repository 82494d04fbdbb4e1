// A frame is `size` elements of a float32 signal, each `step` on from the last. The first begins
// `before` the signal, and zeros surround that. Also has the prologues of the frames' FFTs.

typedef struct { long length, before, size, step; } Frames;

#ifdef XP_READS_FRAMES
// The load is clamped rather than skipped, since a GPU would wait for one in a branch.
static inline double xp_framed(const Frames frames, global const float *signal, long frame,
                               long i) {
    const long place = frame * frames.step - frames.before + i;
    const long inside = clamp(place, 0L, frames.length - 1);
    const float value = signal[inside];
    return place == inside ? value : 0;
}
#define PROLOGUE_PARAMS const Frames xp_frames, global const float *restrict xp_signal
#define PROLOGUE(frame, i, unused) xp_framed(xp_frames, xp_signal, frame, i)
#endif

#ifdef XP_MULTIPLIES_SPECTRA
#define PROLOGUE_PARAMS                                                                        \
    const Frames xp_frames, global const double2 *restrict xp_spectra,                         \
        global const double2 *restrict xp_filter
#define PROLOGUE(frame, i, unused) \
    times(xp_spectra[(frame) * (xp_frames.size / 2 + 1) + (i)], conjugate(xp_filter[i]))
#endif
