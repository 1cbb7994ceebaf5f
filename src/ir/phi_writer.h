/* Adds the phis that cfg_build_ssa() asks for to a function. */
#ifndef IR_PHI_WRITER_H
#define IR_PHI_WRITER_H

#include "cfg/ssa.h"
#include "ir/ir.h"

typedef struct ir_phi_writer {
    ir_function *function;
    cfg_ssa ssa;
    ir_value *phis;         /* What was last added for each of the result's phis. */
    const ir_value *values; /* The value of each definition is an index into this. The caller sets it. */
} ir_phi_writer;

ir_phi_writer ir_start_phis(arena *memory, ir_function *function, cfg_ssa ssa);

/* Adds one variable's phis, with the name and type of `model`. That may be done again for other values. */
void ir_write_phis(ir_phi_writer *writer, uint32_t variable, ir_variable model);

ir_value ir_answer_value(const ir_phi_writer *writer, uint32_t answer, ir_type type);

#endif
