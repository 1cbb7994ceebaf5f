/* The usual worklist algorithm. Every block is visited once, and again whenever the set on entry to it grows. */
#include "analysis/forward_flow.h"

uint32_t *flow_forward(arena *memory, const ir_function *function, uint32_t at_entry, flow_step *step)
{
    uint32_t *at_top = arena_new_array(memory, uint32_t, function->blocks.count);
    at_top[IR_ENTRY_BLOCK] = at_entry;
    u32_array work = {0};
    for (ir_block block = function->blocks.count; block--;)
        array_push(memory, &work, block);
    while (work.count) {
        ir_block block = array_pop(&work);
        uint32_t set = at_top[block];
        ir_for_each_instruction (function, block, value)
            set = step(function, value, set);
        array_for_each (&ir_block_at(function, block)->successors, edge) {
            if (set & ~at_top[edge->block]) {
                at_top[edge->block] |= set;
                array_push(memory, &work, edge->block);
            }
        }
    }
    return at_top;
}
