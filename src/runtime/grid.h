/* Cuts a grid that is too large for one dispatch into boxes of thread blocks, and iterates over those. `offset` and
 * `size` describe the current box. */
#ifndef RUNTIME_GRID_H
#define RUNTIME_GRID_H

#include "support/bits.h"

typedef struct grid_walk {
    const uint32_t *grid;
    uint32_t step[3]; /* The largest box. */
    uint32_t offset[3];
    uint32_t size[3];
} grid_walk;

static inline grid_walk grid_start(const uint32_t grid[3], const uint32_t limits[3], uint64_t max_blocks)
{
    grid_walk walk = {grid};
    for (unsigned axis = 0; axis < 3; axis++) {
        walk.size[axis] = walk.step[axis] = (uint32_t)min_u64(grid[axis], min_u64(limits[axis], max_blocks));
        max_blocks /= max_u64(walk.step[axis], 1);
    }
    return walk;
}

/* Moves to the next box, if there is one. */
static inline bool grid_advance(grid_walk *walk)
{
    for (unsigned axis = 0; axis < 3; axis++) {
        walk->offset[axis] += walk->step[axis];
        bool is_inside = walk->offset[axis] < walk->grid[axis];
        if (!is_inside)
            walk->offset[axis] = 0;
        walk->size[axis] = (uint32_t)min_u64(walk->step[axis], walk->grid[axis] - walk->offset[axis]);
        if (is_inside)
            return true;
    }
    return false;
}

#endif
