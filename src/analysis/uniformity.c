/* An optimistic data flow analysis: everything starts uniform, and each outermost loop is swept in the linear order
 * until nothing changes. As in Karrenberg and Hack, "Improving Performance of OpenCL on CPUs" (2012), divergence
 * spreads in three ways:
 *
 *   - by data dependence, from operands to results (value_facts.c);
 *   - by sync dependence, from a branch to the phis where its sides meet;
 *   - by temporal divergence, to the uses of a value outside a loop that threads leave in different iterations.
 *
 * A "choice" below is the value_facts of a decision, such as which edge a thread arrives by. */
#include "analysis/uniformity.h"

#include "analysis/value_facts.h"
#include "support/bits.h"

enum {
    /* After this many sweeps, a loop's phi that still changes is widened to "any bit". Otherwise a value that is
     * shifted in each iteration would gain one bit in each sweep, and need 64 of them. */
    PRECISE_SWEEPS = 3
};

typedef struct sweeper {
    uniformity_analysis *analysis;
    arena *memory;
    uint32_t sweep;       /* The number of the current sweep, counted over the whole function. */
    uint32_t first_sweep; /* The first sweep of the current outermost loop. */
    bool changed;
    /* For each level, a stack of the open branches: those that the sweep has passed, and whose join may still lie
     * ahead. */
    u32_array open[DIVERGENT + 1];
    uint32_t open_before[DIVERGENT + 1]; /* How many of those precede the current loop, and stay for each sweep. */
    uint32_t *changed_in;                /* For each value, the last sweep that changed its facts. */
    uint32_t loops_changed_in;           /* The last sweep that changed the facts of any loop. */
    value_facts *back_edge_choices;      /* For each loop, the facts of which back edge a thread takes. */
} sweeper;

value_facts uniformity_outside_loops(const uniformity_analysis *analysis, ir_value value, uint32_t position)
{
    const linear_order *order = &analysis->order;
    value_facts facts = analysis->values[value];
    ir_block home = ir_at(analysis->function, value)->block;
    if (home == IR_NO_BLOCK || order->position[home] == CFG_NONE)
        return facts;
    for (uint32_t loop = order->forest.innermost[home]; !linear_loop_covers(order, loop, position);
         loop = linear_outer_loop(order, loop))
        facts = facts_chosen(facts, analysis->loops[loop]);
    return facts;
}

/* Makes the fields agree with each other and with the type. A value in which no bit varies, or that depends on no bit
 * of the lane index, is uniform in a warp whatever its operands were. The bits of a vector are not tracked. */
static value_facts normalize(value_facts facts, ir_type type)
{
    if (ir_type_lanes(type) > 1)
        facts = (value_facts){facts.level, facts.lane_bits, facts.varying ? UINT64_MAX : 0, UINT64_MAX};
    facts.possible &= low_mask(ir_type_bits(type));
    facts.varying &= facts.possible;
    if (facts.level == DIVERGENT && facts.varying && facts.lane_bits)
        return facts;
    return (value_facts){facts.level ? UNIFORM_IN_WARP : UNIFORM_IN_BLOCK, .possible = facts.possible};
}

/* Moves `known` up the lattice to include `found`. Returns whether it changed. */
static bool raise_facts(value_facts *known, value_facts found)
{
    value_facts merged = facts_merge(*known, found);
    bool changed = merged.level != known->level || merged.lane_bits != known->lane_bits ||
                   merged.varying != known->varying || merged.possible != known->possible;
    *known = merged;
    return changed;
}

static void close_branches(sweeper *state, uniformity level, uint32_t position)
{
    u32_array *open = &state->open[level];
    while (open->count > state->open_before[level] &&
           state->analysis->joins.ignoring_exits[array_last(open)] < position)
        open->count--;
}

/* The facts of which edge a thread takes into `position`. All paths to it pass `first`, so only an open branch at or
 * after `first` can decide that. */
