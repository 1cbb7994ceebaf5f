/* Removes calls, in two passes. lower_inline() inlines all that it can (ir/inline.c). That leaves recursive functions,
 * and large ones whose copies would make the kernel grow exponentially.
 *
 * lower_calls() removes the calls of those. SPIR-V has no recursion and no call stack, so each remaining function is
 * copied into the kernel once, and calls and returns become jumps through one switch, the dispatcher. Its targets are
 * called places: the entry of each function, and the point after each call.
 *
 *     y = f(x);    ->    passed = x;  return_place = AFTER;  next_place = F;  goto dispatch;
 *                        AFTER: y = passed;
 *     return z;    ->    passed = z;  next_place = (return_place as it was on entry);  goto dispatch;
 *                        dispatch: switch (next_place) { ... }
 *
 * These variables are promoted to SSA values at the end. Only a recursive function needs a frame on the stack
 * (frames.c). Where it matters which lanes run together, call_order.h keeps them converged. */
#include "ir/builder.h"
#include "ir/call_graph.h"
#include "ir/clone.h"
#include "ir/inline.h"
#include "ir/ssa.h"
#include "lower/call_order.h"
#include "lower/frames.h"
#include "lower/passes.h"

typedef struct call_lowering {
    const pass_context *pass;
    arena *scratch;
    ir_function *kernel;
    ir_block dispatcher;
    u32_array places;  /* The blocks that the dispatcher leads to. */
    uint32_t *entries; /* For each function, the number of the place where it starts. */
    u32_array stops;   /* The calls, and the jumps at which blocks pause, in the order of their blocks. */
    map carriers;      /* Maps a position and a type to the variable that carrier() returns, plus 1. */
    /* Variables of the kernel. `frame` holds the address of the running function's stack frame. */
    uint32_t next_place;
    uint32_t return_place;
    uint32_t frame;
    uint32_t depth; /* CFG_NONE unless the dispatcher keeps lanes in order. */
} call_lowering;

/* The variable that passes an argument or a result of this type at this position. All functions share it. */
static uint32_t carrier(call_lowering *state, uint32_t position, ir_type type)
{
    uint32_t key[] = {position, type};
    uint32_t *slot = map_slot(state->scratch, &state->carriers, key, sizeof key);
    if (!*slot)
        *slot = ir_add_variable(state->kernel, type, "passed") + 1;
    return *slot - 1;
}

/* Makes the block a target of the dispatcher, and returns its number as a constant. */
static ir_value add_place(call_lowering *state, ir_block block)
{
    array_push(state->scratch, &state->places, block);
    return ir_constant(state->kernel, IR_I32, state->places.count - 1);
}

/* Splits the blocks from `first` on, so that a call and its results are the last instructions before a jump, and so
 * that those which pause start with a jump. `pauses` may be NULL. Adds both to `state->stops`. */
static void isolate_stops(call_lowering *state, ir_block first, const bool *pauses)
{
    ir_function *kernel = state->kernel;
    u32_array stops = {0};
    for (ir_block block = first, end = kernel->blocks.count; block < end; block++) {
        ir_value after = ir_terminator(kernel, block);
        for (ir_value value = after; value; value = ir_at(kernel, value)->previous) {
            if (ir_op_of(kernel, value) == IR_CALL) {
                ir_builder builder = ir_builder_before(kernel, after);
                ir_build_jump(&builder, ir_open_gap(&builder));
                array_push(state->scratch, &stops, value);
            }
            after = ir_op_of(kernel, value) == IR_RESULT ? after : value;
        }
        if (pauses && pauses[block - first]) {
            ir_builder builder = ir_builder_before(kernel, ir_first_after_phis(kernel, block));
            ir_build_jump(&builder, ir_open_gap(&builder));
            array_push(state->scratch, &stops, ir_terminator(kernel, block));
        }
        while (stops.count)
            array_push(state->scratch, &state->stops, array_pop(&stops));
    }
}

static const bool *pauses_of(const call_lowering *state, ir_function *function)
{
    return state->depth == CFG_NONE ? NULL : find_pauses(state->scratch, function);
}

static void change_depth(const call_lowering *state, ir_builder *builder, uint32_t change)
{
    if (state->depth != CFG_NONE)
        ir_build_set(builder, state->depth,
                     ir_build_with_constant(builder, IR_ADD, ir_build_get(builder, state->depth), change));
}

static void pass_operands(call_lowering *state, ir_builder *builder, ir_value from, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        ir_value operand = ir_operand(state->kernel, from, i);
        ir_build_set(builder, carrier(state, i, ir_type_of(state->kernel, operand)), operand);
    }
}

/* Before each return in the blocks from `first` on, sets the carriers of its results and makes `place` the next place.
 * The return itself stays, with no operands, because lower_frame() looks for it. copy_function() then replaces it with
 * a jump. */
static void set_returns(call_lowering *state, ir_block first, ir_value place)
{
    ir_function *kernel = state->kernel;
    for (ir_block block = first; block < kernel->blocks.count; block++) {
        ir_value exit = ir_terminator(kernel, block);
        if (ir_op_of(kernel, exit) != IR_RETURN)
            continue;
        ir_builder builder = ir_builder_before(kernel, exit);
        pass_operands(state, &builder, exit, ir_at(kernel, exit)->operand_count);
        ir_build_set(&builder, state->next_place, place);
        change_depth(state, &builder, UINT32_MAX);
        ir_at(kernel, exit)->operand_count = 0;
        ir_at(kernel, exit)->operands = NULL;
    }
}

