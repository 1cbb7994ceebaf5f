/* The cure for QUIRK_NARROW_PHIS. It carries 8- and 16-bit values through phis in 32-bit words:
 *
 *     x = phi i16 [a], [b]    ->    x = trunc i16 (phi i32 [zext a], [zext b])
 *
 * Mesa 25's RADV gives each half of a register its own phi. If one edge copies the same value into both halves, RADV
 * believes that the value's register is still in use, and does the next copy into it by a swap. That corrupts the other
 * register of the swap, or is not a valid instruction if that register is scalar.
 *
 * The driver can find values to be equal that are distinct here, as when it unrolls a loop. So this widens the phis of
 * every block that has two or more narrow components among them. A vector stays packed in one integer, which also lets
 * RADV use packed arithmetic on it. The function is structured, so an edge from a later block is a back edge. */
#include "ir/builder.h"
#include "ir/stage.h"
#include "lower/quirks/passes.h"
#include "support/bits.h"

enum {
    WORD_BITS = 32
};

typedef struct widening {
    ir_function *function;
    uint32_t *takers;    /* For each value, how many phis take it on a back edge. NULL unless values are numbered. */
    ir_value *wide_phis; /* For each narrow phi, the wide one that replaces it, if any. */
} widening;

static bool is_narrow(ir_type type)
{
    return type != IR_PRED && ir_type_bits(ir_scalar_type(type)) < WORD_BITS;
}

static bool is_back_edge(const ir_function *function, ir_value phi, uint32_t index)
{
    ir_block block = ir_at(function, phi)->block;
    return ir_predecessor(function, block, index) >= block;
}

static ir_value source_of(const ir_function *function, ir_value phi, uint32_t index)
{
    ir_value operand = ir_operand(function, phi, index);
    return ir_op_of(function, operand) == IR_BITCAST ? ir_operand(function, operand, 0) : operand;
}

static uint32_t *count_takers(arena *memory, const ir_function *function)
{
    uint32_t *takers = arena_new_array(memory, uint32_t, function->value_count);
    ir_for_each_block (function, block) {
        ir_for_each_phi (function, block, phi) {
            for (uint32_t i = 0; i < ir_at(function, phi)->operand_count; i++)
                takers[source_of(function, phi, i)] += is_back_edge(function, phi, i);
        }
    }
    return takers;
}

/* Whether the phi is a scalar that starts as a constant, and whose next value goes to no other phi:
 *
 *     sum = phi f16 [entry: 0.0], [loop: sum + x]
 *
 * No edge can then copy one register into two halves, so the phi stays narrow. Widening it would cost an instruction on
 * each iteration. This relies on value numbering to have merged equal values, so the stage must say that. */
static bool is_accumulator(const widening *state, ir_value phi)
{
    const ir_function *function = state->function;
    if (!state->takers || ir_type_lanes(ir_type_of(function, phi)) > 1)
        return false;
    for (uint32_t i = 0; i < ir_at(function, phi)->operand_count; i++) {
        ir_value source = source_of(function, phi, i);
        if (!ir_is_constant(function, source) && (!is_back_edge(function, phi, i) || state->takers[source] > 1))
            return false;
    }
    return true;
}

static ir_value widen(ir_builder *builder, ir_type wide, ir_value value)
{
    ir_function *function = builder->function;
    if (ir_op_of(function, value) == IR_UNDEFINED)
        return ir_undefined(function, wide);
    if (ir_is_constant(function, value))
        return ir_constant(function, wide, ir_at(function, value)->immediate);
    ir_value bits = ir_build_bitcast(builder, ir_integer_type(ir_type_bits(ir_type_of(function, value))), value);
    return ir_build_resize(builder, wide, bits, false);
}

/* Adds a wide copy of each narrow phi of the block that needs one. The copy still has the narrow operands, until
 * widen_operands(). */
static void add_wide_phis(const widening *state, ir_block block)
{
    ir_function *function = state->function;
    unsigned lanes = 0;
    ir_for_each_phi (function, block, phi)
        lanes += is_narrow(ir_type_of(function, phi)) ? ir_type_lanes(ir_type_of(function, phi)) : 0;
    if (lanes < 2)
        return;
    ir_for_each_phi (function, block, phi) {
        ir_type type = ir_type_of(function, phi);
        if (!is_narrow(type) || is_accumulator(state, phi))
            continue;
        ir_builder builder = ir_builder_before(function, phi);
        ir_value wide = state->wide_phis[phi] = ir_build_copy(&builder, phi);
        ir_at(function, wide)->type = ir_integer_type((unsigned)max_u64(ir_type_bits(type), WORD_BITS));
    }
}

static void widen_operands(ir_function *function, ir_value phi, const ir_value *wide_phis)
{
    ir_instruction *wide = ir_at(function, wide_phis[phi]);
    for (uint32_t i = 0; i < wide->operand_count; i++) {
        ir_value operand = ir_operand(function, phi, i);
        ir_builder builder = ir_builder_for_operand(function, phi, i);
        wide->operands[i] = wide_phis[operand] ? wide_phis[operand] : widen(&builder, wide->type, operand);
    }
}

static void replace_by_narrowed(ir_function *function, ir_value phi, ir_value wide)
{
    ir_type type = ir_type_of(function, phi);
    ir_builder builder = ir_builder_before(function, ir_first_after_phis(function, ir_at(function, phi)->block));
    ir_value bits = ir_build_resize(&builder, ir_integer_type(ir_type_bits(type)), wide, false);
    ir_replace(function, phi, ir_build_bitcast(&builder, type, bits));
}

bool lower_narrow_phis(const pass_context *pass, ir_function *function)
{
    arena *scratch = pass_scratch(pass);
    uint32_t count = function->value_count;
    ir_value *wide_phis = arena_new_array(scratch, ir_value, count);
    widening state = {function, function->module->stage & LOWERED_NUMBERED ? count_takers(scratch, function) : NULL,
                      wide_phis};
    ir_for_each_block (function, block)
        add_wide_phis(&state, block);
    for (ir_value phi = 0; phi < count; phi++) {
        if (wide_phis[phi])
            widen_operands(function, phi, wide_phis);
    }
    for (ir_value phi = 0; phi < count; phi++) {
        if (wide_phis[phi])
            replace_by_narrowed(function, phi, wide_phis[phi]);
    }
    arena_destroy(scratch);
    return function->value_count != count;
}