static value_facts choice_among_edges(sweeper *state, uint32_t position, uint32_t first)
{
    const uniformity_analysis *analysis = state->analysis;
    value_facts choice = {0};
    for (uniformity level = UNIFORM_IN_WARP; level <= DIVERGENT; level++) {
        const u32_array *open = &state->open[level];
        close_branches(state, level, position);
        if (open->count && array_last(open) >= first)
            choice = facts_merge(choice, analysis->branches[array_last(open)]);
    }
    return choice;
}

/* Sync dependence: a phi is as divergent as the choice among its edges, unless they all bring the same value.
 *
 *     if (tid < 5) x = 1; else x = 2;
 *     use(x);    // divergent, although both operands are uniform
 *
 * Entry edges and back edges are judged as separate groups, because threads that run a loop's header together have
 * either all just entered the loop or all come round it. */
static value_facts of_phi(const sweeper *state, ir_value phi, uint32_t position, value_facts entry_choice)
{
    const uniformity_analysis *analysis = state->analysis;
    const ir_function *function = analysis->function;
    ir_block block = analysis->order.block_at[position];
    value_facts facts = {0};
    ir_value seen[2] = {IR_NO_VALUE, IR_NO_VALUE};
    bool differs[2] = {false, false};
    for (uint32_t i = 0; i < ir_at(function, phi)->operand_count; i++) {
        ir_value operand = ir_operand(function, phi, i);
        if (ir_op_of(function, operand) == IR_UNDEFINED)
            continue;
        bool is_back = cfg_is_back_edge(&analysis->order.forest, ir_predecessor(function, block, i), block);
        differs[is_back] |= seen[is_back] && seen[is_back] != operand;
        seen[is_back] = operand;
        facts = facts_merge(facts, uniformity_at(analysis, operand, position));
    }
    if (differs[false])
        facts = facts_chosen(facts, entry_choice);
    return differs[true] ? facts_chosen(facts, state->back_edge_choices[analysis->order.loop_at[position]]) : facts;
}

/* Whether a value other than a phi can be skipped in this sweep. Its facts depend only on its operands and on the loops
 * that they are defined in, and the sweep has been through all of those already. */
static bool is_up_to_date(const sweeper *state, ir_value value)
{
    const ir_function *function = state->analysis->function;
    if (state->loops_changed_in == state->sweep)
        return false;
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
        if (state->changed_in[ir_operand(function, value, i)] == state->sweep)
            return false;
    }
    return true;
}

static void visit_instructions(sweeper *state, uint32_t position)
{
    uniformity_analysis *analysis = state->analysis;
    const ir_function *function = analysis->function;
    const linear_order *order = &analysis->order;
    ir_block block = order->block_at[position];
    uint32_t dominator = position ? order->position[order->dominators.parent[block]] : 0;
    value_facts choice = choice_among_edges(state, position, dominator);
    ir_for_each_instruction (function, block, value) {
        ir_type type = ir_type_of(function, value);
        bool is_phi = ir_op_of(function, value) == IR_PHI;
        if (type == IR_VOID || (!is_phi && is_up_to_date(state, value)))
            continue;
        value_facts found = is_phi ? of_phi(state, value, position, choice) : facts_derive(analysis, value);
        value_facts *known = &analysis->values[value];
        if (!raise_facts(known, normalize(found, type)))
            continue;
        state->changed_in[value] = state->sweep;
        state->changed |= order->loop_at[position] != CFG_NO_LOOP;
        if (is_phi && order->forest.is_header[block] && state->sweep - state->first_sweep > PRECISE_SWEEPS) {
            known->possible = low_mask(ir_type_bits(type));
            known->varying = known->varying ? known->possible : 0;
        }
    }
}

/* A branch whose join lies outside its loop decides when threads leave the loop, so the loop is as divergent as the
 * branch. The reverse holds too: threads reach a uniform exit in different iterations if another exit is divergent.
 *
 *     for (i = 0; i < n; i++)    // a uniform condition, but a divergent exit
 *         if (i == tid) break;
 */
