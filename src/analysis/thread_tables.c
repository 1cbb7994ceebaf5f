/* Evaluates an expression for every thread, to a fixed depth, and remembers the table of each value in it. */
#include "analysis/thread_tables.h"

#include "ir/evaluate.h"

#include <string.h>

enum {
    MAX_DEPTH = 24,
    MAX_CONDITION_DEPTH = 3
};

thread_tables thread_tables_create(arena *memory, const ir_function *function, const uint32_t *block)
{
    uint64_t count = (uint64_t)block[0] * block[1] * block[2];
    bool is_known = count && count <= MAX_BLOCK_THREADS;
    static const uint32_t unknown[3];
    return (thread_tables){memory, function, is_known ? block : unknown, is_known ? (uint32_t)count : WARP_SIZE};
}

static bool is_tabulated(const thread_tables *known, const ir_instruction *instruction)
{
    ir_special kind = instruction->mode.kind;
    if (instruction->op == IR_SPECIAL)
        return kind == IR_SPECIAL_LANE_ID ||
               (known->block[0] &&
                (kind == IR_SPECIAL_THREAD_ID || kind == IR_SPECIAL_BLOCK_SIZE || kind == IR_SPECIAL_WARP_ID));
    return instruction->op == IR_CONSTANT || instruction->op == IR_SELECT || ir_op_is_integer(instruction->op);
}

static uint32_t special_in(const uint32_t *block, const ir_instruction *special, uint32_t thread)
{
    switch (special->mode.kind) {
    case IR_SPECIAL_LANE_ID:
        return thread % WARP_SIZE;
    case IR_SPECIAL_WARP_ID:
        return thread / WARP_SIZE;
    case IR_SPECIAL_BLOCK_SIZE:
        return block[special->immediate];
    default:
        for (uint32_t axis = 0; axis < special->immediate; axis++)
            thread /= block[axis];
        return thread % block[special->immediate];
    }
}

static const uint64_t *tabulate(const thread_tables *known, ir_value value, const uint64_t *const *operands)
{
    const ir_function *function = known->function;
    const ir_instruction *instruction = ir_at(function, value);
    ir_type type = instruction->operand_count ? ir_type_of(function, ir_operand(function, value, 0)) : IR_VOID;
    uint64_t *table = arena_new_array(known->memory, uint64_t, known->thread_count);
    for (uint32_t thread = 0; thread < known->thread_count; thread++) {
        uint64_t in[3] = {0};
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            in[i] = operands[i][thread];
        if (instruction->op == IR_CONSTANT)
            table[thread] = instruction->immediate;
        else if (instruction->op == IR_SPECIAL)
            table[thread] = special_in(known->block, instruction, thread);
        else
            table[thread] =
                instruction->op == IR_SELECT ? in[in[0] ? 1 : 2] : ir_evaluate_integer(instruction, type, in);
    }
    return table;
}

static const uint64_t *find_table(thread_tables *known, ir_value value, unsigned depth)
{
    const ir_instruction *instruction = ir_at(known->function, value);
    if (!depth || !is_tabulated(known, instruction))
        return NULL;
    uint32_t number = map_get(&known->numbers, &value, sizeof value);
    if (number)
        return known->tables.items[number - 1];
    const uint64_t *operands[3] = {NULL};
    bool has_operands = true;
    for (uint32_t i = 0; has_operands && i < instruction->operand_count; i++) {
        operands[i] = find_table(known, ir_operand(known->function, value, i), depth - 1);
        has_operands = operands[i];
    }
    const uint64_t *table = has_operands ? tabulate(known, value, operands) : NULL;
    array_push(known->memory, &known->tables, table);
    *map_slot(known->memory, &known->numbers, &value, sizeof value) = known->tables.count;
    return table;
}

const uint64_t *thread_table_of(thread_tables *known, ir_value value)
{
    return find_table(known, value, MAX_DEPTH);
}

/* Removes the threads in which the condition cannot have this outcome. In `tid == 0 && x`, one half is enough. */
static void keep_threads(thread_tables *known, thread_set *set, ir_value condition, bool outcome, unsigned depth)
{
    const uint64_t *table = thread_table_of(known, condition);
    for (uint32_t thread = 0; table && thread < known->thread_count; thread++)
        set->warps[thread / WARP_SIZE] &= ~((uint32_t)(table[thread] != outcome) << thread % WARP_SIZE);
    ir_op op = ir_op_of(known->function, condition);
    if (table || !depth || (op != IR_NOT && op != (outcome ? IR_AND : IR_OR)))
        return;
    for (uint32_t i = 0; i < ir_at(known->function, condition)->operand_count; i++)
        keep_threads(known, set, ir_operand(known->function, condition, i), outcome != (op == IR_NOT), depth - 1);
}

const thread_set **find_entering_threads(thread_tables *known, const cfg_dominators *dominators)
{
    const ir_function *function = known->function;
    const thread_set **sets = arena_new_array(known->memory, const thread_set *, function->blocks.count);
    thread_set *all = arena_new(known->memory, thread_set);
    for (uint32_t thread = 0; thread < known->thread_count; thread++)
        all->warps[thread / WARP_SIZE] |= 1U << thread % WARP_SIZE;
    sets[IR_ENTRY_BLOCK] = all;
    for (uint32_t i = 1; i < dominators->count; i++) {
        ir_block block = dominators->order[i];
        const ir_edge_array *edges = &ir_block_at(function, block)->predecessors;
        ir_value branch = ir_terminator(function, dominators->parent[block]);
        sets[block] = sets[dominators->parent[block]];
        if (edges->count != 1 || ir_op_of(function, branch) != IR_BRANCH)
            continue;
        thread_set fewer = *sets[block];
        keep_threads(known, &fewer, ir_operand(function, branch, 0), !edges->items[0].index, MAX_CONDITION_DEPTH);
        if (memcmp(&fewer, sets[block], sizeof fewer) != 0)
            sets[block] = arena_copy(known->memory, &fewer, sizeof fewer);
    }
    return sets;
}
