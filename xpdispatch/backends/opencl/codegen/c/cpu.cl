// The CPU schedule of a fused kernel. A slot is one row, one vector of rows, or a tile, and a
// work-item takes a batch of them.
kernel void fused($parameters) {
    XP_MAP_CONSTANTS
    const int thread = 0, threads = 1;
    const bool is_live = true, is_first = true;
    const xp_index first_slot = get_global_id(0) * XP_BATCH;
    const xp_index end_slot = first_slot + min(XP_BATCH, XP_SLOTS - first_slot);
    for (xp_index slot = first_slot; slot < end_slot; slot++) {
$body
    }
}
