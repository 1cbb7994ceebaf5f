/* Chooses the flag for each flag test. A test that few transfers reach gets a boolean of its own, which a GPU keeps as
 * a lane mask, and which is often just the condition of the original branch. If every test had its own boolean, each
 * transfer would need an assignment for every test that it passes, which is quadratic. So the other tests share the
 * selector, which a transfer assigns only once. */
#include "cfg/pending.h"

enum {
    MAX_TRANSFERS_PER_FLAG = 8
};

cfg_pending cfg_pending_start(arena *scratch, arena *memory, const cfg_regions *regions, cfg_structure *structure)
{
    uint32_t node_count = regions->source->graph.count;
    uint32_t loop_count = regions->forest.loops.count;
    cfg_pending pending = {scratch, memory, regions, structure};
    pending.waiting = arena_new_array(scratch, uint32_t, regions->supernode_count);
    pending.began_at = cfg_filled(scratch, regions->supernode_count, CFG_NONE);
    pending.ended_at = arena_new_array(scratch, uint32_t, loop_count);
    pending.by_loop = cfg_group(scratch, loop_count, regions->forest.innermost, node_count);
    pending.numbers = arena_new_array(scratch, uint32_t, node_count);
    for (uint32_t i = 0; i < pending.by_loop.start[loop_count]; i++)
        pending.numbers[pending.by_loop.items[i]] = i;
    structure->flag_count = CFG_SELECTOR + 1;
    return pending;
}

static bool is_supernode(uint32_t destination)
{
    return destination != CFG_CONTINUES && destination != CFG_LEAVES;
}

static void push(cfg_pending *pending, uint32_t transfer)
{
    array_push(pending->scratch, &pending->stack, transfer);
    pending->count++;
    if (is_supernode(pending->transfers.items[transfer].destination))
        pending->waiting[pending->transfers.items[transfer].destination]++;
}

void cfg_pending_add(cfg_pending *pending, uint32_t multiedge, uint32_t block, bool breaks)
{
    const cfg_regions *regions = pending->regions;
    cfg_multiedge taken = regions->multiedges.items[multiedge];
    uint32_t destination = cfg_destination(regions, regions->supernodes[taken.source].region, taken.target);
    array_push(pending->scratch, &pending->transfers,
               (cfg_transfer){multiedge, taken.target, destination, block, pending->tests});
    if (breaks)
        array_push(pending->scratch, &pending->breaking, pending->transfers.count - 1);
    else
        push(pending, pending->transfers.count - 1);
}

void cfg_pending_dispatch(cfg_pending *pending, uint32_t header)
{
    array_push(pending->scratch, &pending->transfers,
               (cfg_transfer){.multiedge = CFG_NONE, .target = header, .destination = header});
    push(pending, pending->transfers.count - 1);
}

void cfg_pending_arrive(cfg_pending *pending, uint32_t supernode)
{
    pending->count -= pending->waiting[supernode];
    pending->began_at[supernode] = pending->tests;
}

static cfg_transfer *transfer_at(const cfg_pending *pending, uint32_t height)
{
    return &pending->transfers.items[pending->stack.items[height]];
}

/* Removes the transfers above `mark` that have arrived from the stack. */
static void sweep(cfg_pending *pending, cfg_mark mark)
{
    uint32_t kept = mark.height;
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        uint32_t destination = transfer_at(pending, height)->destination;
        if (!is_supernode(destination) || pending->began_at[destination] == CFG_NONE)
            pending->stack.items[kept++] = pending->stack.items[height];
    }
    pending->stack.count = kept;
}

/* Both sides of a conditional branch may assign the same flag in the same block. Their transfers are adjacent, so the
 * second call finds the first one's assignment at the end of the list, and the two become one conditional
 * assignment. */
static void assign(cfg_pending *pending, const cfg_transfer *transfer, uint32_t flag, uint32_t value)
{
    cfg_structure *structure = pending->structure;
    uint32_t count = structure->assignments.count;
    if (!count || array_last(&structure->assignments).block != transfer->block ||
        array_last(&structure->assignments).flag != flag) {
        array_push(pending->memory, &structure->assignments, (cfg_assignment){transfer->block, flag, value, value});
        return;
    }
    cfg_assignment *shared = &structure->assignments.items[count - 1];
    if (transfer->multiedge ==
        pending->regions->first_multiedge[pending->regions->multiedges.items[transfer->multiedge].source])
        shared->if_true = value;
    else
        shared->if_false = value;
}

