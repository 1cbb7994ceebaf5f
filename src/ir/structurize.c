/* Applies the structurizer of cfg/structurize.h to the IR. That returns a plan: a new graph, and flag variables that
 * steer control through it. This file rebuilds the blocks around the old instructions, and then creates phis for three
 * things: values that no longer dominate their uses, the flags, and the operands of the old phis. */
#include "ir/structurize.h"

#include "ir/builder.h"
#include "ir/graph.h"
#include "ir/phi_writer.h"
#include "ir/ssa.h"

typedef struct rewrite {
    arena *scratch;
    ir_function *function;
    cfg_source source;
    cfg_structure structure;
    const ir_block_data *old_blocks;
    u32_array phis; /* The old phis. Their operands keep the order of the old edges until they are replaced. */
} rewrite;

static const cfg_node_traits *describe_blocks(arena *memory, const ir_function *function)
{
    cfg_node_traits *traits = arena_new_array(memory, cfg_node_traits, function->blocks.count);
    ir_for_each_block (function, block) {
        traits[block].is_switch = ir_op_of(function, ir_terminator(function, block)) == IR_SWITCH;
        traits[block].has_phis = ir_op_of(function, ir_block_at(function, block)->first) == IR_PHI;
        ir_for_each_instruction (function, block, value) {
            ir_op op = ir_op_of(function, value);
            traits[block].cost++;
            if (ir_has_effect(function, value, IR_COLLECTIVE) || op == IR_CALL || op == IR_CALL_INDIRECT)
                traits[block].is_collective = true;
        }
    }
    return traits;
}

static ir_variable variable_like(const ir_function *function, ir_value value)
{
    return (ir_variable){ir_at(function, value)->name, ir_type_of(function, value)};
}

/* Gives a new block the instructions of an old one. The old terminator stays for now, even if the block will end in a
 * plain jump, because a flag may be assigned from its condition. */
static void adopt_node(rewrite *state, ir_block block, uint32_t node)
{
    ir_function *function = state->function;
    ir_block_data *data = ir_block_at(function, block);
    data->name = state->old_blocks[node].name;
    data->first = state->old_blocks[node].first;
    data->last = state->old_blocks[node].last;
    ir_for_each_instruction (function, block, value)
        ir_at(function, value)->block = block;
    ir_for_each_phi (function, block, phi)
        array_push(state->scratch, &state->phis, phi);
}

/* A flag test's condition is filled in once the flags have values. */
static void add_terminator(rewrite *state, ir_block block, source_location location)
{
    const cfg_block *plan = &state->structure.blocks.items[block];
    ir_builder builder = ir_builder_at_end(state->function, block, location);
    ir_mode mode = IR_PLAIN;
    if (plan->loop_node != CFG_NONE)
        mode.flags = ir_at(state->function, state->old_blocks[plan->loop_node].last)->mode.flags & IR_NO_UNROLL;
    if (plan->ending == CFG_END_FLAG_TEST)
        ir_build(&builder, IR_BRANCH, IR_VOID, mode, IR_OPERANDS(ir_undefined(state->function, IR_PRED)));
    else
        ir_build(&builder, plan->ending == CFG_END_JUMP ? IR_JUMP : IR_UNREACHABLE, IR_VOID, mode, NULL, 0);
}

/* The edges are added before the instructions, so that no phi has to grow with each new edge. */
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

/* The uses that their definitions no longer dominate. Variable v carries values[v]. */
typedef struct ssa_repair {
    cfg_ssa_problem problem;
    uint32_t *variable_of; /* For each value, or CFG_NONE. */
    u32_array values;
    ARRAY(ir_value *) operands; /* Of each use. */
} ssa_repair;

static void check_operand(const rewrite *state, ssa_repair *undominated, ir_value user, uint32_t index, ir_block block)
{
    ir_value value = ir_operand(state->function, user, index);
    ir_block home = ir_at(state->function, value)->block;
    if (home == IR_NO_BLOCK || cfg_dominates(&state->structure.dominators, home, block))
        return;
    uint32_t *variable = &undominated->variable_of[value];
    if (*variable == CFG_NONE) {
        *variable = undominated->problem.variable_count++;
        array_push(state->scratch, &undominated->values, value);
        array_push(state->scratch, &undominated->problem.definitions, (cfg_access){*variable, home, *variable});
    }
    array_push(state->scratch, &undominated->problem.uses, (cfg_access){*variable, block});
    array_push(state->scratch, &undominated->operands, &ir_at(state->function, user)->operands[index]);
}

static void find_undominated_uses(const rewrite *state, ssa_repair *undominated)
{
    const ir_function *function = state->function;
    ir_for_each_block (function, block) {
        uint32_t node = state->structure.blocks.items[block].node;
        ir_for_each_instruction (function, block, user) {
            const uint32_t *from =
                ir_op_of(function, user) == IR_PHI ? cfg_list(&state->source.graph.predecessors, node) : NULL;
            for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++)
                check_operand(state, undominated, user, i, from ? state->structure.block_of[from[i]] : block);
        }
    }
}

