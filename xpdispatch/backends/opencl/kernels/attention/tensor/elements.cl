// What the products' own `copies.cl` needs to know of a tile's elements.

#define BYTES ((int)sizeof(STORED))
#define RUN (16 / BYTES)
typedef __local STORED *tile_t;
