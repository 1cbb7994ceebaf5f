/* Where a thread may wait for others, and what could end each wait. Both are sets of events: a site *needs* some, and
 * another thread *gives* them by running an instruction.
 *
 * - A barrier of the thread block needs the others to come to any such barrier.
 * - A warp collective needs its members to come to one of the same kind, with the same mask.
 * - A poll needs a write to any space that the kernel polls. Addresses are not compared, because the write may reach it
 *   by way of a third thread, which polls another address.
 *
 * A matrix instruction is no site, because PTX requires a whole warp to run the same one together. */
#ifndef WARP_ANALYSIS_WAITS_H
#define WARP_ANALYSIS_WAITS_H

#include "warp/analysis/polling.h"

typedef uint64_t event_set;

#define EVENT_BARRIER UINT64_C(1)
#define EVENT_WRITE UINT64_C(2)
#define EVENTS_OF_WARP (~(EVENT_BARRIER | EVENT_WRITE))

typedef struct wait_site {
    ir_value value;
    event_set needs;
} wait_site;

typedef struct wait_rules {
    /* A warp that spins may keep other warps from running: they share a subgroup, or must pass barriers that the PTX
     * does not have. */
    bool couples_warps;
    /* A subgroup may run alone until it comes to a barrier, as on a CPU. */
    bool serializes_warps;
    /* The lanes of a warp wait for those that are elsewhere, as from sm_70 on. Without this, only those that contend
     * for a lock do. */
    bool awaits_lanes;
    /* NULL, or for each block the events that a scheduled region which starts there may wait for. */
    const event_set *region_needs;
} wait_rules;

/* Each array is indexed by position. */
typedef struct waits {
    const uniformity_analysis *analysis;
    const polls *polls;
    wait_rules rules;
    ARRAY(wait_site) sites; /* In the linear order. A loop's poll stands at its header. */
    uint32_t *first_site;   /* Also for one past the last position. */
    event_set *needed;      /* What the sites need that a thread can reach from there. */
    event_set *ahead;       /* What a thread can give from there while another waits. */
} waits;

waits waits_find(arena *memory, const uniformity_analysis *analysis, const polls *found, wait_rules rules);

/* Whether an instruction gives EVENT_WRITE. A trap does, because polls give up when they see it. */
bool may_end_poll(const waits *found, const ir_instruction *instruction);

#define for_each_site(found, first, end, site)                                      \
    for (const wait_site *site = (found)->sites.items + (found)->first_site[first]; \
         (site) < (found)->sites.items + (found)->first_site[end]; (site)++)

#endif
