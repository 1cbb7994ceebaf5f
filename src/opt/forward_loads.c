/* Store-to-load forwarding and redundant load elimination, on memory SSA. A load is replaced by the value that a
 * dominating store wrote to the same bytes, or that a dominating load read from them:
 *
 *     store.shared %a, %x
 *     store.global %b, %y        // cannot alias
 *     %z = load.shared i32 %a    // becomes %x
 *
 * Where each path into a block has a store of its own, the load becomes a phi of the stored values. Besides saving the
 * load, this lets opt_infer_spaces follow a pointer that went through memory.
 *
 * Memory SSA follows one thread. But a warp stays in step over some memory, so a load there also sees what other lanes
 * have stored, with no barrier between. Such a load is replaced only if they cannot have. */
#include "analysis/lane_alias.h"
#include "analysis/memory_ssa.h"
#include "ir/builder.h"
#include "opt/passes.h"

enum {
    MAX_STEPS = 128, /* For each search, which keeps the pass linear. */
    MAX_PHI_OPERANDS = 8,
    MAX_PIECES = IR_MAX_TYPE_BITS / 8
};

/* What find_only_source() returns in place of a node. SEVERAL also means that it ran out of steps. */
#define SEVERAL UINT32_MAX
#define NOT_FOUND (UINT32_MAX - 1)

typedef struct forwarder {
    arena *scratch;
    ir_function *function;
    memory_ssa ssa;
    uint32_t *visits; /* For each node, the last search that visited it. */
    uint32_t search;
    map known; /* From a known_key to the latest load or phi that has those bytes. */
    lane_alias lanes;
    u32_array writes; /* The calls, and the stores and atomics that may be to a space in step. */
} forwarder;

/* Two loads with the same key read the same range of the same version of memory, and so the same value. */
typedef struct known_key {
    uint32_t node;
    ir_value base;
    int64_t offset;
    uint32_t size;
    uint32_t space;
} known_key;

static void list_writes(forwarder *state)
{
    const ir_function *function = state->function;
    space_set spaces = spaces_in_step(function->module) | SPACE_BIT(IR_SPACE_GENERIC);
    ir_for_each_value (function, value) {
        const ir_instruction *write = ir_at(function, value);
        if (write->op == IR_CALL || write->op == IR_CALL_INDIRECT ||
            (ir_has_effect(function, value, IR_WRITES) && spaces & SPACE_BIT(write->mode.space)))
            array_push(state->scratch, &state->writes, value);
    }
}

/* Whether another lane of the warp may write the bytes that a load reads, anywhere in the function. */
static bool is_exposed(forwarder *state, ir_value load)
{
    const ir_function *function = state->function;
    ir_mode mode = ir_at(function, load)->mode;
    if (mode.flags & IR_READ_ONLY || !(spaces_in_step(function->module) & SPACE_BIT(mode.space)))
        return false;
    if (state->writes.count > MAX_STEPS)
        return true;
    array_for_each (&state->writes, write) {
        ir_space space = ir_at(function, *write)->mode.space;
        if (!ir_accesses_memory(function, *write) ||
            ((space == mode.space || space == IR_SPACE_GENERIC) && lanes_may_alias(&state->lanes, *write, load, 0)))
            return true;
    }
    return false;
}

/* Whether a value is an earlier load of the same block, with no store between the two. */
static bool is_just_loaded(const forwarder *state, ir_value earlier, ir_value load)
{
    const ir_instruction *instruction = ir_at(state->function, earlier);
    return instruction->op == IR_LOAD && instruction->block == ir_at(state->function, load)->block &&
           state->ssa.versions[earlier] == state->ssa.versions[load];
}

static memory_range stored_range(const forwarder *state, const memory_node *def)
{
    return memory_range_of(state->function, def->instruction);
}

/* Walks up from `node` past the defs that cannot alias the range, for as long as `steps` allows. */
static uint32_t skip_other_stores(const forwarder *state, uint32_t node, memory_range range, uint32_t *steps)
{
    const memory_node *nodes = state->ssa.nodes.items;
    while (nodes[node].kind == MEMORY_DEF && ++*steps < MAX_STEPS &&
           !memory_may_overlap(stored_range(state, &nodes[node]), range))
        node = nodes[node].previous;
    return node;
}

