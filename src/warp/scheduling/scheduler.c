/* Builds the scheduler of a warp, to which a thread comes back at every point (region.h):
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

/* One round of the scheduler's loop. */
typedef struct scheduling_round {
    const region *state;
    ir_builder *builder;
    ir_value least;
    ir_value request; /* The bits of that in `least`. */
} scheduling_round;

static bool has_board(const region *state)
{
    return state->lowering->mode == WARP_IN_MEMORY;
}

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
    ir_value bits = has_one_counter(state) ? with_point : word_constant(now->builder, REQUEST_BITS);
    for (uint32_t i = 0; i < state->exchanges.count; i++) {
        if (ir_op_of(state->function, state->exchanges.items[i]) == IR_ACTIVE_MASK)
            bits = ir_build_select(now->builder, is_requested(now, FIRST_EXCHANGE_REQUEST + i), with_point, bits);
    }
    return bits;
}

static void run_exchange(const scheduling_round *now, uint32_t index, ir_value partners)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    ir_block after = build_if(builder, is_requested(now, FIRST_EXCHANGE_REQUEST + index));
    ir_instruction model = *ir_at(state->function, state->exchanges.items[index]);
    ir_value operands[MAX_EXCHANGE_OPERANDS + 1] = {0};
    for (uint32_t i = 0; i + 1 < model.operand_count; i++)
        operands[i] = ir_build_get(builder, state->operands[i]);
    if (model.op == IR_BALLOT)
        operands[0] = ir_build_compare_constant(builder, IR_NOT_EQUAL, operands[0], 0);
    if (model.operand_count)
        operands[model.operand_count - 1] =
            state->has_masks ? ir_build_get(builder, state->mask) : word_constant(builder, IR_FULL_WARP);
    ir_value collective = ir_build(builder, model.op, model.type, model.mode, operands, model.operand_count);
    ir_value result = has_board(state) ? board_exchange(state, builder, collective, partners) : collective;
    if (has_board(state))
        ir_remove(state->function, collective);
    if (model.type != IR_VOID)
        ir_build_set(builder, state->result, result);
    build_next(builder, after);
}

/* What is asked about each lane. */
typedef struct lane_test {
    ir_value bits;    /* In which its key must agree with the least. */
    ir_value members; /* The mask that it must have, or IR_NO_VALUE for any. */
} lane_test;

static ir_value is_partner(const scheduling_round *now, const lane_test *test, ir_value key, ir_value mask)
{
    ir_value has_request = agrees(now, key, test->bits);
    return !test->members ? has_request
                          : ir_build_binary(now->builder, IR_AND, has_request,
                                            ir_build_compare(now->builder, IR_EQUAL, mask, test->members));
}

/* The lanes that are partners, or with `may_come` those that are not but may yet be. */
static ir_value find_lanes(const scheduling_round *now, const lane_test *test, bool may_come)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    lane_fold fold = has_board(state) ? fold_start(builder, 0) : (lane_fold){0};
    ir_value key = fold.lane ? board_key(state, builder, fold.lane) : ir_build_get(builder, state->key);
    ir_value mask =
        fold.lane && test->members ? board_mask(state, builder, fold.lane) : ir_build_get(builder, state->mask);
    ir_value is_found = is_partner(now, test, key, mask);
    if (may_come) {
        ir_value is_running = ir_build_compare_constant(builder, IR_LESS, key, RANK_AT_BARRIER);
        is_found = ir_build_binary(builder, IR_AND, is_running, ir_build_unary(builder, IR_NOT, is_found));
    }
    return fold.lane ? fold_lanes_if(builder, &fold, is_found)
                     : ir_build_ballot(builder, is_found, word_constant(builder, IR_FULL_WARP));
}

static ir_value mask_of_least(const scheduling_round *now)
{
    ir_builder *builder = now->builder;
    ir_value leader = ir_build_with_constant(builder, IR_AND, now->least, WARP_SIZE - 1);
    return has_board(now->state) ? board_mask(now->state, builder, leader)
                                 : build_broadcast(builder, ir_build_get(builder, now->state->mask), leader,
                                                   word_constant(builder, IR_FULL_WARP));
}

