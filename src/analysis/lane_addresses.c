/* Starts from the address as a single term, and rewrites terms as sums of their operands for as long as it can. The
 * terms that have a thread table are then added up. */
#include "analysis/lane_addresses.h"

#include "support/bits.h"

enum {
    MAX_REWRITES = 96,
    MAX_STEP_ADDENDS = 8
};

static bool is_call(const ir_instruction *instruction)
{
    return instruction->op == IR_CALL || instruction->op == IR_CALL_INDIRECT;
}

lane_addresses lane_addresses_create(arena *memory, const ir_function *function, const uint32_t *block)
{
    lane_addresses known = {thread_tables_create(memory, function, block), .analyzed_values = function->value_count};
    const uint32_t *size = known.threads.block;
    block_shape shape = {{size[0], size[1], size[2]}, size[0] ? known.threads.thread_count : MAX_BLOCK_THREADS};
    if (function->index || ir_has_any(function, is_call))
        known.uniformity.order = linear_order_find(memory, function);
    else
        known.uniformity = uniformity_analyze(memory, function, shape, NULL);
    return known;
}

static address_term term_of(const lane_addresses *known, ir_value value, uint32_t coefficient)
{
    const ir_function *function = known->threads.function;
    const ir_instruction *instruction = ir_at(function, value);
    if (instruction->op == IR_CONSTANT || instruction->op == IR_ADDRESS)
        return (address_term){value, coefficient,
                              instruction->op == IR_CONSTANT ? (uint32_t)instruction->immediate : UINT32_MAX, true};
    if (!known->uniformity.values || value >= known->analyzed_values)
        return (address_term){value, coefficient, UINT32_MAX};
    value_facts facts = known->uniformity.values[value];
    return (address_term){value, coefficient, (uint32_t)facts.possible, facts.level != DIVERGENT};
}

/* Matches a counter, which every back edge of its loop advances by the same addends. Returns its first value or
 * IR_NO_VALUE, and describes its progress:
 *
 *     for (i = tid; i < n; i += 256)    // tid + a uniform multiple of 256
 */
static ir_value match_counter(const lane_addresses *known, ir_value phi, address_term *progress)
{
    const ir_function *function = known->threads.function;
    const linear_order *order = &known->uniformity.order;
    ir_block header = ir_at(function, phi)->block;
    ir_value incoming[2] = {IR_NO_VALUE, IR_NO_VALUE};
    for (uint32_t i = 0; order->is_reducible && i < ir_at(function, phi)->operand_count; i++) {
        ir_value *seen = &incoming[cfg_is_back_edge(&order->forest, ir_predecessor(function, header, i), header)];
        if (*seen && *seen != ir_operand(function, phi, i))
            return IR_NO_VALUE;
        *seen = ir_operand(function, phi, i);
    }
    *progress = (address_term){phi, progress->coefficient, 0, true, true};
    ir_value next = incoming[true];
    for (unsigned i = 0; next && ir_op_of(function, next) == IR_ADD && i < MAX_STEP_ADDENDS; i++) {
        uint32_t side = ir_operand(function, next, 1) != phi;
        ir_value addend = ir_operand(function, next, side);
        ir_block home = ir_at(function, addend)->block;
        address_term step = term_of(known, addend, 1);
        /* A value from a loop that has ended may be from a different iteration in each lane. */
        progress->is_uniform &=
            step.is_uniform &&
            (home == IR_NO_BLOCK || cfg_loop_contains(&order->forest, order->forest.innermost[home], header));
        progress->possible |= step.possible | -step.possible;
        next = ir_operand(function, next, !side);
    }
    return next == phi ? incoming[false] : IR_NO_VALUE;
}

static bool has_disjoint_operands(const lane_addresses *known, ir_value value)
{
    const ir_function *function = known->threads.function;
    return !(term_of(known, ir_operand(function, value, 0), 1).possible &
             term_of(known, ir_operand(function, value, 1), 1).possible);
}

