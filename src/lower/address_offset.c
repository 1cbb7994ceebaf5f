/* Makes each access to global memory use the device's address, which is the program's plus the target's
 * `address_offset`. Whatever else sees an address still sees the program's.
 *
 * The offset goes into the high word of each base, which is a pointer that was not computed from another, such as a
 * parameter or one that was loaded. The arithmetic and the phis between a base and an access then carry the offset at
 * no cost. It is taken off again for any other use of those carriers:
 *
 *     p = load.param 0             p = load.param 0;  d = p + offset
 *     q = p + 4 * i          ->    q = d + 4 * i
 *     store.global q, q            store.global q, q - offset
 *
 * Which operand of a sum is the pointer is a guess. The result is right with either, since addition is associative. */
#include "ir/builder.h"
#include "lower/passes.h"

#include <string.h>

typedef struct value_state {
    bool may_be_pointer; /* It is not evidently an index. */
    bool is_wanted;      /* An access or a carrier needs it with the offset. */
    bool is_carrier;     /* Its instruction comes to give the device's address. */
    uint8_t base;        /* The operand that gives a carrier its offset, unless it is a phi or a select. */
    ir_value converted;  /* A carrier without the offset, or any other value with it. */
} value_state;

typedef struct offsetter {
    arena *memory;
    ir_function *function;
    uint64_t offset;
    value_state *values;
    u32_array wanted; /* The worklist. */
} offsetter;

static bool accesses_global(const ir_instruction *instruction)
{
    return instruction->mode.space == IR_SPACE_GLOBAL && strstr(ir_ops[instruction->op].signature, ":a");
}

static bool is_choice(const ir_function *function, ir_value value)
{
    return ir_op_of(function, value) == IR_PHI || ir_op_of(function, value) == IR_SELECT;
}

/* Whether adding the offset to the first operand, or to every alternative, adds it to the result. */
static bool passes_offset_on(const ir_function *function, ir_value value)
{
    ir_op op = ir_op_of(function, value);
    if (op != IR_AND && op != IR_OR && op != IR_XOR)
        return op == IR_ADD || op == IR_SUB || is_choice(function, value);
    const ir_instruction *mask = ir_at(function, ir_operand(function, value, 1));
    return mask->op == IR_CONSTANT && mask->immediate >> 32 == (op == IR_AND ? UINT32_MAX : 0);
}

static value_state *operand_state(const offsetter *job, ir_value value, uint32_t index)
{
    return &job->values[ir_operand(job->function, value, index)];
}

/* The operands come first, but for those on back edges. So a loop's phi is taken for what it starts as. */
static bool may_be_pointer(const offsetter *job, ir_value value)
{
    const ir_instruction *instruction = ir_at(job->function, value);
    if (instruction->type != IR_I64)
        return false;
    if (!passes_offset_on(job->function, value)) {
        ir_op op = instruction->op;
        return op == IR_LOAD || op == IR_ATOMIC || op == IR_COMPARE_SWAP || op == IR_EXTRACT || op == IR_BITCAST ||
               op == IR_AND || op == IR_OR;
    }
    for (uint32_t i = 0; i < (instruction->op == IR_SUB ? 1 : instruction->operand_count); i++) {
        if (operand_state(job, value, i)->may_be_pointer)
            return true;
    }
    return false;
}

/* A choice among bases is a base itself, which takes one addition in place of one for each. */
static bool can_carry(const ir_function *function, ir_value value)
{
    if (!is_choice(function, value))
        return passes_offset_on(function, value);
    for (uint32_t i = ir_op_of(function, value) == IR_SELECT; i < ir_at(function, value)->operand_count; i++) {
        if (passes_offset_on(function, ir_operand(function, value, i)))
            return true;
    }
    return false;
}

static bool needs_offset(const offsetter *job, ir_value user, uint32_t index)
{
    const ir_instruction *instruction = ir_at(job->function, user);
    if (!job->values[user].is_carrier)
        return index == 0 && accesses_global(instruction);
    if (is_choice(job->function, user))
        return instruction->op == IR_PHI || index > 0;
    return index == job->values[user].base;
}

static void want_operands(offsetter *job, ir_value user)
{
    for (uint32_t i = 0; i < ir_at(job->function, user)->operand_count; i++) {
        if (needs_offset(job, user, i) && !operand_state(job, user, i)->is_wanted) {
            operand_state(job, user, i)->is_wanted = true;
            array_push(job->memory, &job->wanted, ir_operand(job->function, user, i));
        }
    }
}

