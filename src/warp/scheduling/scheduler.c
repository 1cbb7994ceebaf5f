/* Builds the scheduler of a warp, and the copy of the region that it runs. Each thread is a coroutine, which stops at
 * every point (region.h) and comes back to this loop:
 *
 *     for (;;) {
 *         least = the least key of the warp;
 *         if (all lanes have left, or are at a barrier) break;
 *         if (only deferred lanes remain) make them ready;
 *         if (least has a request) serve the lanes that have the same, or defer them if a member is missing;
 *         if (this lane is ready at the point of least) run it to its next point;
 *     }
 *
 * Points are numbered in the linear order, so the lanes that are furthest behind run first. They catch up with the
 * others where they would have in lockstep, and stay in step. A lane that spins, or whose collective lacks a member, is
 * deferred until no other can run, so that every lane gets its turn.
 *
 * If no lane can run at all, the first collective goes ahead with the lanes that it has. Such a program is not legal,
 * but many a one names lanes that never come. */
#include "warp/scheduling/region.h"

static uint32_t request_of(const region *state, const point *which)
{
    if (which->kind != POINT_EXCHANGE)
        return which->kind == POINT_BARRIER ? REQUEST_BARRIER : which->kind == POINT_MATRIX ? REQUEST_WHOLE_WARP : 0;
    const ir_instruction *own = ir_at(state->function, which->instruction);
    uint32_t index = 0;
    while (ir_op_of(state->function, state->exchanges.items[index]) != own->op ||
           ir_at(state->function, state->exchanges.items[index])->mode.kind != own->mode.kind)
        index++;
    return FIRST_EXCHANGE_REQUEST + index;
}

static void pass_operands(const region *state, ir_builder *builder, ir_value collective)
{
    ir_function *function = state->function;
    ir_value mask = member_mask_of(function, collective);
    ir_build_set(builder, state->mask, mask ? mask : word_constant(builder, 0));
    for (uint32_t i = 0; i + 1 < ir_at(function, collective)->operand_count; i++) {
        ir_value operand = ir_operand(function, collective, i);
        bool is_predicate = ir_type_of(function, operand) == IR_PRED;
        ir_build_set(builder, state->operands[i], is_predicate ? build_one_if(builder, operand) : operand);
    }
}

/* A thread that has once spun for long is likely to do so again. */
static ir_value defer_if_spun(const region *state, ir_builder *builder, const point *which, ir_value key)
{
    ir_value has_spun = ir_build_get(builder, which->has_spun);
    if (which->patience == state->working_patience) {
        ir_value patience = ir_build_get(builder, which->patience);
        ir_build_set(builder, which->patience, ir_build_select(builder, has_spun, word_constant(builder, 0), patience));
    }
    return ir_build_select(builder, has_spun, ir_build_with_constant(builder, IR_OR, key, RANK_DEFERRED), key);
}

/* Before sm_70, lanes at a barrier do not wait for the others, but arrive for the warp when their turn comes. */
void build_stop(const region *state, ir_builder *builder, const point *which, ir_value instruction)
{
    uint32_t rank = which->kind == POINT_EXIT                                 ? RANK_LEFT
                    : which->kind == POINT_BARRIER && !is_before_sm_70(state) ? RANK_AT_BARRIER
                                                                              : RANK_READY;
    ir_value key = word_constant(builder, rank | number_of(state, which) << POINT_SHIFT |
                                              request_of(state, which) << REQUEST_SHIFT);
    ir_build_set(builder, state->key, which->has_spun == CFG_NONE ? key : defer_if_spun(state, builder, which, key));
    if (which->kind == POINT_EXCHANGE)
        pass_operands(state, builder, instruction);
    else if (which->kind == POINT_MATRIX)
        ir_build_set(builder, state->mask, word_constant(builder, IR_FULL_WARP));
    build_save(state, builder, which);
}

typedef struct copier {
    region *state;
    ir_block round;
    ir_block *blocks; /* For each of the region's blocks and values: its copy. */
    ir_value *values;
    point **point_in; /* For each block. */
} copier;

static ir_value copy_instruction(const copier *copy, ir_builder *builder, ir_value value)
{
    ir_function *function = builder->function;
    builder->location = ir_at(function, value)->location;
    ir_value added = copy->values[value] = ir_build_copy(builder, value);
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (is_inside(copy->state, ir_at(function, operand)->block))
            ir_at(function, added)->operands[i] = copy->values[operand];
    }
    return added;
}

/* Ends the current block with a stop, and leaves the cursor where the thread resumes. Of the point's instruction only a
 * jump stays, or a barrier that orders the accesses of a subgroup. In memory, each round has barriers enough. */
