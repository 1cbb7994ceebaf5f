/* Ends spin loops when the launch has failed. On NVIDIA's devices a trap stops the whole grid. A shader cannot stop its
 * dispatch, so a thread that waits for one that has trapped would spin for ever. In a kernel that can trap, each
 * iteration of a spin loop therefore reads the launch's failure code, and traps too if it is set. */
#include "warp/scheduling/scheduling.h"

static bool can_trap(const ir_function *function)
{
    ir_for_each_block (function, block) {
        if (ir_op_of(function, ir_terminator(function, block)) == IR_TRAP)
            return true;
    }
    return false;
}

/* Only a launch's first failure is reported, so the code of the trap that this adds is never seen. */
static void give_up_at(ir_function *function, ir_block header)
{
    ir_builder builder = ir_builder_before(function, ir_first_after_phis(function, header));
    ir_mode mode = {
        .flags = IR_NEVER_POLLS, .space = IR_SPACE_GLOBAL, .order = IR_ORDER_RELAXED, .scope = IR_SCOPE_DEVICE};
    ir_value failure = ir_build_load(&builder, IR_I32, mode, ir_build_hidden(&builder, HIDDEN_SERVICES, 0));
    ir_value has_failed = ir_build_compare_constant(&builder, IR_NOT_EQUAL, failure, TRAP_NONE);
    ir_block rest = ir_open_gap(&builder);
    ir_block end = ir_add_block(function, "give_up");
    ir_build_branch(&builder, has_failed, end, rest);
    builder.block = end;
    ir_build(&builder, IR_TRAP, IR_VOID, (ir_mode){.flags = IR_NEVER_POLLS, .kind = TRAP_INSTRUCTION}, NULL, 0);
}

bool give_up_on_failure(const warp_lowering *state, const linear_order *order, const polls *found)
{
    if (!found->spaces || !can_trap(state->function))
        return false;
    for (uint32_t loop = 1; loop < order->forest.loops.count; loop++) {
        if (found->of_loop[loop])
            give_up_at(state->function, order->forest.loops.items[loop].header);
    }
    return true;
}
