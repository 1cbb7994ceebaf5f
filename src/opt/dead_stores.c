/* Dead store elimination, on memory SSA. It removes a store that a later store in its block overwrites before anything
 * can read it:
 *
 *     store.shared %a, %x    // dead
 *     store.shared %a, %y
 *
 * It also removes a store to a local variable that no later instruction reads before the function returns. */
#include "analysis/memory_ssa.h"
#include "opt/passes.h"

enum {
    MAX_STEPS = 64 /* How many earlier stores each store is compared with, which keeps the pass linear. */
};

/* Finds the versions of the private variables that a read can reach, directly or through later defs and phis. */
static bool *find_read_versions(arena *scratch, const memory_ssa *ssa)
{
    bool *is_read = arena_new_array(scratch, bool, ssa->nodes.count);
    u32_array stack = {0};
    for (uint32_t i = 0; i < ssa->nodes.count; i++) {
        if (ssa->nodes.items[i].is_used && ssa->nodes.items[i].is_private)
            array_push(scratch, &stack, i);
    }
    while (stack.count) {
        uint32_t index = array_pop(&stack);
        const memory_node *node = &ssa->nodes.items[index];
        if (is_read[index])
            continue;
        is_read[index] = true;
        array_push(scratch, &stack, node->previous);
        for (uint32_t i = 0; node->operands && i < cfg_length(&ssa->graph.predecessors, node->block); i++)
            array_push(scratch, &stack, node->operands[i]);
    }
    return is_read;
}

/* Walks up the defs of the block from `later`, and marks those that it covers. It stops at a version that is read. */
static void mark_overwritten(const memory_ssa *ssa, const memory_node *later, bool *is_dead)
{
    memory_range range = memory_range_of(ssa->function, later->instruction);
    uint32_t index = later->previous;
    for (uint32_t steps = 0; steps < MAX_STEPS; steps++) {
        const memory_node *earlier = &ssa->nodes.items[index];
        if (earlier->kind != MEMORY_DEF || earlier->block != later->block || earlier->is_used)
            return;
        is_dead[index] |= memory_covers(range, memory_range_of(ssa->function, earlier->instruction));
        index = earlier->previous;
    }
}

/* Memory SSA is not worth building unless a store is local, or may cover an earlier one of its block. */
static bool has_candidate(const ir_function *function, ir_block block)
{
    memory_range latest[MAX_STEPS];
    uint32_t count = 0;
    ir_for_each_instruction (function, block, value) {
        if (ir_op_of(function, value) != IR_STORE)
            continue;
        memory_range range = memory_range_of(function, value);
        if (ir_at(function, value)->mode.space == IR_SPACE_LOCAL || count == MAX_STEPS)
            return true;
        for (uint32_t i = 0; i < count; i++) {
            if (memory_covers(range, latest[i]))
                return true;
        }
        latest[count++] = range;
    }
    return false;
}

bool opt_dead_stores(const pass_context *pass, ir_function *function)
{
    bool is_worthwhile = false;
    for (ir_block block = 0; block < function->blocks.count && !is_worthwhile; block++)
        is_worthwhile = has_candidate(function, block);
    if (!is_worthwhile)
        return false;
    arena *scratch = pass_scratch(pass);
    ir_sort_blocks(function);
    memory_ssa ssa = build_memory_ssa(scratch, function);
    const bool *is_read = find_read_versions(scratch, &ssa);
    bool *is_dead = arena_new_array(scratch, bool, ssa.nodes.count);
    bool changed = false;
    for (uint32_t i = ssa.nodes.count; i--;) {
        const memory_node *node = &ssa.nodes.items[i];
        if (node->kind != MEMORY_DEF)
            continue;
        mark_overwritten(&ssa, node, is_dead);
        if (is_dead[i] || (node->is_private && !is_read[i])) {
            ir_remove(function, node->instruction);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
