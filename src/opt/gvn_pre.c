/* GVN-PRE: global value numbering with partial redundancy elimination, after VanDrunen and Hosking, "Value-Based
 * Partial Redundancy Elimination" (2004).
 *
 * Value numbering first removes the full redundancies (value_table.h). A backward data flow analysis then finds the
 * expressions that are anticipated at the top of each block, meaning that every path from there computes them. Where an
 * anticipated expression is available on all edges into a merge block but one, it is inserted on that edge, and a phi
 * replaces the later computations:
 *
 *     if (c) x = a * b;    // an "else" gets a * b as well
 *     y = a * b;           // becomes a phi of the two
 *
 * Loop-invariant code motion is the case where the edges that have the expression are back edges. Only pure
 * instructions move. No path gains a computation, except one that leaves a loop before it reaches a hoisted
 * invariant. */
#include "analysis/pressure.h"
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "ir/goto_join.h"
#include "opt/passes.h"
#include "opt/value_table.h"

#include <string.h>

enum {
    MAX_ANTICIPATED = 32, /* The size of a block's set. This limit and the next two keep the pass linear. */
    MAX_ROUNDS = 3,
    MAX_MERGE_EDGES = 8
};

/* Value numbers in ascending order, which puts each expression after its operands. */
typedef struct number_set {
    uint32_t count;
    uint32_t items[MAX_ANTICIPATED];
} number_set;

typedef struct eliminator {
    arena *scratch;
    ir_function *function;
    linear_order order;
    value_table table;
    u32_array *anticipated; /* For each block, the numbers anticipated at its top (ANTIC_IN in the paper). */
    uint32_t *pressure;     /* For each block. It is computed on first use, which is before any insertion. */
} eliminator;

static uint32_t position_in(const uint32_t *items, uint32_t count, uint32_t number)
{
    uint32_t position = count;
    while (position && items[position - 1] >= number)
        position--;
    return position;
}

static bool contains(const uint32_t *items, uint32_t count, uint32_t number)
{
    uint32_t position = position_in(items, count, number);
    return position < count && items[position] == number;
}

static void add(number_set *set, uint32_t number)
{
    if (set->count == MAX_ANTICIPATED || contains(set->items, set->count, number))
        return;
    uint32_t position = set->count++;
    for (; position && set->items[position - 1] > number; position--)
        set->items[position] = set->items[position - 1];
    set->items[position] = number;
}

static uint32_t operand_count(const eliminator *state, uint32_t number)
{
    return ir_at(state->function, state->table.classes.items[number].model)->operand_count;
}

/* The leader of a number, if that is a phi of `block`. Otherwise IR_NO_VALUE. */
static ir_value phi_for(const eliminator *state, uint32_t number, ir_block block)
{
    ir_value leader = value_leader(&state->table, number, block);
    const ir_instruction *instruction = ir_at(state->function, leader);
    return instruction->op == IR_PHI && instruction->block == block ? leader : IR_NO_VALUE;
}

static bool is_available_at_top(const eliminator *state, uint32_t number, ir_block block)
{
    ir_value leader = value_leader(&state->table, number, block);
    return leader && (ir_at(state->function, leader)->block != block || ir_op_of(state->function, leader) == IR_PHI);
}

/* Phi translation: gives each expression that is anticipated in `block` its number at the end of predecessor `edge`.
 *
 *     %x = phi i32 [left: %a], [right: %b]
 *     %y = mul i32 %x, %k    // on the edge from `left`, this is %a * %k
 *
 * A translated expression that has no number yet gets one only with `adds`, and is otherwise 0. The data flow analysis
 * does not add any, because following such expressions up through every phi would cost far more than it finds. */
