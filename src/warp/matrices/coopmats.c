/* Products on the device's own matrices, which Vulkan calls cooperative and the IR calls coopmats. A warp's 16 by 16
 * results are one coopmat of one subgroup, or a coopmat of 8 by 8 in each of four. Nobody says which lane holds what of
 * a coopmat, so there are two ways to use them:
 *
 * - wmma promises no layout either. Where a kernel treats its fragments as opaque, their registers hold the coopmats.
 * - Other fragments go to the coopmats through shared memory, and the result comes back through it. */
#include "warp/matrices/lowering.h"

enum {
    SUM_BYTES = 4,
    SUM_PITCH = WARP_COOPMAT_SIDE * SUM_BYTES,
    STAGE_BYTES = WARP_COOPMAT_SIDE * SUM_PITCH, /* Holds a result, or both factors. */
    STAGE_ALIGNMENT = 16,
    MAX_PARTNER_DISTANCE = 64,   /* In instructions. */
    MAX_STAGE_BYTES = 16 * 1024, /* For a block. More would leave room for too few of them. */
    SPARE_BYTES = 256            /* For the words that the warps' lowering adds. */
};

static const coopmat_support *coopmats_of(const warp_lowering *warps)
{
    return &warps->pass->target->coopmats;
}

static bool is_whole_warp(const warp_lowering *warps)
{
    return coopmats_of(warps)->lanes == WARP_SIZE;
}

/* Where four subgroups share the stage, one may write its result while another still reads the factors. */
static uint32_t stage_bytes(const warp_lowering *warps)
{
    return is_whole_warp(warps) ? STAGE_BYTES : 2 * STAGE_BYTES;
}

static bool has_room_for_stage(const warp_lowering *warps)
{
    const pass_context *pass = warps->pass;
    uint64_t stage = (uint64_t)max_warps(warps) * stage_bytes(warps);
    uint64_t bytes = stage + SPARE_BYTES + pass->options->dynamic_shared_bytes;
    array_for_each (&pass->module->symbols, symbol)
        bytes += symbol->space == IR_SPACE_SHARED ? symbol->size + symbol->alignment : 0;
    if (!is_whole_warp(warps))
        bytes += SLOT_BUDGET_BYTES;
    return stage <= MAX_STAGE_BYTES && bytes <= pass->target->max_shared_bytes;
}

static bool has_coopmat_shape(const warp_lowering *warps, const matrix_form *form)
{
    const coopmat_support *coopmats = coopmats_of(warps);
    matrix_element factor = form->elements[MATRIX_A];
    unsigned product = factor == ELEMENT_F16 ? COOPMAT_F16_F32 : factor == ELEMENT_S8 ? COOPMAT_S8_S32 : 0;
    return coopmats->products & product && form->elements[MATRIX_B] == factor && form->m == WARP_COOPMAT_SIDE &&
           form->k % coopmats->side == 0;
}

static bool is_defined_between(const ir_function *function, ir_value value, ir_value first, ir_value last)
{
    for (ir_value each = first; each != last; each = ir_at(function, each)->next) {
        if (each == value)
            return true;
    }
    return false;
}

/* A product with 8 columns fills half a coopmat. The next one fills the rest, if it has the same A and its B is ready.
 */
static ir_value find_partner(const ir_function *function, ir_value product)
{
    matrix_form form = matrix_form_of(ir_at(function, product));
    ir_value next = ir_at(function, product)->next;
    for (unsigned distance = 0; next && ir_op_of(function, next) != IR_MATRIX_PRODUCT; distance++)
        next = distance < MAX_PARTNER_DISTANCE ? ir_at(function, next)->next : IR_NO_VALUE;
    if (!next || form.n != SQUARE || ir_at(function, next)->immediate != ir_at(function, product)->immediate)
        return IR_NO_VALUE;
    for (uint32_t i = 0; i < matrix_first_operand(&form, MATRIX_C); i++) {
        ir_value operand = ir_operand(function, next, i);
        if (i < matrix_first_operand(&form, MATRIX_B) ? operand != ir_operand(function, product, i)
                                                      : is_defined_between(function, operand, product, next))
            return IR_NO_VALUE;
    }
    return next;
}

