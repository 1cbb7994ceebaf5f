/* Copies a function's body in two passes. The first copies the blocks and instructions, and the second maps their
 * operands, which in a phi may be defined later. */
#include "ir/clone.h"

static uint32_t clone_symbol(ir_cloner *cloner, uint32_t index)
{
    ir_module *module = cloner->into->module;
    ir_symbol symbol = module->symbols.items[index];
    if (symbol.owner == IR_NO_FUNCTION)
        return index;
    uint32_t *slot = map_slot(cloner->scratch, &cloner->symbols, &index, sizeof index);
    symbol.owner = cloner->into->index;
    if (!*slot)
        *slot = ir_add_symbol(module, symbol) + 1;
    return *slot - 1;
}

static ir_value clone_floating(ir_cloner *cloner, const ir_instruction *original, const ir_value *arguments)
{
    if (original->op == IR_ARGUMENT)
        return arguments[original->immediate];
    if (original->op == IR_ADDRESS)
        return ir_address(cloner->into, clone_symbol(cloner, (uint32_t)original->immediate));
    return ir_floating(cloner->into, original->op, original->type, original->immediate);
}

static ir_edge_array clone_edges(arena *memory, const ir_edge_array *edges, ir_block first)
{
    ir_edge_array copy = {0};
    array_reserve(memory, &copy, edges->count);
    array_for_each (edges, edge)
        array_push(memory, &copy, (ir_edge){first + edge->block, edge->index});
    return copy;
}

ir_block ir_clone_body(ir_cloner *cloner, const ir_function *from, const ir_value *arguments, source_location location)
{
    ir_function *into = cloner->into;
    arena *scratch = arena_create_child(cloner->scratch);
    ir_value *copies = arena_new_array(scratch, ir_value, from->value_count);
    ir_block first = into->blocks.count;
    ir_for_each_block (from, block) {
        const ir_block_data *original = ir_block_at(from, block);
        ir_block copy = ir_add_block(into, block == IR_ENTRY_BLOCK ? from->name : original->name);
        ir_block_at(into, copy)->predecessors = clone_edges(into->memory, &original->predecessors, first);
        ir_block_at(into, copy)->successors = clone_edges(into->memory, &original->successors, first);
        ir_for_each_instruction (from, block, value) {
            copies[value] = ir_create(into, ir_at(from, value));
            ir_insert(into, copy, IR_NO_VALUE, copies[value]);
        }
    }
    ir_for_each_value (from, value) {
        ir_instruction *copy = ir_at(into, copies[value]);
        if (!copy->location.line)
            copy->location = location;
        for (uint32_t i = 0; i < copy->operand_count; i++) {
            ir_value operand = ir_operand(from, value, i);
            if (!copies[operand])
                copies[operand] = clone_floating(cloner, ir_at(from, operand), arguments);
            copy->operands[i] = copies[operand];
        }
    }
    arena_destroy(scratch);
    return first;
}