static void phi_translate(eliminator *state, ir_block block, uint32_t edge, bool adds, uint32_t *translated)
{
    const u32_array *set = &state->anticipated[block];
    bool has_phis = ir_op_of(state->function, ir_block_at(state->function, block)->first) == IR_PHI;
    for (uint32_t i = 0; i < set->count; i++) {
        value_class expression = state->table.classes.items[set->items[i]];
        bool differs = false;
        bool exists = true;
        for (uint32_t k = 0; has_phis && k < operand_count(state, set->items[i]); k++) {
            uint32_t operand = expression.operands[k];
            ir_value phi = state->table.classes.items[operand].is_leaf ? phi_for(state, operand, block) : IR_NO_VALUE;
            if (phi)
                expression.operands[k] = value_number(&state->table, ir_operand(state->function, phi, edge));
            else if (contains(set->items, i, operand))
                expression.operands[k] = translated[position_in(set->items, i, operand)];
            differs |= expression.operands[k] != operand;
            exists &= expression.operands[k] != 0;
        }
        if (!differs)
            translated[i] = set->items[i];
        else
            translated[i] = exists ? value_number_with(&state->table, expression.model, expression.operands, adds) : 0;
    }
}

static bool leaves_loop(const eliminator *state, ir_block from, ir_block to)
{
    return !cfg_loop_contains(&state->order.forest, state->order.forest.innermost[from], to);
}

/* Whether an expression may run on a path that did not compute it. A builtin, or a native conversion from float to
 * integer, may rely on the branch above it to keep out the inputs that it cannot handle. */
static bool can_speculate(const eliminator *state, uint32_t number)
{
    const ir_instruction *model = ir_at(state->function, state->table.classes.items[number].model);
    bool is_partial = model->op == IR_FLOAT_TO_SIGNED || model->op == IR_FLOAT_TO_UNSIGNED;
    return model->op != IR_BUILTIN && !(is_partial && model->mode.flags & IR_NATIVE);
}

/* The expressions anticipated at the end of a block (ANTIC_OUT): the intersection of its successors' translated sets. A
 * loop is expected to iterate, so its exit edges are left out. Otherwise nothing would be hoisted from this:
 *
 *     while (i < n)
 *         out[i++] = a * b;
 */
static number_set anticipated_after(eliminator *state, ir_block block)
{
    number_set common = {0};
    const ir_edge_array *successors = &ir_block_at(state->function, block)->successors;
    bool has_exit = false;
    array_for_each (successors, edge) {
        has_exit |= leaves_loop(state, block, edge->block);
        if (!leaves_loop(state, block, edge->block) && !state->anticipated[edge->block].count)
            return common;
    }
    bool is_first = true;
    array_for_each (successors, edge) {
        if (leaves_loop(state, block, edge->block))
            continue;
        uint32_t translated[MAX_ANTICIPATED];
        phi_translate(state, edge->block, edge->index, false, translated);
        number_set kept = {0};
        for (uint32_t i = 0; i < state->anticipated[edge->block].count; i++) {
            if (!translated[i])
                continue;
            if (is_first ? !has_exit || can_speculate(state, translated[i])
                         : contains(common.items, common.count, translated[i]))
                add(&kept, translated[i]);
        }
        common = kept;
        is_first = false;
    }
    return common;
}

/* Whether an expression can be partially redundant at all: the block is in a loop, the expression is also computed
 * somewhere that the block does not dominate, or an operand is a phi. This keeps the small sets for those that can. */
static bool may_be_redundant(const eliminator *state, const value_class *expression, ir_block block)
{
    if (state->order.forest.innermost[block] != CFG_NO_LOOP)
        return true;
    if (expression->leaders.count &&
        !cfg_dominates(&state->order.dominators, block, ir_at(state->function, expression->leaders.items[0])->block))
        return true;
    for (uint32_t i = 0; expression->leaders.count && i < MAX_NUMBERED_OPERANDS; i++) {
        if (ir_op_of(state->function, state->table.classes.items[expression->operands[i]].model) == IR_PHI)
            return true;
    }
    return false;
}

/* Adds an expression to a block's set if it is not available at the top of the block but could be computed there,
 * because each operand is either available or in the set. */
static void anticipate(const eliminator *state, number_set *set, uint32_t number, ir_block block)
{
    const value_class *expression = &state->table.classes.items[number];
    if (!number || expression->is_leaf || set->count == MAX_ANTICIPATED || !may_be_redundant(state, expression, block))
        return;
    for (uint32_t i = 0; i < operand_count(state, number); i++) {
        if (!contains(set->items, set->count, expression->operands[i]) &&
            !is_available_at_top(state, expression->operands[i], block))
            return;
    }
    if (!is_available_at_top(state, number, block))
        add(set, number);
}

