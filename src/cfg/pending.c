/* A guard that few trips reach gets a truth value of its own, which a GPU keeps as a lane mask and which is often the
 * branch's own condition. Giving one to every guard would take an assignment for each trip and each guard that it
 * passes, so the rest share the selector, which a trip sets once. */
#include "cfg/pending.h"

enum {
    MAX_TRIPS_PER_FLAG = 8
};

cfg_pending cfg_pending_start(arena *scratch, arena *memory, const cfg_regions *regions, cfg_structure *structure)
{
    uint32_t node_count = regions->source->graph.count;
    uint32_t loop_count = regions->forest.loops.count;
    cfg_pending pending = {scratch, memory, regions, structure};
    pending.waiting = arena_new_array(scratch, uint32_t, regions->unit_count);
    pending.began_at = cfg_filled(scratch, regions->unit_count, CFG_NONE);
    pending.ended_at = arena_new_array(scratch, uint32_t, loop_count);
    pending.by_loop = cfg_group(scratch, loop_count, regions->forest.innermost, node_count);
    pending.numbers = arena_new_array(scratch, uint32_t, node_count);
    for (uint32_t i = 0; i < pending.by_loop.start[loop_count]; i++)
        pending.numbers[pending.by_loop.items[i]] = i;
    structure->flag_count = CFG_SELECTOR + 1;
    return pending;
}

static bool is_unit(uint32_t destination)
{
    return destination != CFG_CONTINUES && destination != CFG_LEAVES;
}

static void push(cfg_pending *pending, uint32_t trip)
{
    array_push(pending->scratch, &pending->stack, trip);
    pending->count++;
    if (is_unit(pending->trips.items[trip].destination))
        pending->waiting[pending->trips.items[trip].destination]++;
}

void cfg_pending_add(cfg_pending *pending, uint32_t link, uint32_t block, bool breaks)
{
    const cfg_regions *regions = pending->regions;
    cfg_link taken = regions->links.items[link];
    uint32_t destination = cfg_destination(regions, regions->units[taken.source].region, taken.target);
    array_push(pending->scratch, &pending->trips, (cfg_trip){link, taken.target, destination, block, pending->tests});
    if (breaks)
        array_push(pending->scratch, &pending->breaking, pending->trips.count - 1);
    else
        push(pending, pending->trips.count - 1);
}

void cfg_pending_dispatch(cfg_pending *pending, uint32_t header)
{
    array_push(pending->scratch, &pending->trips,
               (cfg_trip){.link = CFG_NONE, .target = header, .destination = header});
    push(pending, pending->trips.count - 1);
}

void cfg_pending_arrive(cfg_pending *pending, uint32_t unit)
{
    pending->count -= pending->waiting[unit];
    pending->began_at[unit] = pending->tests;
}

static cfg_trip *trip_at(const cfg_pending *pending, uint32_t height)
{
    return &pending->trips.items[pending->stack.items[height]];
}

/* Takes the trips that have arrived off the stack. */
static void sweep(cfg_pending *pending, cfg_mark mark)
{
    uint32_t kept = mark.height;
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        uint32_t destination = trip_at(pending, height)->destination;
        if (!is_unit(destination) || pending->began_at[destination] == CFG_NONE)
            pending->stack.items[kept++] = pending->stack.items[height];
    }
    pending->stack.count = kept;
}

/* Both links of a branch may set a flag in one block. They set out together, so they are assigned one after the other.
 */
static void assign(cfg_pending *pending, const cfg_trip *trip, uint32_t flag, uint32_t value)
{
    cfg_structure *structure = pending->structure;
    uint32_t count = structure->assignments.count;
    if (!count || array_last(&structure->assignments).block != trip->block ||
        array_last(&structure->assignments).flag != flag) {
        array_push(pending->memory, &structure->assignments, (cfg_assignment){trip->block, flag, value, value});
        return;
    }
    cfg_assignment *shared = &structure->assignments.items[count - 1];
    if (trip->link == pending->regions->first_link[pending->regions->links.items[trip->link].source])
        shared->if_true = value;
    else
        shared->if_false = value;
}

