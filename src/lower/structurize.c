/* Applies cfg/structurize.h to the IR. The blocks are rebuilt around the old instructions. Then values that lost their
 * dominance, the old phis and the flags all become variables, from which cfg/ssa.h makes the new phis. */
#include "lower/structurize.h"

#include "cfg/structurize.h"
#include "ir/builder.h"
#include "ir/graph.h"
#include "ir/ssa.h"

typedef struct rewrite {
    arena *scratch;
    ir_function *function;
    cfg_source source;
    cfg_structure structure;
    const ir_block_data *old_blocks;
    u32_array phis;   /* The old ones, whose operands follow the old edges until they are replaced. */
    u32_array owners; /* The old block of each. */
    cfg_ssa_problem problem;
    ARRAY(ir_variable) variables; /* The problem's. */
} rewrite;

static const cfg_node_traits *describe_blocks(arena *memory, const ir_function *function)
{
    cfg_node_traits *traits = arena_new_array(memory, cfg_node_traits, function->blocks.count);
    ir_for_each_block (function, block) {
        traits[block].is_switch = ir_op_of(function, ir_terminator(function, block)) == IR_SWITCH;
        ir_for_each_instruction (function, block, value) {
            ir_op op = ir_op_of(function, value);
            traits[block].cost++;
            if (ir_has_effect(function, value, IR_COLLECTIVE) || op == IR_CALL || op == IR_CALL_INDIRECT)
                traits[block].is_collective = true;
        }
    }
    return traits;
}

static uint32_t undefined_value(void *user, uint32_t variable)
{
    const rewrite *state = user;
    return ir_undefined(state->function, state->variables.items[variable].type);
}

static uint32_t add_phi(void *user, uint32_t variable, uint32_t block)
{
    const rewrite *state = user;
    ir_builder builder = ir_builder_before(state->function, ir_block_at(state->function, block)->first);
    ir_value phi = ir_build_phi(&builder, block, state->variables.items[variable].type);
    ir_at(state->function, phi)->name = state->variables.items[variable].name;
    return phi;
}

static void set_operand(void *user, uint32_t phi, uint32_t index, uint32_t value)
{
    ir_at(((const rewrite *)user)->function, phi)->operands[index] = value;
}

static void start_problem(rewrite *state)
{
    state->variables.count = 0;
    state->problem = cfg_routing_problem(&state->structure);
    state->problem.user = state;
    state->problem.undefined = undefined_value;
    state->problem.add_phi = add_phi;
    state->problem.set_operand = set_operand;
}

static void describe_variable(rewrite *state, ir_value model)
{
    const ir_instruction *instruction = ir_at(state->function, model);
    array_push(state->scratch, &state->variables, (ir_variable){instruction->name, instruction->type});
}

/* The old terminator stays for now even where the block will jump, since a flag may need its condition. */
static void adopt_node(rewrite *state, ir_block block, uint32_t node)
{
    ir_function *function = state->function;
    ir_block_data *data = ir_block_at(function, block);
    data->name = state->old_blocks[node].name;
    data->first = state->old_blocks[node].first;
    data->last = state->old_blocks[node].last;
    ir_for_each_instruction (function, block, value)
        ir_at(function, value)->block = block;
    ir_for_each_phi (function, block, phi) {
        array_push(state->scratch, &state->phis, phi);
        array_push(state->scratch, &state->owners, node);
    }
}

/* A guard's condition is filled in once the flags have values. */
static void add_terminator(rewrite *state, ir_block block, source_location location)
{
    const cfg_block *plan = &state->structure.blocks.items[block];
    ir_builder builder = ir_builder_at_end(state->function, block, location);
    ir_mode mode = IR_PLAIN;
    if (plan->loop_node != CFG_NONE)
        mode.flags = ir_at(state->function, state->old_blocks[plan->loop_node].last)->mode.flags & IR_NO_UNROLL;
    if (plan->ending == CFG_END_GUARD)
        ir_build(&builder, IR_BRANCH, IR_VOID, mode, IR_OPERANDS(ir_undefined(state->function, IR_PRED)));
    else
        ir_build(&builder, plan->ending == CFG_END_JUMP ? IR_JUMP : IR_UNREACHABLE, IR_VOID, mode, NULL, 0);
}

