// The CPU schedule of a fused kernel. A slot is one row, or one vector of rows. A work-item
// takes a batch of slots, and divides to find its place only once for each run of them.
#define XP_EACH_IN_TILE(i, extent) \
    for (xp_index i = tile * XP_TILE; i < min((tile + 1) * XP_TILE, extent); i++)

kernel void fused($parameters) {
    const int thread = 0, threads = 1;
    const bool is_first = true;
    xp_index slot = get_global_id(0) * xp.batch;
    const xp_index end = slot + min(xp.batch, xp.slots - slot);
    while (slot < end) {
        xp_index rest = slot / xp.columns, column = slot - rest * xp.columns;
        const xp_index stop = column + min(end - slot, xp.columns - column);
        slot += stop - column;
$locate
        const xp_index steps = min(xp.steps, xp.total_steps - rest * xp.steps);
        for (; column < stop; column++) {
$body
        }
    }
}