/* Replaces a term by one or two others. Returns false if it must stay as it is. */
static bool rewrite(const lane_addresses *known, lane_address *address, address_term *own)
{
    const ir_function *function = known->threads.function;
    const ir_instruction *instruction = ir_at(function, own->value);
    if (own->is_progress || !instruction->operand_count || ir_type_bits(instruction->type) < 32)
        return false;
    ir_op op = instruction->op;
    ir_value a = ir_operand(function, own->value, 0);
    ir_value b = ir_operand(function, own->value, instruction->operand_count > 1);
    uint32_t coefficient = own->coefficient;
    uint64_t amount = ir_at(function, b)->immediate;
    bool has_room = address->term_count < MAX_ADDRESS_TERMS;
    if (has_room && (op == IR_ADD || op == IR_SUB || (op == IR_OR && has_disjoint_operands(known, own->value)))) {
        address->terms[address->term_count++] = term_of(known, b, op == IR_SUB ? -coefficient : coefficient);
    } else if (has_room && op == IR_PHI) {
        address_term progress = *own;
        a = match_counter(known, own->value, &progress);
        if (!a)
            return false;
        address->terms[address->term_count++] = progress;
    } else if (ir_is_constant(function, b) && (op == IR_MUL || (op == IR_SHL && amount < 32))) {
        coefficient *= op == IR_MUL ? (uint32_t)amount : 1U << amount;
    } else if ((op != IR_ZERO_EXTEND && op != IR_SIGN_EXTEND && op != IR_TRUNCATE && op != IR_TO_GENERIC) ||
               ir_type_bits(ir_type_of(function, a)) < 32) {
        return false;
    }
    *own = term_of(known, a, coefficient);
    return true;
}

/* The sum of some values that have thread tables. `pairs` holds each one and its coefficient. */
static const uint32_t *add_tables(lane_addresses *known, const uint32_t *pairs, uint32_t count)
{
    arena *memory = known->threads.memory;
    uint32_t *number = map_slot(memory, &known->offset_numbers, pairs, count * sizeof *pairs);
    if (*number)
        return known->offsets.items[*number - 1];
    uint32_t *sums = arena_new_array(memory, uint32_t, known->threads.thread_count);
    for (uint32_t i = 0; i < count; i += 2) {
        const uint64_t *table = thread_table_of(&known->threads, pairs[i]);
        for (uint32_t thread = 0; thread < known->threads.thread_count; thread++)
            sums[thread] += (uint32_t)table[thread] * pairs[i + 1];
    }
    array_push(memory, &known->offsets, sums);
    *number = known->offsets.count;
    return sums;
}

lane_address lane_address_of(lane_addresses *known, ir_value address)
{
    const ir_function *function = known->threads.function;
    lane_address sum = {.term_count = 1, .terms = {term_of(known, address, 1)}};
    for (uint32_t i = 0, rewrites = 0; i < sum.term_count;) {
        address_term *own = &sum.terms[i];
        if (ir_is_constant(function, own->value)) {
            sum.constant += own->coefficient * (uint32_t)ir_at(function, own->value)->immediate;
            *own = sum.terms[--sum.term_count];
        } else if (rewrites++ >= MAX_REWRITES || !rewrite(known, &sum, own)) {
            i++;
        }
    }
    uint32_t pairs[2 * MAX_ADDRESS_TERMS] = {0};
    uint32_t pair_words = 0;
    for (uint32_t i = sum.term_count; i--;) {
        if (!thread_table_of(&known->threads, sum.terms[i].value))
            continue;
        pairs[pair_words++] = sum.terms[i].value;
        pairs[pair_words++] = sum.terms[i].coefficient;
        sum.terms[i] = sum.terms[--sum.term_count];
    }
    sum.offsets = add_tables(known, pairs, pair_words);
    return sum;
}
