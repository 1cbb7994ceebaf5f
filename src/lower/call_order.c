#include "lower/call_order.h"

#include "analysis/forward_flow.h"
#include "ir/collective.h"
#include "ir/linear_order.h"
#include "ir/warp_builder.h"

/* The least key goes first. From the highest bits down it has the depth, inverted, the place, and a bit that is clear
 * if the lane has polled. */
enum {
    DEPTH_SHIFT = 20,
    MAX_DEPTH = (1 << (32 - DEPTH_SHIFT)) - 1,
    /* The lanes in front may be spinning on something that only the others would write. Those go ahead anyway after
     * this many rounds with a poll in them, and after fewer once that has happened. */
    FIRST_PATIENCE = 64,
    LATER_PATIENCE = 1
};

static bool is_warp_collective(const ir_instruction *instruction)
{
    return ir_ops[instruction->op].effects & IR_COLLECTIVE && !ir_op_is_block_barrier(instruction->op);
}

/* What a thread may have passed, in this order. */
enum {
    FIRST_CALL = 1 << 0,
    COLLECTIVE = 1 << 1,
    SECOND_CALL = 1 << 2
};

static uint32_t progress_after(const ir_function *function, ir_value value, uint32_t before)
{
    if (ir_op_of(function, value) == IR_CALL)
        return before | FIRST_CALL | (before & COLLECTIVE ? SECOND_CALL : 0);
    return before | (before & FIRST_CALL && is_warp_collective(ir_at(function, value)) ? COLLECTIVE : 0);
}

/* The kernel's own code is in the loop only after one call and before another. */
bool calls_need_order(arena *scratch, const ir_module *module)
{
    ir_for_each_function (module, function) {
        if (function->index && ir_has_any(function, is_warp_collective))
            return true;
    }
    const ir_function *kernel = ir_kernel(module);
    const uint32_t *progress = flow_forward(scratch, kernel, 0, progress_after);
    ir_for_each_block (kernel, block) {
        uint32_t seen = progress[block];
        ir_for_each_instruction (kernel, block, value)
            seen = progress_after(kernel, value, seen);
        if (seen & SECOND_CALL)
            return true;
    }
    return false;
}

static bool has_call(const ir_function *function, ir_block block)
{
    ir_for_each_instruction (function, block, value) {
        if (ir_op_of(function, value) == IR_CALL)
            return true;
    }
    return false;
}

/* Whether the next position starts a loop that has a call. */
static bool precedes_calling_loop(const ir_function *function, const linear_order *order, uint32_t position)
{
    uint32_t loop = position + 1 < order->count ? order->loop_at[position + 1] : CFG_NO_LOOP;
    if (loop == CFG_NO_LOOP || order->loop_start[loop] != position + 1)
        return false;
    while (++position < order->loop_end[loop]) {
        if (order->block_at[position] != IR_NO_BLOCK && has_call(function, order->block_at[position]))
            return true;
    }
    return false;
}

/* Lanes that leave a block together come to a later one in the same round, unless there is a stop in between: a call, a
 * pause, or the end of a loop with either. That matters where their ways join, and where they leave a loop. A loop with
 * a call is also entered by a pause. Otherwise its header would be a second entry of the dispatch loop, and lanes could
 * miss a round there. */
const bool *find_pauses(arena *scratch, ir_function *function)
{
    linear_order order = linear_order_find(scratch, function);
    for (uint32_t loop = 1; order.is_reducible && loop < order.forest.loops.count; loop++)
        linear_simplify_loop(scratch, function, &order, loop);
    order = linear_order_find(scratch, function);
    uint32_t *stops_before = cfg_filled(scratch, order.count + 1, 0);
    bool *pauses = arena_new_array(scratch, bool, function->blocks.count);
    u32_array blocks = {0};
    for (uint32_t position = 0; position < order.count; position++) {
        ir_block block = order.block_at[position];
        bool stops;
        if (block == IR_NO_BLOCK) {
            stops = stops_before[position] != stops_before[order.loop_start[order.loop_at[position]]];
        } else {
            uint32_t parting = position ? order.position[order.dominators.parent[block]] : 0;
            bool joins = ir_block_at(function, block)->predecessors.count > 1 ||
                         order.loop_at[parting] != order.loop_at[position];
            pauses[blocks.count] = (joins && stops_before[position] != stops_before[parting + 1]) ||
                                   precedes_calling_loop(function, &order, position);
            stops = pauses[blocks.count] || has_call(function, block);
            array_push(scratch, &blocks, block);
        }
        stops_before[position + 1] = stops_before[position] + stops;
    }
    ir_reorder_blocks(function, blocks.items, blocks.count);
    return pauses;
}

