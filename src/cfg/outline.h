/* Writes structured blocks in order. The cursor is an edge whose target is still open, or nothing where control cannot
 * arrive. An edge to a merge block that does not exist yet names the construct's header instead. */
#ifndef CFG_OUTLINE_H
#define CFG_OUTLINE_H

#include "cfg/structurize.h"

typedef struct cfg_outline {
    arena *memory; /* The structure's. */
    cfg_structure *structure;
    u32_array first_edge; /* For each block. */
    u32_array targets;    /* For each edge. */
    uint32_t cursor;      /* An edge, or CFG_NONE. */
    uint32_t spare;       /* The last block, if it is empty and the cursor is its jump. Otherwise CFG_NONE. */
    uint32_t last_merge;  /* The latest merge block. */
} cfg_outline;

/* Starts with an empty entry block. */
cfg_outline cfg_outline_start(arena *memory, cfg_structure *structure);

/* A new, empty block at the cursor, which moves to that block's jump. */
uint32_t cfg_outline_add(cfg_outline *outline);

/* Like cfg_outline_add(), but takes the spare block if there is one. */
uint32_t cfg_outline_take(cfg_outline *outline);

/* Replaces the jump of the last block by `count` open edges, and returns the first. That leaves no cursor. */
uint32_t cfg_outline_end(cfg_outline *outline, cfg_ending ending, uint32_t count);

void cfg_outline_move(cfg_outline *outline, uint32_t edge);

/* Points the cursor's edge at the merge block of `header`. That leaves no cursor. */
void cfg_outline_leave(cfg_outline *outline, uint32_t header);

/* Adds the merge block of `header`, and moves the cursor to its jump if it is `reached`. */
void cfg_outline_merge(cfg_outline *outline, uint32_t header, bool reached);

/* Ends a loop's body at the cursor with the continue target and the back edge. */
void cfg_outline_repeat(cfg_outline *outline, uint32_t header, bool compact);

/* Fills in the structure's graph, dominators and loop headers. */
void cfg_outline_finish(cfg_outline *outline);

#endif
