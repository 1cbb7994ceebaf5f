/* Works around a miscompilation in LLVM 22. If an arm of a divergent branch gives a phi a value that takes no machine
 * instruction to make from older values, LLVM hoists it out of the arm. It may then leak: the lanes that took another
 * arm get it too.
 *
 *     if (c) x = u32(wide);    // only names a part of a register, so it is written as opaque(u32(wide))
 *     else   x = f();
 *
 * Extensions, low halves, negations and vectors with a changed element are free in this way. LLVM also finds them in
 * other forms, such as a product with -1 or a pair of shifts, and it packs narrow values into pairs by itself. So the
 * test is conservative, and suspects almost any chain of operations with one input that starts outside the arm's last
 * block. */
#include "emit/hip/emitter.h"

/* The operand from which LLVM might derive a value without any instruction, or IR_NO_VALUE. */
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
    /* At 32 bits and more these always take an instruction. They are often counters and offsets, which opaque() would
     * force out of scalar registers. */
    if (ir_op_of(function, source) == IR_ADD || ir_op_of(function, source) == IR_SHL)
        return ir_type_bits(type) < 32;
    ir_value root = source;
    for (ir_value input; (input = free_input(function, root));)
        root = input;
    return (root != source || ir_type_bits(type) < 32) && ir_at(function, root)->block != from;
}
