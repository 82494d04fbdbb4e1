"""The factorisations of large matrices under the GPU schedule, a tile for each work-group."""