/* Edges go in before the instructions, and so before any phi that would have to grow with them. */
static void rebuild_blocks(rewrite *state)
{
    ir_function *function = state->function;
    const cfg_structure *structure = &state->structure;
    state->old_blocks =
        arena_copy(state->scratch, function->blocks.items, function->blocks.count * sizeof(ir_block_data));
    function->blocks.count = 0;
    array_reserve(function->memory, &function->blocks, structure->blocks.count);
    array_for_each (&structure->blocks, plan) {
        ir_block_data *data = ir_block_at(function, ir_add_block(function, NULL));
        data->merge = plan->merge;
        data->continue_target = plan->continue_target;
    }
    ir_for_each_block (function, block) {
        cfg_for_each (&structure->graph.successors, block, successor)
            ir_add_edge(function, block, *successor);
    }
    source_location location = function->location;
    ir_for_each_block (function, block) {
        uint32_t node = structure->blocks.items[block].node;
        if (node == CFG_NONE) {
            add_terminator(state, block, location);
        } else {
            adopt_node(state, block, node);
            location = ir_at(function, ir_terminator(function, block))->location;
        }
    }
}

typedef struct stranded_uses {
    uint32_t *variable_of; /* For each value, or CFG_NONE. */
    ARRAY(ir_value *) operands;
} stranded_uses;

static void check_operand(rewrite *state, stranded_uses *stranded, ir_value user, uint32_t index, ir_block block)
{
    ir_value value = ir_operand(state->function, user, index);
    ir_block home = ir_at(state->function, value)->block;
    if (home == IR_NO_BLOCK || cfg_dominates(&state->structure.dominators, home, block))
        return;
    uint32_t *variable = &stranded->variable_of[value];
    if (*variable == CFG_NONE) {
        *variable = cfg_route_value(state->scratch, &state->problem);
        describe_variable(state, value);
        array_push(state->scratch, &state->problem.definitions, (cfg_access){*variable, home, value});
    }
    array_push(state->scratch, &state->problem.uses, (cfg_access){*variable, block});
    array_push(state->scratch, &stranded->operands, &ir_at(state->function, user)->operands[index]);
}

/* The block that an old phi's operand comes from. */
static ir_block incoming_block(const rewrite *state, uint32_t node, uint32_t index)
{
    return state->structure.block_of[state->old_blocks[node].predecessors.items[index].block];
}

static void route_values(rewrite *state)
{
    ir_function *function = state->function;
    stranded_uses stranded = {cfg_filled(state->scratch, function->value_count, CFG_NONE)};
    start_problem(state);
    ir_for_each_block (function, block) {
        uint32_t node = state->structure.blocks.items[block].node;
        ir_for_each_instruction (function, block, user) {
            bool is_phi = ir_op_of(function, user) == IR_PHI;
            for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++)
                check_operand(state, &stranded, user, i, is_phi ? incoming_block(state, node, i) : block);
        }
    }
    if (!stranded.operands.count)
        return;
    cfg_build_ssa(state->scratch, &state->problem);
    for (uint32_t i = 0; i < stranded.operands.count; i++)
        *stranded.operands.items[i] = state->problem.uses.items[i].value;
}

static ir_value assigned_value(rewrite *state, const cfg_assignment *assignment)
{
    ir_function *function = state->function;
    ir_type type = state->variables.items[assignment->flag].type;
    ir_value if_true = ir_constant(function, type, assignment->if_true);
    if (assignment->if_true == assignment->if_false)
        return if_true;
    ir_value branch = ir_terminator(function, assignment->block);
    ir_value condition = ir_operand(function, branch, 0);
    ir_builder builder = ir_builder_before(function, branch);
    if (type == IR_PRED)
        return assignment->if_true ? condition : ir_build_unary(&builder, IR_NOT, condition);
    return ir_build_select(&builder, condition, if_true, ir_constant(function, type, assignment->if_false));
}

