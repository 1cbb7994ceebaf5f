/* Promotes variables to SSA values. Most reads follow a write in the same block, and one sweep over the instructions
 * resolves those. The others go to cfg_build_ssa(), which places the phis. */
#include "ir/graph.h"
#include "ir/phi_writer.h"
#include "ir/ssa.h"

/* What the sweep knows of a variable. */
typedef struct variable_state {
    ir_value value;
    uint32_t known_in;   /* The index, plus 1, of the block in which the variable is known to hold `value`. */
    uint32_t written_in; /* The index, plus 1, of the last block that wrote it. */
    uint32_t definition; /* That block's entry among the definitions. */
} variable_state;

typedef struct promotion {
    arena *scratch;
    ir_function *function;
    cfg_ssa_problem problem;
    variable_state *variables;
    u32_array written; /* The value of each definition. */
    u32_array reads;   /* The IR_GET of each use. */
} promotion;

static void sweep_get(promotion *state, ir_block block, ir_value get)
{
    uint32_t variable = (uint32_t)ir_at(state->function, get)->immediate;
    variable_state *held = &state->variables[variable];
    if (held->known_in == block + 1) {
        ir_replace(state->function, get, held->value);
        return;
    }
    held->known_in = block + 1;
    held->value = get;
    array_push(state->scratch, &state->problem.uses, (cfg_access){variable, block});
    array_push(state->scratch, &state->reads, get);
}

static void sweep_set(promotion *state, ir_block block, ir_value set)
{
    ir_function *function = state->function;
    uint32_t variable = (uint32_t)ir_at(function, set)->immediate;
    variable_state *held = &state->variables[variable];
    held->known_in = block + 1;
    held->value = ir_operand(function, set, 0);
    if (held->written_in != block + 1) {
        held->written_in = block + 1;
        held->definition = state->problem.definitions.count;
        array_push(state->scratch, &state->problem.definitions, (cfg_access){variable, block, held->definition});
        array_push(state->scratch, &state->written, IR_NO_VALUE);
    }
    state->written.items[held->definition] = held->value;
    ir_instruction *source = ir_at(function, held->value);
    if (!source->name && source->block != IR_NO_BLOCK)
        source->name = function->variables.items[variable].name;
    ir_remove(function, set);
}

static void sweep(promotion *state)
{
    ir_for_each_block (state->function, block) {
        ir_for_each_instruction (state->function, block, value) {
            ir_op op = ir_op_of(state->function, value);
            if (op == IR_GET)
                sweep_get(state, block, value);
            else if (op == IR_SET)
                sweep_set(state, block, value);
        }
    }
}

static void answer_reads(promotion *state)
{
    ir_function *function = state->function;
    cfg_graph graph = ir_graph(state->scratch, function);
    cfg_dominators dominators = cfg_find_dominators(state->scratch, &graph, IR_ENTRY_BLOCK);
    cfg_ssa_problem problem = state->problem;
    problem.graph = &graph;
    problem.dominators = &dominators;
    ir_phi_writer writer = ir_start_phis(state->scratch, function, cfg_build_ssa(state->scratch, &problem));
    writer.values = state->written.items;
    for (uint32_t variable = 0; variable < function->variables.count; variable++)
        ir_write_phis(&writer, variable, function->variables.items[variable]);
    for (uint32_t i = 0; i < state->reads.count; i++) {
        ir_value get = state->reads.items[i];
        ir_replace(function, get, ir_answer_value(&writer, problem.uses.items[i].value, ir_type_of(function, get)));
    }
}

bool ir_promote_variables(ir_function *function)
{
    if (!function->variables.count)
        return false;
    promotion state = {.scratch = arena_create_child(function->memory), .function = function};
    state.variables = arena_new_array(state.scratch, variable_state, function->variables.count);
    state.problem.variable_count = function->variables.count;
    sweep(&state);
    if (state.reads.count)
        answer_reads(&state);
    function->variables.count = 0;
    arena_destroy(state.scratch);
    return true;
}
