/* The stretches of the linear order in which a barrier may be missed by some of the block's threads. */
#ifndef WARP_ANALYSIS_MASKED_REGIONS_H
#define WARP_ANALYSIS_MASKED_REGIONS_H

#include "analysis/uniformity.h"

/* All threads enter a region together. Unless they trap they leave it for `end`, which may be one past the last
 * position. It holds a loop whole, or else not the loop's end, and the header only as `first`. */
typedef struct masked_region {
    uint32_t first;
    uint32_t end;
} masked_region;

typedef struct masked_regions {
    ARRAY(masked_region) list; /* In order, and apart. */
    uint32_t *barriers_before; /* For each position, and one past the last. */
} masked_regions;

masked_regions masked_regions_find(arena *memory, const uniformity_analysis *analysis);

#endif
