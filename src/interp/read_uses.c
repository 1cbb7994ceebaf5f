/* Decides where races.c checks each load, and which of its bytes. Compilers widen loads, and move them above the tests
 * that guard them. So a byte is checked only when a thread uses it, for anything but more arithmetic:
 *
 *     x = s[tid + 1];               // another warp may be writing this
 *     y = lane < 31 ? x : 0;
 *     out[tid] = y & 0xffff;        // two bytes are checked here, in the lanes that chose x
 *
 * Most phis count as uses. Where this file must approximate, it would rather miss a race than report a false one. */
#include "interp/races.h"

#include "ir/collective.h"
#include "support/bits.h"

#include <string.h>

enum {
    MAX_DEMANDS = 8 /* Of one value. */
};

/* Counts of the instructions before some point in the linear order that affect the order of accesses. */
typedef struct epoch {
    uint32_t barriers; /* With fences, calls and all else that no compiler moves a load across. */
    uint32_t releases; /* Strong writes, after which another warp may be free to overwrite what was loaded. */
} epoch;

typedef struct use_finder {
    arena *memory;
    const ir_function *function;
    const linear_order *order;
    const cfg_dominators *post_dominators;
    read_use *uses;
    demand_array *demands; /* For each value. */
    epoch *epochs;         /* For each instruction. */
    epoch *loop_epochs;    /* For each loop, at its end. */
} use_finder;

/* Makes `known` cover `added` too, if one demand can. A value that both sides of a test use needs no test. */
static bool merge(demand *known, const demand *added)
{
    if (known->place != added->place || memcmp(known->conditions, added->conditions, sizeof known->conditions) != 0)
        return false;
    if (known->outcomes == added->outcomes) {
        known->bytes |= added->bytes;
        return true;
    }
    if ((known->outcomes ^ added->outcomes) != 1 || known->bytes != added->bytes)
        return false;
    memmove(known->conditions, known->conditions + 1, (MAX_CONDITIONS - 1) * sizeof *known->conditions);
    known->conditions[MAX_CONDITIONS - 1] = 0;
    known->outcomes >>= 1;
    return true;
}

/* Demands arrive from the last to the first, so those that are kept are the nearest to the value. */
static void add_demand(const use_finder *state, ir_value value, demand added)
{
    const ir_function *function = state->function;
    demand_array *known = &state->demands[value];
    added.bytes &= (uint16_t)low_mask((ir_type_bits(ir_type_of(function, value)) + 7) / 8);
    if (!added.bytes || ir_has_effect(function, value, IR_FLOATING))
        return;
    array_for_each (known, other) {
        if (merge(other, &added))
            return;
    }
    if (known->count == MAX_DEMANDS)
        memmove(known->items, known->items + 1, --known->count * sizeof added);
    array_push(state->memory, known, added);
}

/* If there is no room, the condition that is furthest from the load is forgotten. */
static demand only_if(demand use, ir_value condition, bool outcome)
{
    memmove(use.conditions + 1, use.conditions, (MAX_CONDITIONS - 1) * sizeof *use.conditions);
    use.conditions[0] = condition;
    use.outcomes = (uint8_t)((use.outcomes << 1 | outcome) & low_mask(MAX_CONDITIONS));
    return use;
}

static uint32_t nonzero_bytes(uint64_t bits)
{
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < sizeof bits; i++)
        bytes |= (uint32_t)((uint8_t)(bits >> 8 * i) != 0) << i;
    return bytes;
}

