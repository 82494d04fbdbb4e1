// The GPU schedule of a fused kernel. A slot is one row, or one vector of rows, and `threads`
// work-items share it; or it is a work-group's tile, or a run of XP_MEMBERS work-items' vectors.
// Neighbouring work-items read neighbouring vectors.
kernel __attribute__((reqd_work_group_size(XP_GROUP, 1, 1))) void fused($parameters) {
    const int member = get_local_id(0);
#if XP_REDUCES
    local XP_SCRATCH scratch[2 * XP_GROUP];
    int side = 0;
    const int threads = 1 << XP_LOG_THREADS, log_slots = XP_LOG_GROUP - XP_LOG_THREADS;
    const int pitch = XP_ALONG ? 1 : 1 << log_slots;
    const int thread = XP_ALONG ? member & (threads - 1) : member >> log_slots;
    const int place = XP_ALONG ? member >> XP_LOG_THREADS : member & (pitch - 1);
    xp_index slot = ((xp_index)get_group_id(0) << log_slots) + place;
    // Spare work-items must reach the barriers, so they take the last slot and no steps.
    const bool is_live = slot < XP_SLOTS, is_first = is_live && thread == 0;
    slot = min(slot, XP_SLOTS - 1);
#elif XP_IS_TILED
    const xp_index slot = get_group_id(0);
#elif XP_IS_STAGED
    const bool is_first = get_global_id(0) < XP_SLOTS;  // The others only reach the barrier.
    const xp_index slot = min((xp_index)get_global_id(0), XP_SLOTS - 1);
#else
    const xp_index slot = get_global_id(0) / XP_MEMBERS;
    const bool is_first = true;
    if (slot >= XP_SLOTS) return;
#endif
$body
}
