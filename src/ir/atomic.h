/* Maps the kinds of atomics and warp reductions to the integer operations that they apply. This covers the kinds from
 * IR_ATOMIC_ADD to IR_ATOMIC_SMAX; the others have no single operation. */
#ifndef IR_ATOMIC_H
#define IR_ATOMIC_H

#include "ir/evaluate.h"

static inline ir_op ir_atomic_operation(ir_atomic kind)
{
    static const ir_op operations[] = {
        [IR_ATOMIC_ADD] = IR_ADD,   [IR_ATOMIC_AND] = IR_AND,   [IR_ATOMIC_OR] = IR_OR,     [IR_ATOMIC_XOR] = IR_XOR,
        [IR_ATOMIC_UMIN] = IR_UMIN, [IR_ATOMIC_UMAX] = IR_UMAX, [IR_ATOMIC_SMIN] = IR_SMIN, [IR_ATOMIC_SMAX] = IR_SMAX};
    return operations[kind];
}

static inline uint64_t ir_evaluate_atomic(ir_atomic kind, ir_type type, uint64_t a, uint64_t b)
{
    ir_instruction operation = {.op = ir_atomic_operation(kind), .type = type, .operand_count = 2};
    return ir_evaluate_integer(&operation, type, (const uint64_t[]){a, b});
}

#endif
