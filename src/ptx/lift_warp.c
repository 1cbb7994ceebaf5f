/* Lifts the warp collectives (PTX ISA, "shfl.sync", "vote.sync", "match.sync", "redux.sync" and "elect.sync"). Every
 * kind of vote is expressed as a ballot. */
#include "ptx/lift.h"

#include "ir/warp_builder.h"

typedef enum vote {
    VOTE_ALL,
    VOTE_ANY,
    VOTE_UNIFORM
} vote;

/* The older forms without .sync have no member mask, and involve whichever lanes are active. */
static ir_value member_mask(lifter *state, ir_builder *builder, uint32_t operand)
{
    return lift_accept(state, "sync") ? lift_read(state, operand, PTX_B32) : ir_build_active_mask(builder);
}

static ir_value synchronized_mask(lifter *state, uint32_t operand)
{
    static const lift_choice sync[] = {{"sync", 0}, {NULL, 0}};
    lift_require(state, sync);
    return lift_read(state, operand, PTX_B32);
}

static void lift_shuffle(lifter *state, ir_builder *builder)
{
    static const lift_choice kinds[] = {{"idx", IR_SHUFFLE_INDEX},
                                        {"bfly", IR_SHUFFLE_BUTTERFLY},
                                        {"up", IR_SHUFFLE_UP},
                                        {"down", IR_SHUFFLE_DOWN},
                                        {NULL, 0}};
    ir_shuffle kind = lift_require(state, kinds);
    ir_value operands[4];
    for (uint32_t i = 0; i < 3; i++)
        operands[i] = lift_read(state, 1 + i, PTX_B32);
    operands[3] = member_mask(state, builder, 4);
    lift_write(state, 0, ir_build(builder, IR_SHUFFLE, IR_I32, (ir_mode){.kind = kind}, operands, COUNT_OF(operands)));
    const ptx_operand *in_range = lift_second(state, 0);
    if (in_range)
        lift_write_operand(state, in_range, ir_build_shuffle_source(builder, kind, operands[1], operands[2]).in_range);
}

static ir_value is_false_in_all_lanes(ir_builder *builder, ir_value predicate, ir_value mask)
{
    return ir_build_compare_constant(builder, IR_EQUAL, ir_build_ballot(builder, predicate, mask), 0);
}

static void lift_vote(lifter *state, ir_builder *builder)
{
    static const lift_choice votes[] = {{"all", VOTE_ALL}, {"any", VOTE_ANY}, {"uni", VOTE_UNIFORM}, {NULL, 0}};
    vote kind = lift_require(state, votes);
    ir_value predicate = lift_read(state, 1, PTX_PRED);
    ir_value mask = member_mask(state, builder, 2);
    if (kind == VOTE_ANY) {
        ir_value ballot = ir_build_ballot(builder, predicate, mask);
        lift_write(state, 0, ir_build_compare_constant(builder, IR_NOT_EQUAL, ballot, 0));
        return;
    }
    ir_value all = is_false_in_all_lanes(builder, ir_build_unary(builder, IR_NOT, predicate), mask);
    lift_write(
        state, 0,
        kind == VOTE_ALL ? all : ir_build_binary(builder, IR_OR, all, is_false_in_all_lanes(builder, predicate, mask)));
}

static void lift_ballot(lifter *state, ir_builder *builder)
{
    static const lift_choice ballot[] = {{"ballot", 0}, {NULL, 0}};
    lift_require(state, ballot);
    ir_value predicate = lift_read(state, 1, PTX_PRED);
    lift_write(state, 0, ir_build_ballot(builder, predicate, member_mask(state, builder, 2)));
}

static ir_value live_members(ir_builder *builder, ir_value mask)
{
    return ir_build_ballot(builder, ir_constant(builder->function, IR_PRED, true), mask);
}

static void lift_match(lifter *state, ir_builder *builder)
{
    static const lift_choice kinds[] = {{"any", false}, {"all", true}, {NULL, 0}};
    bool wants_all = lift_require(state, kinds);
    ir_value words[2];
    uint32_t count = ptx_type_bits(state->type) / 32;
    ir_build_split(builder, lift_read(state, 1, state->type), words, count);
    ir_value mask = synchronized_mask(state, 2);
    for (uint32_t i = 0; i < count; i++)
        words[i] = ir_build(builder, IR_MATCH, IR_I32, IR_PLAIN, IR_OPERANDS(words[i], mask));
    ir_value same = count == 1 ? words[0] : ir_build_binary(builder, IR_AND, words[0], words[1]);
    if (!wants_all) {
        lift_write(state, 0, same);
        return;
    }
    ir_value agree = ir_build_compare(builder, IR_EQUAL, same, live_members(builder, mask));
    lift_write(state, 0, ir_build_select(builder, agree, same, ir_constant(builder->function, IR_I32, 0)));
    const ptx_operand *second = lift_second(state, 0);
    if (second)
        lift_write_operand(state, second, agree);
}

static void lift_reduce(lifter *state, ir_builder *builder)
{
    static const lift_choice kinds[][4] = {
        [PTX_BITS] = {{"and", IR_ATOMIC_AND}, {"or", IR_ATOMIC_OR}, {"xor", IR_ATOMIC_XOR}},
        [PTX_UNSIGNED] = {{"add", IR_ATOMIC_ADD}, {"min", IR_ATOMIC_UMIN}, {"max", IR_ATOMIC_UMAX}},
        [PTX_SIGNED] = {{"add", IR_ATOMIC_ADD}, {"min", IR_ATOMIC_SMIN}, {"max", IR_ATOMIC_SMAX}}};
    ir_mode mode = {.kind = lift_require(state, kinds[ptx_type_category(state->type)])};
    ir_value value = lift_read(state, 1, state->type);
    lift_write(state, 0,
               ir_build(builder, IR_WARP_REDUCE, IR_I32, mode, IR_OPERANDS(value, synchronized_mask(state, 2))));
}

static void lift_active_mask(lifter *state, ir_builder *builder)
{
    lift_write(state, 0, ir_build_active_mask(builder));
}

static void lift_elect(lifter *state, ir_builder *builder)
{
    const ptx_operand *elected = lift_second(state, 0);
    if (!elected)
        lift_invalid(state, "expected a destination of the form d|p");
    ir_value leader = ir_build_lowest_lane(builder, live_members(builder, synchronized_mask(state, 1)));
    lift_write(state, 0, leader);
    lift_write_operand(state, elected, ir_build_compare(builder, IR_EQUAL, leader, ir_build_lane(builder)));
}

const lift_rule lift_warp_rules[] = {
    {"shfl", PTX_ONLY(B32), lift_shuffle},
    {"vote", PTX_ONLY(PRED), lift_vote},
    {"vote", PTX_ONLY(B32), lift_ballot},
    {"match", PTX_ONLY(B32) | PTX_ONLY(B64), lift_match},
    {"redux", PTX_ONLY(B32) | PTX_WORD_TYPES, lift_reduce},
    {"redux", PTX_ONLY(F32), .refusal = "it needs sm_100; compile with -arch=sm_89"},
    {"activemask", PTX_ONLY(B32), lift_active_mask},
    {"elect", 0, lift_elect},
    {0},
};
