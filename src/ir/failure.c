#include "ir/failure.h"

enum {
    FAILURE_LINE_OFFSET = 4
};

void ir_build_failure_report(ir_builder *builder, trap_code cause)
{
    ir_function *kernel = builder->function;
    ir_mode mode = {.space = IR_SPACE_GLOBAL, .order = IR_ORDER_RELAXED, .scope = IR_SCOPE_DEVICE};
    ir_value services = ir_build_hidden(builder, HIDDEN_SERVICES, 0);
    ir_value operands[] = {services, ir_constant(kernel, IR_I32, TRAP_NONE), ir_constant(kernel, IR_I32, cause)};
    ir_value earlier = ir_build(builder, IR_COMPARE_SWAP, IR_I32, mode, operands, COUNT_OF(operands));
    ir_value is_first = ir_build_compare_constant(builder, IR_EQUAL, earlier, TRAP_NONE);
    ir_block rest = ir_open_gap(builder);
    ir_block first = ir_add_block(kernel, NULL);
    ir_build_branch(builder, is_first, first, rest);
    builder->block = first;
    ir_value address = ir_build_with_constant(builder, IR_ADD, services, FAILURE_LINE_OFFSET);
    ir_build_store(builder, mode, address, ir_constant(kernel, IR_I32, builder->location.line));
    ir_close_gap(builder, rest);
}
