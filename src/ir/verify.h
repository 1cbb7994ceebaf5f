/* Checks the invariants of the IR, which verify.c lists. */
#ifndef IR_VERIFY_H
#define IR_VERIFY_H

#include "ir/ir.h"

/* Fails with PTX2SPV_ERROR_INTERNAL, naming the pass, the instruction and what is wrong with it. */
void ir_verify(const ir_module *module, const char *after_pass);

#endif