/* Whether a node is a phi that the search may look through. The address is not phi-translated, so its base must be
 * defined above the phi's block: otherwise it could name other bytes on the incoming edges. */
static bool can_look_through(const forwarder *state, const memory_node *node, memory_range range)
{
    ir_block home = ir_at(state->function, range.base)->block;
    return node->kind == MEMORY_PHI &&
           (home == IR_NO_BLOCK || (home != node->block && cfg_dominates(&state->ssa.dominators, home, node->block)));
}

/* The node that last may have written the range, if that is the same one on every path to `start`. The search does not
 * look through `stop_at`, a phi or NOT_FOUND, and counts it as a source. */
static uint32_t find_only_source(forwarder *state, uint32_t start, uint32_t stop_at, memory_range range)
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
        if (index == stop_at || !can_look_through(state, node, range)) {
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

/* Whether a node is a store whose value has the range as one of its equal, aligned pieces:
 *
 *     store.shared %a, %wide     // 8 bytes
 *     %b = add i32 %a, 4
 *     %x = load.shared i32 %b    // the second half of %wide
 */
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

/* Builds a phi of the stored values at the memory phi `node`, or returns IR_NO_VALUE. Every edge must bring a covering
 * store, or be a back edge of a loop that leaves the range unchanged.
 *
 *     if (c) *p = 1;
 *     else   *p = 2;
 *     x = *p;    // becomes phi(1, 2)
 */
static ir_value merge_stores(forwarder *state, uint32_t node, memory_range range, ir_value load)
{
    ir_type type = ir_type_of(state->function, load);
    const memory_node *phi = &state->ssa.nodes.items[node];
    uint32_t count = cfg_length(&state->ssa.graph.predecessors, phi->block);
    uint32_t sources[MAX_PHI_OPERANDS];
    if (!can_look_through(state, phi, range) || count > MAX_PHI_OPERANDS)
        return IR_NO_VALUE;
    for (uint32_t i = 0; i < count; i++) {
        sources[i] = find_only_source(state, phi->operands[i], node, range);
        if (sources[i] != node && !is_covering_store(state, sources[i], range))
            return IR_NO_VALUE;
    }
    if (is_exposed(state, load))
        return IR_NO_VALUE;
    ir_builder builder = ir_builder_before(state->function, ir_terminator(state->function, phi->block));
    ir_value merged = ir_build_phi(&builder, phi->block, type);
    for (uint32_t i = 0; i < count; i++) {
        builder = ir_builder_for_operand(state->function, merged, i);
        ir_at(state->function, merged)->operands[i] =
            sources[i] == node ? merged : read_store(state, &builder, sources[i], range, type);
    }
    return merged;
}

/* Returns the value that replaces a load, or the load itself if there is none. */
static ir_value find_value(forwarder *state, ir_value load)
{
    ir_function *function = state->function;
    const ir_instruction *instruction = ir_at(function, load);
    ir_builder builder = ir_builder_before(function, load);
    memory_range range = memory_range_of(function, load);
    uint32_t steps = 0;
    uint32_t nearest = skip_other_stores(state, state->ssa.versions[load], range, &steps);
    uint32_t source = find_only_source(state, nearest, NOT_FOUND, range);
    if (is_covering_store(state, source, range) && !is_exposed(state, load))
        return read_store(state, &builder, source, range, instruction->type);
    known_key key = {source < NOT_FOUND ? source : nearest, range.base, range.offset, range.size,
                     instruction->mode.space};
    uint32_t *known = map_slot(state->scratch, &state->known, &key, sizeof key);
    if (*known && cfg_dominates(&state->ssa.dominators, ir_at(function, *known)->block, instruction->block) &&
        (is_just_loaded(state, *known, load) || !is_exposed(state, load)))
        return ir_build_bitcast(&builder, instruction->type, *known);
    ir_value merged = source == SEVERAL ? merge_stores(state, nearest, range, load) : IR_NO_VALUE;
    return *known = merged ? merged : load;
}

bool opt_forward_loads(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    ir_sort_blocks(function);
    forwarder state = {scratch, function, build_memory_ssa(scratch, function)};
    state.visits = arena_new_array(scratch, uint32_t, state.ssa.nodes.count);
    state.lanes = (lane_alias){scratch, function, pass->options->block};
    list_writes(&state);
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
