/* Builds the structurizer's output, one block after another in their final order. The cursor is the edge that will lead
 * to the next block added, or CFG_NONE where control cannot arrive. A merge block is added only after its construct's
 * body, so an edge to it records the construct's header until cfg_builder_finish() resolves it. */
#ifndef CFG_BUILDER_H
#define CFG_BUILDER_H

#include "cfg/structurize.h"

typedef struct cfg_builder {
    arena *memory; /* The arena that the structure lives in. */
    cfg_structure *structure;
    u32_array first_edge; /* For each block, the number of its first outgoing edge. */
    u32_array targets;    /* For each edge, the block that it leads to. */
    uint32_t cursor;      /* An edge, or CFG_NONE. */
    /* The last block, if it is still empty and the cursor is its jump, so that it can be reused. Otherwise CFG_NONE. */
    uint32_t spare;
    uint32_t last_merge; /* The merge block that was added most recently. */
} cfg_builder;

/* Starts with an empty entry block. */
cfg_builder cfg_builder_start(arena *memory, cfg_structure *structure);

/* Adds an empty block that ends in a jump. The cursor's edge leads to it, and the cursor moves to that jump. */
uint32_t cfg_builder_add(cfg_builder *builder);

/* Like cfg_builder_add(), but reuses the spare block if there is one. */
uint32_t cfg_builder_take(cfg_builder *builder);

/* Replaces the last block's jump by a terminator with `count` edges that have no targets yet, and returns the first of
 * those edges. Clears the cursor. */
uint32_t cfg_builder_end(cfg_builder *builder, cfg_ending ending, uint32_t count);

void cfg_builder_move(cfg_builder *builder, uint32_t edge);

/* Makes the cursor's edge lead to the merge block of `header`, and clears the cursor. */
void cfg_builder_leave(cfg_builder *builder, uint32_t header);

/* Adds the merge block of `header`. If it is `reached` the cursor moves to its jump, and otherwise the block is marked
 * unreachable. */
void cfg_builder_merge(cfg_builder *builder, uint32_t header, bool reached);

/* Ends a loop's body at the cursor with the continue target, which is the latch, and the back edge to `header`. */
void cfg_builder_close_loop(cfg_builder *builder, uint32_t header, bool compact);

/* Fills in the structure's graph, dominators and loop headers. */
void cfg_builder_finish(cfg_builder *builder);

#endif
