#include "warp/analysis/member_masks.h"

#include "analysis/same_values.h"
#include "support/bits.h"

enum {
    MAX_MASK_DEPTH = 4
};

ir_value member_mask_of(const ir_function *function, ir_value value)
{
    const ir_instruction *instruction = ir_at(function, value);
    bool has_mask = instruction->op >= IR_WARP_BARRIER && instruction->op <= IR_WARP_REDUCE;
    return has_mask ? ir_operand(function, value, instruction->operand_count - 1) : IR_NO_VALUE;
}

bool names_whole_warp(const ir_function *function, ir_value value)
{
    ir_value mask = member_mask_of(function, value);
    return mask && ir_is_constant(function, mask) && ir_at(function, mask)->immediate == IR_FULL_WARP;
}

/* Matches aligned tiles of 2^k lanes, any two of which are equal or disjoint: 0xff << (lane & 24). */
static bool is_tile(const uniformity_analysis *analysis, ir_value mask)
{
    const ir_function *function = analysis->function;
    if (ir_op_of(function, mask) != IR_SHL || !ir_is_constant(function, ir_operand(function, mask, 0)))
        return false;
    uint64_t lanes = ir_at(function, ir_operand(function, mask, 0))->immediate;
    uint64_t width = (uint64_t)__builtin_popcountll(lanes);
    return is_power_of_two(lanes + 1) && is_power_of_two(width) &&
           !(analysis->values[ir_operand(function, mask, 1)].possible & (width - 1));
}

/* A match gives classes of lanes, if they all ran it together and in this iteration. The intersection of two partitions
 * is one too. */
static bool partitions(const uniformity_analysis *analysis, ir_value mask, uint32_t position, unsigned depth)
{
    const ir_function *function = analysis->function;
    const ir_instruction *instruction = ir_at(function, mask);
    if (uniformity_at(analysis, mask, position).level != DIVERGENT || is_tile(analysis, mask))
        return true;
    if (instruction->op == IR_MATCH)
        return uniformity_floor(analysis, mask) != DIVERGENT &&
               linear_loop_covers(&analysis->order, analysis->order.forest.innermost[instruction->block], position);
    return instruction->op == IR_AND && depth &&
           partitions(analysis, ir_operand(function, mask, 0), position, depth - 1) &&
           partitions(analysis, ir_operand(function, mask, 1), position, depth - 1);
}

mask_kind mask_kind_of(const uniformity_analysis *analysis, ir_value collective)
{
    const ir_function *function = analysis->function;
    ir_value mask = member_mask_of(function, collective);
    ir_block block = ir_at(function, collective)->block;
    if (ir_op_of(function, mask) == IR_ACTIVE_MASK && ir_at(function, mask)->block == block)
        return MASK_OF_ACTIVE_LANES;
    return partitions(analysis, mask, analysis->order.position[block], MAX_MASK_DEPTH) ? MASK_PARTITIONS
                                                                                       : MASK_ARBITRARY;
}

typedef struct parting {
    const uniformity_analysis *analysis;
    uint32_t since;
    ir_value condition; /* Of the branch, or IR_NO_VALUE. */
    bool outcome;       /* What it is for the lanes at the collective. */
    uint32_t loop;      /* The innermost one around the branch. */
} parting;

static ir_value without_negations(const ir_function *function, ir_value predicate, bool *outcome)
{
    for (; ir_op_of(function, predicate) == IR_NOT; *outcome = !*outcome)
        predicate = ir_operand(function, predicate, 0);
    return predicate;
}

/* A comparison as the set of outcomes for which a predicate has a given value. A test of a value with one possible bit
 * against that bit becomes one against zero, as compilers turn either into the other. */
typedef struct comparison {
    ir_value operands[2];
    unsigned condition;
} comparison;

static comparison comparison_of(const uniformity_analysis *analysis, ir_value predicate, bool outcome)
{
    const ir_function *function = analysis->function;
    unsigned negation = outcome ? 0 : IR_ORDERED;
    if (ir_op_of(function, predicate) != IR_COMPARE)
        return (comparison){{predicate, predicate}, IR_EQUAL ^ negation};
    comparison found = {{ir_operand(function, predicate, 0), ir_operand(function, predicate, 1)},
                        ir_at(function, predicate)->mode.kind ^ negation};
    const ir_instruction *bound = ir_at(function, found.operands[1]);
    uint64_t bit = analysis->values[found.operands[0]].possible;
    if ((found.condition == IR_EQUAL || found.condition == IR_NOT_EQUAL) && bound->op == IR_CONSTANT &&
        is_power_of_two(bit) && (bound->immediate == bit || !bound->immediate)) {
        found.operands[1] = found.operands[0];
        found.condition ^= IR_UNORDERED | (bound->immediate ? IR_ORDERED : 0);
    }
    return found;
}

static bool holds_on_side(const parting *branch, ir_value predicate, bool outcome)
{
    const ir_function *function = branch->analysis->function;
    comparison a = comparison_of(branch->analysis, predicate, outcome);
    comparison b = comparison_of(branch->analysis, branch->condition, branch->outcome);
    return a.condition == b.condition && values_are_same(function, a.operands[0], b.operands[0]) &&
           values_are_same(function, a.operands[1], b.operands[1]);
}

/* Whether a mask is a ballot of the lanes that took the collective's side, or the complement of one of all the others.
 * It must be of the same iteration as the branch, and no lane may have voted at another instruction. */
static bool votes_for_side(const parting *branch, ir_value mask)
{
    const ir_function *function = branch->analysis->function;
    bool outcome = true;
    ir_value ballot = without_negations(function, mask, &outcome);
    if (ir_op_of(function, ballot) != IR_BALLOT || (!outcome && !names_whole_warp(function, ballot)))
        return false;
    ir_value predicate = without_negations(function, ir_operand(function, ballot, 0), &outcome);
    const linear_order *order = &branch->analysis->order;
    return branch->condition && holds_on_side(branch, predicate, outcome) &&
           order->forest.innermost[ir_at(function, ballot)->block] == branch->loop &&
           uniformity_floor(branch->analysis, ballot) != DIVERGENT;
}

/* No phi is followed, so each value here dominates the collective, and one at or after `since` was computed since. */
static bool omits_held_lanes(const parting *branch, ir_value mask, unsigned depth)
{
    const ir_function *function = branch->analysis->function;
    const ir_instruction *instruction = ir_at(function, mask);
    if (instruction->op == IR_ACTIVE_MASK)
        return branch->analysis->order.position[instruction->block] >= branch->since;
    if (votes_for_side(branch, mask))
        return true;
    if (depth && (instruction->op == IR_BALLOT || instruction->op == IR_MATCH))
        return omits_held_lanes(branch, member_mask_of(function, mask), depth - 1);
    return depth && instruction->op == IR_AND &&
           (omits_held_lanes(branch, ir_operand(function, mask, 0), depth - 1) ||
            omits_held_lanes(branch, ir_operand(function, mask, 1), depth - 1));
}

bool mask_omits_held_lanes(const uniformity_analysis *analysis, ir_value collective, uint32_t since, ir_block block,
                           uint32_t side)
{
    const ir_function *function = analysis->function;
    parting branch = {analysis, since, IR_NO_VALUE, side == 0, analysis->order.forest.innermost[block]};
    ir_value terminator = ir_terminator(function, block);
    if (side != CFG_NONE && ir_op_of(function, terminator) == IR_BRANCH)
        branch.condition = without_negations(function, ir_operand(function, terminator, 0), &branch.outcome);
    return omits_held_lanes(&branch, member_mask_of(function, collective), MAX_MASK_DEPTH);
}
