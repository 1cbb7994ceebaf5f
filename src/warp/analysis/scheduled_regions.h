/* Finds the scheduled regions: the ranges of the linear order in which threads may leave lockstep for a scheduler.
 *
 * A region starts from a hazard, and grows until it has one entry and cuts no loop, and until a thread that leaves it
 * can give nothing that one inside may need. So the threads that have left can wait at its end for the others. */
#ifndef WARP_ANALYSIS_SCHEDULED_REGIONS_H
#define WARP_ANALYSIS_SCHEDULED_REGIONS_H

#include "warp/analysis/hazards.h"

typedef struct scheduled_region {
    uint32_t first;
    uint32_t last;
    /* It has EVENT_BARRIER only if threads may meet at different barriers. Otherwise they all pass the same ones, and
     * none leaves while another is at one. */
    event_set needs;
    ir_value waiter; /* Of its first hazard. */
} scheduled_region;

typedef ARRAY(scheduled_region) scheduled_region_array;

/* They are in order, and disjoint. */
scheduled_region_array scheduled_regions_find(arena *memory, const waits *found, const hazard_array *hazards);

#endif
