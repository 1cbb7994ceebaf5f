/* Fully unrolls a short loop of one block that indexes a local array and has a constant trip count:
 *
 *     float a[4];
 *     for (i = 0; i < 4; i++)
 *         sum += a[i];
 *
 * The indices are then constants, so opt_promote_memory can keep the array in registers. That gains so much that the
 * pass overrides "nounroll", which CUDA compilers also put on loops that they have partly unrolled. Other loops are
 * left to the driver. */
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "opt/passes.h"

enum {
    MAX_TRIPS = 32,
    MAX_UNROLLED_INSTRUCTIONS = 512
};

typedef struct unroller {
    arena *scratch;
    ir_function *function;
    ir_block block;
    uint32_t back; /* The index of the back edge among the predecessors. */
    u32_array phis;
    u32_array body;
    ir_value *current; /* For each value of the loop, its copy or constant in this trip, or IR_NO_VALUE. */
    ir_value *carried; /* For each phi, its next value. */
} unroller;

static ir_value in_this_trip(const unroller *state, ir_value value)
{
    return ir_at(state->function, value)->block == state->block ? state->current[value] : value;
}

/* Gives the phis their operands from predecessor `edge`. It takes two steps, because phis are a parallel copy. */
static void enter_trip(unroller *state, uint32_t edge)
{
    for (uint32_t i = 0; i < state->phis.count; i++)
        state->carried[i] = in_this_trip(state, ir_operand(state->function, state->phis.items[i], edge));
    for (uint32_t i = 0; i < state->phis.count; i++)
        state->current[state->phis.items[i]] = state->carried[i];
}

static ir_value evaluate(const unroller *state, ir_value value)
{
    ir_function *function = state->function;
    const ir_instruction *instruction = ir_at(function, value);
    uint64_t operands[2] = {0};
    if (!ir_op_is_integer(instruction->op))
        return IR_NO_VALUE;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        ir_value operand = in_this_trip(state, ir_operand(function, value, i));
        if (!ir_is_constant(function, operand))
            return IR_NO_VALUE;
        operands[i] = ir_at(function, operand)->immediate;
    }
    return ir_constant(
        function, instruction->type,
        ir_evaluate_integer(instruction, ir_type_of(function, ir_operand(function, value, 0)), operands));
}

/* Finds the trip count by interpreting the loop's integer operations on constants. Returns 0 if the exit condition is
 * not constant in some trip, or if the unrolled loop would be too long. */
static uint32_t count_trips(unroller *state)
{
    ir_function *function = state->function;
    bool repeats_if = ir_successor(function, state->block, 0) == state->block;
    for (uint32_t trips = 1; trips <= MAX_TRIPS && trips * state->body.count <= MAX_UNROLLED_INSTRUCTIONS; trips++) {
        enter_trip(state, trips == 1 ? !state->back : state->back);
        array_for_each (&state->body, value)
            state->current[*value] = evaluate(state, *value);
        ir_value condition = in_this_trip(state, ir_operand(function, ir_terminator(function, state->block), 0));
        if (!ir_is_constant(function, condition))
            return 0;
        if (ir_at(function, condition)->immediate != repeats_if)
            return trips;
    }
    return 0;
}

/* The copies are inserted before the original body, which stays as the last trip, so uses after the loop need no
 * change. */
static void unroll(unroller *state, uint32_t trips)
{
    ir_function *function = state->function;
    ir_builder builder = ir_builder_before(function, state->body.items[0]);
    enter_trip(state, !state->back);
    for (uint32_t trip = 1; trip < trips; trip++) {
        array_for_each (&state->body, value) {
            ir_value copy = ir_build_copy(&builder, *value);
            for (uint32_t i = 0; i < ir_at(function, copy)->operand_count; i++)
                ir_at(function, copy)->operands[i] = in_this_trip(state, ir_operand(function, copy, i));
            state->current[*value] = copy;
        }
        enter_trip(state, state->back);
    }
    array_for_each (&state->phis, phi)
        ir_replace(function, *phi, state->current[*phi]);
    ir_keep_successor(function, state->block, ir_successor(function, state->block, 0) == state->block);
    ir_at(function, ir_terminator(function, state->block))->mode = IR_PLAIN;
}

static bool is_candidate(unroller *state)
{
    const ir_function *function = state->function;
    const ir_block_data *data = ir_block_at(function, state->block);
    if (data->predecessors.count != 2 || ir_op_of(function, data->last) != IR_BRANCH)
        return false;
    state->back = ir_predecessor(function, state->block, 1) == state->block;
    if (ir_predecessor(function, state->block, state->back) != state->block)
        return false;
    bool indexes_local = false;
    state->phis.count = state->body.count = 0;
    for (ir_value value = data->first; value != data->last; value = ir_at(function, value)->next) {
        ir_op op = ir_op_of(function, value);
        if (ir_has_effect(function, value, IR_COLLECTIVE) || op == IR_CALL || op == IR_CALL_INDIRECT)
            return false;
        indexes_local |= ir_accesses_memory(function, value) && ir_at(function, value)->mode.space == IR_SPACE_LOCAL &&
                         ir_at(function, ir_operand(function, value, 0))->block == state->block;
        array_push(state->scratch, op == IR_PHI ? &state->phis : &state->body, value);
    }
    return indexes_local;
}

bool opt_unroll(const pass_context *pass, ir_function *function)
{
    unroller state = {pass_scratch(pass), function};
    uint32_t value_count = function->value_count;
    bool changed = false;
    for (state.block = 0; state.block < function->blocks.count; state.block++) {
        if (!is_candidate(&state))
            continue;
        if (!state.current)
            state.current = arena_new_array(state.scratch, ir_value, value_count);
        state.carried = arena_new_array(state.scratch, ir_value, state.phis.count);
        uint32_t trips = count_trips(&state);
        if (trips)
            unroll(&state, trips);
        changed |= trips > 0;
    }
    arena_destroy(state.scratch);
    return changed;
}