static void visit_branch(sweeper *state, uint32_t position)
{
    uniformity_analysis *analysis = state->analysis;
    const linear_order *order = &analysis->order;
    ir_value terminator = ir_terminator(analysis->function, order->block_at[position]);
    if (cfg_length(&analysis->joins.flow.successors, position) < 2)
        return;
    value_facts *choice = &analysis->branches[position];
    raise_facts(choice, uniformity_at(analysis, ir_operand(analysis->function, terminator, 0), position));
    uint32_t join = analysis->joins.ignoring_exits[position];
    if (join == CFG_NONE)
        return;
    for (uint32_t loop = order->loop_at[position]; join > order->loop_end[loop];
         loop = linear_outer_loop(order, loop)) {
        raise_facts(choice, analysis->loops[loop]);
        if (raise_facts(&analysis->loops[loop], *choice)) {
            state->changed = true;
            state->loops_changed_in = state->sweep;
        }
    }
    if (choice->level != UNIFORM_IN_BLOCK)
        array_push(state->memory, &state->open[choice->level], position);
}

static void sweep(sweeper *state, uint32_t first, uint32_t last)
{
    const linear_order *order = &state->analysis->order;
    state->sweep++;
    state->changed = false;
    for (uint32_t position = first; position <= last; position++) {
        uint32_t loop = order->loop_at[position];
        if (order->block_at[position] == IR_NO_BLOCK) {
            value_facts choice = choice_among_edges(state, position, order->loop_start[loop]);
            state->changed |= raise_facts(&state->back_edge_choices[loop], choice);
        } else {
            visit_instructions(state, position);
            visit_branch(state, position);
        }
    }
}

/* Brings one outermost loop, or one block that is in no loop, to its fixed point. Returns the position after it. */
static uint32_t solve_region(sweeper *state, uint32_t first)
{
    const linear_order *order = &state->analysis->order;
    uint32_t last = order->loop_at[first] == CFG_NO_LOOP ? first : order->loop_end[order->loop_at[first]];
    for (uniformity level = UNIFORM_IN_WARP; level <= DIVERGENT; level++) {
        state->open_before[level] = 0;
        close_branches(state, level, first);
        state->open_before[level] = state->open[level].count;
    }
    state->first_sweep = state->loops_changed_in = state->sweep + 1;
    do {
        for (uniformity level = UNIFORM_IN_WARP; level <= DIVERGENT; level++)
            state->open[level].count = state->open_before[level];
        sweep(state, first, last);
    } while (state->changed);
    return last + 1;
}

uniformity_analysis uniformity_analyze(arena *memory, const ir_function *function, block_shape shape,
                                       const uint8_t *floors)
{
    uniformity_analysis analysis = {function, shape, floors, linear_order_find(memory, function)};
    if (!analysis.order.is_reducible)
        return analysis;
    uint32_t loop_count = analysis.order.forest.loops.count;
    analysis.joins = joins_find(memory, function, &analysis.order);
    analysis.values = arena_new_array(memory, value_facts, function->value_count);
    analysis.branches = arena_new_array(memory, value_facts, analysis.order.count);
    analysis.loops = arena_new_array(memory, value_facts, loop_count);
    for (ir_value value = 1; value < function->value_count; value++) {
        if (ir_has_effect(function, value, IR_FLOATING))
            analysis.values[value] = normalize(facts_derive(&analysis, value), ir_type_of(function, value));
    }
    sweeper state = {&analysis, memory, .back_edge_choices = arena_new_array(memory, value_facts, loop_count),
                     .changed_in = arena_new_array(memory, uint32_t, function->value_count)};
    for (uint32_t position = 0; position < analysis.order.count;)
        position = solve_region(&state, position);
    return analysis;
}
