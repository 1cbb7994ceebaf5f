/* What each pure operation computes. The interpreter and constant folding share these. Bits above a type's width are
 * zero, in operands and results alike. */
#ifndef IR_EVALUATE_H
#define IR_EVALUATE_H

#include "ir/ir.h"

/* `operand_type` is the first operand's. The operations from IR_ZERO_EXTEND to IR_COMPARE. */
uint64_t ir_evaluate_integer(const ir_instruction *instruction, ir_type operand_type, const uint64_t *operands);

/* The operations from IR_FADD to IR_SIGNED_TO_FLOAT. */
uint64_t ir_evaluate_float(const ir_instruction *instruction, ir_type operand_type, const uint64_t *operands);

static inline bool ir_op_is_integer(ir_op op)
{
    return op >= IR_ZERO_EXTEND && op <= IR_COMPARE;
}

static inline bool ir_op_is_float(ir_op op)
{
    return op >= IR_FADD && op <= IR_SIGNED_TO_FLOAT;
}

#endif
