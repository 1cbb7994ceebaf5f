/* Cooperative matrices (SPV_KHR_cooperative_matrix). The IR has no matrix type: it holds a matrix as the components
 * that belong to the invocation, packed into 32-bit registers. So a matrix is built from registers before each
 * operation, and taken apart after it. A driver's copy propagation removes those moves. */
#include "emit/spirv/emitter.h"

#include "ir/matrix.h"
#include "spirv/compatibility.h"

enum {
    WORD_BYTES = 4,
    MAX_ALIGNMENT = 16
};

static spirv_id component_type(emitter *out, matrix_element element)
{
    if (matrix_element_is_float(element))
        return emit_type(out, element == ELEMENT_F16 ? IR_F16 : IR_F32);
    emit_type(out, ir_integer_type(matrix_element_bits(element))); /* For its capability. */
    return emit_unique(out, SpvOpTypeInt, 0, SPIRV_WORDS(matrix_element_bits(element), true));
}

static spirv_id coopmat_type(emitter *out, const matrix_form *form, matrix_role role)
{
    emit_require(out, FEATURE_COOPERATIVE_MATRIX);
    emit_extension(out, SPIRV_COOPERATIVE_MATRIX_EXTENSION);
    emit_capability(out, (SpvCapability)SPIRV_CAPABILITY_COOPERATIVE_MATRIX);
    out->computes_floats |= matrix_element_is_float(form->elements[role]);
    spirv_id component = component_type(out, form->elements[role]);
    spirv_id scope = emit_word(out, SpvScopeSubgroup);
    spirv_id side = emit_word(out, form->m);
    spirv_id use = emit_word(out, (uint32_t)min_u64(role, MATRIX_C));
    return emit_unique(out, (SpvOp)SPIRV_OP_TYPE_MATRIX, 0, SPIRV_WORDS(component, scope, side, side, use));
}

static spirv_id zero_coopmat(emitter *out, const matrix_form *form, matrix_role role)
{
    spirv_id type = coopmat_type(out, form, role);
    spirv_id zero = emit_unique(out, SpvOpConstantNull, component_type(out, form->elements[role]), NULL, 0);
    return emit_value(out, SpvOpCompositeConstruct, type, &zero, 1);
}

static spirv_id result_coopmat_type(emitter *out, const ir_instruction *operation)
{
    matrix_form form = matrix_form_of(operation);
    return coopmat_type(out, &form, operation->op == IR_COOPMAT_LOAD ? form.role : MATRIX_D);
}

/* Matches `count` operands, from `first` on, that are the registers of one earlier matrix of this type, in order.
 * Returns that matrix, which then need not be rebuilt, or 0.
 *
 *     %r0 = fragment f32 %d #0
 *     %r1 = fragment f32 %d #1
 *     coopmat_store %address, %stride, %r0, %r1    // stores %d itself
 */
static spirv_id find_whole_coopmat(emitter *out, spirv_id type, uint32_t first, uint32_t count)
{
    const ir_function *function = out->function;
    ir_value source = IR_NO_VALUE;
    for (uint32_t i = 0; i < count; i++) {
        ir_value part = ir_operand(function, out->value, first + i);
        if (ir_op_of(function, part) != IR_FRAGMENT || ir_at(function, part)->immediate != i ||
            (source && source != ir_operand(function, part, 0)))
            return 0;
        source = ir_operand(function, part, 0);
    }
    return result_coopmat_type(out, ir_at(function, source)) == type ? out->value_ids[source] : 0;
}

static spirv_id assemble_coopmat(emitter *out, const matrix_form *form, matrix_role role, uint32_t first,
                                 uint32_t count)
{
    spirv_id type = coopmat_type(out, form, role);
    spirv_id coopmat = find_whole_coopmat(out, type, first, count);
    if (coopmat)
        return coopmat;
    coopmat = zero_coopmat(out, form, role);
    for (uint32_t i = 0; i < count; i++) {
        spirv_id part = emit_operand(out, first + i);
        if (form->elements[role] != ELEMENT_F16) {
            coopmat = emit_value(out, SpvOpCompositeInsert, type, SPIRV_WORDS(part, coopmat, i));
            continue;
        }
        spirv_id pair = emit_value(out, SpvOpBitcast, emit_type(out, ir_vector_type(IR_F16, 2)), &part, 1);
        for (uint32_t half = 0; half < 2; half++) {
            part = emit_value(out, SpvOpCompositeExtract, emit_type(out, IR_F16), SPIRV_WORDS(pair, half));
            coopmat = emit_value(out, SpvOpCompositeInsert, type, SPIRV_WORDS(part, coopmat, 2 * i + half));
        }
    }
    return coopmat;
}

void emit_fragment(emitter *out)
{
    uint32_t index = (uint32_t)out->instruction->immediate;
    if (out->instruction->type == IR_F32) {
        emit_result(out, SpvOpCompositeExtract, SPIRV_WORDS(out->operands[0], index));
        return;
    }
    spirv_id halves[2];
    for (uint32_t half = 0; half < 2; half++)
        halves[half] = emit_value(out, SpvOpCompositeExtract, emit_type(out, IR_F16),
                                  SPIRV_WORDS(out->operands[0], 2 * index + half));
    spirv_id pair = emit_value(out, SpvOpCompositeConstruct, emit_type(out, ir_vector_type(IR_F16, 2)), halves, 2);
    emit_result(out, SpvOpBitcast, &pair, 1);
}

