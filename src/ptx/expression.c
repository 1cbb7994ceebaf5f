/* Evaluates constant expressions (PTX ISA, "Constant Expressions") with the shunting-yard algorithm. Its stacks are
 * explicit, so deep nesting cannot overflow the C stack. */
#include "ir/evaluate.h"
#include "ptx/parser.h"

enum {
    CAST_SIGNED = 512,
    CAST_UNSIGNED,
    OPEN_PRECEDENCE = 0, /* For '(' and '?', which stay on the stack until their ')' or ':'. */
    CHOICE_PRECEDENCE = 1,
    UNARY_PRECEDENCE = 12
};

typedef struct binary_operator {
    int token;
    int precedence;
    ir_op if_signed;
    ir_op if_unsigned;
    ir_op if_float;     /* IR_CONSTANT if the operator does not apply to floats. */
    unsigned condition; /* For a comparison, its ir_condition. */
} binary_operator;

static const binary_operator binary_operators[] = {
    {'*', 11, IR_MUL, IR_MUL, IR_FMUL},
    {'/', 11, IR_SDIV, IR_UDIV, IR_FDIV},
    {'%', 11, IR_UREM, IR_UREM},
    {'+', 10, IR_ADD, IR_ADD, IR_FADD},
    {'-', 10, IR_SUB, IR_SUB, IR_FSUB},
    {PTX_TOKEN_SHIFT_LEFT, 9, IR_SHL, IR_SHL},
    {PTX_TOKEN_SHIFT_RIGHT, 9, IR_SSHR, IR_USHR},
    {'<', 8, IR_COMPARE, IR_COMPARE, IR_FCOMPARE, IR_LESS},
    {'>', 8, IR_COMPARE, IR_COMPARE, IR_FCOMPARE, IR_GREATER},
    {PTX_TOKEN_LESS_EQUAL, 8, IR_COMPARE, IR_COMPARE, IR_FCOMPARE, IR_LESS | IR_EQUAL},
    {PTX_TOKEN_GREATER_EQUAL, 8, IR_COMPARE, IR_COMPARE, IR_FCOMPARE, IR_GREATER | IR_EQUAL},
    {PTX_TOKEN_EQUAL, 7, IR_COMPARE, IR_COMPARE, IR_FCOMPARE, IR_EQUAL},
    {PTX_TOKEN_NOT_EQUAL, 7, IR_COMPARE, IR_COMPARE, IR_FCOMPARE, IR_NOT_EQUAL | IR_UNORDERED},
    {'&', 6, IR_AND, IR_AND},
    {'^', 5, IR_XOR, IR_XOR},
    {'|', 4, IR_OR, IR_OR},
    {PTX_TOKEN_AND, 3, IR_AND, IR_AND},
    {PTX_TOKEN_OR, 2, IR_OR, IR_OR},
};

typedef struct pending_operator {
    int token;
    int precedence;
    source_location location;
} pending_operator;

typedef struct evaluator {
    ptx_lexer *lexer;
    uint32_t operator_count;
    uint32_t value_count;
    pending_operator operators[PTX_MAX_NESTING];
    ptx_constant values[2 * PTX_MAX_NESTING + 1];
} evaluator;

static const binary_operator *find_binary(int token)
{
    for (size_t i = 0; i < COUNT_OF(binary_operators); i++) {
        if (binary_operators[i].token == token)
            return &binary_operators[i];
    }
    return NULL;
}

static bool is_float(ptx_constant value)
{
    return value.kind >= PTX_CONSTANT_SINGLE;
}

static void require(const evaluator *state, pending_operator applied, bool condition, const char *cause)
{
    if (!condition)
        ptx_fail(state->lexer, applied.location, "%s", cause);
}

static ptx_constant apply_unary(const evaluator *state, pending_operator applied, ptx_constant a)
{
    if (applied.token == '+')
        return a;
    if (applied.token == '-' && is_float(a))
        return (ptx_constant){a.kind, a.bits ^ UINT64_C(1) << (a.kind == PTX_CONSTANT_SINGLE ? 31 : 63)};
    require(state, applied, !is_float(a), "this operator takes an integer");
    switch (applied.token) {
    case '-':
        return (ptx_constant){a.kind, -a.bits};
    case '!':
        return (ptx_constant){PTX_CONSTANT_SIGNED, !a.bits};
    case '~':
        return (ptx_constant){PTX_CONSTANT_UNSIGNED, ~a.bits};
    default:
        return (ptx_constant){applied.token == CAST_SIGNED ? PTX_CONSTANT_SIGNED : PTX_CONSTANT_UNSIGNED, a.bits};
    }
}