/* Half a coopmat is no faster than plain arithmetic, once it has gone through memory. */
bool is_worth_staging(const warp_lowering *warps, ir_value product)
{
    matrix_form form = matrix_form_of(ir_at(warps->function, product));
    return has_coopmat_shape(warps, &form) && (form.n == WARP_COOPMAT_SIDE || find_partner(warps->function, product));
}

static bool stages_any(const warp_lowering *warps, bool holds_coopmats)
{
    ir_for_each_value (warps->function, value) {
        const ir_instruction *instruction = ir_at(warps->function, value);
        if (instruction->op == IR_MATRIX_PRODUCT && is_worth_staging(warps, value) &&
            !(holds_coopmats && is_square_wmma(instruction)))
            return true;
    }
    return false;
}

void choose_coopmats(warp_lowering *warps, const uniformity_analysis *analysis, warp_mode mode)
{
    const target *device = warps->pass->target;
    if (!target_has(device, FEATURE_COOPERATIVE_MATRIX) || !target_has(device, FEATURE_FULL_SUBGROUPS) ||
        !device->coopmats.side || mode != (is_whole_warp(warps) ? WARP_AS_SUBGROUP : WARP_IN_MEMORY))
        return;
    warps->holds_coopmats = fragments_can_hold_coopmats(warps, analysis);
    warps->stages_coopmats = stages_any(warps, warps->holds_coopmats) && has_room_for_stage(warps);
}

/* The first row, or column, of the subgroup's coopmat among the warp's results. */
static ir_value coopmat_start(matrix_lowering *state, bool of_columns)
{
    if (is_whole_warp(state->warps))
        return word_constant(&state->builder, 0);
    return of_columns ? lane_field(state, 2 * SQUARE, -1) : lane_field(state, SQUARE, 0);
}

static uint64_t coopmat_form(const matrix_lowering *state, matrix_form form)
{
    form.m = form.n = form.k = coopmats_of(state->warps)->side;
    return matrix_form_pack(&form);
}

static uint32_t coopmat_registers(const matrix_lowering *state, const matrix_form *form, matrix_role role)
{
    return role <= MATRIX_B ? coopmats_of(state->warps)->factor_length / 2U : matrix_registers(form, role);
}

static void read_coopmat(matrix_lowering *state, ir_value operation, ir_type type, ir_value *registers, uint32_t count)
{
    ir_builder *builder = &state->builder;
    for (uint32_t i = 0; i < count; i++)
        registers[i] = ir_with_immediate(builder, ir_build(builder, IR_FRAGMENT, type, IR_PLAIN, &operation, 1), i);
}

static ir_value advance(ir_builder *builder, ir_value address, ir_value count, ir_value bytes)
{
    if (count == word_constant(builder, 0))
        return address;
    ir_type type = ir_type_of(builder->function, address);
    count = ir_build_resize(builder, type, count, false);
    ir_value offset = ir_build_binary(builder, IR_MUL, count, ir_build_resize(builder, type, bytes, false));
    return ir_build_binary(builder, IR_ADD, address, offset);
}

/* A factor is as many coopmats as it takes to cover k. */
static void transfer_coopmats(matrix_lowering *state, ir_value value)
{
    ir_builder *builder = &state->builder;
    const ir_instruction *transfer = ir_at(state->function, value);
    matrix_form form = matrix_form_of(transfer);
    matrix_role role = form.role;
    uint32_t side = coopmats_of(state->warps)->side;
    uint32_t count = coopmat_registers(state, &form, role);
    uint32_t coopmats = role <= MATRIX_B ? WARP_COOPMAT_SIDE / side : 1;
    bool is_column_major = form.flags & MATRIX_COLUMN_MAJOR;
    ir_value size = word_constant(builder, matrix_element_bits(form.elements[role]) / 8);
    ir_value operands[2 + MATRIX_MAX_REGISTERS];
    operands[1] = ir_build_binary(builder, IR_MUL, ir_operand(state->function, value, 1), size);
    for (uint32_t i = 2; i < transfer->operand_count; i++)
        operands[i] = ir_operand(state->function, value, i);
    order_access(state, transfer->mode.space, role == MATRIX_D);
    for (uint32_t coopmat = 0; coopmat < coopmats; coopmat++) {
        ir_value row = role == MATRIX_B ? word_constant(builder, coopmat * side) : coopmat_start(state, false);
        ir_value column = role == MATRIX_A ? word_constant(builder, coopmat * side) : coopmat_start(state, true);
        ir_value line =
            advance(builder, ir_operand(state->function, value, 0), is_column_major ? column : row, operands[1]);
        operands[0] = advance(builder, line, is_column_major ? row : column, size);
        ir_value access = ir_build(builder, role == MATRIX_D ? IR_COOPMAT_STORE : IR_COOPMAT_LOAD, IR_VOID,
                                   transfer->mode, operands, transfer->operand_count);
        ir_with_immediate(builder, access, coopmat_form(state, form));
        if (role != MATRIX_D)
            read_coopmat(state, access, matrix_register_type(form.elements[role]),
                         &state->results[(size_t)coopmat * count], count);
    }
    for (uint32_t i = coopmats * count; i < matrix_registers(&form, role); i++)
        state->results[i] = state->results[i - coopmats * count];
}