static void copy_point(const copier *copy, ir_builder *builder, point *which)
{
    const region *state = copy->state;
    ir_function *function = state->function;
    bool is_jump = ir_op_of(function, which->instruction) == IR_JUMP;
    ir_value own = is_jump ? IR_NO_VALUE : copy_instruction(copy, builder, which->instruction);
    build_stop(state, builder, which, own);
    if (own)
        ir_remove(function, own);
    ir_build_jump(builder, copy->round);
    if (which->kind == POINT_EXIT)
        return;
    builder->block = which->resume = ir_add_block(function, "resume");
    build_restore(builder, which);
    if (ir_type_of(function, which->instruction) != IR_VOID)
        copy->values[which->instruction] = ir_build_get(builder, state->result);
    else if (is_jump || (which->kind == POINT_IN_STEP && state->lowering->mode != WARP_IN_MEMORY))
        ir_build_copy(builder, which->instruction);
}

static void copy_block(const copier *copy, ir_block block)
{
    ir_function *function = copy->state->function;
    point *own = copy->point_in[block];
    ir_builder builder =
        ir_builder_at_end(function, copy->blocks[block], ir_at(function, ir_terminator(function, block))->location);
    ir_for_each_instruction (function, block, value) {
        if (own && value == own->instruction)
            copy_point(copy, &builder, own);
        else
            copy_instruction(copy, &builder, value);
    }
    for (uint32_t i = 0; (!own || own->kind != POINT_EXIT) && i < ir_block_at(function, block)->successors.count; i++)
        ir_add_edge(function, builder.block, copy->blocks[ir_successor(function, block, i)]);
}

static void copy_region(region *state, ir_block round)
{
    ir_function *function = state->function;
    uint32_t count = state->is_inside.count;
    copier copy = {state, round, arena_new_array(state->memory, ir_block, count),
                   arena_new_array(state->memory, ir_value, function->value_count),
                   arena_new_array(state->memory, point *, count)};
    array_for_each (&state->points, each)
        copy.point_in[each->block] = each;
    for (ir_block block = 0; block < count; block++) {
        if (is_inside(state, block))
            copy.blocks[block] = ir_add_block(function, ir_block_at(function, block)->name);
    }
    for (ir_block block = 0; block < count; block++) {
        if (is_inside(state, block))
            copy_block(&copy, block);
    }
}

/* One round of the scheduler's loop. */
typedef struct scheduling_round {
    const region *state;
    ir_builder *builder;
    ir_value team; /* The member mask of its own collectives. */
    ir_value least;
    ir_value request; /* The bits of that in `least`. */
} scheduling_round;

static ir_value is_requested(const scheduling_round *now, uint32_t request)
{
    return ir_build_compare_constant(now->builder, IR_EQUAL, now->request, request << REQUEST_SHIFT);
}

/* Whether a key has the same `bits` as the least. */
static ir_value agrees(const scheduling_round *now, ir_value key, ir_value bits)
{
    ir_builder *builder = now->builder;
    ir_value difference = ir_build_binary(builder, IR_AND, ir_build_binary(builder, IR_XOR, key, now->least), bits);
    return ir_build_compare_constant(builder, IR_EQUAL, difference, 0);
}

/* The bits of their keys in which lanes must agree to be served together. IR_ACTIVE_MASK is for the lanes at one
 * instruction, and before sm_70 so is everything. */
static ir_value partner_bits(const scheduling_round *now)
{
    const region *state = now->state;
    ir_value with_point = word_constant(now->builder, REQUEST_BITS | POINT_BITS);
    ir_value bits = is_before_sm_70(state) ? with_point : word_constant(now->builder, REQUEST_BITS);
    for (uint32_t i = 0; i < state->exchanges.count; i++) {
        if (ir_op_of(state->function, state->exchanges.items[i]) == IR_ACTIVE_MASK)
            bits = ir_build_select(now->builder, is_requested(now, FIRST_EXCHANGE_REQUEST + i), with_point, bits);
    }
    return bits;
}

