/* Evaluates the integer operations. Each is computed in 64 or 128 bits, and then truncated to the result's width. */
#include "ir/evaluate.h"

#include "support/bits.h"

__extension__ typedef unsigned __int128 wide_unsigned;
__extension__ typedef __int128 wide_signed;

static uint64_t reverse_bits(uint64_t value, unsigned bits)
{
    uint64_t reversed = 0;
    for (unsigned i = 0; i < bits; i++)
        reversed = reversed << 1 | (value >> i & 1);
    return reversed;
}

static uint64_t divide(ir_op op, uint64_t a, uint64_t b, unsigned bits)
{
    if (!b)
        return UINT64_MAX;
    if (op == IR_UDIV || op == IR_UREM)
        return op == IR_UDIV ? a / b : a % b;
    wide_signed dividend = sign_extend(a, bits);
    wide_signed divisor = sign_extend(b, bits);
    return (uint64_t)(op == IR_SDIV ? dividend / divisor : dividend % divisor);
}

static bool compare(unsigned condition, uint64_t a, uint64_t b, unsigned bits)
{
    if (a == b)
        return condition & IR_EQUAL;
    bool less = condition & IR_SIGNED ? sign_extend(a, bits) < sign_extend(b, bits) : a < b;
    return condition & (less ? IR_LESS : IR_GREATER);
}

static uint64_t dot_bytes(unsigned signs, uint64_t a, uint64_t b)
{
    int64_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8) {
        int64_t first = signs & IR_FIRST_SIGNED ? sign_extend(a >> shift & UINT8_MAX, 8) : (uint8_t)(a >> shift);
        sum += first * (signs & IR_SECOND_SIGNED ? sign_extend(b >> shift & UINT8_MAX, 8) : (uint8_t)(b >> shift));
    }
    return (uint64_t)sum;
}

static uint64_t evaluate(const ir_instruction *instruction, unsigned bits, uint64_t a, uint64_t b)
{
    int64_t signed_a = sign_extend(a, bits);
    int64_t signed_b = sign_extend(b, bits);
    switch ((ir_op)instruction->op) {
    case IR_SIGN_EXTEND:
        return (uint64_t)signed_a;
    case IR_ADD:
        return a + b;
    case IR_SUB:
        return a - b;
    case IR_MUL:
        return a * b;
    case IR_UMUL_HIGH:
        return (uint64_t)((wide_unsigned)a * b >> bits);
    case IR_SMUL_HIGH:
        return (uint64_t)((wide_signed)signed_a * signed_b >> bits);
    case IR_UDIV:
    case IR_SDIV:
    case IR_UREM:
    case IR_SREM:
        return divide(instruction->op, a, b, bits);
    case IR_ABS:
        return signed_a < 0 ? -a : a;
    case IR_UMIN:
        return min_u64(a, b);
    case IR_UMAX:
        return max_u64(a, b);
    case IR_SMIN:
        return signed_a < signed_b ? a : b;
    case IR_SMAX:
        return signed_a > signed_b ? a : b;
    case IR_AND:
        return a & b;
    case IR_OR:
        return a | b;
    case IR_XOR:
        return a ^ b;
    case IR_NOT:
        return ~a;
    case IR_SHL:
        return b < bits ? a << b : 0;
    case IR_USHR:
        return b < bits ? a >> b : 0;
    case IR_SSHR:
        return (uint64_t)(signed_a >> min_u64(b, 63));
    case IR_POPCOUNT:
        return (uint64_t)__builtin_popcountll(a);
    case IR_FIND_HIGHEST:
        return a ? (uint64_t)(63 - __builtin_clzll(a)) : UINT64_MAX;
    case IR_REVERSE_BITS:
        return reverse_bits(a, bits);
    case IR_DOT_BYTES:
        return dot_bytes(instruction->mode.kind, a, b);
    case IR_COMPARE:
        return compare(instruction->mode.kind, a, b, bits);
    default: /* Zero extension and truncation. */
        return a;
    }
}

uint64_t ir_evaluate_integer(const ir_instruction *instruction, ir_type operand_type, const uint64_t *operands)
{
    uint64_t second = instruction->operand_count > 1 ? operands[1] : 0;
    return evaluate(instruction, ir_type_bits(operand_type), operands[0], second) &
           low_mask(ir_type_bits(instruction->type));
}
