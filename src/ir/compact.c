/* Lifting makes several gets and sets for each instruction that stays. Closing the gaps in place keeps the order of
 * creation, and leaves the pages at the end for later passes to fill. */
#include "ir/ir.h"

static bool is_kept(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    return instruction->block != IR_NO_BLOCK ||
           (ir_has_effect(function, value, IR_FLOATING) && !instruction->replacement);
}

/* A replaced value gets its heir's number. */
static uint32_t number_values(const ir_function *function, ir_value *numbers, bool *kept)
{
    uint32_t count = 0;
    for (ir_value value = IR_NO_VALUE; value < function->value_count; value++) {
        kept[value] = is_kept(function, value);
        if (kept[value])
            numbers[value] = count++;
    }
    for (ir_value value = IR_NO_VALUE; value < function->value_count; value++) {
        if (!kept[value])
            numbers[value] = numbers[ir_resolve(function, value)];
    }
    return count;
}

static void move_instruction(ir_function *function, ir_value value, const ir_value *numbers)
{
    ir_instruction moved = *ir_at(function, value);
    moved.previous = numbers[moved.previous];
    moved.next = numbers[moved.next];
    for (uint32_t i = 0; i < moved.operand_count; i++)
        moved.operands[i] = numbers[moved.operands[i]];
    *ir_at(function, numbers[value]) = moved;
}

void ir_compact(ir_function *function)
{
    arena *scratch = arena_create_child(function->memory);
    ir_value *numbers = arena_new_array(scratch, ir_value, function->value_count);
    bool *kept = arena_new_array(scratch, bool, function->value_count);
    uint32_t count = number_values(function, numbers, kept);
    for (ir_value value = IR_NO_VALUE; value < function->value_count; value++) {
        if (kept[value])
            move_instruction(function, value, numbers);
    }
    function->value_count = count;
    array_for_each (&function->blocks, block) {
        block->first = numbers[block->first];
        block->last = numbers[block->last];
    }
    for (uint32_t i = 0; i < function->floating.capacity; i++)
        function->floating.entries[i].value = numbers[function->floating.entries[i].value];
    arena_destroy(scratch);
}
