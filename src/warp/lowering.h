/* What the parts of lower_warps() share. They keep their state in variables, which are promoted at the end. */
#ifndef WARP_LOWERING_H
#define WARP_LOWERING_H

#include "ir/warp_builder.h"
#include "support/text.h"
#include "warp/analysis/masked_regions.h"
#include "warp/passes.h"

/* A symbol in shared memory that grows as words are asked of it. */
typedef struct shared_words {
    const char *name;
    ir_value address;
} shared_words;

typedef struct warp_lowering {
    const pass_context *pass;
    ir_function *function;
    arena *scratch;
    block_shape shape;
    uint32_t subgroup_size; /* 0 unless warps lie in subgroups. */
    shared_words slots;     /* Start undefined. */
    shared_words counters;  /* Start at zero. */
    bool holds_coopmats;    /* The fragments of wmma.m16n16k16 on floats are the device's own matrices. */
    bool stages_coopmats;   /* Other products may reach those through shared memory. */
} warp_lowering;

#define SHARED_WEAK ((ir_mode){.space = IR_SPACE_SHARED})
#define SHARED_RELAXED \
    ((ir_mode){.flags = IR_MERGEABLE, .space = IR_SPACE_SHARED, .order = IR_ORDER_RELAXED, .scope = IR_SCOPE_BLOCK})

static inline uint32_t max_warps(const warp_lowering *state)
{
    return (state->shape.max_threads + WARP_SIZE - 1) / WARP_SIZE;
}

static inline ir_value word_constant(const ir_builder *builder, uint32_t bits)
{
    return ir_constant(builder->function, IR_I32, bits);
}

static inline ir_value last_operand(const ir_function *function, ir_value value)
{
    return ir_operand(function, value, ir_at(function, value)->operand_count - 1);
}

/* build.c */

/* The index of the first of `count` new words. */
uint32_t reserve_words(const warp_lowering *state, shared_words *words, uint32_t count);
ir_value build_word_address(ir_builder *builder, const shared_words *words, uint32_t first, ir_value index);
ir_value build_shared_atomic(ir_builder *builder, ir_atomic kind, ir_value address, ir_value operand);
void build_native_barrier(ir_builder *builder);
ir_value build_warp_id(ir_builder *builder);
ir_value build_flat_id(ir_builder *builder);
ir_value build_thread_count(const warp_lowering *state, ir_builder *builder);
ir_value build_one_if(ir_builder *builder, ir_value condition);
ir_value build_within_mask(ir_builder *builder, ir_value lanes, ir_value mask);

/* PTX leaves open what a shuffle reads from a lane outside its mask. Sums over part of a warp, such as NVIDIA's own
 * reduction sample, count on zero. */
ir_value build_zero_unless_member(ir_builder *builder, ir_value shuffle, ir_value result);

/* These need the cursor at the end of a block with no terminator, and leave it so. build_if() returns the block in
 * which both ways meet, and build_next() jumps to a block and goes on there. */
ir_block build_if(ir_builder *builder, ir_value condition);
ir_block build_next(ir_builder *builder, ir_block block);
ir_block build_new_block(ir_builder *builder, const char *name);
void build_repeat_while(ir_builder *builder, ir_value condition, ir_block header);

/* A cursor at the end of a new entry block, and in `rest` the block that must follow. */
ir_builder open_prologue(ir_function *function, ir_block *rest);

/* Computes an IR_MATCH or IR_WARP_REDUCE by reading the operand of each of `lanes` in turn. Needs a gap. */
typedef ir_value (*lane_reader)(const void *user, ir_builder *builder, ir_value value, ir_value lane);
ir_value build_gather(ir_builder *builder, ir_value collective, ir_value lanes, lane_reader read, const void *user);

void zero_counters(const warp_lowering *state);

/* nest_loops.c: gives the back edges that pass no barrier, or no collective at all, an inner loop. */
bool nest_loops(const warp_lowering *state, const linear_order *order, bool only_barriers);

/* merge.c: makes one instruction of two that no thread runs both of, if they lie in the same loop as `branch`. */
bool merge_collectives(const warp_lowering *state, const uniformity_analysis *analysis, ir_value first, ir_value second,
                       uint32_t branch);

/* demanded_lanes.c. The second reads the lane's and the warp's number in place of the same made from %tid.x, because
 * drivers know more about them. */
void simplify_for_lanes(const warp_lowering *state, const linear_order *order);
void name_lanes(const warp_lowering *state);

/* ../matrices/matrices.c: leaves subgroup operations where warps lie in subgroups, and otherwise IR_WARP_BARRIER. */
bool lower_matrices(warp_lowering *warps);

/* ../matrices/coopmats.c: decides whether products use the device's own matrices. That needs threads in lockstep. */
void choose_coopmats(warp_lowering *warps, const uniformity_analysis *analysis, warp_mode mode);

/* in_subgroup.c */
void lower_to_subgroups(const warp_lowering *state);

/* in_memory.c. The first leaves IR_WARP_BARRIER, and IR_ACTIVE_MASK if it is to keep that. */
void lower_to_memory(warp_lowering *state, bool keeps_active_mask);
bool lower_barrier_counts(warp_lowering *state, bool by_name);

/* goto_join.c. Where only padding threads can miss a barrier, the votes are left out of a launch that has none. */
void mask_regions(warp_lowering *lowering, const uniformity_analysis *analysis, const masked_regions *regions,
                  bool only_padding);

/* rendezvous.c: at the top of each of the blocks `yields`, a thread lets the others run. */
void lower_to_rendezvous(warp_lowering *lowering, const u32_array *yields);

/* saved_values.c: for after lower_to_rendezvous(), in the place of most of the phis that would mend SSA form. */
void save_values_in_memory(warp_lowering *lowering);

/* give_up.c: at the top of each of the loops with these headers. */
bool give_up_on_failure(const warp_lowering *state, const u32_array *headers);

/* thread_ids.c */
bool add_padding_exit(const warp_lowering *state);
bool lower_thread_ids(const warp_lowering *state);

#endif
