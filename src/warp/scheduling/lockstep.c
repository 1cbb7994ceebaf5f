/* Adds the ways out of a region's own code, which threads run in lockstep for as long as that is right. A thread stops,
 * and goes to the region's end:
 *
 * - at a collective, if a member that entered the region is not there;
 * - at a barrier, if a thread of the block is in the region but not there;
 * - in a loop that has polled for some turns, if that may keep another thread from running.
 *
 * A member may be missing only because it has left the region. The scheduler then finds that nobody need wait. */
#include "warp/scheduling/region.h"

typedef struct tests {
    const region *state;
    ir_builder *prologue;
    ir_block end;
    ir_value entered; /* The lanes that came into the region, once a test has asked. */
    uint32_t inside;  /* The index of a counter: the threads that have entered, and are not at an exit or the end. */
} tests;

static ir_value entered_lanes(tests *added)
{
    if (!added->entered)
        added->entered = ir_build_active_mask(added->prologue);
    return added->entered;
}

static ir_value counter_address(const tests *added, ir_builder *builder, uint32_t counter)
{
    return build_word_address(builder, &added->state->lowering->counters, counter, IR_NO_VALUE);
}

static void add_to_counter(const tests *added, ir_builder *builder, uint32_t counter, ir_value amount)
{
    build_shared_atomic(builder, IR_ATOMIC_ADD, counter_address(added, builder, counter), amount);
}

/* Each barrier counts its own threads, because a masked region may let others run up to a later one first. The barrier
 * stays, as the second of two. */
static ir_value lacks_threads(const tests *added, ir_builder *builder, ir_value barrier)
{
    warp_lowering *lowering = added->state->lowering;
    uint32_t arrivals = reserve_words(lowering, &lowering->counters, 1);
    add_to_counter(added, builder, arrivals, word_constant(builder, 1));
    ir_build_copy(builder, barrier);
    ir_value here = ir_build_load(builder, IR_I32, SHARED_WEAK, counter_address(added, builder, arrivals));
    ir_value inside = ir_build_load(builder, IR_I32, SHARED_WEAK, counter_address(added, builder, added->inside));
    builder->before = ir_at(builder->function, barrier)->next;
    add_to_counter(added, builder, arrivals, word_constant(builder, UINT32_MAX));
    return ir_build_compare(builder, IR_NOT_EQUAL, here, inside);
}

/* Each lane compares its mask with that of the next lane in it, going round. If all agree, the masks are a partition.
 */
static ir_value masks_disagree(ir_builder *builder, ir_value mask, ir_value active)
{
    ir_value own = ir_build_lane_bit(builder, ir_build_lane(builder));
    ir_value present = ir_build_binary(builder, IR_OR, ir_build_binary(builder, IR_AND, mask, active), own);
    ir_value twice = ir_build_binary(builder, IR_ADD, own, own);
    ir_value above =
        ir_build_binary(builder, IR_AND, present, ir_build_binary(builder, IR_SUB, word_constant(builder, 0), twice));
    ir_value has_above = ir_build_compare_constant(builder, IR_NOT_EQUAL, above, 0);
    ir_value next = ir_build_lowest_lane(builder, ir_build_select(builder, has_above, above, present));
    return ir_build_compare(builder, IR_NOT_EQUAL, build_broadcast(builder, mask, next, active), mask);
}

static ir_value lacks_members(tests *added, ir_builder *builder, const point *which)
{
    const region *state = added->state;
    ir_value entered = entered_lanes(added);
    ir_value mask = member_mask_of(state->function, which->instruction);
    ir_value active = ir_build_active_mask(builder);
    if (!mask || names_whole_warp(state->function, which->instruction))
        return ir_build_compare(builder, IR_NOT_EQUAL, active, entered);
    ir_value missing = build_within_mask(builder, ir_build_binary(builder, IR_XOR, active, entered), mask);
    ir_value lacks = ir_build_compare_constant(builder, IR_NOT_EQUAL, missing, 0);
    if (state->plan->masks[which->instruction] != MASK_ARBITRARY)
        return lacks;
    lacks = ir_build_binary(builder, IR_OR, lacks, masks_disagree(builder, mask, active));
    return ir_build_compare_constant(builder, IR_NOT_EQUAL, ir_build_ballot(builder, lacks, active), 0);
}