/* The bytes of an operand on which `bytes` of a pure instruction's result depend. */
static uint32_t operand_bytes(const ir_function *function, ir_value value, uint32_t index, uint32_t bytes)
{
    const ir_instruction *user = ir_at(function, value);
    ir_value last = ir_operand(function, value, user->operand_count - 1U);
    bool has_constant = !index && user->operand_count == 2 && ir_is_constant(function, last);
    uint64_t constant = has_constant ? ir_at(function, last)->immediate : 0;
    uint32_t size = ir_type_bytes(ir_type_of(function, ir_operand(function, value, index)));
    uint32_t sign = size ? 1U << (size - 1) : 1;
    switch (user->op) {
    case IR_SELECT:
        return index ? bytes : ALL_BYTES;
    case IR_BITCAST:
    case IR_TRUNCATE:
    case IR_ZERO_EXTEND:
    case IR_OR:
    case IR_XOR:
        return bytes;
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
        return UINT32_MAX >> __builtin_clz(bytes);
    case IR_SIGN_EXTEND:
        return bytes | (bytes >> size ? sign : 0);
    case IR_EXTRACT:
        return bytes << user->immediate * ir_type_bytes(user->type);
    case IR_VECTOR:
        return bytes >> index * size;
    case IR_AND:
        return has_constant ? bytes & nonzero_bytes(constant) : bytes;
    case IR_SHL:
        return has_constant && constant < 8ULL * size ? bytes >> constant / 8 | bytes >> (constant + 7) / 8 : ALL_BYTES;
    case IR_USHR:
    case IR_SSHR:
        if (!has_constant || constant >= 8ULL * size)
            return ALL_BYTES;
        bytes = bytes << constant / 8 | bytes << (constant + 7) / 8;
        return bytes | (user->op == IR_SSHR && bytes >> size ? sign : 0);
    default:
        return ALL_BYTES;
    }
}

static demand operand_demand(const ir_function *function, ir_value value, uint32_t index, demand use)
{
    const ir_instruction *user = ir_at(function, value);
    use.bytes = (uint16_t)operand_bytes(function, value, index, use.bytes);
    if (user->op == IR_SELECT && index)
        return only_if(use, ir_operand(function, value, 0), index == 1);
    if (user->type == IR_PRED && (user->op == IR_AND || user->op == IR_OR))
        return only_if(use, ir_operand(function, value, !index), user->op == IR_AND);
    return use;
}

static void demand_operands(const use_finder *state, ir_value value)
{
    const ir_function *function = state->function;
    for (uint32_t i = 0; ir_op_of(function, value) != IR_PHI && i < ir_at(function, value)->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (!ir_is_pure(function, value)) {
            add_demand(state, operand, (demand){value, ALL_BYTES});
            continue;
        }
        array_for_each (&state->demands[value], use)
            add_demand(state, operand, operand_demand(function, value, i, *use));
    }
}

/* What each iteration adds to a phi, if that is computed before the loop. Otherwise 0. */
static ir_value induction_step(const use_finder *state, ir_value phi)
{
    const ir_function *function = state->function;
    const cfg_loops *forest = &state->order->forest;
    ir_block header = ir_at(function, phi)->block;
    if (!forest->is_header[header] || ir_at(function, phi)->operand_count != 2 || !state->order->is_reducible)
        return 0;
    for (uint32_t i = 0; i < 2; i++) {
        ir_value next = ir_operand(function, phi, i);
        for (uint32_t j = 0; j < 2 && ir_op_of(function, next) == IR_ADD; j++) {
            ir_value increment = ir_operand(function, next, !j);
            ir_block block = ir_at(function, increment)->block;
            if (ir_operand(function, next, j) == phi &&
                (block == IR_NO_BLOCK || !cfg_loop_contains(forest, forest->innermost[header], block)))
                return increment;
        }
    }
    return 0;
}

/* Strength reduction turns a product with a hoisted load into an induction variable. So its start and its step are used
 * only where it is. */
static void demand_incoming(const use_finder *state, ir_value phi, ir_edge edge, demand on_edge)
{
    ir_value incoming = ir_operand(state->function, phi, edge.index);
    ir_value increment = induction_step(state, phi);
    if (!increment) {
        add_demand(state, incoming, on_edge);
    } else if (!cfg_is_back_edge(&state->order->forest, ir_at(state->function, on_edge.place)->block, edge.block)) {
        array_for_each (&state->demands[phi], use) {
            add_demand(state, incoming, *use);
            add_demand(state, increment, *use);
        }
    }
}

