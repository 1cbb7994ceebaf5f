/* Separates nested loops that share a header. Compilers turn an inner loop at the top of an outer one into a second
 * back edge to the same block:
 *
 *     for (;;) {
 *         while (skip(i)) i++;    // this back edge passes no collective
 *         __syncwarp();           // this one does
 *     }
 *
 * Lockstep would run that as one loop, whose iterations all threads start together. A thread on the first back edge
 * would then miss the collective, whereas the others should wait there for it. So the back edges that pass no
 * collective keep the old header, as an inner loop, and the other edges move to a new outer header. */
#include "warp/lowering.h"

#include "ir/collective.h"

/* For each position of a loop: whether some path from the header to the end of that block runs a collective, or with
 * `only_barriers` a barrier of the thread block. */
static void find_waited(const ir_function *function, const linear_order *order, uint32_t loop, bool only_barriers,
                        bool *waited)
{
    for (uint32_t position = order->loop_start[loop]; position <= order->loop_end[loop]; position++)
        waited[position] = false;
    for (uint32_t position = order->loop_start[loop]; position < order->loop_end[loop]; position++) {
        ir_block block = order->block_at[position];
        if (block == IR_NO_BLOCK)
            continue;
        waited[position] |= ir_block_has_collective(function, block, only_barriers);
        cfg_for_each (&order->graph.successors, block, next)
            waited[linear_target(order, block, *next)] |= waited[position];
    }
}

/* Redirects the edges that are not `inner` to a new header in front of the old one. Their phi operands pass through
 * variables, which the caller promotes. */
static void add_outer_header(ir_function *function, ir_block header, const ir_edge *edges, const bool *inner,
                             uint32_t count)
{
    ir_builder builder = ir_builder_at_end(function, ir_add_block(function, NULL),
                                           ir_at(function, ir_terminator(function, header))->location);
    uint32_t first_variable = function->variables.count;
    ir_build_jump(&builder, header);
    builder.before = ir_terminator(function, builder.block);
    ir_for_each_phi (function, header, phi) {
        uint32_t variable = ir_add_variable(function, ir_type_of(function, phi), ir_at(function, phi)->name);
        ir_at(function, phi)->operands[count] = ir_build_get(&builder, variable);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (inner[i])
            continue;
        ir_builder on_edge = ir_builder_at_end(function, ir_add_block(function, NULL), builder.location);
        uint32_t index = ir_block_at(function, edges[i].block)->successors.items[edges[i].index].index;
        uint32_t variable = first_variable;
        ir_for_each_phi (function, header, phi)
            ir_build_set(&on_edge, variable++, ir_operand(function, phi, index));
        ir_build_jump(&on_edge, builder.block);
        ir_redirect_edge(function, edges[i].block, edges[i].index, on_edge.block);
    }
}

/* Removes the phis that the inner loop does not change. The uniformity analysis would take such a phi to depend on the
 * iteration in which a thread leaves the loop, and so to be divergent. */
static void remove_invariant_phis(ir_function *function, ir_block header)
{
    ir_for_each_phi (function, header, phi) {
        ir_value incoming = IR_NO_VALUE;
        uint32_t others = 0;
        for (uint32_t i = 0; i < ir_at(function, phi)->operand_count; i++) {
            if (ir_operand(function, phi, i) != phi) {
                incoming = ir_operand(function, phi, i);
                others++;
            }
        }
        if (others == 1)
            ir_replace(function, phi, incoming);
    }
}

static bool nest_loop(const warp_lowering *state, const linear_order *order, uint32_t loop, bool only_barriers,
                      bool *waited)
{
    ir_block header = order->forest.loops.items[loop].header;
    const ir_edge_array *ways_in = &ir_block_at(state->function, header)->predecessors;
    /* There must be an entry and at least two back edges. */
    if (ways_in->count < 3)
        return false;
    find_waited(state->function, order, loop, only_barriers, waited);
    bool *inner = arena_new_array(state->scratch, bool, ways_in->count);
    bool has_inner = false;
    for (uint32_t i = 0; i < ways_in->count; i++) {
        ir_block from = ways_in->items[i].block;
        inner[i] = cfg_loop_contains(&order->forest, loop, from) && !waited[order->position[from]];
        has_inner |= inner[i];
    }
    if (!has_inner || !waited[order->loop_end[loop]])
        return false;
    add_outer_header(state->function, header,
                     arena_copy(state->scratch, ways_in->items, ways_in->count * sizeof(ir_edge)), inner,
                     ways_in->count);
    remove_invariant_phis(state->function, header);
    return true;
}

bool nest_loops(const warp_lowering *state, const linear_order *order, bool only_barriers)
{
    bool *waited = arena_new_array(state->scratch, bool, order->count);
    bool changed = false;
    for (uint32_t loop = 1; loop < order->forest.loops.count; loop++)
        changed |= nest_loop(state, order, loop, only_barriers, waited);
    return changed;
}