static void multiply_coopmats(matrix_lowering *state, ir_value product)
{
    ir_builder *builder = &state->builder;
    matrix_form form = matrix_form_of(ir_at(state->function, product));
    uint32_t factor = coopmat_registers(state, &form, MATRIX_A);
    uint32_t sum = coopmat_registers(state, &form, MATRIX_C);
    ir_value operands[MATRIX_D * MATRIX_MAX_REGISTERS];
    for (uint32_t i = 0; i < sum; i++)
        state->results[i] = ir_operand(state->function, product, matrix_first_operand(&form, MATRIX_C) + i);
    for (uint32_t coopmat = 0; coopmat < WARP_COOPMAT_SIDE / coopmats_of(state->warps)->side; coopmat++) {
        for (uint32_t i = 0; i < 2 * factor; i++)
            operands[i] =
                ir_operand(state->function, product, i / factor * MATRIX_MAX_REGISTERS + coopmat * factor + i % factor);
        for (uint32_t i = 0; i < sum; i++)
            operands[2 * factor + i] = state->results[i];
        ir_value step = ir_build(builder, IR_COOPMAT_PRODUCT, IR_VOID, IR_PLAIN, operands, 2 * factor + sum);
        ir_with_immediate(builder, step, coopmat_form(state, form));
        read_coopmat(state, step, matrix_register_type(form.elements[MATRIX_D]), state->results, sum);
    }
}

void lower_to_held_coopmats(matrix_lowering *state, ir_value value)
{
    if (ir_op_of(state->function, value) == IR_MATRIX_PRODUCT)
        multiply_coopmats(state, value);
    else
        transfer_coopmats(state, value);
}

static ir_value stage_address(matrix_lowering *state, ir_value offset, uint32_t more)
{
    warp_lowering *warps = state->warps;
    if (!state->stage.address) {
        reserve_words(warps, &state->stage, max_warps(warps) * stage_bytes(warps) / WORD_BYTES);
        warps->pass->module->symbols.items[ir_at(state->function, state->stage.address)->immediate].alignment =
            STAGE_ALIGNMENT;
    }
    ir_value own = lane_math_constant(state, IR_MUL, lane_special(state, IR_SPECIAL_WARP_ID), stage_bytes(warps));
    ir_value start = lane_math(state, IR_ADD, state->stage.address, own);
    return lane_math_constant(state, IR_ADD, lane_math(state, IR_ADD, start, offset), more);
}

/* The order along k does not matter as long as A and B agree on it, so a lane's registers of a line lie together. */
static void stage_factor(matrix_lowering *state, ir_value product, matrix_role role, uint32_t pitch,
                         uint32_t first_piece)
{
    matrix_form form = matrix_form_of(ir_at(state->function, product));
    uint32_t deep = pitch / (QUAD * WORD_BYTES);
    uint32_t pieces = (role == MATRIX_A ? form.m : form.n) / SQUARE;
    ir_value own = lane_math_constant(state, IR_MUL, lane_special(state, IR_SPECIAL_LANE_ID), deep * WORD_BYTES);
    for (uint32_t piece = 0; piece < pieces; piece++) {
        ir_value words[2];
        for (uint32_t i = 0; i < deep; i++)
            words[i] = ir_operand(state->function, product,
                                  matrix_first_operand(&form, role) +
                                      (role == MATRIX_A ? i * pieces + piece : piece * deep + i));
        ir_value address = stage_address(state, own, role * STAGE_BYTES / 2 + (first_piece + piece) * SQUARE * pitch);
        ir_build_store(&state->builder, SHARED_WEAK, address, ir_build_vector(&state->builder, words, deep));
    }
}

