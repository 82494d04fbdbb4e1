// Lets a kernel run as one slice of its range, and see the whole of it.
//
// A slice's offsets are no part of its range. The first is the number of its first group, and the
// third counts the groups of the whole launch. Both are zero in a launch that is not cut.
#define XP_PLACE static inline __attribute__((always_inline)) size_t
XP_PLACE xp_group_id(uint axis) { return get_group_id(axis) + (axis ? 0 : get_global_offset(0)); }
XP_PLACE xp_num_groups(uint axis) {
    return axis == 0 && get_global_offset(2) ? get_global_offset(2) : get_num_groups(axis);
}
XP_PLACE xp_global_id(uint axis) {
    return xp_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}
XP_PLACE xp_global_size(uint axis) { return xp_num_groups(axis) * get_local_size(axis); }
#undef XP_PLACE
#undef get_group_id
#undef get_num_groups
#undef get_global_id
#undef get_global_size
#define get_group_id xp_group_id
#define get_num_groups xp_num_groups
#define get_global_id xp_global_id
#define get_global_size xp_global_size