/* `is_stalled` is a variable, which stays true only if no lane is served. */
static void serve_request(const scheduling_round *now, ir_value must_serve, uint32_t is_stalled)
{
    const region *state = now->state;
    ir_builder *builder = now->builder;
    lane_test test = {partner_bits(now)};
    ir_value serves = ir_constant(state->function, IR_PRED, true);
    if (!has_one_counter(state)) {
        test.members = state->has_masks ? mask_of_least(now) : IR_NO_VALUE;
        ir_value missing = find_lanes(now, &test, true);
        missing = test.members ? ir_build_binary(builder, IR_AND, missing, test.members) : missing;
        serves = ir_build_binary(builder, IR_OR, ir_build_compare_constant(builder, IR_EQUAL, missing, 0), must_serve);
    }
    ir_value partners = has_board(state) ? find_lanes(now, &test, false) : IR_NO_VALUE;
    ir_value key = ir_build_get(builder, state->key);
    ir_value takes_part = is_partner(now, &test, key, ir_build_get(builder, state->mask));
    ir_value served = ir_build_with_constant(builder, IR_AND, key, POINT_BITS);
    ir_value deferred = ir_build_with_constant(builder, IR_OR, key, RANK_DEFERRED);
    ir_value next = ir_build_select(builder, serves, served, deferred);
    ir_build_set(builder, state->key, ir_build_select(builder, takes_part, next, key));
    ir_value stays = ir_build_get(builder, is_stalled);
    ir_build_set(builder, is_stalled, ir_build_binary(builder, IR_AND, stays, ir_build_unary(builder, IR_NOT, serves)));
    ir_block after = build_if(builder, ir_build_binary(builder, IR_AND, takes_part, serves));
    for (uint32_t i = 0; i < state->exchanges.count; i++)
        run_exchange(now, i, partners);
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

static ir_value find_least(const region *state, ir_builder *builder)
{
    if (has_board(state)) {
        board_post(state, builder);
        lane_fold fold = fold_start(builder, UINT32_MAX);
        return fold_end(builder, &fold, IR_UMIN,
                        ir_build_binary(builder, IR_OR, board_key(state, builder, fold.lane), fold.lane));
    }
    ir_value key = ir_build_get(builder, state->key);
    ir_value own = ir_build_binary(builder, IR_OR, key, ir_build_lane(builder));
    return ir_build(builder, IR_WARP_REDUCE, IR_I32, (ir_mode){.kind = IR_ATOMIC_UMIN},
                    IR_OPERANDS(own, word_constant(builder, IR_FULL_WARP)));
}

/* Builds the loop, and leaves the cursor where no lane can run before a barrier opens. */
static void build_rounds(region *state, scheduling_round *now)
{
    ir_builder *builder = now->builder;
    uint32_t is_stalled = ir_add_variable(state->function, IR_PRED, "is_stalled");
    ir_build_set(builder, is_stalled, ir_constant(state->function, IR_PRED, false));
    ir_block header = build_new_block(builder, "round");
    copy_region(state, header);
    now->least = find_least(state, builder);
    now->request = ir_build_with_constant(builder, IR_AND, now->least, REQUEST_BITS);
    ir_value goes_on = ir_build_compare_constant(builder, IR_LESS, now->least, RANK_AT_BARRIER);
    if (state->has_barriers && has_one_counter(state))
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
 * the spine of a masked region does that. */
void build_scheduler(region *state, ir_builder *builder)
{
    scheduling_round now = {state, builder};
    ir_value enters = ir_build_compare_constant(builder, IR_LESS, ir_build_get(builder, state->key), RANK_LEFT);
    if (!has_board(state))
        enters = ir_build_compare_constant(builder, IR_NOT_EQUAL,
                                           ir_build_ballot(builder, enters, word_constant(builder, IR_FULL_WARP)), 0);
    ir_block done = build_if(builder, enters);
    ir_value patience = ir_build_get(builder, state->patience);
    ir_build_set(builder, state->patience, ir_build_with_constant(builder, IR_UMIN, patience, SCHEDULED_PATIENCE));
    ir_block again = build_new_block(builder, "scheduler");
    build_rounds(state, &now);
    if (state->has_barriers)
        build_barrier(&now, again);
    build_next(builder, done);
}
