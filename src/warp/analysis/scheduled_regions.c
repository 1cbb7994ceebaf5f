#include "warp/analysis/scheduled_regions.h"

#include "support/bits.h"

static void cover(scheduled_region *region, uint32_t position)
{
    region->first = (uint32_t)min_u64(region->first, position);
    region->last = (uint32_t)max_u64(region->last, position);
}

/* `ahead` leaves out what lies beyond a barrier or a collective that a thread cannot pass while another waits. But in a
 * region the other may have passed it at another instruction, and wait later. Returns the events of which that is so.
 */
static event_set uncovered_events(const waits *found, event_set needs)
{
    if (needs & EVENT_BARRIER)
        return ~UINT64_C(0);
    return needs & EVENTS_OF_WARP && !found->rules.couples_warps ? EVENT_WRITE : 0;
}

static void widen(const waits *found, scheduled_region *region, uint32_t position)
{
    const linear_order *order = &found->analysis->order;
    ir_block block = order->block_at[position];
    if (block == IR_NO_BLOCK) {
        cover(region, order->loop_start[order->loop_at[position]]);
        return;
    }
    if (order->forest.is_header[block])
        cover(region, order->loop_end[order->loop_at[position]]);
    if (position > region->first)
        cover(region, order->position[order->dominators.parent[block]]);
    region->needs |= found->needed[position] & uncovered_events(found, region->needs);
    for_each_site (found, position, position + 1, site)
        region->needs |= site->needs & ~EVENT_BARRIER;
    cfg_for_each (&found->analysis->joins.flow.successors, position, next) {
        if (found->ahead[*next] & region->needs)
            cover(region, *next);
    }
}

static bool contains(const scheduled_region *outer, const scheduled_region *inner)
{
    return outer->first <= inner->first && outer->last >= inner->last && !(inner->needs & ~outer->needs);
}

/* Grows a region to a fixed point, and takes the earlier regions that it comes to overlap out of `list`. */
static void grow(const waits *found, scheduled_region_array *list, scheduled_region *region)
{
    for (scheduled_region before = {CFG_NONE}; !contains(&before, region);) {
        while (list->count && array_last(list).last >= region->first) {
            scheduled_region absorbed = array_pop(list);
            cover(region, absorbed.first);
            cover(region, absorbed.last);
            region->needs |= absorbed.needs;
            region->waiter = absorbed.waiter;
        }
        before = *region;
        for (uint32_t position = before.first; position <= region->last; position++)
            widen(found, region, position);
    }
}

scheduled_region_array scheduled_regions_find(arena *memory, const waits *found, const hazard_array *hazards)
{
    scheduled_region_array list = {0};
    array_for_each (hazards, each) {
        scheduled_region region = {each->first, each->last, each->needs, each->waiter};
        if (list.count && contains(&array_last(&list), &region))
            continue;
        grow(found, &list, &region);
        array_push(memory, &list, region);
    }
    return list;
}
