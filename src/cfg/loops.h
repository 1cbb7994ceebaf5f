/* The loop forest of any graph (Steensgaard, 1993). A loop is a strongly connected component, and its headers are the
 * nodes at which it is entered: one, unless it is irreducible. Its inner loops are the components that remain without
 * the edges to those headers. */
#ifndef CFG_LOOPS_H
#define CFG_LOOPS_H

#include "cfg/graph.h"

/* Loop 0 stands for the whole graph, and has no header. */
#define CFG_NO_LOOP 0U

typedef struct cfg_loop {
    uint32_t parent; /* Numbered lower; CFG_NONE for CFG_NO_LOOP. */
    uint32_t end;    /* The loops inside this one are those after it and before `end`. */
    uint32_t depth;  /* 1 for an outermost loop. */
    uint32_t header; /* One of them. */
    uint32_t header_count;
} cfg_loop;

typedef struct cfg_loops {
    ARRAY(cfg_loop) loops;
    uint32_t *innermost; /* For each node; CFG_NONE if the root does not reach it. */
    bool *is_header;     /* For each node: of its innermost loop. */
    uint32_t too_deep;   /* A header of a loop past the limit, or CFG_NONE. The forest is incomplete if there is one. */
} cfg_loops;

/* Takes time in proportion to the graph's size times the depth of its loops, and gives up past `max_depth`. */
cfg_loops cfg_find_loops(arena *memory, const cfg_graph *graph, uint32_t root, uint32_t max_depth);

static inline bool cfg_loop_contains(const cfg_loops *forest, uint32_t loop, uint32_t node)
{
    return forest->innermost[node] >= loop && forest->innermost[node] < forest->loops.items[loop].end;
}

static inline bool cfg_is_back_edge(const cfg_loops *forest, uint32_t from, uint32_t to)
{
    return forest->is_header[to] && cfg_loop_contains(forest, forest->innermost[to], from);
}

#endif