static void demand_phi_operands(const use_finder *state, ir_block block)
{
    const ir_function *function = state->function;
    ir_value last = ir_terminator(function, block);
    array_for_each (&ir_block_at(function, block)->successors, edge) {
        demand use = {last, ALL_BYTES};
        if (ir_op_of(function, last) == IR_BRANCH)
            use = only_if(use, ir_operand(function, last, 0), edge == ir_block_at(function, block)->successors.items);
        ir_for_each_phi (function, edge->block, phi)
            demand_incoming(state, phi, *edge, use);
    }
}

/* Every user of a value comes after it in reverse postorder, if a phi counts as being on its edge. */
static void find_demands(const use_finder *state)
{
    const ir_function *function = state->function;
    const cfg_dominators *tree = &state->order->dominators;
    for (uint32_t i = tree->count; i--;) {
        demand_phi_operands(state, tree->order[i]);
        for (ir_value value = ir_terminator(function, tree->order[i]); value; value = ir_at(function, value)->previous)
            demand_operands(state, value);
    }
}

static void count_epochs(const use_finder *state)
{
    epoch now = {0};
    for (uint32_t position = 0; position < state->order->count; position++) {
        if (state->order->block_at[position] == IR_NO_BLOCK) {
            state->loop_epochs[state->order->loop_at[position]] = now;
            continue;
        }
        ir_for_each_instruction (state->function, state->order->block_at[position], value) {
            const ir_instruction *instruction = ir_at(state->function, value);
            ir_op op = instruction->op;
            state->epochs[value] = now;
            now.barriers += instruction->mode.order > IR_ORDER_RELAXED || ir_op_is_block_barrier(op) || op == IR_CALL ||
                            op == IR_CALL_INDIRECT;
            now.releases += op != IR_LOAD && instruction->mode.order != IR_ORDER_WEAK;
        }
    }
}

/* The whole of a loop that is around the use but not the load may run between them. */
static epoch epoch_of_use(const use_finder *state, ir_block load_block, ir_value place)
{
    const cfg_loops *forest = &state->order->forest;
    epoch latest = state->epochs[place];
    for (uint32_t loop = forest->innermost[ir_at(state->function, place)->block];
         !cfg_loop_contains(forest, loop, load_block); loop = linear_outer_loop(state->order, loop))
        latest = state->loop_epochs[loop];
    return latest;
}

/* A check can wait for the use only if that is in the same order with the accesses of other warps. Otherwise it is made
 * at the load, unless a compiler may have put the load there. */
static void place_check(const use_finder *state, ir_value value, demand use)
{
    ir_block block = ir_at(state->function, value)->block;
    epoch own = state->epochs[value];
    epoch later = epoch_of_use(state, block, use.place);
    bool is_certain =
        !use.conditions[0] && cfg_dominates(state->post_dominators, ir_at(state->function, use.place)->block, block);
    if (is_certain || later.barriers != own.barriers || !state->order->is_reducible)
        state->uses[value].bytes |= use.bytes;
    else if (later.releases == own.releases)
        array_push(state->memory, &state->uses[use.place].checks, ((late_check){value, use}));
}

const read_use *find_read_uses(arena *memory, const ir_function *function, const linear_order *order,
                               const bool *has_atomic)
{
    cfg_graph reversed = cfg_reverse(memory, &order->graph);
    cfg_dominators post_dominators = cfg_find_dominators(memory, &reversed, order->graph.count);
    use_finder state = {memory,
                        function,
                        order,
                        &post_dominators,
                        arena_new_array(memory, read_use, function->value_count),
                        arena_new_array(memory, demand_array, function->value_count),
                        arena_new_array(memory, epoch, function->value_count),
                        arena_new_array(memory, epoch, order->forest.loops.count)};
    find_demands(&state);
    count_epochs(&state);
    ir_for_each_value (function, value) {
        const demand_array *demands = &state.demands[value];
        state.uses[value].flags = demands->count ? READ_IS_USED : 0;
        if (ir_op_of(function, value) == IR_LOAD && may_be_shared(ir_at(function, value))) {
            array_for_each (demands, use)
                place_check(&state, value, *use);
        }
    }
    find_read_roles(memory, function, order, &post_dominators, has_atomic, state.uses);
    return state.uses;
}
