/* Removes the instructions whose results reach no effect, cycles of phis included. */
#include "opt/passes.h"

static bool is_needed_for_itself(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    if (instruction->op == IR_LOAD)
        return instruction->mode.order != IR_ORDER_WEAK;
    return ir_has_effect(function, value, IR_WRITES | IR_COLLECTIVE | IR_TERMINATOR);
}

bool opt_dead_code(compilation *unit, ir_function *function)
{
    arena *scratch = arena_create_child(unit->memory);
    bool *is_live = arena_new_array(scratch, bool, function->value_count);
    ir_value *stack = arena_new_array(scratch, ir_value, function->value_count);
    uint32_t depth = 0;
    ir_for_each_value (function, value) {
        is_live[value] = is_needed_for_itself(function, value);
        if (is_live[value])
            stack[depth++] = value;
    }
    while (depth) {
        ir_value value = stack[--depth];
        for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
            ir_value operand = ir_operand(function, value, i);
            if (!is_live[operand])
                stack[depth++] = operand;
            is_live[operand] = true;
        }
    }
    bool changed = false;
    ir_for_each_value (function, value) {
        if (!is_live[value])
            ir_remove(function, value);
        changed |= !is_live[value];
    }
    arena_destroy(scratch);
    return changed;
}
