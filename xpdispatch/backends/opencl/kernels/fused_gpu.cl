// The GPU schedule of a fused kernel. A slot is one row, or one vector of rows, and `threads`
// work-items share it. Neighbouring work-items read neighbouring vectors.
// In a tile they read neighbouring rows first, so a transposed operand's sectors are used whole.
#define XP_EACH_IN_TILE(i, extent) \
    const xp_index i = tile * XP_TILE + member % XP_TILE; \
    if (i < extent)

kernel void fused($parameters) {
    const int member = get_local_id(0);
#if XP_REDUCES
    local XP_SCRATCH scratch[XP_GROUP];
    const int threads = 1 << xp.log_threads, log_slots = XP_LOG_GROUP - xp.log_threads;
    const int pitch = XP_ALONG ? 1 : 1 << log_slots;
    const int thread = XP_ALONG ? member & (threads - 1) : member >> log_slots;
    const int place = XP_ALONG ? member >> xp.log_threads : member & (pitch - 1);
    xp_index slot = ((xp_index)get_group_id(0) << log_slots) + place;
    // Spare work-items must reach the barriers, so they take the last slot and no steps.
    const bool is_live = slot < xp.slots, is_first = is_live && thread == 0;
    slot = min(slot, xp.slots - 1);
#else
    const xp_index slot = get_global_id(0) / XP_TILE;
    const bool is_live = true, is_first = true;
    if (slot >= xp.slots) return;
#endif
    xp_index rest = XP_IS_FLAT ? 0 : slot / xp.columns;
    const xp_index column = slot - rest * xp.columns;
$locate
    const xp_index steps = is_live ? min(xp.steps, xp.total_steps - rest * xp.steps) : 0;
$body
}
