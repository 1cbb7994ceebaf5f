/* The cure for QUIRK_BIT_MERGES. On a CPU with AVX-512, lavapipe's LLVM makes one instruction of a merge of two values'
 * bits and a choice between the merge and one of those values. Before LLVM 23, that gets the wrong truth table. A zero
 * that is known only at run time keeps the two apart:
 *
 *     p ? (x & k) | (y & ~k) : x    ->    p ? ((x & k) | (y & ~k)) ^ zero : x
 *
 * Lavapipe makes a choice of every assignment under a branch, and LLVM finds merges in many spellings. So for that
 * device all that may be a merge gets the zero. A portable module must stay quick on a GPU, and gets it only where a
 * select or phi is seen to make the choice. */
#include "ir/builder.h"
#include "lower/quirks/hidden_zero.h"
#include "lower/quirks/passes.h"

enum {
    MAX_DEPTH = 4
};

static bool is_shift(ir_op op)
{
    return op == IR_SHL || op == IR_USHR || op == IR_SSHR;
}

static bool clears_bits(const ir_function *function, ir_value value)
{
    ir_op op = ir_op_of(function, value);
    return op == IR_AND || (is_shift(op) && is_shift(ir_op_of(function, ir_operand(function, value, 0))));
}

/* Whether the value is made from only some of the bits of `source`, or with IR_NO_VALUE from some of any value's. */
static bool takes_part(const ir_function *function, ir_value value, ir_value source, bool is_cleared, int depth)
{
    value = ir_without_casts(function, value);
    if (is_cleared && (!source || value == source))
        return true;
    ir_op op = ir_op_of(function, value);
    bool keeps_bits = op == IR_AND || op == IR_OR || op == IR_XOR || op == IR_ADD || op == IR_SUB || is_shift(op);
    if (!keeps_bits || depth == MAX_DEPTH)
        return false;
    is_cleared |= clears_bits(function, value);
    return takes_part(function, ir_operand(function, value, 0), source, is_cleared, depth + 1) ||
           takes_part(function, ir_operand(function, value, 1), source, is_cleared, depth + 1);
}

/* An exclusive or needs only one mask, as in `x ^ ((x ^ y) & k)`. */
static bool may_merge(const ir_function *function, ir_value value)
{
    const ir_instruction *merge = ir_at(function, value);
    if ((merge->op != IR_OR && merge->op != IR_XOR && merge->op != IR_ADD) ||
        (merge->type != IR_I32 && merge->type != IR_I64))
        return false;
    int masked = 0;
    for (uint32_t i = 0; i < 2; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (ir_is_constant(function, operand))
            return false;
        masked += takes_part(function, operand, IR_NO_VALUE, false, 1);
    }
    return masked >= (merge->op == IR_XOR ? 1 : 2);
}

/* Marks the merges that a select or phi chooses in the place of one of their sources. A loop's phi may be that. */
static void mark_chosen(const ir_function *function, ir_value choice, bool *is_marked)
{
    const ir_instruction *instruction = ir_at(function, choice);
    if (instruction->op != IR_SELECT && instruction->op != IR_PHI)
        return;
    uint32_t first = instruction->op == IR_SELECT;
    for (uint32_t i = first; i < instruction->operand_count; i++) {
        ir_value merge = ir_without_casts(function, ir_operand(function, choice, i));
        if (!may_merge(function, merge))
            continue;
        is_marked[merge] |= takes_part(function, merge, choice, false, 0);
        for (uint32_t j = first; j < instruction->operand_count && !is_marked[merge]; j++) {
            ir_value other = ir_without_casts(function, ir_operand(function, choice, j));
            is_marked[merge] = !ir_is_constant(function, other) && takes_part(function, merge, other, false, 0);
        }
    }
}

static void hide_merge(ir_function *function, ir_value merge, ir_value zero)
{
    ir_builder builder = ir_builder_before(function, merge);
    ir_value copy = ir_build_copy(&builder, merge);
    ir_value sized = ir_build_resize(&builder, ir_type_of(function, copy), zero, true);
    ir_replace(function, merge, ir_build_binary(&builder, IR_XOR, copy, sized));
}

bool lower_bit_merges(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    uint32_t count = function->value_count;
    bool *is_marked = arena_new_array(scratch, bool, count);
    ir_for_each_value (function, value) {
        if (pass->target->is_device)
            is_marked[value] = may_merge(function, value);
        else
            mark_chosen(function, value, is_marked);
    }
    ir_value zero = IR_NO_VALUE;
    for (ir_value merge = 0; merge < count; merge++) {
        if (!is_marked[merge])
            continue;
        zero = zero ? zero : build_hidden_zero(function, IR_SSHR);
        hide_merge(function, merge, zero);
    }
    arena_destroy(scratch);
    return zero;
}
