/* Simplifies the control flow graph. It folds branches whose outcome is known, bypasses blocks that only jump, removes
 * unreachable blocks, and merges a block into its only predecessor where that ends in a jump. */
#include "opt/passes.h"
#include "support/bits.h"

/* Whether both edges of a two-way branch lead to the same block, and bring its phis the same values. */
static bool edges_are_alike(const ir_function *function, ir_block block)
{
    const ir_edge *edges = ir_block_at(function, block)->successors.items;
    if (edges[0].block != edges[1].block)
        return false;
    ir_for_each_phi (function, edges[0].block, phi) {
        if (ir_operand(function, phi, edges[0].index) != ir_operand(function, phi, edges[1].index))
            return false;
    }
    return true;
}

/* Simplifies a block's branch or switch:
 *
 *     branch true -> a, b    // becomes jump -> a
 *     branch %p -> a, a      // becomes jump -> a, if the phis of `a` allow it
 *     branch !%p -> a, b     // becomes branch %p -> b, a
 */
static bool fold_branch(ir_function *function, ir_block block)
{
    ir_value terminator = ir_terminator(function, block);
    ir_op op = ir_op_of(function, terminator);
    if (op != IR_BRANCH && op != IR_SWITCH)
        return false;
    uint32_t count = ir_block_at(function, block)->successors.count;
    ir_value selector = ir_operand(function, terminator, 0);
    if (ir_is_constant(function, selector)) {
        uint64_t bits = ir_at(function, selector)->immediate;
        ir_keep_successor(function, block, op == IR_BRANCH ? !bits : (uint32_t)min_u64(bits, count - 1));
    } else if (count == 1 || (count == 2 && edges_are_alike(function, block))) {
        ir_keep_successor(function, block, 0);
    } else if (op == IR_BRANCH && ir_op_of(function, selector) == IR_NOT) {
        ir_at(function, terminator)->operands[0] = ir_operand(function, selector, 0);
        ir_swap_successors(function, block, 0, 1);
    } else {
        return false;
    }
    return true;
}

/* A jump that carries "nounroll" stays, or the pragma would be lost. */
static bool bypass_if_empty(ir_function *function, ir_block block)
{
    const ir_block_data *data = ir_block_at(function, block);
    const ir_instruction *first = ir_at(function, data->first);
    if (first->op != IR_JUMP || first->mode.flags & IR_NO_UNROLL || data->predecessors.count != 1 ||
        ir_predecessor(function, block, 0) == block)
        return false;
    ir_bypass_block(function, block);
    return true;
}

bool opt_simplify_blocks(const pass_context *pass, ir_function *function)
{
    (void)pass;
    bool changed = false;
    ir_for_each_block (function, block)
        changed |= bypass_if_empty(function, block);
    for (ir_block block = function->blocks.count; block--;) {
        if (fold_branch(function, block)) {
            bypass_if_empty(function, block);
            changed = true;
        }
    }
    ir_sort_blocks(function);
    bool absorbed = false;
    ir_for_each_block (function, block) {
        while (ir_absorb_successor(function, block))
            absorbed = true;
    }
    if (absorbed)
        ir_sort_blocks(function);
    return changed || absorbed;
}
