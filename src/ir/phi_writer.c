/* Turns the phis that cfg_build_ssa() has planned into instructions. */
#include "ir/phi_writer.h"

ir_phi_writer ir_start_phis(arena *memory, ir_function *function, cfg_ssa ssa)
{
    return (ir_phi_writer){function, ssa, arena_new_array(memory, ir_value, ssa.phis.count)};
}

ir_value ir_answer_value(const ir_phi_writer *writer, uint32_t answer, ir_type type)
{
    if (answer == CFG_UNDEFINED)
        return ir_undefined(writer->function, type);
    return answer >= CFG_PHI ? writer->phis[answer - CFG_PHI] : writer->values[answer];
}

/* A phi's operand may be a phi that does not exist yet. So the first loop creates them all with the plan's answers as
 * operands, and the second replaces those by values. */
void ir_write_phis(ir_phi_writer *writer, uint32_t variable, ir_variable model)
{
    ir_function *function = writer->function;
    const cfg_ssa *ssa = &writer->ssa;
    for (uint32_t index = ssa->first_phi[variable]; index < ssa->first_phi[variable + 1]; index++) {
        cfg_phi planned = ssa->phis.items[index];
        const ir_block_data *block = ir_block_at(function, planned.node);
        writer->phis[index] =
            ir_create(function, &(ir_instruction){.op = IR_PHI,
                                                  .type = model.type,
                                                  .operand_count = block->predecessors.count,
                                                  .operands = ssa->operands.items + planned.first_operand,
                                                  .name = model.name,
                                                  .location = ir_at(function, block->first)->location});
        ir_insert(function, planned.node, block->first, writer->phis[index]);
    }
    for (uint32_t index = ssa->first_phi[variable]; index < ssa->first_phi[variable + 1]; index++) {
        ir_instruction *phi = ir_at(function, writer->phis[index]);
        for (uint32_t i = 0; i < phi->operand_count; i++)
            phi->operands[i] = ir_answer_value(writer, phi->operands[i], model.type);
    }
}