static ptx_constant apply_float(const evaluator *state, pending_operator applied, ptx_constant a, ptx_constant b)
{
    const binary_operator *row = find_binary(applied.token);
    require(state, applied, row->if_float != IR_CONSTANT, "this operator takes integers");
    require(state, applied, a.kind == PTX_CONSTANT_DOUBLE && b.kind == PTX_CONSTANT_DOUBLE,
            "both operands must be integers, or both 64-bit floats");
    ir_instruction operation = {.op = row->if_float,
                                .type = row->condition ? IR_PRED : IR_F64,
                                .mode = {.kind = (uint8_t)row->condition, .rounding = IR_ROUND_NEAREST},
                                .operand_count = 2};
    uint64_t bits = ir_evaluate_float(&operation, IR_F64, (const uint64_t[]){a.bits, b.bits, 0});
    return (ptx_constant){row->condition ? PTX_CONSTANT_SIGNED : PTX_CONSTANT_DOUBLE, bits};
}

static ptx_constant apply_integer(const evaluator *state, pending_operator applied, ptx_constant a, ptx_constant b)
{
    const binary_operator *row = find_binary(applied.token);
    require(state, applied, b.bits || (applied.token != '/' && applied.token != '%'), "division by zero");
    if (applied.token == PTX_TOKEN_AND || applied.token == PTX_TOKEN_OR) {
        a = (ptx_constant){PTX_CONSTANT_SIGNED, a.bits != 0};
        b = (ptx_constant){PTX_CONSTANT_SIGNED, b.bits != 0};
    }
    bool is_shift = applied.token == PTX_TOKEN_SHIFT_LEFT || applied.token == PTX_TOKEN_SHIFT_RIGHT;
    bool is_signed = a.kind == PTX_CONSTANT_SIGNED && (is_shift || b.kind == PTX_CONSTANT_SIGNED);
    ir_instruction operation = {.op = is_signed ? row->if_signed : row->if_unsigned,
                                .type = IR_I64,
                                .mode.kind = (uint8_t)(row->condition | (is_signed ? IR_SIGNED : 0)),
                                .operand_count = 2};
    uint64_t bits = ir_evaluate_integer(&operation, IR_I64, (const uint64_t[]){a.bits, b.bits});
    is_signed |= row->condition || applied.token == '%';
    return (ptx_constant){is_signed ? PTX_CONSTANT_SIGNED : PTX_CONSTANT_UNSIGNED, bits};
}

static ptx_constant apply_choice(const evaluator *state, pending_operator applied, const ptx_constant *operands)
{
    require(state, applied, !is_float(operands[0]) && is_float(operands[1]) == is_float(operands[2]),
            "'?:' takes an integer, and then two integers or two floats");
    ptx_constant chosen = operands[operands[0].bits ? 1 : 2];
    if (!is_float(chosen) && operands[1].kind != operands[2].kind)
        chosen.kind = PTX_CONSTANT_UNSIGNED;
    return chosen;
}

/* Applies the pending operators that bind at least this tightly. */
static void reduce(evaluator *state, int precedence)
{
    while (state->operator_count && state->operators[state->operator_count - 1].precedence >= precedence) {
        pending_operator applied = state->operators[--state->operator_count];
        state->value_count -= applied.precedence == UNARY_PRECEDENCE ? 0 : applied.token == ':' ? 2 : 1;
        ptx_constant *operands = &state->values[state->value_count - 1];
        if (applied.precedence == UNARY_PRECEDENCE)
            *operands = apply_unary(state, applied, operands[0]);
        else if (applied.token == ':')
            *operands = apply_choice(state, applied, operands);
        else if (is_float(operands[0]) || is_float(operands[1]))
            *operands = apply_float(state, applied, operands[0], operands[1]);
        else
            *operands = apply_integer(state, applied, operands[0], operands[1]);
    }
}

