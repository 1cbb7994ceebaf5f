/* Creates the phi instructions that cfg_build_ssa() has planned, and turns its answers (see cfg/ssa.h) into values. */
#ifndef IR_PHI_WRITER_H
#define IR_PHI_WRITER_H

#include "cfg/ssa.h"
#include "ir/ir.h"

typedef struct ir_phi_writer {
    ir_function *function;
    cfg_ssa ssa;
    ir_value *phis;         /* For each planned phi, the instruction that was last created for it. */
    const ir_value *values; /* The caller sets this. The `value` of each definition is an index into it. */
} ir_phi_writer;

ir_phi_writer ir_start_phis(arena *memory, ir_function *function, cfg_ssa ssa);

/* Creates the phis of one variable, with the name and type of `model`. It may be called again with other `values`, so
 * that one plan serves several variables that are defined in the same blocks. */
void ir_write_phis(ir_phi_writer *writer, uint32_t variable, ir_variable model);

ir_value ir_answer_value(const ir_phi_writer *writer, uint32_t answer, ir_type type);

#endif