static void copy_function(call_lowering *state, ir_function *function, bool is_recursive)
{
    ir_function *kernel = state->kernel;
    uint32_t first_symbol = kernel->module->symbols.count;
    ir_block entry = ir_add_block(kernel, NULL);
    state->entries[function->index] = state->places.count;
    add_place(state, entry);
    ir_builder builder = ir_builder_at_end(kernel, entry, function->location);
    ir_value place = ir_build_get(&builder, state->return_place);
    ir_value *arguments = arena_new_array(state->scratch, ir_value, function->parameters.count);
    for (uint32_t i = 0; i < function->parameters.count; i++)
        arguments[i] = ir_build_get(&builder, carrier(state, i, function->parameters.items[i]));
    ir_cloner cloner = {state->scratch, kernel};
    const bool *pauses = pauses_of(state, function);
    ir_build_jump(&builder, ir_clone_body(&cloner, function, arguments, function->location));
    isolate_stops(state, entry + 1, pauses);
    set_returns(state, entry, place);
    if (is_recursive)
        lower_frame(kernel, entry, kernel->blocks.count, first_symbol, state->frame);
    for (builder.block = entry; builder.block < kernel->blocks.count; builder.block++) {
        if (ir_op_of(kernel, ir_terminator(kernel, builder.block)) == IR_RETURN) {
            ir_remove_terminator(kernel, builder.block);
            ir_build_jump(&builder, state->dispatcher);
        }
    }
}

static void lower_call(call_lowering *state, ir_value call)
{
    ir_function *kernel = state->kernel;
    ir_builder builder = ir_builder_before(kernel, call);
    ir_block rest = ir_open_gap(&builder);
    pass_operands(state, &builder, call, ir_at(kernel, call)->operand_count);
    ir_build_set(&builder, state->return_place, add_place(state, rest));
    ir_build_set(&builder, state->next_place,
                 ir_constant(kernel, IR_I32, state->entries[ir_at(kernel, call)->immediate]));
    change_depth(state, &builder, 1);
    ir_build_jump(&builder, state->dispatcher);
    ir_remove(kernel, call);
    ir_for_each_instruction (kernel, rest, value) {
        const ir_instruction *result = ir_at(kernel, value);
        if (result->op != IR_RESULT)
            continue;
        builder = ir_builder_before(kernel, value);
        ir_replace(kernel, value, ir_build_get(&builder, carrier(state, (uint32_t)result->immediate, result->type)));
    }
}

static void lower_pause(call_lowering *state, ir_value jump)
{
    ir_builder builder = ir_builder_before(state->kernel, jump);
    ir_build_set(&builder, state->next_place, add_place(state, ir_successor(state->kernel, builder.block, 0)));
    ir_redirect_edge(state->kernel, builder.block, 0, state->dispatcher);
}

/* A lane whose turn it is not goes round again. */
static void build_dispatcher(call_lowering *state)
{
    ir_builder builder = ir_builder_at_end(state->kernel, state->dispatcher, state->kernel->location);
    ir_value place = ir_build_get(&builder, state->next_place);
    if (state->depth != CFG_NONE) {
        ir_value is_next = build_is_next(state->pass, &builder, state->depth, place);
        place = ir_build_select(&builder, is_next, place, add_place(state, state->dispatcher));
    }
    ir_build_switch(&builder, place, state->places.items, state->places.count);
}

bool lower_inline(const pass_context *pass)
{
    return ir_inline_calls(ir_kernel(pass->module), 1);
}

bool lower_calls(const pass_context *pass)
{
    ir_module *module = pass->module;
    ir_function *kernel = ir_kernel(module);
    if (!ir_next_function(module, 1))
        return false;
    call_lowering state = {pass, pass_scratch(pass), kernel};
    call_graph graph = find_call_graph(state.scratch, kernel);
    state.entries = arena_new_array(state.scratch, uint32_t, module->functions.count);
    state.next_place = ir_add_variable(kernel, IR_I32, "next_place");
    state.return_place = ir_add_variable(kernel, IR_I32, "return_place");
    state.frame = ir_add_variable(kernel, IR_I32, "frame");
    state.depth = calls_need_order(state.scratch, module) ? add_depth_variable(kernel) : CFG_NONE;
    isolate_stops(&state, IR_ENTRY_BLOCK, pauses_of(&state, kernel));
    state.dispatcher = ir_add_block(kernel, "dispatch");
    for (ir_function *function = ir_next_function(module, 1); function;
         function = ir_next_function(module, function->index + 1)) {
        pass_remark(pass, function->location, "calls of '%s' go through a dispatch loop, as %s", function->name,
                    graph.is_recursive[function->index] ? "it is recursive" : "inlining them all would be too large");
        copy_function(&state, function, graph.is_recursive[function->index]);
        ir_drop_function(function);
    }
    array_for_each (&state.stops, stop)
        (ir_op_of(kernel, *stop) == IR_CALL ? lower_call : lower_pause)(&state, *stop);
    build_dispatcher(&state);
    ir_sort_blocks(kernel);
    ir_repair_ssa(kernel);
    ir_promote_variables(kernel);
    arena_destroy(state.scratch);
    return true;
}
