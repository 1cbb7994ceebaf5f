/* Whether a kernel's wmma fragments may hold tiles in the device's own layout. PTX allows a program only to treat all
 * elements of a fragment alike, but many know NVIDIA's layout and use it. So each register of a fragment is followed
 * to where it ends, and must meet nothing on its way but its like and what the whole warp agrees on. */
#include "lower/matrices/lowering.h"

enum {
    TILE_ALIGNMENT = 16 /* Of a tile's rows, in bytes. */
};

/* A bit for each register of A, of B, and of an accumulator. */
typedef uint32_t origin_set;

typedef struct tracer {
    const ir_function *function;
    const uniformity_analysis *analysis;
    origin_set *origins; /* For each value. */
} tracer;

bool is_square_wmma(const ir_instruction *instruction)
{
    if (instruction->op < IR_MATRIX_PRODUCT || instruction->op > IR_MATRIX_STORE)
        return false;
    matrix_form form = matrix_form_of(instruction);
    return form.m == WARP_TILE_SIDE && form.n == WARP_TILE_SIDE && form.k == WARP_TILE_SIDE &&
           matrix_element_is_float(form.elements[MATRIX_A]);
}

static bool device_can_run(const ir_function *function, ir_value value, unsigned products)
{
    const ir_instruction *instruction = ir_at(function, value);
    matrix_form form = matrix_form_of(instruction);
    bool is_product = instruction->op == IR_MATRIX_PRODUCT;
    matrix_element sum = form.elements[MATRIX_D];
    bool needs_half_sums = sum == ELEMENT_F16 && (is_product || form.role >= MATRIX_C);
    if (form.elements[MATRIX_A] == ELEMENT_BF16 || form.elements[MATRIX_C] != sum ||
        !(products & (needs_half_sums ? TILE_F16_F16 : TILE_F16_F32)))
        return false;
    if (is_product)
        return true;
    const ir_instruction *stride = ir_at(function, ir_operand(function, value, 1));
    return instruction->mode.space != IR_SPACE_GENERIC &&
           (stride->op != IR_CONSTANT || stride->immediate * matrix_element_bits(sum) / 8 % TILE_ALIGNMENT == 0);
}

static origin_set origin_of(matrix_role role, uint64_t index)
{
    return (origin_set)1 << (min_u64(role, MATRIX_C) * MATRIX_MAX_REGISTERS + index);
}

static origin_set derive(const tracer *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (instruction->op == IR_FRAGMENT) {
        const ir_instruction *source = ir_at(state->function, ir_operand(state->function, value, 0));
        matrix_role role = source->op == IR_MATRIX_LOAD ? matrix_form_of(source).role : MATRIX_D;
        return is_square_wmma(source) ? origin_of(role, instruction->immediate) : 0;
    }
    origin_set origins = 0;
    for (uint32_t i = 0; ir_is_pure(state->function, value) && i < instruction->operand_count; i++)
        origins |= state->origins[ir_operand(state->function, value, i)];
    return origins;
}

static void trace(const tracer *state)
{
    for (bool changed = true; changed;) {
        changed = false;
        ir_for_each_block (state->function, block) {
            ir_for_each_instruction (state->function, block, value) {
                origin_set origins = derive(state, value);
                changed |= origins != state->origins[value];
                state->origins[value] = origins;
            }
        }
    }
}

static bool is_only_from(const tracer *state, ir_value value, origin_set allowed)
{
    origin_set origins = state->origins[value];
    return origins ? !(origins & ~allowed) : state->analysis->values[value].level != DIVERGENT;
}

/* Accumulators of f16 and of f32 are often converted into each other, element by element. */
static origin_set allowed_in(const matrix_form *form, matrix_role role, uint32_t index)
{
    origin_set own = origin_of(role, index);
    if (role <= MATRIX_B)
        return own;
    if (form->elements[role] == ELEMENT_F32)
        return own | origin_of(role, index / 2);
    return own | origin_of(role, 2 * (uint64_t)index) | origin_of(role, 2 * (uint64_t)index + 1);
}

static bool takes_opaque_fragment(const tracer *state, ir_value user, matrix_role role, uint32_t first)
{
    matrix_form form = matrix_form_of(ir_at(state->function, user));
    ir_value leading = ir_operand(state->function, user, first);
    for (uint32_t i = 0; i < matrix_registers(&form, role); i++) {
        ir_value operand = ir_operand(state->function, user, first + i);
        bool is_constant_pattern = operand != leading && ir_is_constant(state->function, operand);
        if (is_constant_pattern || !is_only_from(state, operand, allowed_in(&form, role, i)))
            return false;
    }
    return true;
}

static bool keeps_opaque(const tracer *state, ir_value value)
{
    const ir_instruction *instruction = ir_at(state->function, value);
    if (is_square_wmma(instruction) && instruction->op == IR_MATRIX_PRODUCT) {
        return takes_opaque_fragment(state, value, MATRIX_A, 0) &&
               takes_opaque_fragment(state, value, MATRIX_B, MATRIX_MAX_REGISTERS) &&
               takes_opaque_fragment(state, value, MATRIX_C, 2 * MATRIX_MAX_REGISTERS);
    }
    if (is_square_wmma(instruction))
        return instruction->op == IR_MATRIX_LOAD || takes_opaque_fragment(state, value, MATRIX_D, 2);
    for (uint32_t i = 0;
         instruction->op != IR_BRANCH && instruction->op != IR_FRAGMENT && i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(state->function, value, i);
        if (state->origins[value] ? !is_only_from(state, operand, UINT32_MAX) : state->origins[operand] != 0)
            return false;
    }
    return true;
}

bool fragments_can_hold_tiles(const warp_lowering *warps, const uniformity_analysis *analysis)
{
    const tile_unit *tiles = &warps->unit->options.target.tiles;
    const ir_function *function = warps->function;
    bool has_product = false;
    ir_for_each_value (function, value) {
        if (!is_square_wmma(ir_at(function, value)))
            continue;
        if (!tiles->factor_length || !device_can_run(function, value, tiles->products))
            return false;
        has_product |= ir_op_of(function, value) == IR_MATRIX_PRODUCT;
    }
    if (!has_product)
        return false;
    tracer state = {function, analysis, arena_new_array(warps->scratch, origin_set, function->value_count)};
    trace(&state);
    ir_for_each_value (function, value) {
        if (keeps_opaque(&state, value))
            continue;
        compile_remark(warps->unit, ir_at(function, value)->location,
                       "this may depend on which lane holds what of a wmma fragment, so fragments keep NVIDIA's "
                       "layout, which is slower; treating all their elements alike avoids that");
        return false;
    }
    return true;
}