static void repair_undominated_uses(const rewrite *state)
{
    ir_function *function = state->function;
    ssa_repair undominated = {cfg_ssa_repair_problem(&state->structure),
                              cfg_filled(state->scratch, function->value_count, CFG_NONE)};
    find_undominated_uses(state, &undominated);
    if (!undominated.values.count)
        return;
    ir_phi_writer writer = ir_start_phis(state->scratch, function, cfg_build_ssa(state->scratch, &undominated.problem));
    writer.values = undominated.values.items;
    for (uint32_t variable = 0; variable < undominated.values.count; variable++)
        ir_write_phis(&writer, variable, variable_like(function, undominated.values.items[variable]));
    for (uint32_t i = 0; i < undominated.operands.count; i++) {
        ir_value *operand = undominated.operands.items[i];
        *operand = ir_answer_value(&writer, undominated.problem.uses.items[i].value, ir_type_of(function, *operand));
    }
}

static ir_variable flag_variable(uint32_t flag)
{
    return flag == CFG_SELECTOR ? (ir_variable){"next", IR_I32} : (ir_variable){"go", IR_PRED};
}

static ir_value assigned_value(const rewrite *state, const cfg_assignment *assignment)
{
    ir_function *function = state->function;
    ir_type type = flag_variable(assignment->flag).type;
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

static void complete_flag_test(const rewrite *state, ir_block block, ir_value flag)
{
    cfg_flag_test test = state->structure.blocks.items[block].test;
    ir_value branch = ir_terminator(state->function, block);
    ir_builder builder = ir_builder_before(state->function, branch);
    if (test.flag == CFG_SELECTOR && test.count == 1) {
        flag = ir_build_compare_constant(&builder, IR_EQUAL, flag, test.first);
    } else if (test.flag == CFG_SELECTOR) {
        ir_value offset = ir_build_with_constant(&builder, IR_SUB, flag, test.first);
        flag = ir_build_compare_constant(&builder, IR_LESS, offset, test.count);
    }
    ir_at(state->function, branch)->operands[0] = flag;
}

static void write_flags(const rewrite *state, ir_phi_writer *writer, const uint32_t *answers)
{
    const cfg_structure *structure = &state->structure;
    ir_value *assigned = arena_new_array(state->scratch, ir_value, structure->assignments.count);
    for (uint32_t i = 0; i < structure->assignments.count; i++)
        assigned[i] = assigned_value(state, &structure->assignments.items[i]);
    writer->values = assigned;
    for (uint32_t flag = 0; flag < structure->flag_count; flag++)
        ir_write_phis(writer, flag, flag_variable(flag));
    ir_for_each_block (state->function, block) {
        const cfg_block *plan = &structure->blocks.items[block];
        if (plan->ending == CFG_END_FLAG_TEST)
            complete_flag_test(state, block,
                               ir_answer_value(writer, answers[block], flag_variable(plan->test.flag).type));
    }
}

static void write_flags_and_phis(const rewrite *state)
{
    ir_function *function = state->function;
    cfg_webs webs = cfg_find_webs(state->scratch, &state->source, &state->structure);
    ir_phi_writer writer = ir_start_phis(state->scratch, function, webs.ssa);
    write_flags(state, &writer, webs.answers);
    array_for_each (&state->phis, phi) {
        const ir_instruction *old = ir_at(function, *phi);
        uint32_t node = state->structure.blocks.items[old->block].node;
        writer.values = old->operands;
        ir_write_phis(&writer, state->structure.flag_count + node, variable_like(function, *phi));
        ir_replace(function, *phi, ir_answer_value(&writer, webs.answers[old->block], old->type));
    }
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

static bool phis_differ(const ir_function *function, ir_block block, uint32_t edge, uint32_t other_edge)
{
    ir_for_each_phi (function, block, phi) {
        if (ir_operand(function, phi, edge) != ir_operand(function, phi, other_edge))
            return true;
    }
    return false;
}

/* The structurizer, like SPIR-V, treats all edges from one block to another as a single edge. In the IR, parallel edges
 * can give a phi different values, so those that do are split:
 *
 *     branch %p -> b, b                    branch %p -> b, c          c: jump -> b
 *     b: phi [a: 1], [a: 2]          =>    b: phi [a: 1], [c: 2]
 */
static void separate_parallel_edges(arena *scratch, ir_function *function)
{
    uint32_t count = function->blocks.count;
    uint32_t *latest_source = cfg_filled(scratch, count, CFG_NONE);
    uint32_t *its_first_edge = arena_new_array(scratch, uint32_t, count);
    for (ir_block block = 0; block < count; block++) {
        for (uint32_t i = 0; i < ir_block_at(function, block)->successors.count; i++) {
            ir_edge edge = ir_block_at(function, block)->successors.items[i];
            if (latest_source[edge.block] != block) {
                latest_source[edge.block] = block;
                its_first_edge[edge.block] = edge.index;
            } else if (phis_differ(function, edge.block, edge.index, its_first_edge[edge.block])) {
                source_location location = ir_at(function, ir_terminator(function, block))->location;
                ir_builder builder = ir_builder_at_end(function, ir_split_edge(function, block, i), location);
                ir_build(&builder, IR_JUMP, IR_VOID, IR_PLAIN, NULL, 0);
            }
        }
    }
}

uint32_t ir_structurize(ir_function *function, uint32_t max_depth)
{
    rewrite state = {arena_create_child(function->memory), function};
    ir_promote_variables(function);
    separate_parallel_edges(state.scratch, function);
    ir_sort_blocks(function);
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
    repair_undominated_uses(&state);
    write_flags_and_phis(&state);
    turn_folded_branches_into_jumps(&state);
    function->structured = true;
    arena_destroy(state.scratch);
    return state.structure.depth;
}
