#include "ir/counted_loop.h"

enum {
    MAX_TEST_DEPTH = 4
};

typedef struct loop_view {
    const ir_function *function;
    const cfg_loops *forest;
    uint32_t loop;
} loop_view;

static bool is_outside(const loop_view *view, ir_value value)
{
    ir_block block = ir_at(view->function, value)->block;
    return block == IR_NO_BLOCK || !cfg_loop_contains(view->forest, view->loop, block);
}

/* A phi of the header, plus or minus something that the loop does not change. */
static bool is_step(const loop_view *view, ir_value value)
{
    const ir_function *function = view->function;
    ir_op op = ir_op_of(function, value);
    if ((op != IR_ADD && op != IR_SUB) || !is_outside(view, ir_operand(function, value, 1)))
        return false;
    const ir_instruction *phi = ir_at(function, ir_operand(function, value, 0));
    return phi->op == IR_PHI && phi->block == view->forest->loops.items[view->loop].header;
}

static bool is_counter(const loop_view *view, ir_value value)
{
    const ir_instruction *phi = ir_at(view->function, value);
    for (uint32_t i = 0; phi->op == IR_PHI && i < phi->operand_count; i++) {
        if (is_step(view, ir_operand(view->function, value, i)))
            return true;
    }
    return is_step(view, value);
}

static bool tests_counter(const loop_view *view, ir_value test, unsigned depth)
{
    const ir_function *function = view->function;
    const ir_instruction *instruction = ir_at(function, test);
    for (uint32_t i = 0; depth && instruction->type == IR_PRED && i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(function, test, i);
        if (instruction->op == IR_COMPARE
                ? is_counter(view, operand) && is_outside(view, ir_operand(function, test, !i))
                : tests_counter(view, operand, depth - 1))
            return true;
    }
    return false;
}

/* It computes something if it stores where others may read, or carries a value besides its counter. A swap is taken for
 * an attempt at a lock. A switch may be the dispatcher of calls, whose phis say nothing. */
bool loop_is_counted_work(const ir_function *function, const linear_order *order, uint32_t loop)
{
    loop_view view = {function, &order->forest, loop};
    bool is_counted = false;
    uint32_t results = 0;
    for (uint32_t position = order->loop_start[loop]; position < order->loop_end[loop]; position++) {
        ir_block block = order->block_at[position];
        if (block == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (function, block, value) {
            ir_op op = ir_op_of(function, value);
            ir_mode mode = ir_at(function, value)->mode;
            if (op == IR_SWITCH || op == IR_COMPARE_SWAP || (op == IR_ATOMIC && mode.kind == IR_ATOMIC_EXCHANGE))
                return false;
            results += (op == IR_STORE && mode.space != IR_SPACE_LOCAL) ||
                       (op == IR_PHI && position == order->loop_start[loop]);
            bool leaves = op == IR_BRANCH && (!cfg_loop_contains(view.forest, loop, ir_successor(function, block, 0)) ||
                                              !cfg_loop_contains(view.forest, loop, ir_successor(function, block, 1)));
            is_counted |= leaves && tests_counter(&view, ir_operand(function, value, 0), MAX_TEST_DEPTH);
        }
    }
    return is_counted && results > 1;
}