static void complete_guard(rewrite *state, ir_block block, ir_value flag)
{
    cfg_guard guard = state->structure.blocks.items[block].guard;
    ir_value branch = ir_terminator(state->function, block);
    ir_builder builder = ir_builder_before(state->function, branch);
    if (guard.flag == CFG_SELECTOR && guard.count == 1) {
        flag = ir_build_compare_constant(&builder, IR_EQUAL, flag, guard.first);
    } else if (guard.flag == CFG_SELECTOR) {
        ir_value offset = ir_build_with_constant(&builder, IR_SUB, flag, guard.first);
        flag = ir_build_compare_constant(&builder, IR_LESS, offset, guard.count);
    }
    ir_at(state->function, branch)->operands[0] = flag;
}

static void add_phi_variable(rewrite *state, ir_value phi, uint32_t node)
{
    uint32_t variable = cfg_route_phi(state->scratch, &state->problem, &state->structure, node);
    describe_variable(state, phi);
    for (uint32_t i = 0; i < ir_at(state->function, phi)->operand_count; i++) {
        cfg_access definition = {variable, incoming_block(state, node, i), ir_operand(state->function, phi, i)};
        array_push(state->scratch, &state->problem.definitions, definition);
    }
    array_push(state->scratch, &state->problem.uses, (cfg_access){variable, state->structure.block_of[node]});
}

static void route_phis_and_flags(rewrite *state)
{
    cfg_ssa_problem *problem = &state->problem;
    start_problem(state);
    cfg_route_flags(state->scratch, problem, &state->structure);
    for (uint32_t flag = 0; flag < state->structure.flag_count; flag++)
        array_push(state->scratch, &state->variables,
                   flag == CFG_SELECTOR ? (ir_variable){"next", IR_I32} : (ir_variable){"go", IR_PRED});
    for (uint32_t i = 0; i < problem->definitions.count; i++)
        problem->definitions.items[i].value = assigned_value(state, &state->structure.assignments.items[i]);
    uint32_t guard_count = problem->uses.count;
    for (uint32_t i = 0; i < state->phis.count; i++)
        add_phi_variable(state, state->phis.items[i], state->owners.items[i]);
    cfg_build_ssa(state->scratch, problem);
    for (uint32_t i = 0; i < guard_count; i++)
        complete_guard(state, problem->uses.items[i].node, problem->uses.items[i].value);
    for (uint32_t i = 0; i < state->phis.count; i++)
        ir_replace(state->function, state->phis.items[i], problem->uses.items[guard_count + i].value);
}

static void turn_folded_branches_into_jumps(const rewrite *state)
{
    ir_for_each_block (state->function, block) {
        if (state->structure.blocks.items[block].ending != CFG_END_JUMP)
            continue;
        ir_instruction *terminator = ir_at(state->function, ir_terminator(state->function, block));
        terminator->op = IR_JUMP;
        terminator->operand_count = 0;
        terminator->mode.flags &= IR_NO_UNROLL;
    }
}

static uint32_t structurize_within(ir_function *function, uint32_t max_depth)
{
    ir_promote_variables(function);
    ir_sort_blocks(function);
    rewrite state = {arena_create_child(function->memory), function};
    state.source.graph = ir_graph(state.scratch, function);
    state.source.traits = describe_blocks(state.scratch, function);
    state.source.max_depth = max_depth;
    state.structure = cfg_structurize(state.scratch, &state.source);
    if (state.structure.too_deep != CFG_NONE)
        context_fail(function->module->context, PTX2SPV_ERROR_UNSUPPORTED,
                     ir_at(function, ir_terminator(function, state.structure.too_deep))->location,
                     "loops and branches nest more than %u deep here, which is the most that the target allows",
                     max_depth);
    rebuild_blocks(&state);
    route_values(&state);
    route_phis_and_flags(&state);
    turn_folded_branches_into_jumps(&state);
    function->structured = true;
    arena_destroy(state.scratch);
    return state.structure.depth;
}

uint32_t ir_structurize(ir_function *function)
{
    return structurize_within(function, CFG_SPIRV_MAX_DEPTH);
}

bool lower_structurize(compilation *unit)
{
    array_for_each (&unit->module->functions, function) {
        if (*function)
            structurize_within(*function, unit->options.target.max_nesting);
    }
    return true;
}
