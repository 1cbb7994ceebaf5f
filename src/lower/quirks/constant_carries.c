/* The cure for QUIRK_CONSTANT_CARRIES. RADV evaluates a comparison for every lane if only the thread's number goes into
 * it. Where the result may decide whether to add one, an operand gets a zero that is known only at run time:
 *
 *     x + (lane == 0 ? 1 : 0)    ->    x + (lane == (blockIdx.x >> 31) ? 1 : 0)
 *
 * A branch can choose too, because the driver turns short ones into selects. */
#include "ir/builder.h"
#include "lower/quirks/passes.h"
#include "support/bits.h"

enum {
    SIGN_SHIFT = 31
};

/* The larger kind wins. */
typedef enum dependence {
    ON_NOTHING,
    ON_THREAD,
    ON_MORE
} dependence;

static dependence dependence_of(const ir_function *function, const uint8_t *known, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    if (instruction->op == IR_SPECIAL) {
        ir_special kind = instruction->mode.kind;
        return kind == IR_SPECIAL_SUBGROUP_LANE || kind == IR_SPECIAL_THREAD_ID ? ON_THREAD
               : kind == IR_SPECIAL_BLOCK_SIZE                                  ? ON_NOTHING
                                                                                : ON_MORE;
    }
    if (!ir_is_pure(function, value) || instruction->op == IR_PHI || instruction->op == IR_HIDDEN)
        return ON_MORE;
    dependence found = ON_NOTHING;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        found = known[operand] > found ? known[operand] : found;
    }
    return found;
}

static bool is_one_more(const ir_function *function, ir_value a, ir_value b)
{
    const ir_instruction *more = ir_at(function, a);
    uint64_t all_bits = low_mask(ir_type_bits(more->type));
    if (more->op == IR_CONSTANT)
        return ir_is_constant(function, b) && ((more->immediate - ir_at(function, b)->immediate) & all_bits) == 1;
    if (more->op != IR_ADD || ir_operand(function, a, 0) != b || !ir_is_constant(function, ir_operand(function, a, 1)))
        return false;
    uint64_t step = ir_at(function, ir_operand(function, a, 1))->immediate;
    return step == 1 || step == all_bits;
}

/* Whether the last two operands of a select or phi are integers that differ by one. */
static bool adds_one(const ir_function *function, ir_value choice)
{
    uint32_t count = ir_at(function, choice)->operand_count;
    if (!ir_type_is_integer(ir_type_of(function, choice)) || count < 2)
        return false;
    ir_value a = ir_operand(function, choice, count - 2);
    ir_value b = ir_operand(function, choice, count - 1);
    return is_one_more(function, a, b) || is_one_more(function, b, a);
}

/* Whether a branch's sides come together in such a phi, after one block at most. */
static bool may_become_select(const ir_function *function, ir_block block)
{
    array_for_each (&ir_block_at(function, block)->successors, side) {
        if (ir_op_of(function, ir_terminator(function, side->block)) != IR_JUMP)
            continue;
        ir_for_each_phi (function, ir_successor(function, side->block, 0), phi) {
            if (adds_one(function, phi))
                return true;
        }
    }
    return false;
}

/* Marks the predicates that may decide whether to add one, and those that they are made from. */
static void mark_choosers(const ir_function *function, bool *chooses)
{
    for (ir_block block = function->blocks.count; block--;) {
        for (ir_value value = ir_terminator(function, block); value; value = ir_at(function, value)->previous) {
            const ir_instruction *user = ir_at(function, value);
            if (user->op == IR_SELECT ? adds_one(function, value)
                                      : user->op == IR_BRANCH && may_become_select(function, block))
                chooses[ir_operand(function, value, 0)] = true;
            for (uint32_t i = 0; chooses[value] && user->type == IR_PRED && i < user->operand_count; i++)
                chooses[ir_operand(function, value, i)] = true;
        }
    }
}

bool lower_constant_carries(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    ir_sort_blocks(function);
    uint8_t *known = arena_new_array(scratch, uint8_t, function->value_count);
    bool *chooses = arena_new_array(scratch, bool, function->value_count);
    mark_choosers(function, chooses);
    u32_array tests = {0};
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value) {
            known[value] = dependence_of(function, known, value);
            if (ir_op_of(function, value) == IR_COMPARE && known[value] == ON_THREAD && chooses[value])
                array_push(scratch, &tests, value);
        }
    }
    ir_value zero = IR_NO_VALUE;
    array_for_each (&tests, test) {
        ir_builder builder = ir_builder_before(function, ir_block_at(function, IR_ENTRY_BLOCK)->first);
        if (!zero) {
            ir_value block_x = ir_build_special(&builder, IR_SPECIAL_BLOCK_ID, 0);
            zero = ir_build(&builder, IR_USHR, IR_I32, (ir_mode){.flags = IR_NATIVE},
                            IR_OPERANDS(block_x, ir_constant(function, IR_I32, SIGN_SHIFT)));
        }
        builder = ir_builder_before(function, *test);
        ir_value bound = ir_operand(function, *test, 1);
        ir_value sized = ir_build_resize(&builder, ir_type_of(function, bound), zero, false);
        ir_at(function, *test)->operands[1] = ir_build_binary(&builder, IR_OR, bound, sized);
    }
    arena_destroy(scratch);
    return zero;
}
