// A tally on a CPU. Each work-item adds a part of the keys, in order, to a table of its own, and
// the tables are added in order. Follows tally.cl.
//
// Given: RUN, the bins that a work-item finishes.

// Adding it changes nothing, not even a zero's sign.
#define NOTHING (-(scalar_t)0)

// The bins of a larger table are fetched so many keys ahead. A stray address does no harm there.
#define CACHED_BINS 32768
#define AHEAD 48

__kernel void add(TALLY_PARAMS, __global uint *faults, __global scalar_t *restrict tables) {
    const long part = get_global_id(0), share = CEIL_DIV(t.count, t.parts);
    __global scalar_t *table = tables + part * t.pitch;
    for (long bin = 0; bin <= t.bins; bin++) table[bin] = NOTHING;
    START_BINS;
    uint fault = 0;
    const long end = min((part + 1) * share, t.count);
    const long last_fetch = !HAS_EDGES && t.bins > CACHED_BINS ? end - AHEAD : 0;
    for (long i = part * share; i < end; i++) {
        if (i < last_fetch) PREFETCH(table + (long)KEY_AT(i + AHEAD));
        const KEY key = KEY_AT(i);
        ulong bin = key;
        if (HAS_EDGES || bin >= t.bins) {
            bin = BIN_OF(key);
            if (!HAS_EDGES && bin == t.bins) fault = i + 1;
        }
        table[bin] += WEIGHT_AT(i);
    }
    faults[part] = fault;
}

__kernel void finish(FINISH_PARAMS, __global scalar_t *restrict tables) {
    const long first = get_global_id(0) * RUN, end = min(first + RUN, t.bins);
    uint fault = 0;
    for (int part = 0; part < t.parts; part++) fault = max(fault, faults[part]);
    if (report && !first) report_fault(t, keys, fault, report);
    for (long part = 1; part < t.parts; part++) {
        for (long bin = first; bin < end; bin++) tables[bin] += tables[part * t.pitch + bin];
    }
    for (long bin = first; bin < end; bin++) write_sum(base, out, bin, tables[bin], fault);
}
