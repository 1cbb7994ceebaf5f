/* Rewrites a scheduled region so that lockstep can run it. The region's own code stays, and threads start in it. A
 * thread leaves it only when a member of its collective is really missing, or a loop has polled for some turns
 * (lockstep.c). It then saves its live values (frames.c) and waits at the region's end, so that the lanes which it held
 * back go on, until they too have left or finished. A scheduler then runs the rest in a second copy (scheduler.c):
 *
 *     entered = activemask;
 *     ...
 *     if (activemask != entered) { stop at point 1; goto end; }
 *     x = shfl(v);
 *     ...
 *     stop at the exit;
 *     end: if (any lane is not at the exit) run the scheduler;
 *
 * All of this is written with PTX's collectives and barriers, which the same threads always reach together. So it is
 * lowered like any other code. Where a warp lies in a subgroup it needs no barrier that the region did not have. */
#include "warp/scheduling/region.h"

#include "ir/ssa.h"

static void add_variables(region *state)
{
    ir_function *function = state->function;
    state->key = ir_add_variable(function, IR_I32, "key");
    state->mask = ir_add_variable(function, IR_I32, "members");
    for (unsigned i = 0; i < MAX_EXCHANGE_OPERANDS; i++)
        state->operands[i] = ir_add_variable(function, IR_I32, "operand");
    state->result = ir_add_variable(function, IR_I32, "result");
    state->patience = ir_add_variable(function, IR_I32, "patience");
    state->first_saved = function->variables.count;
}

/* Sends the edges from outside through a prologue and `start`. Returns a cursor before the prologue's jump. */
static ir_builder add_entry(region *state)
{
    ir_function *function = state->function;
    ir_block entry = state->plan->blocks.items[0];
    bool *is_outside = arena_new_array(state->memory, bool, ir_block_at(function, entry)->predecessors.count);
    for (uint32_t i = 0; i < ir_block_at(function, entry)->predecessors.count; i++)
        is_outside[i] = !is_inside(state, ir_predecessor(function, entry, i));
    ir_block prologue = ir_gather_edges(function, entry, is_outside);
    state->start = adopt_block(state, split_before(function, ir_terminator(function, prologue)));
    return ir_builder_before(function, ir_terminator(function, prologue));
}

/* Every variable of the scheduler is set here, so that none is live around a loop that the region lies in. */
static void build_prologue(region *state, ir_builder *builder)
{
    ir_value undefined = ir_undefined(state->function, IR_I32);
    ir_build_set(builder, state->mask, word_constant(builder, 0));
    for (unsigned i = 0; i < MAX_EXCHANGE_OPERANDS; i++)
        ir_build_set(builder, state->operands[i], undefined);
    ir_build_set(builder, state->result, undefined);
    ir_build_set(builder, state->patience, word_constant(builder, PATIENCE));
}

/* Sends each thread on to the successor at whose exit it stopped. */
static void build_exits(const region *state, ir_builder *builder, const ir_block *successors)
{
    ir_function *function = state->function;
    uint32_t count = state->points.count - state->first_exit;
    ir_block *ways = arena_new_array(state->memory, ir_block, count);
    for (uint32_t i = 0; i < count; i++) {
        ir_builder way = ir_builder_at_end(function, ways[i] = ir_add_block(function, NULL), builder->location);
        build_restore(&way, &state->points.items[state->first_exit + i]);
        ir_build_jump(&way, successors[i]);
    }
    if (count > 1) {
        ir_value bits = ir_build_with_constant(builder, IR_AND, ir_build_get(builder, state->key), POINT_BITS);
        ir_value number = ir_build_with_constant(builder, IR_USHR, bits, POINT_SHIFT);
        ir_build_switch(builder, ir_build_with_constant(builder, IR_SUB, number, state->first_exit), ways, count);
    } else if (count) {
        ir_build_jump(builder, ways[0]);
    } else {
        ir_build(builder, IR_RETURN, IR_VOID, IR_PLAIN, NULL, 0);
    }
}

void schedule_region(warp_lowering *lowering, const region_plan *plan)
{
    ir_function *function = lowering->function;
    region state = {lowering, function, arena_create_child(lowering->scratch), plan};
    array_for_each (&plan->blocks, block)
        adopt_block(&state, *block);
    add_variables(&state);
    demote_phis(&state);
    ir_builder prologue = add_entry(&state);
    find_points(&state);
    assign_frames(&state);
    build_prologue(&state, &prologue);
    ir_block *successors = arena_new_array(state.memory, ir_block, state.points.count - state.first_exit);
    for (uint32_t i = state.first_exit; i < state.points.count; i++)
        successors[i - state.first_exit] = ir_successor(function, state.points.items[i].block, 0);

    ir_builder end = ir_builder_at_end(function, ir_add_block(function, "region_end"), prologue.location);
    ir_builder builder = end;
    build_scheduler(&state, &builder);
    build_exits(&state, &builder, successors);
    end.before = ir_block_at(function, end.block)->first;
    add_ways_out(&state, &prologue, &end);
    ir_promote_variables(function);
    arena_destroy(state.memory);
}