static uint32_t add_variable(ir_function *kernel, const char *name, uint32_t start)
{
    uint32_t variable = ir_add_variable(kernel, IR_I32, name);
    ir_builder entry = ir_builder_before(kernel, ir_block_at(kernel, IR_ENTRY_BLOCK)->first);
    ir_build_set(&entry, variable, ir_constant(kernel, IR_I32, start));
    return variable;
}

uint32_t add_depth_variable(ir_function *kernel)
{
    return add_variable(kernel, "depth", 0);
}

/* 0 if the lane has polled since it last came to the cursor, and otherwise 1. */
static ir_value build_has_not_polled(ir_builder *builder)
{
    ir_function *kernel = builder->function;
    uint32_t is_quiet = add_variable(kernel, "is_quiet", 1);
    ir_for_each_value (kernel, value) {
        ir_builder before = ir_builder_before(kernel, value);
        if (ir_may_poll(ir_at(kernel, value)))
            ir_build_set(&before, is_quiet, ir_constant(kernel, IR_I32, 0));
    }
    ir_value was_quiet = ir_build_get(builder, is_quiet);
    ir_build_set(builder, is_quiet, ir_constant(kernel, IR_I32, 1));
    return was_quiet;
}

/* A lane that has run out of patience goes on until it is the first again. All lanes then have less, as the spinning
 * ones may be next to wait. */
static ir_value build_is_impatient(ir_builder *builder, ir_value is_first, ir_value least, ir_value lanes)
{
    ir_function *kernel = builder->function;
    uint32_t patience = add_variable(kernel, "patience", FIRST_PATIENCE);
    uint32_t waited = add_variable(kernel, "waited", 0);
    ir_value polled = ir_build_with_constant(builder, IR_AND, ir_build_unary(builder, IR_NOT, least), 1);
    ir_value more = ir_build_binary(builder, IR_ADD, ir_build_get(builder, waited), polled);
    ir_value rounds = ir_build_select(builder, is_first, ir_constant(kernel, IR_I32, 0), more);
    ir_build_set(builder, waited, rounds);
    ir_value limit = ir_build_get(builder, patience);
    ir_value is_impatient = ir_build_compare(builder, IR_GREATER, rounds, limit);
    ir_value has_spun =
        ir_build_compare_constant(builder, IR_NOT_EQUAL, ir_build_ballot(builder, is_impatient, lanes), 0);
    ir_build_set(builder, patience,
                 ir_build_select(builder, has_spun, ir_constant(kernel, IR_I32, LATER_PATIENCE), limit));
    return is_impatient;
}

ir_value build_is_next(const pass_context *pass, ir_builder *builder, uint32_t depth, ir_value place)
{
    ir_function *kernel = builder->function;
    bool has_patience = !pass_has_one_counter(pass) && ir_has_any(kernel, ir_may_poll);
    ir_value limited = ir_build_with_constant(builder, IR_UMIN, ir_build_get(builder, depth), MAX_DEPTH);
    ir_value height = ir_build_with_constant(builder, IR_SHL, ir_build_unary(builder, IR_NOT, limited), DEPTH_SHIFT);
    ir_value key = ir_build_binary(builder, IR_OR, height, ir_build_with_constant(builder, IR_SHL, place, 1));
    if (has_patience)
        key = ir_build_binary(builder, IR_OR, key, build_has_not_polled(builder));
    ir_value lanes = ir_build_active_mask(builder);
    ir_value least =
        ir_build(builder, IR_WARP_REDUCE, IR_I32, (ir_mode){.kind = IR_ATOMIC_UMIN}, IR_OPERANDS(key, lanes));
    ir_value is_first =
        ir_build_compare_constant(builder, IR_LESS | IR_EQUAL, ir_build_binary(builder, IR_XOR, key, least), 1);
    return has_patience ? ir_build_binary(builder, IR_OR, is_first, build_is_impatient(builder, is_first, least, lanes))
                        : is_first;
}
