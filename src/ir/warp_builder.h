/* Builds warp collectives, and the arithmetic on lane numbers and lane masks that goes with them. */
#ifndef IR_WARP_BUILDER_H
#define IR_WARP_BUILDER_H

#include "ir/builder.h"

ir_value ir_build_lane(ir_builder *builder);
ir_value ir_build_active_mask(ir_builder *builder);
ir_value ir_build_ballot(ir_builder *builder, ir_value predicate, ir_value mask);
void ir_build_warp_barrier(ir_builder *builder, ir_value mask);

/* A set of lanes is an i32 with a bit for each. */
ir_value ir_build_lane_bit(ir_builder *builder, ir_value lane);
ir_value ir_build_lowest_lane(ir_builder *builder, ir_value set);
ir_value ir_build_has_lane(ir_builder *builder, ir_value set, ir_value lane);

typedef struct ir_shuffle_source {
    ir_value lane;
    ir_value in_range; /* If this is false, the shuffle returns the lane's own value. */
} ir_shuffle_source;

/* Which lane a shuffle with the operands b and c reads (PTX ISA, "shfl.sync"). */
ir_shuffle_source ir_build_shuffle_source(ir_builder *builder, ir_shuffle kind, ir_value b, ir_value c);

/* The lane whose value the shuffle returns: the source if that is in range, and otherwise the thread's own. */
ir_value ir_build_shuffled_lane(ir_builder *builder, ir_shuffle kind, ir_value b, ir_value c);
/* Computes the same lane from known operands. */
uint32_t ir_shuffled_lane(ir_shuffle kind, uint32_t own, uint32_t b, uint32_t c);

#endif