/* Stores the matrix `stored`, or loads and returns a matrix if `stored` is 0. `pitch` is the stride in bytes. */
static spirv_id transfer_coopmat(emitter *out, const matrix_form *form, matrix_role role, spirv_id address,
                                 spirv_id pitch, spirv_id stored)
{
    bool is_global = out->instruction->mode.space == IR_SPACE_GLOBAL;
    uint32_t alignment = (uint32_t)min_u64(form->m * matrix_element_bits(form->elements[role]) / 8, MAX_ALIGNMENT);
    ir_type word = !is_global && ir_shared_word(out->pass->module) ? ir_shared_word(out->pass->module)
                                                                   : ir_vector_type(IR_I32, alignment / WORD_BYTES);
    spirv_id pointer = emit_pointer_at(out, word, address);
    spirv_id size = emit_word(out, ir_type_bytes(word));
    spirv_id stride = emit_value(out, SpvOpUDiv, emit_type(out, IR_I32), SPIRV_WORDS(pitch, size));
    spirv_id layout = emit_word(out, !!(form->flags & MATRIX_COLUMN_MAJOR));
    uint32_t access = SpvMemoryAccessNonPrivatePointerMask | (is_global ? SpvMemoryAccessAlignedMask : 0);
    if (stored) {
        const uint32_t words[] = {pointer, stored, layout, stride, access, alignment};
        emit_to(out, SECTION_CODE, (SpvOp)SPIRV_OP_MATRIX_STORE, words, COUNT_OF(words) - !is_global);
        return 0;
    }
    const uint32_t words[] = {pointer, layout, stride, access, alignment};
    return emit_value(out, (SpvOp)SPIRV_OP_MATRIX_LOAD, coopmat_type(out, form, role), words,
                      COUNT_OF(words) - !is_global);
}

static spirv_id multiply(emitter *out, const matrix_form *form, const spirv_id *coopmats)
{
    const uint32_t words[] = {coopmats[MATRIX_A], coopmats[MATRIX_B], coopmats[MATRIX_C], SPIRV_MATRICES_ALL_SIGNED};
    return emit_value(out, (SpvOp)SPIRV_OP_MATRIX_MULTIPLY_ADD, coopmat_type(out, form, MATRIX_D), words,
                      COUNT_OF(words) - matrix_element_is_float(form->elements[MATRIX_A]));
}

void emit_coopmat_transfer(emitter *out)
{
    matrix_form form = matrix_form_of(out->instruction);
    uint32_t count = out->instruction->operand_count - 2;
    spirv_id stored = count ? assemble_coopmat(out, &form, MATRIX_D, 2, count) : 0;
    out->value_ids[out->value] =
        transfer_coopmat(out, &form, form.role, emit_operand(out, 0), out->operands[1], stored);
}

void emit_coopmat_product(emitter *out)
{
    matrix_form form = matrix_form_of(out->instruction);
    uint32_t factor = out->pass->target->coopmats.factor_length / 2U;
    spirv_id coopmats[MATRIX_D];
    for (matrix_role role = 0; role < MATRIX_D; role++)
        coopmats[role] = assemble_coopmat(out, &form, role, role * factor,
                                          role == MATRIX_C ? out->instruction->operand_count - 2 * factor : factor);
    out->value_ids[out->value] = multiply(out, &form, coopmats);
}

/* The address of one matrix of a staged product, plus a constant offset. */
static spirv_id staged_address(emitter *out, matrix_role role, uint32_t extra_bytes)
{
    ir_type type = ir_address_type(out->instruction->mode.space);
    spirv_id offset = out->operands[1 + role];
    if (extra_bytes) {
        spirv_id constant = emit_word(out, extra_bytes);
        offset = emit_value(out, SpvOpIAdd, emit_type(out, IR_I32), SPIRV_WORDS(offset, constant));
    }
    if (type != IR_I32)
        offset = emit_value(out, SpvOpUConvert, emit_type(out, type), &offset, 1);
    spirv_id start = emit_operand(out, 0);
    return emit_value(out, SpvOpIAdd, emit_type(out, type), SPIRV_WORDS(start, offset));
}

/* Where a warp is one subgroup, the result is stored over the staged A and B, so every lane must have loaded them
 * first. */
static void wait_for_loads(emitter *out)
{
    spirv_id scope = emit_word(out, SpvScopeSubgroup);
    spirv_id semantics = emit_word(out, SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask);
    emit_to(out, SECTION_CODE, SpvOpControlBarrier, SPIRV_WORDS(scope, scope, semantics));
}

/* Multiplies matrices that were staged in memory, accumulating one square cooperative matrix at a time along k. */
void emit_staged_product(emitter *out)
{
    matrix_form form = matrix_form_of(out->instruction);
    uint32_t size = matrix_element_bits(form.elements[MATRIX_A]) / 8;
    spirv_id pitch = emit_word(out, form.k * size);
    spirv_id coopmats[MATRIX_D] = {[MATRIX_C] = zero_coopmat(out, &form, MATRIX_C)};
    for (uint32_t k = 0; k < form.k; k += form.m) {
        for (matrix_role role = MATRIX_A; role <= MATRIX_B; role++) {
            form.flags = role == MATRIX_B ? MATRIX_COLUMN_MAJOR : 0;
            coopmats[role] = transfer_coopmat(out, &form, role, staged_address(out, role, k * size), pitch, 0);
        }
        coopmats[MATRIX_C] = multiply(out, &form, coopmats);
    }
    form.flags = 0;
    if (out->pass->target->coopmats.lanes == WARP_SIZE)
        wait_for_loads(out);
    transfer_coopmat(out, &form, MATRIX_D, staged_address(out, MATRIX_C, 0), out->operands[1 + MATRIX_D],
                     coopmats[MATRIX_C]);
}
