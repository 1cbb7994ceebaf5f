/* Repairs SSA form after the control flow graph has changed. A value that no longer dominates one of its uses is
 * demoted to a variable, and promoting that variable again creates the phis that are needed:
 *
 *     if (p) { x = f(); }          if (p) { x = f(); set v, x; }
 *     use(x);                =>    use(get v);
 */
#include "cfg/dominators.h"
#include "ir/builder.h"
#include "ir/graph.h"
#include "ir/ssa.h"

typedef struct repair {
    ir_function *function;
    cfg_dominators dominators;
    uint32_t *variable_of; /* For each value, or CFG_NONE. */
    uint32_t (*choose)(void *data, ir_value value);
    void *data;
} repair;

/* Returns the variable that carries `value`, and inserts its IR_SET on the first call. That goes at the end of the
 * block, where it cannot come between two phis, or between a call and its results. This is early enough, because all
 * the reads are in other blocks. */
static uint32_t variable_for(repair *state, ir_value value)
{
    ir_function *function = state->function;
    if (state->variable_of[value] == CFG_NONE) {
        const ir_instruction *definition = ir_at(function, value);
        state->variable_of[value] = state->choose(state->data, value);
        ir_builder builder = ir_builder_before(function, ir_terminator(function, definition->block));
        ir_build_set(&builder, state->variable_of[value], value);
    }
    return state->variable_of[value];
}

static void repair_operand(repair *state, ir_value user, uint32_t index)
{
    ir_function *function = state->function;
    ir_value value = ir_operand(function, user, index);
    ir_block home = ir_at(function, value)->block;
    ir_block block = ir_at(function, user)->block;
    if (ir_op_of(function, user) == IR_PHI)
        block = ir_predecessor(function, block, index);
    if (home == IR_NO_BLOCK || home == block || cfg_dominates(&state->dominators, home, block))
        return;
    uint32_t variable = variable_for(state, value);
    ir_builder builder = ir_builder_before(function, ir_first_after_phis(function, block));
    builder.location = ir_at(function, user)->location;
    ir_at(function, user)->operands[index] = ir_build_get(&builder, variable);
}

void ir_demote_undominated_values(ir_function *function, uint32_t (*choose)(void *data, ir_value value), void *data)
{
    arena *scratch = arena_create_child(function->memory);
    cfg_graph graph = ir_graph(scratch, function);
    uint32_t value_count = function->value_count;
    repair state = {function, cfg_find_dominators(scratch, &graph, IR_ENTRY_BLOCK), .choose = choose, .data = data};
    state.variable_of = cfg_filled(scratch, value_count, CFG_NONE);
    ir_for_each_value (function, user) {
        for (uint32_t i = 0; user < value_count && i < ir_at(function, user)->operand_count; i++)
            repair_operand(&state, user, i);
    }
    arena_destroy(scratch);
}

static uint32_t add_variable(void *function, ir_value value)
{
    return ir_add_variable(function, ir_type_of(function, value), ir_at(function, value)->name);
}

bool ir_repair_ssa(ir_function *function)
{
    ir_demote_undominated_values(function, add_variable, function);
    return ir_promote_variables(function);
}