static bool update_anticipated(eliminator *state, ir_block block)
{
    number_set after = anticipated_after(state, block);
    number_set set = {0};
    ir_for_each_instruction (state->function, block, value)
        anticipate(state, &set, state->table.numbers.items[value], block);
    for (uint32_t i = 0; i < after.count; i++)
        anticipate(state, &set, after.items[i], block);
    u32_array *known = &state->anticipated[block];
    if (set.count <= known->count)
        return false;
    *known = (u32_array){arena_copy(state->scratch, set.items, set.count * sizeof(uint32_t)), set.count};
    return true;
}

/* The sets start empty and grow, so stopping short of the fixed point is safe and only misses redundancies. Blocks are
 * visited in postorder, so another round is needed only if the set of a loop's header has grown. */
static void find_anticipated(eliminator *state)
{
    state->anticipated = arena_new_array(state->scratch, u32_array, state->function->blocks.count);
    bool grew = true;
    for (int round = 0; grew && round < MAX_ROUNDS; round++) {
        grew = false;
        for (uint32_t i = state->order.dominators.count; --i;) {
            ir_block block = state->order.dominators.order[i];
            grew |= update_anticipated(state, block) && state->order.forest.is_header[block];
        }
    }
}

/* A phi costs a register and a move. That is more than it saves for a predicate, or for an operation that the driver
 * folds into its user for free, such as a constant offset, a cast or a negation. */
static bool is_worth_a_phi(const ir_function *function, ir_value model)
{
    const ir_instruction *instruction = ir_at(function, model);
    if (instruction->op == IR_ADD && ir_is_constant(function, ir_operand(function, model, 1)))
        return false;
    return instruction->type != IR_PRED && instruction->operand_count && instruction->op != IR_BITCAST &&
           instruction->op != IR_EXTRACT && instruction->op != IR_VECTOR && instruction->op != IR_TRUNCATE &&
           instruction->op != IR_ZERO_EXTEND && instruction->op != IR_FNEG && instruction->op != IR_FABS;
}

/* Inserts an expression at the end of a block. Returns IR_NO_VALUE if an operand is not available there, or if the
 * block cannot take new code. */
static ir_value compute_at_end(eliminator *state, uint32_t number, ir_block block)
{
    ir_function *function = state->function;
    const value_class *expression = &state->table.classes.items[number];
    ir_value point = ir_insertion_point(function, block);
    if (!point || ir_block_at(function, block)->successors.count > 1)
        return IR_NO_VALUE;
    ir_value operands[MAX_NUMBERED_OPERANDS];
    ir_instruction model = *ir_at(function, expression->model);
    model.operands = operands;
    for (uint32_t i = 0; i < model.operand_count; i++) {
        operands[i] = value_leader(&state->table, expression->operands[i], block);
        if (!operands[i])
            return IR_NO_VALUE;
    }
    ir_value value = ir_create(function, &model);
    ir_insert(function, block, point, value);
    value_add_leader(&state->table, number, value);
    return value;
}

/* Makes an expression available at the top of `block`, if at most one edge lacks it and the register pressure allows.
 * `translated` holds the expression's number on each edge. An invariant needs no phi: its inserted copy dominates the
 * loop. */