static void multiply_staged(matrix_lowering *state, matrix_form form, uint32_t pitch, uint32_t result)
{
    ir_builder *builder = &state->builder;
    ir_value row = coopmat_start(state, false);
    ir_value column = coopmat_start(state, true);
    ir_value corner = lane_math_constant(state, IR_MUL, row, SUM_PITCH);
    corner = lane_math(state, IR_ADD, corner, lane_math_constant(state, IR_MUL, column, SUM_BYTES));
    ir_value operands[] = {stage_address(state, word_constant(builder, 0), 0), 0, 0, 0,
                           word_constant(builder, SUM_PITCH)};
    operands[1] = lane_math_constant(state, IR_MUL, row, pitch);
    operands[2] = lane_math_constant(state, IR_ADD, lane_math_constant(state, IR_MUL, column, pitch), STAGE_BYTES / 2);
    operands[3] = lane_math_constant(state, IR_ADD, corner, result);
    form.m = form.n = coopmats_of(state->warps)->side;
    form.flags = 0;
    form.elements[MATRIX_C] = form.elements[MATRIX_D] =
        form.elements[MATRIX_A] == ELEMENT_F16 ? ELEMENT_F32 : ELEMENT_S32;
    ir_value product = ir_build(builder, IR_STAGED_PRODUCT, IR_VOID, SHARED_WEAK, operands, COUNT_OF(operands));
    ir_with_immediate(builder, product, matrix_form_pack(&form));
}

static void add_staged_result(matrix_lowering *state, ir_value product, uint32_t start)
{
    ir_builder *builder = &state->builder;
    matrix_form form = matrix_form_of(ir_at(state->function, product));
    bool is_float = form.elements[MATRIX_A] == ELEMENT_F16;
    ir_value own = lane_math_constant(state, IR_MUL, lane_field(state, GROUP_BITS, -2), SUM_PITCH);
    own = lane_math(state, IR_ADD, own, lane_field(state, QUAD_BITS, 3));
    ir_value sums[MATRIX_MAX_REGISTERS];
    unpack_accumulator(state, product, sums);
    for (uint32_t piece = 0; piece < form.n / SQUARE * 2; piece++) {
        ir_value address =
            stage_address(state, own, start + piece % 2 * SQUARE * SUM_PITCH + piece / 2 * SQUARE * SUM_BYTES);
        ir_value pair = ir_build_load(builder, ir_vector_type(is_float ? IR_F32 : IR_I32, 2), SHARED_WEAK, address);
        for (uint32_t i = 0; i < 2; i++) {
            ir_value *sum = &sums[2 * piece + i];
            ir_value term = ir_build_extract(builder, pair, i);
            *sum = form.flags & MATRIX_SATURATES ? build_saturating_sum(builder, *sum, term)
                                                 : ir_build_binary(builder, is_float ? IR_FADD : IR_ADD, *sum, term);
        }
    }
    pack_accumulator(state, &form, sums);
}

void lower_to_staged_coopmats(matrix_lowering *state, ir_value product)
{
    matrix_form form = matrix_form_of(ir_at(state->function, product));
    uint32_t pitch = form.k * matrix_element_bits(form.elements[MATRIX_A]) / 8;
    uint32_t result = stage_bytes(state->warps) - STAGE_BYTES;
    if (product == state->partner) {
        add_staged_result(state, product, result + SQUARE * SUM_BYTES);
        return;
    }
    state->partner = find_partner(state->function, product);
    if (!result)
        meet(state);
    stage_factor(state, product, MATRIX_A, pitch, 0);
    stage_factor(state, product, MATRIX_B, pitch, 0);
    if (state->partner)
        stage_factor(state, state->partner, MATRIX_B, pitch, 1);
    meet(state);
    multiply_staged(state, form, pitch, result);
    meet(state);
    add_staged_result(state, product, result);
}
