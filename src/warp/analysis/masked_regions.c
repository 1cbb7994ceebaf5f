#include "warp/analysis/masked_regions.h"

#include "ir/collective.h"
#include "support/bits.h"

static uint32_t *count_barriers(arena *memory, const uniformity_analysis *analysis)
{
    const linear_order *order = &analysis->order;
    uint32_t *before = cfg_filled(memory, order->count + 1, 0);
    for (uint32_t position = 0; position < order->count; position++) {
        before[position + 1] = before[position];
        if (order->block_at[position] == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (analysis->function, order->block_at[position], value)
            before[position + 1] += ir_op_is_block_barrier(ir_op_of(analysis->function, value));
    }
    return before;
}

/* For each position, the earliest position with a barrier that a thread can reach from it, or CFG_NONE. A thread at a
 * loop's end position may repeat the loop, so that position counts as having all of the loop's barriers. A thread that
 * enters a region anywhere follows its whole spine, so every position of one counts too. */
static uint32_t *find_next_barriers(arena *memory, const uniformity_analysis *analysis, const masked_regions *found)
{
    const linear_order *order = &analysis->order;
    const uint32_t *before = found->barriers_before;
    uint32_t *next = cfg_filled(memory, order->count, CFG_NONE);
    array_for_each (&found->list, region) {
        for (uint32_t position = region->first; position < region->end; position++)
            next[position] = position;
    }
    for (uint32_t position = order->count; position--;) {
        uint32_t first =
            order->block_at[position] == IR_NO_BLOCK ? order->loop_start[order->loop_at[position]] : position;
        if (before[first] != before[position + 1])
            next[position] = position;
        cfg_for_each (&analysis->joins.flow.successors, position, successor)
            next[position] = (uint32_t)min_u64(next[position], next[*successor]);
    }
    return next;
}

/* Whether a branch may split the thread block, with a barrier on some path before the threads reconverge. */
static bool may_miss_barrier(const uniformity_analysis *analysis, const uint32_t *next_barriers, uint32_t branch)
{
    cfg_for_each (&analysis->joins.flow.successors, branch, side) {
        if (next_barriers[*side] < analysis->joins.including_exits[branch])
            return analysis->branches[branch].level != UNIFORM_IN_BLOCK;
    }
    return false;
}

/* Widens a region so that the branch at `position` reconverges within it or at its end, and so that it does not cut a
 * loop that starts or ends at `position`. Code that can only trap is ignored, because nobody waits for it. */
static void widen_region(const uniformity_analysis *analysis, masked_region *region, uint32_t position)
{
    const linear_order *order = &analysis->order;
    uint32_t loop = order->loop_at[position];
    if (analysis->joins.always_traps[position])
        return;
    region->end = (uint32_t)max_u64(region->end, analysis->joins.including_exits[position]);
    if (order->block_at[position] == IR_NO_BLOCK)
        region->first = (uint32_t)min_u64(region->first, order->loop_start[loop]);
    else if (position == order->loop_start[loop] && position > region->first)
        region->end = (uint32_t)max_u64(region->end, order->loop_end[loop] + 1);
}

/* Grows a region from `branch` to a fixed point, and takes the earlier regions that it comes to overlap out of
 * `found`. */
static masked_region grow_region(const uniformity_analysis *analysis, masked_regions *found, uint32_t branch)
{
    masked_region region = {branch, branch + 1};
    for (uint32_t low = branch, high = branch; low > region.first || high < region.end;) {
        widen_region(analysis, &region, high < region.end ? high++ : --low);
        while (found->list.count && array_last(&found->list).end > region.first)
            region.first = (uint32_t)min_u64(region.first, array_pop(&found->list).first);
    }
    return region;
}

static uint32_t count_masked(const masked_regions *found)
{
    uint32_t positions = 0;
    array_for_each (&found->list, region)
        positions += region->end - region->first;
    return positions;
}

/* A region may put barriers in the way of threads that had none, so the search repeats until the regions stop growing.
 */
masked_regions masked_regions_find(arena *memory, const uniformity_analysis *analysis)
{
    masked_regions found = {.barriers_before = count_barriers(memory, analysis)};
    uint32_t masked;
    do {
        masked = count_masked(&found);
        const uint32_t *next_barriers = find_next_barriers(memory, analysis, &found);
        found.list.count = 0;
        for (uint32_t branch = 0; branch < analysis->order.count; branch++) {
            if (!may_miss_barrier(analysis, next_barriers, branch))
                continue;
            array_push(memory, &found.list, grow_region(analysis, &found, branch));
            branch = array_last(&found.list).end - 1;
        }
    } while (count_masked(&found) > masked);
    return found;
}
