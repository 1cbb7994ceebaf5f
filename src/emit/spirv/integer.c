/* Integer and predicate operations. Most are a row in a table. */
#include "emit/spirv/emitter.h"

#include <spirv/unified1/GLSL.std.450.h>

typedef struct integer_form {
    SpvOp op;
    enum GLSLstd450 extended;
    SpvOp on_predicates;
    bool needs_lowering; /* SPIR-V's instruction does not cover every input, so it must be marked IR_NATIVE. */
} integer_form;

static const integer_form forms[IR_OP_COUNT] = {
    [IR_ZERO_EXTEND] = {SpvOpUConvert},
    [IR_SIGN_EXTEND] = {SpvOpSConvert},
    [IR_TRUNCATE] = {SpvOpUConvert},
    [IR_ADD] = {SpvOpIAdd},
    [IR_SUB] = {SpvOpISub},
    [IR_MUL] = {SpvOpIMul},
    [IR_UMUL_HIGH] = {SpvOpUMulExtended, .needs_lowering = true},
    [IR_SMUL_HIGH] = {SpvOpSMulExtended, .needs_lowering = true},
    [IR_UDIV] = {SpvOpUDiv, .needs_lowering = true},
    [IR_SDIV] = {SpvOpSDiv, .needs_lowering = true},
    [IR_UREM] = {SpvOpUMod, .needs_lowering = true},
    [IR_ABS] = {.extended = GLSLstd450SAbs},
    [IR_UMIN] = {.extended = GLSLstd450UMin},
    [IR_UMAX] = {.extended = GLSLstd450UMax},
    [IR_SMIN] = {.extended = GLSLstd450SMin},
    [IR_SMAX] = {.extended = GLSLstd450SMax},
    [IR_AND] = {SpvOpBitwiseAnd, .on_predicates = SpvOpLogicalAnd},
    [IR_OR] = {SpvOpBitwiseOr, .on_predicates = SpvOpLogicalOr},
    [IR_XOR] = {SpvOpBitwiseXor, .on_predicates = SpvOpLogicalNotEqual},
    [IR_NOT] = {SpvOpNot, .on_predicates = SpvOpLogicalNot},
    [IR_SHL] = {SpvOpShiftLeftLogical, .needs_lowering = true},
    [IR_USHR] = {SpvOpShiftRightLogical, .needs_lowering = true},
    [IR_SSHR] = {SpvOpShiftRightArithmetic, .needs_lowering = true},
    [IR_POPCOUNT] = {SpvOpBitCount, .needs_lowering = true},
    [IR_FIND_HIGHEST] = {.extended = GLSLstd450FindUMsb, .needs_lowering = true},
    [IR_REVERSE_BITS] = {SpvOpBitReverse, .needs_lowering = true},
};

static void write_compare(emitter *out)
{
    static const SpvOp compares[][2] = {
        [IR_LESS] = {SpvOpULessThan, SpvOpSLessThan},
        [IR_EQUAL] = {SpvOpIEqual, SpvOpIEqual},
        [IR_LESS | IR_EQUAL] = {SpvOpULessThanEqual, SpvOpSLessThanEqual},
        [IR_GREATER] = {SpvOpUGreaterThan, SpvOpSGreaterThan},
        [IR_NOT_EQUAL] = {SpvOpINotEqual, SpvOpINotEqual},
        [IR_GREATER | IR_EQUAL] = {SpvOpUGreaterThanEqual, SpvOpSGreaterThanEqual},
        [IR_ORDERED] = {0},
    };
    unsigned condition = out->instruction->mode.kind;
    SpvOp op = compares[condition & IR_ORDERED][!!(condition & IR_SIGNED)];
    if (!op)
        emit_fail_unlowered(out);
    emit_direct(out, op);
}

static void write_high_product(emitter *out, SpvOp op)
{
    spirv_id pair = emit_unique(out, SpvOpTypeStruct, 0, SPIRV_WORDS(out->result_type, out->result_type));
    spirv_id product = emit_value(out, op, pair, out->operands, 2);
    emit_result(out, SpvOpCompositeExtract, SPIRV_WORDS(product, 1));
}

/* SPIR-V's mixed form has the signed operand first. */
static void write_dot_product(emitter *out)
{
    static const SpvOp operations[] = {SpvOpUDotKHR, SpvOpSUDotKHR, SpvOpSUDotKHR, SpvOpSDotKHR};
    unsigned signs = out->instruction->mode.kind;
    bool swaps = signs == IR_SECOND_SIGNED;
    emit_require(out, FEATURE_INTEGER_DOT_PRODUCT);
    emit_extension(out, "SPV_KHR_integer_dot_product");
    emit_capability(out, SpvCapabilityDotProductKHR);
    emit_capability(out, SpvCapabilityDotProductInput4x8BitPackedKHR);
    emit_result(
        out, operations[signs],
        SPIRV_WORDS(out->operands[swaps], out->operands[!swaps], SpvPackedVectorFormatPackedVectorFormat4x8BitKHR));
}

void emit_integer(emitter *out)
{
    const ir_instruction *instruction = out->instruction;
    const integer_form *form = &forms[instruction->op];
    if (instruction->op == IR_COMPARE)
        write_compare(out);
    else if (instruction->op == IR_DOT_BYTES)
        write_dot_product(out);
    else if ((!form->op && !form->extended) || (form->needs_lowering && !(instruction->mode.flags & IR_NATIVE)))
        emit_fail_unlowered(out);
    else if (instruction->op == IR_UMUL_HIGH || instruction->op == IR_SMUL_HIGH)
        write_high_product(out, form->op);
    else if (form->extended)
        emit_extended(out, form->extended);
    else
        emit_direct(out, instruction->type == IR_PRED ? form->on_predicates : form->op);
}
