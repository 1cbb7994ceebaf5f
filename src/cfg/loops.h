/* The loop nesting forest of any graph, reducible or not (Steensgaard, 1993). A loop is a strongly connected component,
 * and its headers are the nodes at which it is entered. A natural loop has one header, and an irreducible loop has
 * several. The inner loops are the components that remain once the edges to the headers are removed. */
#ifndef CFG_LOOPS_H
#define CFG_LOOPS_H

#include "cfg/graph.h"

/* Loop 0 stands for the whole graph, and has no header. */
#define CFG_NO_LOOP 0U

typedef struct cfg_loop {
    uint32_t parent; /* The enclosing loop, which has a lower number; CFG_NONE for CFG_NO_LOOP. */
    uint32_t end;    /* Loops are numbered in preorder, so the loops inside this one follow it, up to `end`. */
    uint32_t depth;  /* 1 for an outermost loop. */
    uint32_t header; /* The header, or any one of the headers if the loop is irreducible. */
    uint32_t header_count;
} cfg_loop;

typedef struct cfg_loops {
    ARRAY(cfg_loop) loops;
    uint32_t *innermost; /* For each node, the innermost loop that contains it, or CFG_NONE if it is unreachable. */
    bool *is_header;     /* For each node, whether it is a header of its innermost loop. */
    /* The header of a loop that nests deeper than `max_depth`, or CFG_NONE. If there is one, the forest is
     * incomplete. */
    uint32_t too_deep;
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