static bool make_available(eliminator *state, ir_block block, uint32_t number, const uint32_t *translated)
{
    ir_function *function = state->function;
    uint32_t count = ir_block_at(function, block)->predecessors.count;
    ir_value values[MAX_MERGE_EDGES];
    uint32_t missing = count;
    bool is_invariant = state->order.forest.is_header[block];
    for (uint32_t i = 0; i < count; i++) {
        ir_block from = ir_predecessor(function, block, i);
        values[i] = value_leader(&state->table, translated[i], from);
        is_invariant &= translated[i] == number;
        if (values[i])
            continue;
        if (missing < count || cfg_is_back_edge(&state->order.forest, from, block))
            return false;
        missing = i;
    }
    ir_value model = state->table.classes.items[number].model;
    uint32_t words = register_words(ir_type_of(function, model));
    if (!is_invariant && !is_worth_a_phi(function, model))
        return false;
    if (!state->pressure)
        state->pressure = estimate_pressure(state->scratch, function, &state->order);
    if (state->pressure[block] + words > FULL_OCCUPANCY_WORDS)
        return false;
    if (missing < count &&
        !(values[missing] = compute_at_end(state, translated[missing], ir_predecessor(function, block, missing))))
        return false;
    state->pressure[block] += words;
    if (is_available_at_top(state, number, block))
        return true;
    ir_builder builder = ir_builder_at_end(function, block, ir_at(function, model)->location);
    ir_value phi = ir_build_phi(&builder, block, ir_type_of(function, model));
    for (uint32_t i = 0; i < count; i++)
        ir_at(function, phi)->operands[i] = values[i];
    value_add_leader(&state->table, number, phi);
    return true;
}

static bool eliminate_in_block(eliminator *state, ir_block block)
{
    uint32_t count = ir_block_at(state->function, block)->predecessors.count;
    const u32_array *set = &state->anticipated[block];
    if (count < 2 || count > MAX_MERGE_EDGES || !set->count)
        return false;
    uint32_t translated[MAX_MERGE_EDGES][MAX_ANTICIPATED];
    memset(translated, 0, count * sizeof *translated);
    bool is_on_some_edge = false;
    for (uint32_t edge = 0; edge < count && !is_on_some_edge; edge++) {
        phi_translate(state, block, edge, false, translated[edge]);
        ir_block from = ir_predecessor(state->function, block, edge);
        for (uint32_t i = 0; i < set->count; i++)
            is_on_some_edge |= translated[edge][i] && value_leader(&state->table, translated[edge][i], from);
    }
    if (!is_on_some_edge)
        return false;
    for (uint32_t edge = 0; edge < count; edge++)
        phi_translate(state, block, edge, true, translated[edge]);
    bool changed = false;
    for (uint32_t i = 0; i < set->count; i++) {
        uint32_t on_edges[MAX_MERGE_EDGES];
        for (uint32_t edge = 0; edge < count; edge++)
            on_edges[edge] = translated[edge][i];
        if (!is_available_at_top(state, set->items[i], block))
            changed |= make_available(state, block, set->items[i], on_edges);
    }
    return changed;
}

static void split_critical_edges(ir_function *function)
{
    ir_for_each_block (function, block) {
        uint32_t count = ir_block_at(function, block)->predecessors.count;
        for (uint32_t i = 0; count > 1 && count <= MAX_MERGE_EDGES && i < count; i++) {
            ir_edge edge = ir_block_at(function, block)->predecessors.items[i];
            if (ir_block_at(function, edge.block)->successors.count == 1)
                continue;
            ir_builder builder =
                ir_builder_at_end(function, ir_split_edge(function, edge.block, edge.index), NO_LOCATION);
            ir_build(&builder, IR_JUMP, IR_VOID, IR_PLAIN, NULL, 0);
        }
    }
}

/* Undoes split_critical_edges() wherever nothing was inserted. The blocks that it added start at `first`. */
static void rejoin_empty_edges(ir_function *function, ir_block first)
{
    for (ir_block block = first; block < function->blocks.count; block++) {
        if (ir_block_at(function, block)->first == ir_terminator(function, block))
            ir_bypass_block(function, block);
    }
    ir_sort_blocks(function);
}

bool opt_redundancy(const pass_context *pass, ir_function *function)
{
    eliminator state = {pass_scratch(pass), function};
    ir_sort_blocks(function);
    ir_block first_split = function->blocks.count;
    split_critical_edges(function);
    state.order = linear_order_find(state.scratch, function);
    state.table = value_table_build(state.scratch, function, &state.order.dominators);
    bool changed = state.table.removed_any;
    if (state.order.is_reducible && function->blocks.count > 1) {
        find_anticipated(&state);
        for (uint32_t i = 0; i < state.order.dominators.count; i++)
            changed |= eliminate_in_block(&state, state.order.dominators.order[i]);
    }
    rejoin_empty_edges(function, first_split);
    arena_destroy(state.scratch);
    return changed;
}
