/* Inlines calls. A Vulkan driver would inline them all itself, so a function is kept out of line only where that cannot
 * work: if it is recursive, or if it is large and inlining everything would make the kernel grow too much.
 * lower_calls() later turns the remaining calls into jumps through a dispatch loop. */
#include "ir/inline.h"

#include "ir/builder.h"
#include "ir/call_graph.h"
#include "ir/clone.h"
#include "support/bits.h"

enum {
    /* Everything is inlined if the result has at most FREE_GROWTH instructions more than GROWTH_FACTOR times the
     * original. */
    FREE_GROWTH = 50000,
    GROWTH_FACTOR = 8,
    SMALL_FUNCTION = 200
};

static uint64_t count_instructions(const ir_function *function)
{
    uint64_t count = 0;
    ir_for_each_value (function, value)
        count++;
    return count;
}

/* Returns the number of instructions that the kept functions have after inlining. With `limits`, it also marks more
 * functions as kept: those with several call sites that are large, or that call a kept function. The latter are costly
 * because each copy of such a call adds values that stay live around the dispatch loop. */
static uint64_t measure(arena *scratch, const ir_module *module, const call_graph *graph, bool *is_kept, bool limits)
{
    uint64_t *sizes = arena_new_array(scratch, uint64_t, module->functions.count);
    bool *dispatches = arena_new_array(scratch, bool, module->functions.count);
    uint64_t total = 0;
    for (uint32_t i = graph->reach.count; i--;) {
        uint32_t index = graph->reach.order[i];
        sizes[index] = count_instructions(module->functions.items[index]);
        cfg_for_each (&graph->calls.successors, index, callee) {
            sizes[index] = min_u64(sizes[index] + (is_kept[*callee] ? 0 : sizes[*callee]), UINT32_MAX);
            dispatches[index] |= is_kept[*callee] || dispatches[*callee];
        }
        bool is_costly = sizes[index] > SMALL_FUNCTION || dispatches[index];
        is_kept[index] |= limits && is_costly && cfg_length(&graph->calls.predecessors, index) > 1;
        total += is_kept[index] ? sizes[index] : 0;
    }
    return total;
}

static bool *choose_kept(arena *scratch, const ir_function *root, const call_graph *graph)
{
    const ir_module *module = root->module;
    bool *is_kept = arena_copy(scratch, graph->is_recursive, module->functions.count * sizeof(bool));
    is_kept[root->index] = true;
    uint64_t own = 0;
    for (uint32_t i = 0; i < graph->reach.count; i++)
        own += count_instructions(module->functions.items[graph->reach.order[i]]);
    if (measure(scratch, module, graph, is_kept, false) > FREE_GROWTH + GROWTH_FACTOR * own)
        measure(scratch, module, graph, is_kept, true);
    return is_kept;
}

typedef struct inliner {
    ir_cloner cloner;
    const bool *is_kept;
    u32_array calls; /* The calls still to inline. Taking the last first makes splitting their blocks cheap. */
    u32_array returns;
} inliner;

static void find_work(inliner *state, ir_block first)
{
    ir_function *function = state->cloner.into;
    state->returns.count = 0;
    for (ir_block block = first; block < function->blocks.count; block++) {
        ir_for_each_instruction (function, block, value) {
            if (ir_op_of(function, value) == IR_CALL && !state->is_kept[ir_at(function, value)->immediate])
                array_push(state->cloner.scratch, &state->calls, value);
            else if (ir_op_of(function, value) == IR_RETURN)
                array_push(state->cloner.scratch, &state->returns, value);
        }
    }
}

static void inline_call(inliner *state, ir_value call)
{
    ir_function *function = state->cloner.into;
    ir_instruction *instruction = ir_at(function, call);
    ir_builder builder = ir_builder_before(function, call);
    ir_block rest = ir_open_gap(&builder);
    ir_remove(function, call);
    const ir_function *callee = function->module->functions.items[instruction->immediate];
    ir_block entry = ir_clone_body(&state->cloner, callee, instruction->operands, instruction->location);
    ir_build_jump(&builder, entry);
    find_work(state, entry);
    array_for_each (&state->returns, exit) {
        builder.block = ir_at(function, *exit)->block;
        ir_remove(function, *exit);
        ir_build_jump(&builder, rest);
    }
    for (ir_value result = instruction->next; ir_op_of(function, result) == IR_RESULT;
         result = ir_at(function, result)->next) {
        ir_value phi = ir_build_phi(&builder, rest, ir_type_of(function, result));
        for (uint32_t i = 0; i < state->returns.count; i++)
            ir_at(function, phi)->operands[i] =
                ir_operand(function, state->returns.items[i], (uint32_t)ir_at(function, result)->immediate);
        ir_replace(function, result, phi);
    }
}

static bool inline_into(ir_function *function, const bool *is_kept)
{
    inliner state = {{arena_create_child(function->memory), function}, is_kept};
    find_work(&state, IR_ENTRY_BLOCK);
    bool changed = state.calls.count;
    while (state.calls.count)
        inline_call(&state, array_pop(&state.calls));
    if (changed)
        ir_sort_blocks(function);
    arena_destroy(state.cloner.scratch);
    return changed;
}

bool ir_inline_calls(ir_function *root, uint32_t first_dropped)
{
    ir_module *module = root->module;
    if (first_dropped == module->functions.count)
        return false;
    arena *scratch = arena_create_child(module->memory);
    call_graph graph = find_call_graph(scratch, root);
    const bool *is_kept = choose_kept(scratch, root, &graph);
    bool changed = false;
    ir_for_each_function (module, function) {
        if (is_kept[function->index])
            changed |= inline_into(function, is_kept);
    }
    ir_for_each_function (module, function) {
        if (!is_kept[function->index] && function->index >= first_dropped) {
            ir_drop_function(function);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}

void ir_inline_builtins(ir_function *function, uint32_t first_builtin)
{
    bool *is_kept = arena_new_array(function->memory, bool, function->module->functions.count);
    for (uint32_t i = 0; i < first_builtin; i++)
        is_kept[i] = true;
    inline_into(function, is_kept);
}
