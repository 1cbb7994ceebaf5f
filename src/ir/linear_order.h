/* The linear order, in which threads that run in lockstep visit a function's blocks. It is a topological order in which
 * each loop is contiguous. Each loop is followed by one extra position, its end, where threads wait for the next
 * iteration. A back edge counts as leading there, so in a reducible graph every edge leads forward:
 *
 *     a; while (b) { c; } d;    =>    a, b, c, the loop's end, d
 */
#ifndef IR_LINEAR_ORDER_H
#define IR_LINEAR_ORDER_H

#include "cfg/dominators.h"
#include "cfg/loops.h"
#include "ir/graph.h"

typedef struct linear_order {
    cfg_graph graph;
    cfg_dominators dominators;
    cfg_loops forest;
    bool is_reducible;
    uint32_t count;
    ir_block *block_at;   /* For each position; IR_NO_BLOCK at a loop's end. */
    uint32_t *loop_at;    /* For each position: the innermost loop, which at an end is the loop that ends. */
    uint32_t *position;   /* For each block; CFG_NONE if it cannot be reached. */
    uint32_t *loop_start; /* For each loop: its header's position. */
    uint32_t *loop_end;   /* For each loop; `count` for CFG_NO_LOOP. */
} linear_order;

linear_order linear_order_find(arena *memory, const ir_function *function);

/* The position that an edge leads to. */
static inline uint32_t linear_target(const linear_order *order, ir_block from, ir_block to)
{
    bool is_back = cfg_is_back_edge(&order->forest, from, to);
    return is_back ? order->loop_end[order->forest.innermost[to]] : order->position[to];
}

static inline bool linear_loop_covers(const linear_order *order, uint32_t loop, uint32_t position)
{
    return position >= order->loop_start[loop] && position <= order->loop_end[loop];
}

/* Whether `block` dominates every latch of the loop. */
bool linear_runs_in_each_iteration(const linear_order *order, uint32_t loop, ir_block block);

/* Gives a loop one edge from outside and one back edge, each from a new block. The order still describes the old
 * blocks, and other loops can be treated in the same way. */
typedef struct loop_ways {
    ir_block preheader;
    ir_block latch;
} loop_ways;

loop_ways linear_simplify_loop(arena *memory, ir_function *function, const linear_order *order, uint32_t loop);

static inline uint32_t linear_outer_loop(const linear_order *order, uint32_t loop)
{
    return order->forest.loops.items[loop].parent;
}

#endif