static void run_exchange(const scheduling_round *now, uint32_t index)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    ir_block after = build_if(builder, is_requested(now, FIRST_EXCHANGE_REQUEST + index));
    ir_instruction model = *ir_at(state->function, state->exchanges.items[index]);
    ir_value operands[MAX_EXCHANGE_OPERANDS + 1];
    for (uint32_t i = 0; i + 1 < model.operand_count; i++)
        operands[i] = ir_build_get(builder, state->operands[i]);
    if (model.op == IR_BALLOT)
        operands[0] = ir_build_compare_constant(builder, IR_NOT_EQUAL, operands[0], 0);
    if (model.operand_count)
        operands[model.operand_count - 1] =
            state->has_masks ? ir_build_get(builder, state->mask) : word_constant(builder, IR_FULL_WARP);
    ir_value result = ir_build(builder, model.op, model.type, model.mode, operands, model.operand_count);
    if (model.type != IR_VOID)
        ir_build_set(builder, state->result, result);
    build_next(builder, after);
}

/* Whether the least key's collective has all its members that may still come. Narrows `is_partner` to the lanes that
 * have the same mask. */
static ir_value has_all_members(const scheduling_round *now, ir_value key, ir_value *is_partner)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    ir_value members = word_constant(builder, IR_FULL_WARP);
    if (state->has_masks) {
        ir_value own = ir_build_get(builder, state->mask);
        members = build_broadcast(builder, own, ir_build_with_constant(builder, IR_AND, now->least, WARP_SIZE - 1),
                                  now->team);
        *is_partner = ir_build_binary(builder, IR_AND, *is_partner, ir_build_compare(builder, IR_EQUAL, own, members));
    }
    ir_value may_come = ir_build_compare_constant(builder, IR_LESS, key, RANK_AT_BARRIER);
    ir_value is_elsewhere = ir_build_binary(builder, IR_AND, may_come, ir_build_unary(builder, IR_NOT, *is_partner));
    ir_value missing = build_within_mask(builder, ir_build_ballot(builder, is_elsewhere, now->team), members);
    return ir_build_compare_constant(builder, IR_EQUAL, missing, 0);
}

/* `is_stalled` is a variable, which stays true only if no lane is served. */
static void serve_request(const scheduling_round *now, ir_value must_serve, uint32_t is_stalled)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    ir_value key = ir_build_get(builder, state->key);
    ir_value is_partner = agrees(now, key, partner_bits(now));
    ir_value serves = ir_constant(state->function, IR_PRED, true);
    if (!is_before_sm_70(state))
        serves = ir_build_binary(builder, IR_OR, has_all_members(now, key, &is_partner), must_serve);
    ir_value served = ir_build_with_constant(builder, IR_AND, key, POINT_BITS);
    ir_value deferred = ir_build_with_constant(builder, IR_OR, key, RANK_DEFERRED);
    ir_value next = ir_build_select(builder, serves, served, deferred);
    ir_build_set(builder, state->key, ir_build_select(builder, is_partner, next, key));
    ir_value stays = ir_build_get(builder, is_stalled);
    ir_build_set(builder, is_stalled, ir_build_binary(builder, IR_AND, stays, ir_build_unary(builder, IR_NOT, serves)));
    ir_block after = build_if(builder, ir_build_binary(builder, IR_AND, is_partner, serves));
    for (uint32_t i = 0; i < state->exchanges.count; i++)
        run_exchange(now, i);
    build_next(builder, after);
}

/* Makes the deferred lanes ready if no other is. Returns whether that happens for the second time with no lane having
 * run in between, so that none ever will. */
static ir_value wake_deferred(const scheduling_round *now, uint32_t is_stalled)
{
    ir_builder *builder = now->builder;
    ir_value wakes = ir_build_compare_constant(builder, IR_GREATER | IR_EQUAL, now->least, RANK_DEFERRED);
    ir_value key = ir_build_get(builder, now->state->key);
    ir_value is_woken =
        ir_build_binary(builder, IR_AND, wakes, ir_build_compare_constant(builder, IR_LESS, key, RANK_AT_BARRIER));
    ir_value ready = ir_build_with_constant(builder, IR_AND, key, ~RANK_DEFERRED);
    ir_build_set(builder, now->state->key, ir_build_select(builder, is_woken, ready, key));
    ir_value was_stalled = ir_build_get(builder, is_stalled);
    ir_value stalls = ir_build_binary(builder, IR_OR, was_stalled, wakes);
    ir_value has_request = ir_build_compare_constant(builder, IR_NOT_EQUAL, now->request, REQUEST_NONE);
    ir_build_set(builder, is_stalled, ir_build_binary(builder, IR_AND, stalls, has_request));
    return ir_build_binary(builder, IR_AND, was_stalled, wakes);
}

