/* Builds memory SSA in three steps: it partitions memory into variables, chains the defs and clobbers within each
 * block, and lets cfg_build_ssa() place the phis and find the version that is live into each block. */
#include "analysis/memory_ssa.h"

#include "cfg/ssa.h"
#include "ir/graph.h"

/* The numbering of the variables. OTHER_SHARED and OTHER_LOCAL hold what is in no variable of its own. */
enum {
    GLOBAL_VARIABLE,
    OTHER_SHARED,
    /* A barrier needs a clobber for each shared variable, so their number is capped. Further symbols reuse them. */
    MAX_SHARED_VARIABLES = 8,
    OTHER_LOCAL = OTHER_SHARED + 1 + MAX_SHARED_VARIABLES,
    FIRST_LOCAL_SYMBOL
};

/* Marks a version that is live into its block, and so not known until the phis are placed. The other bits are an index
 * into `problem.uses`, where cfg_build_ssa() leaves the answer. */
#define LIVE_IN (UINT32_C(1) << 31)

typedef struct variable_state {
    ir_block block;   /* The last block that used or defined the variable. */
    uint32_t version; /* Its current version in that block. */
    bool is_touched;  /* Whether `block` and `version` are set. */
    bool is_accessed; /* Whether it has any plain access. If not, it needs no clobbers. */
} variable_state;

typedef struct ssa_builder {
    arena *memory;
    memory_ssa ssa;
    pointer_roots pointers;
    bool has_unknown_shared; /* Some access may reach any shared symbol, so they are all one variable. */
    map symbols;             /* From a symbol to its variable. */
    uint32_t shared_symbol_count;
    ARRAY(variable_state) variables;
    cfg_ssa_problem problem;
    uint32_t first_phi;
    u32_array effects; /* The instructions that may touch memory, block by block. */
    u32_array used;    /* The versions that some instruction reads. */
} ssa_builder;

bool is_plain_access(const ir_function *function, ir_value value)
{
    const ir_instruction *access = ir_at(function, value);
    return (access->op == IR_LOAD || access->op == IR_STORE) && access->mode.order == IR_ORDER_WEAK &&
           access->mode.space != IR_SPACE_GENERIC;
}

memory_range memory_range_of(const ir_function *function, ir_value access)
{
    address_parts parts = split_address(function, ir_operand(function, access, 0));
    return (memory_range){parts.base, ir_type_bytes(ir_accessed_type(function, access)), parts.offset};
}

bool memory_may_overlap(memory_range a, memory_range b)
{
    uint64_t distance = (uint64_t)a.offset - (uint64_t)b.offset;
    return a.base != b.base || (uint32_t)distance < b.size || (uint32_t)-distance < a.size;
}

bool memory_covers(memory_range outer, memory_range inner)
{
    return outer.base == inner.base && inner.size <= outer.size &&
           (uint64_t)inner.offset - (uint64_t)outer.offset <= outer.size - inner.size;
}

/* The pointer analysis runs on first use, so that a kernel that touches only global memory does not pay for it. */
static uint32_t symbol_of(ssa_builder *state, ir_value access)
{
    if (!state->pointers.function)
        state->pointers = find_pointer_roots(state->memory, state->ssa.function);
    return pointer_root(&state->pointers, ir_operand(state->ssa.function, access, 0));
}

static uint32_t variable_of(ssa_builder *state, ir_value access)
{
    const ir_function *function = state->ssa.function;
    ir_space space = ir_at(function, access)->mode.space;
    if (space != IR_SPACE_SHARED && space != IR_SPACE_LOCAL)
        return GLOBAL_VARIABLE;
    uint32_t index = symbol_of(state, access);
    const ir_symbol *symbol = index == NO_SYMBOL ? NULL : &function->module->symbols.items[index];
    if (space == IR_SPACE_SHARED && (!symbol || symbol->dynamic || state->has_unknown_shared))
        return OTHER_SHARED;
    if (space == IR_SPACE_LOCAL && (!symbol || symbol->owner != function->index))
        return OTHER_LOCAL;
    uint32_t *variable = map_slot(state->memory, &state->symbols, &index, sizeof index);
    if (!*variable && space == IR_SPACE_SHARED) {
        *variable = OTHER_SHARED + 1 + state->shared_symbol_count++ % MAX_SHARED_VARIABLES;
    } else if (!*variable) {
        *variable = state->variables.count;
        array_push(state->memory, &state->variables, (variable_state){0});
    }
    return *variable;
}

static uint32_t current_version(ssa_builder *state, uint32_t variable, ir_block block)
{
    variable_state *known = &state->variables.items[variable];
    if (!known->is_touched || known->block != block) {
        *known = (variable_state){block, LIVE_IN | state->problem.uses.count, true, known->is_accessed};
        array_push(state->memory, &state->problem.uses, (cfg_access){variable, block});
    }
    return known->version;
}

static uint32_t use(ssa_builder *state, uint32_t variable, ir_block block)
{
    array_push(state->memory, &state->used, current_version(state, variable, block));
    return array_last(&state->used);
}

/* Whether a variable is dead once the function returns: it is one of the function's own local symbols, or the function
 * is the kernel and the variable is local. */
static bool is_private(const ssa_builder *state, uint32_t variable)
{
    return variable >= FIRST_LOCAL_SYMBOL || (variable == OTHER_LOCAL && !state->ssa.function->index);
}

static void define(ssa_builder *state, uint32_t variable, memory_node_kind kind, ir_value instruction)
{
    ir_block block = ir_at(state->ssa.function, instruction)->block;
    uint32_t previous = kind == MEMORY_CLOBBER ? use(state, variable, block) : current_version(state, variable, block);
    uint32_t node = state->variables.items[variable].version = state->ssa.nodes.count;
    array_push(state->memory, &state->ssa.nodes,
               (memory_node){kind, block, instruction, previous, .is_private = is_private(state, variable)});
    array_push(state->memory, &state->problem.definitions, (cfg_access){variable, block, node});
}