static bool is_doubtful_sum(const offsetter *job, ir_value value)
{
    return ir_op_of(job->function, value) == IR_ADD && operand_state(job, value, 0)->may_be_pointer &&
           operand_state(job, value, 1)->may_be_pointer;
}

/* Of two that may be pointers, one that has the offset anyway is free, and the earlier is computed less often. */
static bool second_is_base(const offsetter *job, ir_value sum)
{
    const value_state *first = operand_state(job, sum, 0);
    const value_state *second = operand_state(job, sum, 1);
    if (!is_doubtful_sum(job, sum))
        return second->may_be_pointer;
    if (first->is_wanted != second->is_wanted)
        return second->is_wanted;
    const ir_function *function = job->function;
    return ir_at(function, ir_operand(function, sum, 1))->block < ir_at(function, ir_operand(function, sum, 0))->block;
}

static void carry(offsetter *job, ir_value value)
{
    job->values[value].is_carrier = true;
    job->values[value].base = ir_op_of(job->function, value) == IR_ADD && second_is_base(job, value);
    want_operands(job, value);
}

/* Walks back from the accesses. A doubtful sum waits until all else is known. */
static void find_carriers(offsetter *job)
{
    ir_function *function = job->function;
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value) {
            job->values[value].may_be_pointer = may_be_pointer(job, value);
            want_operands(job, value);
        }
    }
    u32_array doubtful = {0};
    while (job->wanted.count || doubtful.count) {
        if (!job->wanted.count) {
            carry(job, array_pop(&doubtful));
            continue;
        }
        ir_value value = array_pop(&job->wanted);
        if (is_doubtful_sum(job, value))
            array_push(job->memory, &doubtful, value);
        else if (can_carry(function, value))
            carry(job, value);
    }
}

/* Adds to the high word alone, straight after the value's definition. */
static ir_value build_sum(ir_function *function, ir_value value, uint64_t addend)
{
    const ir_instruction *definition = ir_at(function, value);
    if (definition->op == IR_UNDEFINED)
        return value;
    if (definition->op == IR_CONSTANT)
        return ir_constant(function, IR_I64, definition->immediate + addend);
    ir_value next = definition->block == IR_NO_BLOCK ? ir_first_after_phis(function, IR_ENTRY_BLOCK)
                    : definition->op == IR_PHI       ? ir_first_after_phis(function, definition->block)
                                                     : definition->next;
    ir_builder builder = ir_builder_before(function, next);
    ir_value words[2];
    ir_build_split(&builder, value, words, 2);
    words[1] = ir_build_with_constant(&builder, IR_ADD, words[1], addend >> 32);
    return ir_build_join(&builder, IR_I64, words, 2);
}

/* Two addresses are equal with the offset if they are without it. Their order may change, as one of them may wrap. */
static bool tests_carrier_for_equality(const offsetter *job, ir_value value)
{
    const ir_instruction *test = ir_at(job->function, value);
    return test->op == IR_COMPARE && !(test->mode.kind & IR_LESS) == !(test->mode.kind & IR_GREATER) &&
           (operand_state(job, value, 0)->is_carrier || operand_state(job, value, 1)->is_carrier);
}

static void convert_operands(offsetter *job, ir_value user)
{
    bool is_equality = tests_carrier_for_equality(job, user);
    for (uint32_t i = 0; i < ir_at(job->function, user)->operand_count; i++) {
        value_state *state = operand_state(job, user, i);
        if (state->is_carrier == (is_equality || needs_offset(job, user, i)))
            continue;
        if (!state->converted)
            state->converted = build_sum(job->function, ir_operand(job->function, user, i),
                                         state->is_carrier ? -job->offset : job->offset);
        ir_at(job->function, user)->operands[i] = state->converted;
    }
}

bool lower_address_offset(const pass_context *pass, ir_function *function)
{
    if (!pass->target->address_offset || !ir_has_any(function, accesses_global))
        return false;
    arena *scratch = pass_scratch(pass);
    offsetter job = {scratch, function, pass->target->address_offset,
                     arena_new_array(scratch, value_state, function->value_count)};
    find_carriers(&job);
    u32_array users = ir_list_backward(scratch, function);
    array_for_each (&users, user)
        convert_operands(&job, *user);
    arena_destroy(scratch);
    return true;
}