static void resume_least(const scheduling_round *now, ir_block header)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    ir_block *targets = arena_new_array(state->memory, ir_block, state->first_exit + 1);
    for (uint32_t i = 0; i < state->first_exit; i++)
        targets[i] = state->points.items[i].resume;
    targets[state->first_exit] = header;
    ir_value chosen = ir_build_with_constant(builder, IR_AND, now->least, POINT_BITS);
    ir_value runs = ir_build_compare(builder, IR_EQUAL, ir_build_get(builder, state->key), chosen);
    ir_value number = ir_build_with_constant(builder, IR_USHR, chosen, POINT_SHIFT);
    ir_build_switch(builder, ir_build_select(builder, runs, number, word_constant(builder, state->first_exit)), targets,
                    state->first_exit + 1);
}

static bool has_requests(const region *state)
{
    array_for_each (&state->points, each) {
        if (each->kind == POINT_EXCHANGE || each->kind == POINT_MATRIX)
            return true;
    }
    return false;
}

/* Builds the loop, and leaves the cursor where no lane can run before a barrier opens. */
static void build_rounds(region *state, scheduling_round *now)
{
    ir_builder *builder = now->builder;
    uint32_t is_stalled = ir_add_variable(state->function, IR_PRED, "is_stalled");
    ir_build_set(builder, is_stalled, ir_constant(state->function, IR_PRED, false));
    ir_block header = build_new_block(builder, "round");
    copy_region(state, header);
    ir_value key = ir_build_get(builder, state->key);
    ir_value own = ir_build_binary(builder, IR_OR, key, ir_build_lane(builder));
    now->least =
        ir_build(builder, IR_WARP_REDUCE, IR_I32, (ir_mode){.kind = IR_ATOMIC_UMIN}, IR_OPERANDS(own, now->team));
    now->request = ir_build_with_constant(builder, IR_AND, now->least, REQUEST_BITS);
    ir_value goes_on = ir_build_compare_constant(builder, IR_LESS, now->least, RANK_AT_BARRIER);
    if (state->has_barriers && is_before_sm_70(state))
        goes_on = ir_build_binary(builder, IR_AND, goes_on,
                                  ir_build_unary(builder, IR_NOT, is_requested(now, REQUEST_BARRIER)));
    ir_block end = build_if(builder, goes_on);
    ir_value must_serve = wake_deferred(now, is_stalled);
    if (has_requests(state)) {
        ir_block after =
            build_if(builder, ir_build_compare_constant(builder, IR_NOT_EQUAL, now->request, REQUEST_NONE));
        serve_request(now, must_serve, is_stalled);
        build_next(builder, after);
    }
    resume_least(now, header);
    builder->block = end;
}

/* All warps come to this one barrier, whichever their lanes are at. */
static void build_barrier(const scheduling_round *now, ir_block again)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    ir_block done = build_if(builder, is_requested(now, REQUEST_BARRIER));
    ir_build(builder, IR_BARRIER, IR_VOID, IR_PLAIN, NULL, 0);
    ir_value key = ir_build_get(builder, state->key);
    ir_value is_served = agrees(now, key, partner_bits(now));
    ir_value served = ir_build_with_constant(builder, IR_AND, key, POINT_BITS);
    ir_build_set(builder, state->key, ir_build_select(builder, is_served, served, key));
    ir_build_jump(builder, again);
    builder->block = done;
}

/* In a subgroup, the ballot brings the lanes together before any enters, and those that have left come along. In memory
 * the spine of a masked region does that, and skips the scheduler if no thread enters. Other lanes may be in the middle
 * of a collective there, which a member mask keeps apart.
 *
 * A round costs more than a turn in lockstep, so a lane that only spins is deferred at once. */
void build_scheduler(region *state, ir_builder *builder)
{
    bool is_in_memory = state->lowering->mode == WARP_IN_MEMORY;
    scheduling_round now = {state, builder, word_constant(builder, IR_FULL_WARP)};
    ir_value enters = ir_build_compare_constant(builder, IR_LESS, ir_build_get(builder, state->key), RANK_LEFT);
    if (!is_in_memory)
        enters = ir_build_compare_constant(builder, IR_NOT_EQUAL, ir_build_ballot(builder, enters, now.team), 0);
    ir_block done = build_if(builder, enters);
    if (is_in_memory)
        now.team = ir_build_active_mask(builder);
    ir_build_set(builder, state->spinning_patience, word_constant(builder, 0));
    ir_value patience = ir_build_get(builder, state->working_patience);
    ir_build_set(builder, state->working_patience,
                 ir_build_with_constant(builder, IR_UMIN, patience, PATIENCE_WITH_SCHEDULED_WORK));
    ir_block again = build_new_block(builder, "scheduler");
    build_rounds(state, &now);
    if (state->has_barriers)
        build_barrier(&now, again);
    build_next(builder, done);
}
