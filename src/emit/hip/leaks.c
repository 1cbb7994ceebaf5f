/* If an arm gives a phi what takes no instruction to make from older values, LLVM 22 moves that out of the arm, and may
 * then give it to the lanes of another. Extensions, low halves, negations and changed vectors are such values, and LLVM
 * finds them in much else: a product with -1, or two shifts. It also pairs narrow values by itself. */
#include "emit/hip/emitter.h"

/* The operand that LLVM might make a value from for nothing, or IR_NO_VALUE. */
static ir_value free_input(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    ir_op op = instruction->op;
    if (!ir_is_pure(function, value) || op == IR_PHI)
        return IR_NO_VALUE;
    bool moves_bits = op == IR_VECTOR || op == IR_AND || op == IR_OR || op == IR_XOR;
    ir_value input = IR_NO_VALUE;
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (ir_is_constant(function, operand) || operand == input)
            continue;
        if (input)
            return moves_bits ? input : IR_NO_VALUE;
        input = operand;
    }
    return input && ir_type_of(function, input) != IR_PRED ? input : IR_NO_VALUE;
}

bool hip_could_leak(const ir_function *function, ir_block from, ir_value phi, ir_value source)
{
    ir_type type = ir_type_of(function, phi);
    if (type == IR_PRED || ir_is_constant(function, source) || hip_is_loop(function, ir_at(function, phi)->block))
        return false;
    /* These always take an instruction, and as counts and offsets they should stay in scalar registers. */
    if (ir_op_of(function, source) == IR_ADD || ir_op_of(function, source) == IR_SHL)
        return ir_type_bits(type) < 32;
    ir_value root = source;
    for (ir_value input; (input = free_input(function, root));)
        root = input;
    return (root != source || ir_type_bits(type) < 32) && ir_at(function, root)->block != from;
}
