#include "ptx/warp_synchronous.h"

#include "ir/builder.h"

static bool is_volatile_shared(const ir_function *function, ir_value value, ir_op op)
{
    const ir_instruction *access = ir_at(function, value);
    return access->op == op && access->mode.space == IR_SPACE_SHARED && access->mode.order == IR_ORDER_RELAXED &&
           access->mode.scope == IR_SCOPE_SYSTEM;
}

/* Each use of [base+offset] has an addition of its own. */
static bool have_one_address(const ir_function *function, ir_value a, ir_value b)
{
    a = ir_operand(function, a, 0);
    b = ir_operand(function, b, 0);
    return a == b || (ir_op_of(function, a) == IR_ADD && ir_op_of(function, b) == IR_ADD &&
                      ir_operand(function, a, 0) == ir_operand(function, b, 0) &&
                      ir_operand(function, a, 1) == ir_operand(function, b, 1));
}

static void add_barrier_before(ir_function *function, ir_value value)
{
    ir_builder builder = ir_builder_before(function, value);
    ir_build(&builder, IR_SUBGROUP_BARRIER, IR_VOID, IR_PLAIN, NULL, 0);
}

static void keep_block_in_step(ir_function *function, ir_block block)
{
    ir_value first_load = IR_NO_VALUE;
    bool loads_differ = false;
    ir_for_each_instruction (function, block, value) {
        if (is_volatile_shared(function, value, IR_LOAD)) {
            first_load = first_load ? first_load : value;
            loads_differ |= !have_one_address(function, first_load, value);
        }
    }
    for (ir_value value = first_load ? ir_block_at(function, block)->first : IR_NO_VALUE; value;
         value = ir_at(function, value)->next) {
        if (is_volatile_shared(function, value, IR_STORE) &&
            (loads_differ || !have_one_address(function, first_load, value))) {
            add_barrier_before(function, value);
            add_barrier_before(function, ir_at(function, value)->next);
        }
    }
}

void ptx_keep_warps_in_step(ir_function *function)
{
    ir_for_each_block (function, block)
        keep_block_in_step(function, block);
}
