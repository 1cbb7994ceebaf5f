/* Finds the masked regions: the ranges of the linear order that goto_join.c must run under an execution mask. Vulkan
 * requires every thread of a workgroup to reach each barrier, but in PTX some may branch around it or exit first:
 *
 *     if (i >= n) return;    // a region starts at this branch
 *     buffer[threadIdx.x] = in[i];
 *     __syncthreads();       // and lasts until all threads reconverge, here at the kernel's end
 *
 * A region starts at a branch that is not uniform in the thread block and that has a barrier before its reconvergence
 * point. It then grows until it has one entry and one exit, and absorbs the regions that it overlaps. */
#ifndef WARP_ANALYSIS_MASKED_REGIONS_H
#define WARP_ANALYSIS_MASKED_REGIONS_H

#include "analysis/uniformity.h"

/* The positions from `first` up to `end`, which may be one past the last position. All threads enter a region together,
 * and all that do not trap leave it for `end`. A region either contains a whole loop or lies within one iteration. In
 * the second case it excludes the loop's end position, and includes the header only as `first`. */
typedef struct masked_region {
    uint32_t first;
    uint32_t end;
} masked_region;

typedef struct masked_regions {
    ARRAY(masked_region) list; /* In order, and disjoint. */
    uint32_t *barriers_before; /* For each position, and one past the last: the number of barriers before it. */
} masked_regions;

masked_regions masked_regions_find(arena *memory, const uniformity_analysis *analysis);

#endif
