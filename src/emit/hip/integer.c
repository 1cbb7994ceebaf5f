/* Integer and predicate operations, as a table of patterns for hip_expand(). */
#include "emit/hip/emitter.h"

typedef struct integer_form {
    const char *pattern;
    const char *narrow; /* For types below 32 bits, which C++ would promote to int. */
    const char *on_predicates;
    bool needs_lowering; /* The pattern does not cover every input, so it must be marked IR_NATIVE. */
} integer_form;

static const integer_form forms[IR_OP_COUNT] = {
    [IR_ZERO_EXTEND] = {"$T(#0)"},
    [IR_SIGN_EXTEND] = {"$T($S(#0))"},
    [IR_TRUNCATE] = {"$T(#0)"},
    [IR_ADD] = {"$0 + $1", "$T($0 + $1)"},
    [IR_SUB] = {"$0 - $1", "$T($0 - $1)"},
    [IR_MUL] = {"$0 * $1", "$T(u32(#0) * $1)"},
    [IR_UMUL_HIGH] = {"u32(u64(#0) * $1 >> 32)", .needs_lowering = true},
    [IR_SMUL_HIGH] = {"u32(s64(s32(#0)) * s32(#1) >> 32)", .needs_lowering = true},
    [IR_UDIV] = {"$0 / $1", "$T($0 / $1)", .needs_lowering = true},
    [IR_SDIV] = {"$T($S(#0) / $S(#1))", .needs_lowering = true},
    [IR_UREM] = {"$0 % $1", "$T($0 % $1)", .needs_lowering = true},
    [IR_ABS] = {"abs<$S>(#0)"},
    [IR_UMIN] = {"min(#0, #1)"},
    [IR_UMAX] = {"max(#0, #1)"},
    [IR_SMIN] = {"$T(min<$S>(#0, #1))"},
    [IR_SMAX] = {"$T(max<$S>(#0, #1))"},
    [IR_AND] = {"$0 & $1", "$T($0 & $1)", "bool($0 & $1)"},
    [IR_OR] = {"$0 | $1", "$T($0 | $1)", "bool($0 | $1)"},
    [IR_XOR] = {"$0 ^ $1", "$T($0 ^ $1)", "$0 != $1"},
    [IR_NOT] = {"~$0", "$T(~$0)", "!$0"},
    [IR_SHL] = {"$0 << $1", "$T(u32(#0) << $1)", .needs_lowering = true},
    [IR_USHR] = {"$0 >> $1", "$T($0 >> $1)", .needs_lowering = true},
    [IR_SSHR] = {"$T($S(#0) >> $1)", .needs_lowering = true},
    [IR_POPCOUNT] = {"popcount(#0)", .needs_lowering = true},
    [IR_FIND_HIGHEST] = {"find_highest(#0)", .needs_lowering = true},
    [IR_REVERSE_BITS] = {"reverse_bits(#0)", .needs_lowering = true},
};

static const char *comparison(hip_emitter *out)
{
    static const char *const operators[IR_ORDERED + 1] = {
        [IR_LESS] = "<",    [IR_EQUAL] = "==",     [IR_LESS | IR_EQUAL] = "<=",
        [IR_GREATER] = ">", [IR_NOT_EQUAL] = "!=", [IR_GREATER | IR_EQUAL] = ">="};
    unsigned condition = out->instruction->mode.kind;
    const char *name = operators[condition & IR_ORDERED];
    if (!name)
        hip_fail_unlowered(out);
    bool needs_sign = condition & IR_SIGNED && !(condition & IR_LESS) != !(condition & IR_GREATER);
    return hip_expand(out, needs_sign ? hip_string(out, "$S(#0) %s $S(#1)", name) : hip_string(out, "$0 %s $1", name));
}

static const char *dot_product(hip_emitter *out, ir_value dot, const char *sum)
{
    ir_signs signs = ir_at(out->function, dot)->mode.kind;
    const char *a = hip_value(out, ir_operand(out->function, dot, 0));
    const char *b = hip_value(out, ir_operand(out->function, dot, 1));
    return hip_string(out, "dot_bytes<%s, %s>(%s, %s, %s)", signs & IR_FIRST_SIGNED ? "true" : "false",
                      signs & IR_SECOND_SIGNED ? "true" : "false", a, b, sum);
}

/* The processor's dot product takes an addend, but the compiler does not fold an addition into it by itself:
 *
 *     %d = dot_bytes i32 %a, %b
 *     %s = add i32 %d, %c    // becomes dot_bytes(a, b, c)
 *
 * The two must be in one block, so that the product's operands are still in scope. Returns NULL if there is no
 * match. */
static const char *accumulation(hip_emitter *out)
{
    for (uint32_t side = 0; side < 2; side++) {
        ir_value term = ir_operand(out->function, out->value, side);
        const ir_instruction *definition = ir_at(out->function, term);
        if (definition->op == IR_DOT_BYTES && definition->block == out->instruction->block)
            return dot_product(out, term, hip_value(out, ir_operand(out->function, out->value, !side)));
    }
    return NULL;
}

const char *hip_integer(hip_emitter *out)
{
    const ir_instruction *instruction = out->instruction;
    const integer_form *form = &forms[instruction->op];
    if (instruction->op == IR_COMPARE)
        return comparison(out);
    if (instruction->op == IR_DOT_BYTES)
        return dot_product(out, out->value, "0u");
    const char *accumulated = instruction->op == IR_ADD ? accumulation(out) : NULL;
    if (accumulated)
        return accumulated;
    if (form->needs_lowering && !(instruction->mode.flags & IR_NATIVE))
        hip_fail_unlowered(out);
    if (instruction->type == IR_PRED)
        return hip_expand(out, form->on_predicates);
    return hip_expand(out, form->narrow && ir_type_bits(instruction->type) < 32 ? form->narrow : form->pattern);
}
