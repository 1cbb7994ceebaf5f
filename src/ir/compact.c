/* Renumbers a function's values. Lifting creates them in the order of the PTX text, with all phis last, and leaves gaps
 * where it removed some. Numbering them in block order lets each later pass walk through memory from front to back.
 * Pages that become free are kept for the instructions that those passes add. */
#include "ir/ir.h"

/* The values that stay, in their new order. */
static u32_array list_values(arena *scratch, const ir_function *function)
{
    u32_array kept = {arena_new_array(scratch, ir_value, function->value_count), 0, function->value_count};
    for (ir_value value = IR_NO_VALUE; value < function->value_count; value++) {
        if (ir_has_effect(function, value, IR_FLOATING) && !ir_at(function, value)->replacement)
            kept.items[kept.count++] = value;
    }
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value)
            kept.items[kept.count++] = value;
    }
    return kept;
}

/* A replaced value gets the new number of its replacement. */
static ir_value new_number(const ir_function *function, const ir_value *numbers, ir_value value)
{
    return numbers[value] ? numbers[value] : numbers[ir_resolve(function, value)];
}

static ir_instruction renumbered(ir_function *function, ir_value value, const ir_value *numbers)
{
    ir_instruction moved = *ir_at(function, value);
    moved.previous = numbers[moved.previous];
    moved.next = numbers[moved.next];
    for (uint32_t i = 0; i < moved.operand_count; i++)
        moved.operands[i] = new_number(function, numbers, moved.operands[i]);
    return moved;
}

void ir_compact(ir_function *function)
{
    arena *scratch = arena_create_child(function->memory);
    u32_array kept = list_values(scratch, function);
    ir_value *numbers = arena_new_array(scratch, ir_value, function->value_count);
    for (uint32_t i = 0; i < kept.count; i++)
        numbers[kept.items[i]] = i;
    ir_instruction *moved = arena_resize(scratch, NULL, 0, kept.count * sizeof *moved);
    for (uint32_t i = 0; i < kept.count; i++)
        moved[i] = renumbered(function, kept.items[i], numbers);
    array_for_each (&function->blocks, block) {
        block->first = numbers[block->first];
        block->last = numbers[block->last];
    }
    for (uint32_t i = 0; i < function->floating.capacity; i++)
        function->floating.entries[i].value = new_number(function, numbers, function->floating.entries[i].value);
    function->value_count = kept.count;
    for (uint32_t i = 0; i < kept.count; i++)
        *ir_at(function, i) = moved[i];
    arena_destroy(scratch);
}
