/* Creates modules, functions and instructions, and links instructions into blocks. Each function has its own arena, so
 * dropping a function frees all of its memory. */
#include "ir/ir.h"

#include "support/bits.h"

#include <string.h>

const ir_op_info ir_ops[IR_OP_COUNT] = {
#define IR_OP(constant, name, signature, effects) {name, signature, effects},
#include "ir/ops.def"
#undef IR_OP
};

ir_module *ir_module_create(arena *memory)
{
    ir_module *module = arena_new(memory, ir_module);
    module->memory = memory;
    module->context = arena_context(memory);
    for (hidden_kind which = 0; which < HIDDEN_COUNT; which++)
        module->layout.hidden_offsets[which] = NOT_PASSED;
    return module;
}

ir_function *ir_add_function(ir_module *module, const char *name)
{
    ir_function *function = arena_new(module->memory, ir_function);
    function->module = module;
    function->memory = arena_create_child(module->memory);
    function->name = name;
    function->index = module->functions.count;
    array_push(module->memory, &module->functions, function);
    ir_create(function, &(ir_instruction){.op = IR_UNDEFINED}); /* IR_NO_VALUE */
    return function;
}

void ir_drop_function(ir_function *function)
{
    function->module->functions.items[function->index] = NULL;
    arena_destroy(function->memory);
}

uint32_t ir_add_symbol(ir_module *module, ir_symbol symbol)
{
    array_push(module->memory, &module->symbols, symbol);
    return module->symbols.count - 1;
}

uint32_t ir_add_variable(ir_function *function, ir_type type, const char *name)
{
    array_push(function->memory, &function->variables, (ir_variable){name, type});
    return function->variables.count - 1;
}

bool ir_same_types(const ir_type_array *a, const ir_type_array *b)
{
    return a->count == b->count && (!a->count || !memcmp(a->items, b->items, a->count * sizeof(ir_type)));
}

ir_value ir_resolve(const ir_function *function, ir_value value)
{
    ir_value current = value;
    while (ir_at(function, current)->replacement)
        current = ir_at(function, current)->replacement;
    while (value != current) {
        ir_instruction *replaced = ir_at(function, value);
        value = replaced->replacement;
        replaced->replacement = current;
    }
    return current;
}

ir_value ir_create(ir_function *function, const ir_instruction *model)
{
    if (function->value_count >> IR_PAGE_SHIFT == function->pages.count) {
        ir_instruction *page = arena_resize(function->memory, NULL, 0, sizeof(ir_instruction) << IR_PAGE_SHIFT);
        array_push(function->memory, &function->pages, page);
    }
    ir_value *operands = arena_copy(function->memory, model->operands, model->operand_count * sizeof(ir_value));
    ir_value value = function->value_count++;
    ir_instruction *instruction = ir_at(function, value);
    *instruction = *model;
    instruction->operands = operands;
    instruction->block = IR_NO_BLOCK;
    instruction->previous = instruction->next = instruction->replacement = IR_NO_VALUE;
    return value;
}

ir_value ir_floating(ir_function *function, ir_op op, ir_type type, uint64_t immediate)
{
    uint64_t key[] = {(uint64_t)op << 8 | type, immediate};
    uint32_t *slot = map_slot(function->memory, &function->floating, key, sizeof key);
    if (!*slot)
        *slot = ir_create(function, &(ir_instruction){.op = op, .type = type, .immediate = immediate});
    return ir_resolve(function, *slot);
}

ir_value ir_constant(ir_function *function, ir_type type, uint64_t bits)
{
    return ir_floating(function, IR_CONSTANT, type, bits & low_mask(ir_type_bits(type)));
}

ir_value ir_undefined(ir_function *function, ir_type type)
{
    return ir_floating(function, IR_UNDEFINED, type, 0);
}

ir_value ir_argument(ir_function *function, uint32_t index)
{
    return ir_floating(function, IR_ARGUMENT, function->parameters.items[index], index);
}

ir_value ir_address(ir_function *function, uint32_t symbol)
{
    return ir_floating(function, IR_ADDRESS, ir_address_type(function->module->symbols.items[symbol].space), symbol);
}

void ir_insert(ir_function *function, ir_block block, ir_value before, ir_value value)
{
    ir_block_data *data = ir_block_at(function, block);
    ir_instruction *instruction = ir_at(function, value);
    ir_value *backward = before ? &ir_at(function, before)->previous : &data->last;
    instruction->block = block;
    instruction->next = before;
    instruction->previous = *backward;
    *(*backward ? &ir_at(function, *backward)->next : &data->first) = value;
    *backward = value;
}

void ir_remove(ir_function *function, ir_value value)
{
    ir_instruction *instruction = ir_at(function, value);
    if (instruction->block == IR_NO_BLOCK)
        return;
    ir_block_data *data = ir_block_at(function, instruction->block);
    *(instruction->previous ? &ir_at(function, instruction->previous)->next : &data->first) = instruction->next;
    *(instruction->next ? &ir_at(function, instruction->next)->previous : &data->last) = instruction->previous;
    instruction->block = IR_NO_BLOCK;
}

void ir_replace(ir_function *function, ir_value value, ir_value replacement)
{
    replacement = ir_resolve(function, replacement);
    if (replacement == value)
        return;
    ir_remove(function, value);
    ir_at(function, value)->replacement = replacement;
    function->is_simplified = false;
    ir_instruction *survivor = ir_at(function, replacement);
    if (!survivor->name && survivor->block != IR_NO_BLOCK)
        survivor->name = ir_at(function, value)->name;
}