/* Makes an instruction clobber the variables below `end`. */
static void add_clobbers(ssa_builder *state, ir_value value, uint32_t end)
{
    for (uint32_t variable = 0; variable < end; variable++) {
        if (state->variables.items[variable].is_accessed)
            define(state, variable, MEMORY_CLOBBER, value);
    }
}

/* A weak generic load uses every variable but the local symbols that do not escape. Synchronisation clobbers global and
 * shared memory, but not local memory, which no other thread can write. A call or a generic write also clobbers the
 * local memory that has escaped. */
static void add_instruction(ssa_builder *state, ir_value value)
{
    const ir_function *function = state->ssa.function;
    const ir_instruction *instruction = ir_at(function, value);
    if (instruction->mode.flags & IR_READ_ONLY || instruction->op == IR_FRAGMENT)
        return;
    if (is_plain_access(function, value) && instruction->op == IR_LOAD) {
        state->ssa.versions[value] = use(state, variable_of(state, value), instruction->block);
    } else if (is_plain_access(function, value)) {
        define(state, variable_of(state, value), MEMORY_DEF, value);
    } else if (instruction->op == IR_LOAD && instruction->mode.order == IR_ORDER_WEAK) {
        for (uint32_t variable = 0; variable <= OTHER_LOCAL; variable++)
            use(state, variable, instruction->block);
    } else if (ir_accesses_memory(function, value) && instruction->mode.space == IR_SPACE_LOCAL) {
        define(state, variable_of(state, value), MEMORY_CLOBBER, value);
    } else {
        bool preserves_local = ir_has_effect(function, value, IR_COLLECTIVE) || instruction->op == IR_FENCE ||
                               (ir_accesses_memory(function, value) && instruction->mode.space != IR_SPACE_GENERIC);
        add_clobbers(state, value, preserves_local ? OTHER_LOCAL : OTHER_LOCAL + 1);
    }
}

/* An address that is derived from no symbol, such as a literal one, could be anywhere in shared memory. So could a
 * generic address in a function other than the kernel, whose caller may have passed it. */
static void find_variables(ssa_builder *state)
{
    const ir_function *function = state->ssa.function;
    for (uint32_t i = 0; i < FIRST_LOCAL_SYMBOL; i++)
        array_push(state->memory, &state->variables, (variable_state){0});
    array_for_each (&state->effects, value) {
        ir_space space = ir_at(function, *value)->mode.space;
        if (ir_accesses_memory(function, *value) &&
            (space == IR_SPACE_SHARED || (space == IR_SPACE_GENERIC && function->index)))
            state->has_unknown_shared |= symbol_of(state, *value) == NO_SYMBOL;
    }
    array_for_each (&state->effects, value) {
        if (is_plain_access(function, *value) && !(ir_at(function, *value)->mode.flags & IR_READ_ONLY)) {
            uint32_t variable = variable_of(state, *value);
            state->variables.items[variable].is_accessed = true;
        }
    }
}

/* Converts a result of cfg_build_ssa() to a node's index. */
static uint32_t node_of_answer(const ssa_builder *state, uint32_t answer)
{
    if (answer == CFG_UNDEFINED)
        return 0;
    return answer & CFG_PHI ? state->first_phi + (answer ^ CFG_PHI) : answer;
}

static void add_phis(ssa_builder *state)
{
    state->problem.variable_count = state->variables.count;
    cfg_ssa built = cfg_build_ssa(state->memory, &state->problem);
    state->first_phi = state->ssa.nodes.count;
    array_for_each (&built.operands, operand)
        *operand = node_of_answer(state, *operand);
    for (uint32_t variable = 0; variable < state->variables.count; variable++) {
        for (uint32_t i = built.first_phi[variable]; i < built.first_phi[variable + 1]; i++) {
            array_push(state->memory, &state->ssa.nodes,
                       (memory_node){MEMORY_PHI, built.phis.items[i].node,
                                     .operands = built.operands.items + built.phis.items[i].first_operand,
                                     .is_private = is_private(state, variable)});
        }
    }
}

static uint32_t resolve_version(const ssa_builder *state, uint32_t version)
{
    return version & LIVE_IN ? node_of_answer(state, state->problem.uses.items[version ^ LIVE_IN].value) : version;
}

memory_ssa build_memory_ssa(arena *memory, const ir_function *function)
{
    ssa_builder state = {memory, {function, ir_graph(memory, function)}};
    memory_ssa *ssa = &state.ssa;
    ssa->dominators = cfg_find_dominators(memory, &ssa->graph, IR_ENTRY_BLOCK);
    ssa->versions = arena_new_array(memory, uint32_t, function->value_count);
    array_push(memory, &ssa->nodes, (memory_node){MEMORY_ENTRY});
    state.problem = (cfg_ssa_problem){&ssa->graph, &ssa->dominators};
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value) {
            if (ir_has_effect(function, value, IR_READS | IR_WRITES | IR_COLLECTIVE))
                array_push(memory, &state.effects, value);
        }
    }
    find_variables(&state);
    array_for_each (&state.effects, value)
        add_instruction(&state, *value);
    add_phis(&state);
    array_for_each (&ssa->nodes, node)
        node->previous = resolve_version(&state, node->previous);
    array_for_each (&state.effects, value)
        ssa->versions[*value] = resolve_version(&state, ssa->versions[*value]);
    array_for_each (&state.used, version)
        ssa->nodes.items[resolve_version(&state, *version)].is_used = true;
    return state.ssa;
}
