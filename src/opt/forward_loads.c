/* Replaces a load by the value that a store, or an earlier load, has of the same bytes. Where every path into a block
 * has such a store, the value is a phi. A pointer that went through memory can then be followed like any other. */
#include "analysis/memory_ssa.h"
#include "ir/builder.h"
#include "opt/passes.h"

enum {
    MAX_STEPS = 128, /* For each search, which keeps the pass linear. */
    MAX_PHI_OPERANDS = 8,
    MAX_PIECES = IR_MAX_TYPE_BITS / 8
};

#define SEVERAL UINT32_MAX
#define NOT_FOUND (UINT32_MAX - 1)

typedef struct forwarder {
    arena *scratch;
    ir_function *function;
    memory_ssa ssa;
    uint32_t *visits; /* For each node: the last search that came to it. */
    uint32_t search;
    map known; /* From a known_key to the last value that was found for it. */
} forwarder;

typedef struct known_key {
    uint32_t node;
    ir_value base;
    int64_t offset;
    uint32_t size;
    uint32_t space;
} known_key;

static memory_range stored_range(const forwarder *state, const memory_node *def)
{
    return memory_range_of(state->function, def->instruction);
}

static uint32_t skip_other_stores(const forwarder *state, uint32_t node, memory_range range, uint32_t *steps)
{
    const memory_node *nodes = state->ssa.nodes.items;
    while (nodes[node].kind == MEMORY_DEF && ++*steps < MAX_STEPS &&
           !memory_may_overlap(stored_range(state, &nodes[node]), range))
        node = nodes[node].previous;
    return node;
}

/* Above a phi, the address must be the same as below it. */
static bool can_pass(const forwarder *state, const memory_node *node, memory_range range)
{
    ir_block home = ir_at(state->function, range.base)->block;
    return node->kind == MEMORY_PHI &&
           (home == IR_NO_BLOCK || (home != node->block && cfg_dominates(&state->ssa.dominators, home, node->block)));
}

/* The one node that last changes the range on every path to `start`, leaving out the paths from phi `known`. */
static uint32_t find_only_source(forwarder *state, uint32_t start, uint32_t known, memory_range range)
{
    uint32_t stack[MAX_STEPS] = {start};
    uint32_t depth = 1;
    uint32_t steps = 0;
    uint32_t source = NOT_FOUND;
    state->search++;
    while (depth) {
        uint32_t index = skip_other_stores(state, stack[--depth], range, &steps);
        const memory_node *node = &state->ssa.nodes.items[index];
        if (state->visits[index] == state->search)
            continue;
        state->visits[index] = state->search;
        if (index == known || !can_pass(state, node, range)) {
            if (source != NOT_FOUND)
                return SEVERAL;
            source = index;
            continue;
        }
        uint32_t count = cfg_length(&state->ssa.graph.predecessors, node->block);
        if ((steps += count) >= MAX_STEPS)
            return SEVERAL;
        for (uint32_t i = 0; i < count; i++)
            stack[depth++] = node->operands[i];
    }
    return source;
}

static bool is_covering_store(const forwarder *state, uint32_t node, memory_range range)
{
    return node < NOT_FOUND && state->ssa.nodes.items[node].kind == MEMORY_DEF &&
           memory_covers(stored_range(state, &state->ssa.nodes.items[node]), range) &&
           (range.offset - stored_range(state, &state->ssa.nodes.items[node]).offset) % range.size == 0;
}

static ir_value read_store(const forwarder *state, ir_builder *builder, uint32_t node, memory_range range, ir_type type)
{
    const memory_node *def = &state->ssa.nodes.items[node];
    memory_range stored = stored_range(state, def);
    ir_value pieces[MAX_PIECES];
    ir_build_split(builder, ir_operand(state->function, def->instruction, 1), pieces, stored.size / range.size);
    return ir_build_bitcast(builder, type, pieces[(range.offset - stored.offset) / range.size]);
}

static ir_value merge_stores(forwarder *state, uint32_t node, memory_range range, ir_type type)
{
    const memory_node *phi = &state->ssa.nodes.items[node];
    uint32_t count = cfg_length(&state->ssa.graph.predecessors, phi->block);
    uint32_t sources[MAX_PHI_OPERANDS];
    if (!can_pass(state, phi, range) || count > MAX_PHI_OPERANDS)
        return IR_NO_VALUE;
    for (uint32_t i = 0; i < count; i++) {
        sources[i] = find_only_source(state, phi->operands[i], node, range);
        if (sources[i] != node && !is_covering_store(state, sources[i], range))
            return IR_NO_VALUE;
    }
    ir_builder builder = ir_builder_before(state->function, ir_terminator(state->function, phi->block));
    ir_value merged = ir_build_phi(&builder, phi->block, type);
    for (uint32_t i = 0; i < count; i++) {
        builder = ir_builder_for_operand(state->function, merged, i);
        ir_at(state->function, merged)->operands[i] =
            sources[i] == node ? merged : read_store(state, &builder, sources[i], range, type);
    }
    return merged;
}

static ir_value find_value(forwarder *state, ir_value load)
{
    ir_function *function = state->function;
    const ir_instruction *instruction = ir_at(function, load);
    ir_builder builder = ir_builder_before(function, load);
    memory_range range = memory_range_of(function, load);
    uint32_t steps = 0;
    uint32_t nearest = skip_other_stores(state, state->ssa.versions[load], range, &steps);
    uint32_t source = find_only_source(state, nearest, NOT_FOUND, range);
    if (is_covering_store(state, source, range))
        return read_store(state, &builder, source, range, instruction->type);
    known_key key = {source < NOT_FOUND ? source : nearest, range.base, range.offset, range.size,
                     instruction->mode.space};
    uint32_t *known = map_slot(state->scratch, &state->known, &key, sizeof key);
    if (*known && cfg_dominates(&state->ssa.dominators, ir_at(function, *known)->block, instruction->block))
        return ir_build_bitcast(&builder, instruction->type, *known);
    ir_value merged = source == SEVERAL ? merge_stores(state, nearest, range, instruction->type) : IR_NO_VALUE;
    return *known = merged ? merged : load;
}

bool opt_forward_loads(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    ir_sort_blocks(function);
    forwarder state = {scratch, function, build_memory_ssa(scratch, function)};
    state.visits = arena_new_array(scratch, uint32_t, state.ssa.nodes.count);
    const uint32_t *preorder = cfg_preorder(scratch, &state.ssa.dominators);
    bool changed = false;
    for (uint32_t i = 0; i < state.ssa.dominators.count; i++) {
        ir_for_each_instruction (function, preorder[i], value) {
            if (ir_op_of(function, value) != IR_LOAD || !is_plain_access(function, value))
                continue;
            ir_value found = find_value(&state, value);
            ir_replace(function, value, found);
            changed |= found != value;
        }
    }
    arena_destroy(scratch);
    return changed;
}
