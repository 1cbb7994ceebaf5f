/* The cures for QUIRK_CONSTANT_CARRIES and QUIRK_SINGLE_LANES. RADV evaluates a comparison for every lane if only the
 * thread's number goes into it, and then misuses the constant mask. So an operand gets a zero that is known only at run
 * time:
 *
 *     lane == 0    ->    lane == blockIdx.x >> 31
 *
 * For the first quirk, that is done where the result may decide whether to add one. For the second it is done to every
 * such test, because the driver makes "and" and "or" out of nested branches, selects and phis too. */
#include "ir/builder.h"
#include "lower/quirks/hidden_zero.h"
#include "lower/quirks/passes.h"
#include "support/bits.h"

/* What may be left of a value once the driver has simplified it, and has unrolled the loops around it. */
enum {
    HAS_THREAD = 1 << 0,
    IS_EVALUABLE = 1 << 1 /* Nothing else but constants. */
};

static unsigned dependence_of_special(ir_special kind)
{
    if (kind == IR_SPECIAL_SUBGROUP_LANE || kind == IR_SPECIAL_THREAD_ID || kind == IR_SPECIAL_FLAT_ID)
        return HAS_THREAD | IS_EVALUABLE;
    return kind == IR_SPECIAL_BLOCK_ID || kind == IR_SPECIAL_GRID_SIZE ? 0 : IS_EVALUABLE;
}

/* A phi may become any one of its operands. A mask may drop all but the thread, as in `(block * 64 + tid) & 31`. */
static unsigned dependence_of(const ir_function *function, const uint8_t *known, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    ir_op op = instruction->op;
    if (op == IR_SPECIAL)
        return dependence_of_special(instruction->mode.kind);
    if ((!ir_is_pure(function, value) && op != IR_PHI) || op == IR_HIDDEN)
        return 0;
    unsigned in_any = 0;
    unsigned in_all = IS_EVALUABLE;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        unsigned own = ir_is_constant(function, operand) ? IS_EVALUABLE : known[operand];
        in_any |= own;
        in_all &= own;
    }
    bool masks = (op == IR_AND || op == IR_UREM) && in_any & HAS_THREAD;
    return op == IR_PHI || masks ? in_any : (in_any & HAS_THREAD) | in_all;
}

static const uint8_t *find_dependences(arena *scratch, const ir_function *function)
{
    uint8_t *known = arena_new_array(scratch, uint8_t, function->value_count);
    for (bool changed = true; changed;) {
        changed = false;
        ir_for_each_block (function, block) {
            ir_for_each_instruction (function, block, value) {
                unsigned found = dependence_of(function, known, value);
                changed |= found != known[value];
                known[value] = (uint8_t)found;
            }
        }
    }
    return known;
}

static void hide_test(ir_function *function, ir_value test, ir_value zero)
{
    ir_builder builder = ir_builder_before(function, test);
    ir_value bound = ir_operand(function, test, 1);
    ir_type type = ir_type_of(function, bound);
    ir_value bits = ir_build_bitcast(&builder, ir_integer_type(ir_type_bits(type)), bound);
    ir_value sized = ir_build_resize(&builder, ir_type_of(function, bits), zero, false);
    ir_value hidden = ir_build_bitcast(&builder, type, ir_build_binary(&builder, IR_OR, bits, sized));
    ir_at(function, test)->operands[1] = hidden;
}

/* Hides the tests of the lane that `is_chosen` marks, or with NULL all of them. */
static bool hide_tests(arena *scratch, ir_function *function, const bool *is_chosen)
{
    const uint8_t *known = find_dependences(scratch, function);
    u32_array values = ir_list_backward(scratch, function);
    ir_value zero = IR_NO_VALUE;
    array_for_each (&values, value) {
        ir_op op = ir_op_of(function, *value);
        if ((op != IR_COMPARE && op != IR_FCOMPARE) || known[*value] != (HAS_THREAD | IS_EVALUABLE) ||
            (is_chosen && !is_chosen[*value]))
            continue;
        zero = zero ? zero : build_hidden_zero(function, IR_USHR);
        hide_test(function, *value, zero);
    }
    return zero;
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
    bool *chooses = arena_new_array(scratch, bool, function->value_count);
    mark_choosers(function, chooses);
    bool changed = hide_tests(scratch, function, chooses);
    arena_destroy(scratch);
    return changed;
}

bool lower_single_lanes(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    ir_sort_blocks(function);
    bool changed = hide_tests(scratch, function, NULL);
    arena_destroy(scratch);
    return changed;
}