/* The dispatch to a header of an irreducible loop has no block in which to assign a boolean, so it needs the
 * selector. */
static bool can_have_flag(cfg_pending *pending, cfg_mark mark)
{
    if (pending->count - mark.count > MAX_TRANSFERS_PER_FLAG)
        return false;
    sweep(pending, mark);
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        if (transfer_at(pending, height)->multiedge == CFG_NONE)
            return false;
    }
    return true;
}

static cfg_flag_test add_flag(cfg_pending *pending, cfg_mark mark, uint32_t destination, bool value)
{
    uint32_t flag = pending->structure->flag_count++;
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        const cfg_transfer *transfer = transfer_at(pending, height);
        assign(pending, transfer, flag, (transfer->destination == destination) == value);
    }
    return (cfg_flag_test){.flag = flag};
}

static cfg_flag_test test_selector(cfg_pending *pending, uint32_t first, uint32_t count)
{
    pending->tests++;
    return (cfg_flag_test){CFG_SELECTOR, first, count};
}

static cfg_flag_test test_inside(cfg_pending *pending, uint32_t loop)
{
    const uint32_t *start = pending->by_loop.start;
    return test_selector(pending, start[loop], start[pending->regions->forest.loops.items[loop].end] - start[loop]);
}

cfg_flag_test cfg_pending_test_for(cfg_pending *pending, cfg_mark mark, uint32_t supernode)
{
    uint32_t first_loop = cfg_loop_supernode(pending->regions, CFG_NO_LOOP);
    if (can_have_flag(pending, mark))
        return add_flag(pending, mark, supernode, true);
    return supernode < first_loop ? test_selector(pending, pending->numbers[supernode], 1)
                                  : test_inside(pending, supernode - first_loop);
}

cfg_flag_test cfg_pending_test_staying(cfg_pending *pending, cfg_mark mark, uint32_t loop)
{
    return can_have_flag(pending, mark) ? add_flag(pending, mark, CFG_LEAVES, false) : test_inside(pending, loop);
}

uint32_t cfg_pending_count_leaving(cfg_pending *pending, cfg_mark mark)
{
    sweep(pending, mark);
    uint32_t count = 0;
    for (uint32_t height = mark.height; height < pending->stack.count; height++)
        count += transfer_at(pending, height)->destination == CFG_LEAVES;
    return count;
}

void cfg_pending_break(cfg_pending *pending, cfg_mark mark)
{
    uint32_t kept = mark.height;
    for (uint32_t height = mark.height; height < pending->stack.count; height++) {
        if (transfer_at(pending, height)->destination == CFG_LEAVES)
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
        cfg_transfer *transfer = &pending->transfers.items[pending->breaking.items[i]];
        transfer->destination = cfg_destination(pending->regions, outer, transfer->target);
        push(pending, pending->breaking.items[i]);
    }
    pending->breaking.count = first_break;
}

/* A transfer must assign the selector if its target is a header of an irreducible loop, or if any selector test was
 * laid out between its start and its arrival. */
static bool may_meet_selector_test(const cfg_pending *pending, const cfg_transfer *transfer)
{
    const cfg_loops *forest = &pending->regions->forest;
    uint32_t loop = forest->innermost[transfer->target];
    if (forest->is_header[transfer->target] && forest->loops.items[loop].header_count > 1)
        return true;
    uint32_t last_test =
        is_supernode(transfer->destination) ? pending->began_at[transfer->destination] : pending->ended_at[loop];
    return last_test != transfer->first_test;
}

void cfg_pending_finish(cfg_pending *pending)
{
    array_for_each (&pending->transfers, transfer) {
        if (transfer->multiedge != CFG_NONE && may_meet_selector_test(pending, transfer))
            assign(pending, transfer, CFG_SELECTOR, pending->numbers[transfer->target]);
    }
}