/* Consumes the current token, and pushes it as the operator `token`. */
static void push(evaluator *state, int token, int precedence)
{
    source_location location = ptx_advance(state->lexer).location;
    if (state->operator_count == PTX_MAX_NESTING)
        ptx_refuse(state->lexer, location, "this expression nests deeper than %d", PTX_MAX_NESTING);
    state->operators[state->operator_count++] = (pending_operator){token, precedence, location};
}

static bool is_unary(int token)
{
    return token == '+' || token == '-' || token == '!' || token == '~';
}

static void read_cast(evaluator *state)
{
    ptx_lexer *lexer = state->lexer;
    ptx_advance(lexer);
    if (!ptx_at_directive(lexer, "s64") && !ptx_at_directive(lexer, "u64"))
        ptx_fail_expecting(lexer, ".s64 or .u64");
    push(state, ptx_at_directive(lexer, "s64") ? CAST_SIGNED : CAST_UNSIGNED, UNARY_PRECEDENCE);
    ptx_expect(lexer, ')', "')'");
}

static void read_operand(evaluator *state)
{
    ptx_lexer *lexer = state->lexer;
    while (is_unary(lexer->token.kind) || lexer->token.kind == '(') {
        if (lexer->token.kind != '(')
            push(state, lexer->token.kind, UNARY_PRECEDENCE);
        else if (ptx_peek(lexer).kind == PTX_TOKEN_DIRECTIVE)
            read_cast(state);
        else
            push(state, '(', OPEN_PRECEDENCE);
    }
    state->values[state->value_count++] = ptx_parse_number(lexer);
}

/* If the current token is `closer` and it matches the innermost `opener` on the stack, evaluates what lies between
 * them, pops the opener and returns true. */
static bool close_group(evaluator *state, int opener, int closer)
{
    if (state->lexer->token.kind != closer)
        return false;
    reduce(state, CHOICE_PRECEDENCE);
    if (!state->operator_count || state->operators[state->operator_count - 1].token != opener)
        return false;
    state->operator_count--;
    return true;
}

/* Consumes any closing parentheses and then a binary operator. Returns false at the end of the expression. */
static bool read_operator(evaluator *state)
{
    ptx_lexer *lexer = state->lexer;
    while (close_group(state, '(', ')'))
        ptx_advance(lexer);
    const binary_operator *row = find_binary(lexer->token.kind);
    if (row) {
        reduce(state, row->precedence);
        push(state, row->token, row->precedence);
    } else if (lexer->token.kind == '?') {
        reduce(state, CHOICE_PRECEDENCE + 1);
        push(state, '?', OPEN_PRECEDENCE);
    } else if (close_group(state, '?', ':')) {
        push(state, ':', CHOICE_PRECEDENCE);
    } else {
        return false;
    }
    return true;
}

bool ptx_at_expression(const ptx_lexer *lexer)
{
    int kind = lexer->token.kind;
    if (kind == PTX_TOKEN_NAME)
        return ptx_word_is(lexer->token.word, "WARP_SZ");
    if (kind != '-' && kind != '!')
        return kind == PTX_TOKEN_NUMBER || kind == '(' || is_unary(kind);
    ptx_token next = ptx_peek(lexer);
    return next.kind != PTX_TOKEN_NAME || ptx_word_is(next.word, "WARP_SZ");
}

ptx_constant ptx_parse_expression(ptx_lexer *lexer)
{
    evaluator state;
    state.lexer = lexer;
    state.operator_count = state.value_count = 0;
    do
        read_operand(&state);
    while (lexer->token.kind != ',' && lexer->token.kind != ';' && lexer->token.kind != ']' && read_operator(&state));
    reduce(&state, CHOICE_PRECEDENCE);
    if (state.operator_count)
        ptx_fail_expecting(lexer, state.operators[state.operator_count - 1].token == '(' ? "')'" : "':'");
    return state.values[0];
}

uint64_t ptx_parse_integer(ptx_lexer *lexer)
{
    source_location location = lexer->token.location;
    ptx_constant value = ptx_parse_expression(lexer);
    if (is_float(value))
        ptx_fail(lexer, location, "expected an integer, found a float");
    return value.bits;
}

uint64_t ptx_parse_offset(ptx_lexer *lexer)
{
    return ptx_accept(lexer, '+') || lexer->token.kind == '-' ? ptx_parse_integer(lexer) : 0;
}
