/* Hash-based value numbering over the dominator tree. Blocks are numbered in its preorder, and each class keeps its
 * leaders in that order. The only leader that can dominate a block is then the last one at or before it, which a binary
 * search finds, so no set of available expressions is stored for each block. */
#include "opt/value_table.h"

#include <string.h>

enum {
    FIRST_SLOT_COUNT = 64
};

static bool is_expression(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    return ir_is_pure(function, value) && instruction->block != IR_NO_BLOCK && instruction->op != IR_PHI &&
           instruction->op != IR_RESULT && instruction->operand_count <= MAX_NUMBERED_OPERANDS;
}

static uint32_t *number_slot(value_table *table, ir_value value)
{
    while (table->numbers.count <= value)
        array_push(table->memory, &table->numbers, 0);
    return &table->numbers.items[value];
}

uint32_t value_number(value_table *table, ir_value value)
{
    uint32_t *number = number_slot(table, value);
    if (!*number) {
        *number = table->classes.count;
        array_push(table->memory, &table->classes, (value_class){value, .is_leaf = true});
    }
    return *number;
}

static bool same_operation(const ir_instruction *a, const ir_instruction *b)
{
    return a->op == b->op && a->type == b->type && a->immediate == b->immediate && ir_same_mode(a->mode, b->mode);
}

/* The hash is symmetric in the first two operands, so that both orders of a commutative operation meet. */
static uint32_t hash_of(const ir_instruction *model, const uint32_t *operands)
{
    static const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (model->immediate * IR_OP_COUNT + model->op) * golden_ratio + (uint64_t)operands[0] * operands[1];
    hash = hash * golden_ratio + operands[0] + operands[1] + ((uint64_t)(operands[2] ^ operands[3]) << 16);
    return (uint32_t)(hash * golden_ratio >> 32);
}

static bool same_expression(const ir_function *function, const value_class *a, const value_class *b)
{
    bool has_operands = !memcmp(a->operands, b->operands, sizeof a->operands) ||
                        (ir_has_effect(function, a->model, IR_COMMUTATIVE) && a->operands[0] == b->operands[1] &&
                         a->operands[1] == b->operands[0]);
    return has_operands && same_operation(ir_at(function, a->model), ir_at(function, b->model));
}

static value_slot *find_slot(const value_table *table, uint32_t hash, const value_class *sought)
{
    for (uint32_t index = hash;; index++) {
        value_slot *slot = &table->slots[index & (table->slot_count - 1)];
        if (!slot->number ||
            (slot->hash == hash && same_expression(table->function, &table->classes.items[slot->number], sought)))
            return slot;
    }
}

static void grow_slots(value_table *table)
{
    const value_slot *old = table->slots;
    uint32_t old_count = table->slot_count;
    table->slot_count = old_count ? 2 * old_count : FIRST_SLOT_COUNT;
    table->slots = arena_new_array(table->memory, value_slot, table->slot_count);
    for (uint32_t i = 0; i < old_count; i++) {
        if (old[i].number)
            *find_slot(table, old[i].hash, &table->classes.items[old[i].number]) = old[i];
    }
}

/* Returns the place that holds an expression's number, or the empty place where it would go. */
static uint32_t *find_number(value_table *table, const value_class *sought, bool adds)
{
    uint32_t highest = 0;
    for (uint32_t i = 0; i < MAX_NUMBERED_OPERANDS; i++)
        highest = sought->operands[i] > highest ? sought->operands[i] : highest;
    uint32_t *users = table->classes.items[highest].users;
    for (uint32_t i = 0; i < DIRECT_USERS; i++) {
        if (!users[i] || same_expression(table->function, &table->classes.items[users[i]], sought))
            return &users[i];
    }
    if (table->hashed_count >= table->slot_count / 2)
        grow_slots(table);
    uint32_t hash = hash_of(ir_at(table->function, sought->model), sought->operands);
    value_slot *slot = find_slot(table, hash, sought);
    slot->hash = hash;
    table->hashed_count += adds && !slot->number;
    return &slot->number;
}

uint32_t value_number_with(value_table *table, ir_value model, const uint32_t *operands, bool adds)
{
    value_class members = {model};
    for (uint32_t i = 0; i < ir_at(table->function, model)->operand_count; i++)
        members.operands[i] = operands[i];
    uint32_t *number = find_number(table, &members, adds);
    if (*number || !adds)
        return *number;
    *number = table->classes.count;
    array_push(table->memory, &table->classes, members);
    return table->classes.count - 1;
}

static uint32_t preorder_index(const value_table *table, ir_value value)
{
    return table->dominators->first[ir_at(table->function, value)->block];
}

/* How many of the leaders are in blocks that come before `index` in the preorder. */
static uint32_t count_before(const value_table *table, const u32_array *leaders, uint32_t index)
{
    uint32_t low = 0;
    for (uint32_t high = leaders->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (preorder_index(table, leaders->items[middle]) < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ir_value value_leader(const value_table *table, uint32_t number, ir_block block)
{
    const value_class *members = &table->classes.items[number];
    ir_value leader = members->model;
    if (!members->is_leaf) {
        uint32_t count = count_before(table, &members->leaders, table->dominators->first[block] + 1);
        if (!count)
            return IR_NO_VALUE;
        leader = members->leaders.items[count - 1];
    }
    ir_block home = ir_at(table->function, leader)->block;
    return home == IR_NO_BLOCK || cfg_dominates(table->dominators, home, block) ? leader : IR_NO_VALUE;
}

void value_add_leader(value_table *table, uint32_t number, ir_value value)
{
    *number_slot(table, value) = number;
    u32_array *leaders = &table->classes.items[number].leaders;
    ir_block block = ir_at(table->function, value)->block;
    uint32_t first = count_before(table, leaders, preorder_index(table, value));
    uint32_t end = count_before(table, leaders, preorder_index(table, value) + table->dominators->size[block]);
    for (uint32_t i = first; i < end; i++)
        ir_replace(table->function, leaders->items[i], value);
    array_reserve(table->memory, leaders, leaders->count + 1);
    memmove(leaders->items + first + 1, leaders->items + end, (leaders->count - end) * sizeof(ir_value));
    leaders->items[first] = value;
    leaders->count += 1 - (end - first);
}

static void number_expression(value_table *table, ir_value value)
{
    ir_function *function = table->function;
    uint32_t operands[MAX_NUMBERED_OPERANDS] = {0};
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++)
        operands[i] = value_number(table, ir_operand(function, value, i));
    uint32_t number = value_number_with(table, value, operands, true);
    u32_array *leaders = &table->classes.items[number].leaders;
    if (leaders->count &&
        cfg_dominates(table->dominators, ir_at(function, array_last(leaders))->block, ir_at(function, value)->block)) {
        ir_replace(function, value, array_last(leaders));
        table->removed_any = true;
        return;
    }
    array_push(table->memory, leaders, value);
    *number_slot(table, value) = number;
}

value_table value_table_build(arena *memory, ir_function *function, const cfg_dominators *dominators)
{
    value_table table = {memory, function, dominators};
    array_reserve(memory, &table.classes, function->value_count / 2);
    array_push(memory, &table.classes, (value_class){0});
    table.numbers = (u32_array){arena_new_array(memory, uint32_t, function->value_count), function->value_count,
                                function->value_count};
    const uint32_t *preorder = cfg_preorder(memory, dominators);
    for (uint32_t i = 0; i < dominators->count; i++) {
        ir_for_each_instruction (function, preorder[i], value) {
            if (is_expression(function, value))
                number_expression(&table, value);
        }
    }
    return table;
}