/* A warp that is a subgroup of its own may spin for as long as it likes, if it holds back none of its lanes. */
static ir_value has_spun_enough(tests *added, ir_builder *builder, const point *which)
{
    const region *state = added->state;
    ir_value has_spun = ir_build_get(builder, which->has_spun);
    if (state->lowering->mode != WARP_AS_SUBGROUP || state->has_barriers)
        return has_spun;
    ir_value entered = entered_lanes(added);
    ir_value holds_lanes = ir_build_compare(builder, IR_NOT_EQUAL, ir_build_active_mask(builder), entered);
    return ir_build_binary(builder, IR_AND, has_spun, holds_lanes);
}

static void stop_at(const tests *added, ir_builder *builder, const point *which)
{
    build_stop(added->state, builder, which, which->instruction);
    ir_build_jump(builder, added->end);
}

static void add_test(tests *added, const point *which)
{
    const region *state = added->state;
    ir_builder builder = ir_builder_before(state->function, which->instruction);
    ir_value stops = which->kind == POINT_BARRIER ? lacks_threads(added, &builder, which->instruction)
                     : which->kind == POINT_TURN  ? has_spun_enough(added, &builder, which)
                                                  : lacks_members(added, &builder, which);
    ir_block rest = ir_open_gap(&builder);
    ir_block way_out = ir_add_block(state->function, "stop");
    ir_build_branch(&builder, stops, way_out, rest);
    builder.block = way_out;
    stop_at(added, &builder, which);
}

/* A thread that takes an exit is counted out on its own edge, where no barrier of the others can come first. */
static void count_leavers(const tests *added, ir_block exit)
{
    ir_function *function = added->state->function;
    for (uint32_t i = 0; i < ir_block_at(function, exit)->predecessors.count; i++) {
        ir_edge from = ir_block_at(function, exit)->predecessors.items[i];
        ir_builder edge = ir_builder_at_end(function, ir_split_edge(function, from.block, from.index),
                                            ir_at(function, ir_terminator(function, from.block))->location);
        add_to_counter(added, &edge, added->inside, word_constant(&edge, UINT32_MAX));
        ir_build(&edge, IR_JUMP, IR_VOID, IR_PLAIN, NULL, 0);
    }
}

void add_ways_out(const region *state, ir_builder *prologue, ir_builder *end)
{
    tests added = {state, prologue, end->block};
    bool counts = state->has_barriers && state->plan->keeps_lockstep;
    if (counts) {
        added.inside = reserve_words(state->lowering, &state->lowering->counters, 1);
        add_to_counter(&added, prologue, added.inside, word_constant(prologue, 1));
        ir_value has_stopped = ir_build_compare_constant(end, IR_LESS, ir_build_get(end, state->key), RANK_LEFT);
        add_to_counter(&added, end, added.inside,
                       ir_build_select(end, has_stopped, word_constant(end, UINT32_MAX), word_constant(end, 0)));
    }
    array_for_each (&state->points, each) {
        if (each->kind == POINT_EXIT && counts)
            count_leavers(&added, each->block);
        if (each->kind == POINT_EXIT || each->kind == POINT_START) {
            ir_builder builder =
                ir_builder_at_end(state->function, each->block, ir_at(state->function, each->instruction)->location);
            ir_remove_terminator(state->function, each->block);
            stop_at(&added, &builder, each);
        } else if (each->is_tested && state->plan->keeps_lockstep) {
            add_test(&added, each);
        }
    }
}
