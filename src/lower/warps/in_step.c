/* Older kernels pass values between lanes through volatile shared memory, and count on the warp to run in step. PTX no
 * longer promises that, but NVIDIA's devices still do it. So a barrier of the active lanes goes on both sides of each
 * volatile store to shared memory whose block also has such a load from somewhere else. */
#include "lower/warps.h"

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

static bool keep_block_in_step(ir_function *function, ir_block block)
{
    ir_value first_load = IR_NO_VALUE;
    bool loads_differ = false;
    ir_for_each_instruction (function, block, value) {
        if (is_volatile_shared(function, value, IR_LOAD)) {
            first_load = first_load ? first_load : value;
            loads_differ |= !have_one_address(function, first_load, value);
        }
    }
    bool changed = false;
    for (ir_value value = first_load ? ir_block_at(function, block)->first : IR_NO_VALUE; value;
         value = ir_at(function, value)->next) {
        if (is_volatile_shared(function, value, IR_STORE) &&
            ir_op_of(function, ir_at(function, value)->next) != IR_SUBGROUP_BARRIER &&
            (loads_differ || !have_one_address(function, first_load, value))) {
            add_barrier_before(function, value);
            add_barrier_before(function, ir_at(function, value)->next);
            changed = true;
        }
    }
    return changed;
}

bool lower_warps_in_step(compilation *unit, ir_function *function)
{
    (void)unit;
    bool changed = false;
    ir_for_each_block (function, block)
        changed |= keep_block_in_step(function, block);
    return changed;
}
