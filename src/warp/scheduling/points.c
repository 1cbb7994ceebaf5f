/* Finds the points of a region, at which its threads can stop: its collectives, its exits, and the ends of some loops
 * (turns.c). */
#include "warp/scheduling/region.h"

#include "ir/collective.h"
#include "ir/failure.h"
#include "ir/matrix.h"

ir_block adopt_block(region *state, ir_block block)
{
    while (state->is_inside.count <= block)
        array_push(state->memory, &state->is_inside, false);
    state->is_inside.items[block] = true;
    return block;
}

point *add_point(region *state, point_kind kind, ir_block block)
{
    ir_value first = ir_block_at(state->function, block)->first;
    array_push(state->memory, &state->points, (point){kind, block, first, .has_spun = CFG_NONE});
    return &array_last(&state->points);
}

/* A thread ends only beyond the region, where no driver can put its last writes off until after the scheduler. One that
 * traps reports that at once, because others may be polling until they see it. */
static void move_ends_out(region *state)
{
    ir_function *function = state->function;
    ir_block shared_return = IR_NO_BLOCK;
    array_for_each (&state->plan->blocks, block) {
        ir_value end = ir_terminator(function, *block);
        ir_builder builder = ir_builder_before(function, end);
        ir_op op = ir_op_of(function, end);
        uint32_t first_new = function->blocks.count;
        if (op == IR_TRAP && !(ir_at(function, end)->mode.flags & IR_NEVER_POLLS))
            ir_build_failure_report(&builder, ir_at(function, end)->mode.kind);
        for (ir_block added = first_new; added < function->blocks.count; added++)
            adopt_block(state, added);
        if (op != IR_TRAP && op != IR_RETURN && op != IR_EXIT)
            continue;
        ir_block outside = split_before(function, end);
        if (op != IR_TRAP && shared_return != IR_NO_BLOCK)
            ir_redirect_edge(function, *block, 0, shared_return);
        else if (op != IR_TRAP)
            shared_return = outside;
    }
}

static void add_exits(region *state)
{
    ir_function *function = state->function;
    uint32_t count = function->blocks.count;
    ir_block *exit_to = cfg_filled(state->memory, count, IR_NO_BLOCK);
    for (ir_block block = 0; block < count; block++) {
        for (uint32_t i = 0; is_inside(state, block) && i < ir_block_at(function, block)->successors.count; i++) {
            ir_block successor = ir_successor(function, block, i);
            if (is_inside(state, successor))
                continue;
            if (exit_to[successor] == IR_NO_BLOCK) {
                ir_builder exit = ir_builder_at_end(function, adopt_block(state, ir_add_block(function, NULL)),
                                                    ir_at(function, ir_terminator(function, block))->location);
                ir_build_jump(&exit, successor);
                exit_to[successor] = add_point(state, POINT_EXIT, exit.block)->block;
            }
            ir_redirect_edge(function, block, i, exit_to[successor]);
        }
    }
}

/* What the points so far in a basic block say about the lanes that run its next instruction. */
typedef struct company {
    bool is_in_step;      /* Under the scheduler, all lanes that were behind have caught up. */
    bool is_whole_warp;   /* Under the scheduler, the whole warp is here. */
    ir_value tested_mask; /* In lockstep, all the lanes of this mask are here. */
} company;

static void note_exchange(region *state, const point *added)
{
    const ir_function *function = state->function;
    const ir_instruction *instruction = ir_at(function, added->instruction);
    state->has_masks |= !names_whole_warp(function, added->instruction);
    array_for_each (&state->exchanges, model) {
        if (ir_op_of(function, *model) == instruction->op &&
            ir_at(function, *model)->mode.kind == instruction->mode.kind)
            return;
    }
    array_push(state->memory, &state->exchanges, added->instruction);
}

/* Where warps lie in memory, a barrier that stayed in the scheduled code would be passed in every round. */
static void list_collective(region *state, ir_value value, company *lanes)
{
    ir_function *function = state->function;
    ir_op op = ir_op_of(function, value);
    bool is_matrix = ir_op_is_matrix(op);
    if (op == IR_SUBGROUP_BARRIER ? lanes->is_in_step && state->lowering->mode != WARP_IN_MEMORY
                                  : is_matrix && lanes->is_whole_warp)
        return;
    point_kind kind = op == IR_SUBGROUP_BARRIER ? POINT_IN_STEP
                      : op == IR_BARRIER        ? POINT_BARRIER
                      : is_matrix               ? POINT_MATRIX
                                                : POINT_EXCHANGE;
    point *added = add_point(state, kind, ir_at(function, value)->block);
    added->instruction = value;
    ir_value mask = is_matrix ? ir_constant(function, IR_I32, IR_FULL_WARP) : member_mask_of(function, value);
    bool names_lanes = value < state->plan->mask_count && state->plan->masks[value] != MASK_OF_ACTIVE_LANES;
    bool awaits_lanes = mask && !has_one_counter(state) && (is_matrix || names_lanes);
    added->is_tested = kind == POINT_BARRIER || (awaits_lanes && mask != lanes->tested_mask);
    *lanes = (company){kind == POINT_IN_STEP || is_matrix, is_matrix, awaits_lanes ? mask : lanes->tested_mask};
    state->has_barriers |= kind == POINT_BARRIER;
    if (kind == POINT_EXCHANGE)
        note_exchange(state, added);
}

static void add_collectives(region *state)
{
    ir_function *function = state->function;
    uint32_t first = state->points.count;
    ir_for_each_block (function, block) {
        company lanes = {0};
        ir_for_each_instruction (function, block, value) {
            if (is_inside(state, block) && ir_has_effect(function, value, IR_COLLECTIVE))
                list_collective(state, value, &lanes);
        }
    }
    for (uint32_t i = state->points.count; i-- > first;) {
        point *each = &state->points.items[i];
        bool stays = each->kind == POINT_MATRIX;
        ir_block from = ir_at(function, each->instruction)->block;
        adopt_block(state,
                    split_before(function, stays ? each->instruction : ir_at(function, each->instruction)->next));
        each->instruction = stays ? ir_terminator(function, from) : each->instruction;
        each->block = adopt_block(state, split_before(function, each->instruction));
    }
}

static void sort_points(region *state)
{
    linear_order order = linear_order_find(state->memory, state->function);
    uint32_t *point_at = cfg_filled(state->memory, order.count, CFG_NONE);
    const point *unsorted = arena_copy(state->memory, state->points.items, state->points.count * sizeof(point));
    array_for_each (&state->points, each)
        point_at[order.position[each->block]] = number_of(state, each);
    state->points.count = 0;
    for (unsigned takes_exits = 0; takes_exits < 2; takes_exits++) {
        state->first_exit = state->points.count;
        for (uint32_t position = 0; position < order.count; position++) {
            if (point_at[position] != CFG_NONE && (unsorted[point_at[position]].kind == POINT_EXIT) == takes_exits)
                state->points.items[state->points.count++] = unsorted[point_at[position]];
        }
    }
}

void find_points(region *state)
{
    if (!state->plan->keeps_lockstep)
        add_point(state, POINT_START, state->start);
    move_ends_out(state);
    add_exits(state);
    add_turns(state);
    add_collectives(state);
    sort_points(state);
    if (state->points.count > POINT_BITS >> POINT_SHIFT)
        context_fail(state->function->module->context, PTX2SPV_ERROR_UNSUPPORTED, state->function->location,
                     "threads may wait for each other in more than %d places", POINT_BITS >> POINT_SHIFT);
}