static bool can_have_flag(cfg_pending *pending, cfg_mark mark)
{
    if (pending->count - mark.count > MAX_TRIPS_PER_FLAG)
        return false;
    sweep(pending, mark);
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        if (trip_at(pending, height)->link == CFG_NONE)
            return false;
    }
    return true;
}

static cfg_guard add_flag(cfg_pending *pending, cfg_mark mark, uint32_t destination, bool value)
{
    uint32_t flag = pending->structure->flag_count++;
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        const cfg_trip *trip = trip_at(pending, height);
        assign(pending, trip, flag, (trip->destination == destination) == value);
    }
    return (cfg_guard){.flag = flag};
}

static cfg_guard test_selector(cfg_pending *pending, uint32_t first, uint32_t count)
{
    pending->tests++;
    return (cfg_guard){CFG_SELECTOR, first, count};
}

static cfg_guard test_inside(cfg_pending *pending, uint32_t loop)
{
    const uint32_t *start = pending->by_loop.start;
    return test_selector(pending, start[loop], start[pending->regions->forest.loops.items[loop].end] - start[loop]);
}

cfg_guard cfg_pending_guard(cfg_pending *pending, cfg_mark mark, uint32_t unit)
{
    uint32_t first_loop = cfg_loop_unit(pending->regions, CFG_NO_LOOP);
    if (can_have_flag(pending, mark))
        return add_flag(pending, mark, unit, true);
    return unit < first_loop ? test_selector(pending, pending->numbers[unit], 1)
                             : test_inside(pending, unit - first_loop);
}

cfg_guard cfg_pending_guard_staying(cfg_pending *pending, cfg_mark mark, uint32_t loop)
{
    return can_have_flag(pending, mark) ? add_flag(pending, mark, CFG_LEAVES, false) : test_inside(pending, loop);
}

uint32_t cfg_pending_count_leaving(cfg_pending *pending, cfg_mark mark)
{
    sweep(pending, mark);
    uint32_t count = 0;
    for (uint32_t height = mark.height; height < pending->stack.count; height++)
        count += trip_at(pending, height)->destination == CFG_LEAVES;
    return count;
}

void cfg_pending_break(cfg_pending *pending, cfg_mark mark)
{
    uint32_t kept = mark.height;
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        if (trip_at(pending, height)->destination == CFG_LEAVES)
            array_push(pending->scratch, &pending->breaking, pending->stack.items[height]);
        else
            pending->stack.items[kept++] = pending->stack.items[height];
    }
    pending->count -= pending->stack.count - kept;
    pending->stack.count = kept;
}

void cfg_pending_close_loop(cfg_pending *pending, cfg_mark mark, uint32_t loop, uint32_t first_break)
{
    uint32_t outer = pending->regions->forest.loops.items[loop].parent;
    pending->stack.count = mark.height;
    pending->count = mark.count;
    pending->ended_at[loop] = pending->tests;
    for (uint32_t i = first_break; i < pending->breaking.count; i++) {
        cfg_trip *trip = &pending->trips.items[pending->breaking.items[i]];
        trip->destination = cfg_destination(pending->regions, outer, trip->target);
        push(pending, pending->breaking.items[i]);
    }
    pending->breaking.count = first_break;
}

static bool may_meet_selector_test(const cfg_pending *pending, const cfg_trip *trip)
{
    const cfg_loops *forest = &pending->regions->forest;
    uint32_t loop = forest->innermost[trip->target];
    if (forest->is_header[trip->target] && forest->loops.items[loop].header_count > 1)
        return true;
    uint32_t last_test = is_unit(trip->destination) ? pending->began_at[trip->destination] : pending->ended_at[loop];
    return last_test != trip->first_test;
}

void cfg_pending_finish(cfg_pending *pending)
{
    array_for_each (&pending->trips, trip) {
        if (trip->link != CFG_NONE && may_meet_selector_test(pending, trip))
            assign(pending, trip, CFG_SELECTOR, pending->numbers[trip->target]);
    }
}
