/* The builders of warp_builder.h. A shuffle's source lane follows the pseudocode of the PTX ISA, "shfl.sync". */
#include "ir/warp_builder.h"

enum {
    LAST_LANE = WARP_SIZE - 1
};

ir_value ir_build_lane(ir_builder *builder)
{
    return ir_build_special(builder, IR_SPECIAL_LANE_ID, 0);
}

ir_value ir_build_active_mask(ir_builder *builder)
{
    return ir_build(builder, IR_ACTIVE_MASK, IR_I32, IR_PLAIN, NULL, 0);
}

ir_value ir_build_ballot(ir_builder *builder, ir_value predicate, ir_value mask)
{
    return ir_build(builder, IR_BALLOT, IR_I32, IR_PLAIN, IR_OPERANDS(predicate, mask));
}

void ir_build_warp_barrier(ir_builder *builder, ir_value mask)
{
    ir_build(builder, IR_WARP_BARRIER, IR_VOID, IR_PLAIN, &mask, 1);
}

ir_value ir_build_lane_bit(ir_builder *builder, ir_value lane)
{
    return ir_build(builder, IR_SHL, IR_I32, (ir_mode){.flags = IR_NATIVE},
                    IR_OPERANDS(ir_constant(builder->function, IR_I32, 1), lane));
}

ir_value ir_build_lowest_lane(ir_builder *builder, ir_value set)
{
    ir_value negated = ir_build_binary(builder, IR_SUB, ir_constant(builder->function, IR_I32, 0), set);
    return ir_build_unary(builder, IR_FIND_HIGHEST, ir_build_binary(builder, IR_AND, set, negated));
}

ir_value ir_build_has_lane(ir_builder *builder, ir_value set, ir_value lane)
{
    ir_value bit = ir_build_binary(builder, IR_AND, set, ir_build_lane_bit(builder, lane));
    return ir_build_compare_constant(builder, IR_NOT_EQUAL, bit, 0);
}

static bool is_always_in_range(const ir_function *function, ir_shuffle kind, ir_value b, ir_value c)
{
    uint64_t control = ir_at(function, c)->immediate;
    uint64_t segment = control >> IR_SEGMENT_SHIFT & LAST_LANE;
    uint64_t offsets = ir_is_constant(function, b) ? ir_at(function, b)->immediate : LAST_LANE;
    return ir_is_constant(function, c) && ((control | segment) & LAST_LANE) == LAST_LANE &&
           (kind == IR_SHUFFLE_INDEX || (kind == IR_SHUFFLE_BUTTERFLY && !(offsets & segment)));
}

ir_shuffle_source ir_build_shuffle_source(ir_builder *builder, ir_shuffle kind, ir_value b, ir_value c)
{
    static const ir_op moves[] = {
        [IR_SHUFFLE_BUTTERFLY] = IR_XOR, [IR_SHUFFLE_UP] = IR_SUB, [IR_SHUFFLE_DOWN] = IR_ADD};
    ir_value lane = ir_build_lane(builder);
    ir_value offset = ir_build_with_constant(builder, IR_AND, b, LAST_LANE);
    ir_value segment = ir_build_with_constant(builder, IR_USHR, c, IR_SEGMENT_SHIFT);
    ir_value first = ir_build_binary(builder, IR_AND, lane, segment);
    ir_value within = ir_build_with_constant(builder, IR_AND, ir_build_unary(builder, IR_NOT, segment), LAST_LANE);
    ir_value bound = ir_build_binary(builder, IR_OR, first, ir_build_binary(builder, IR_AND, c, within));
    ir_value source = kind == IR_SHUFFLE_INDEX
                          ? ir_build_binary(builder, IR_OR, first, ir_build_binary(builder, IR_AND, offset, within))
                          : ir_build_binary(builder, moves[kind], lane, offset);
    if (is_always_in_range(builder->function, kind, b, c))
        return (ir_shuffle_source){source, ir_constant(builder->function, IR_PRED, true)};
    unsigned condition = IR_SIGNED | IR_EQUAL | (kind == IR_SHUFFLE_UP ? IR_GREATER : IR_LESS);
    return (ir_shuffle_source){source, ir_build_compare(builder, condition, source, bound)};
}

ir_value ir_build_shuffled_lane(ir_builder *builder, ir_shuffle kind, ir_value b, ir_value c)
{
    ir_shuffle_source source = ir_build_shuffle_source(builder, kind, b, c);
    if (ir_is_constant(builder->function, source.in_range))
        return source.lane;
    return ir_build_select(builder, source.in_range, source.lane, ir_build_lane(builder));
}

uint32_t ir_shuffled_lane(ir_shuffle kind, uint32_t own, uint32_t b, uint32_t c)
{
    int32_t lane = (int32_t)own;
    int32_t offset = (int32_t)(b % WARP_SIZE);
    int32_t segment = (int32_t)((c >> IR_SEGMENT_SHIFT) % WARP_SIZE);
    int32_t bound = (lane & segment) | ((int32_t)(c % WARP_SIZE) & ~segment);
    const int32_t sources[] = {[IR_SHUFFLE_INDEX] = (lane & segment) | (offset & ~segment),
                               [IR_SHUFFLE_BUTTERFLY] = lane ^ offset,
                               [IR_SHUFFLE_UP] = lane - offset,
                               [IR_SHUFFLE_DOWN] = lane + offset};
    bool in_range = kind == IR_SHUFFLE_UP ? sources[kind] >= bound : sources[kind] <= bound;
    return (uint32_t)(in_range ? sources[kind] : lane);
}
