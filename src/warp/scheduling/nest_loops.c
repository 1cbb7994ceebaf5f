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
#include "warp/scheduling/scheduling.h"

#include "ir/collective.h"
#include "ir/matrix.h"
#include "warp/analysis/member_masks.h"

/* Collectives of whichever lanes are active wait for nobody, and must see the lanes as the one loop has them. */
static bool waits_for_others(const ir_function *function, ir_block block, bool only_barriers)
{
    ir_for_each_instruction (function, block, value) {
        ir_op op = ir_op_of(function, value);
        ir_value mask = member_mask_of(function, value);
        bool waits_for_lanes = mask ? ir_op_of(function, mask) != IR_ACTIVE_MASK : ir_op_is_matrix(op);
        if (ir_op_is_block_barrier(op) || (waits_for_lanes && !only_barriers))
            return true;
    }
    return false;
}

/* For each position of a loop: whether some path from the header to the end of that block waits at a collective, or
 * with `only_barriers` at a barrier of the thread block. */
static void find_waited(const ir_function *function, const linear_order *order, uint32_t loop, bool only_barriers,
                        bool *waited)
{
    for (uint32_t position = order->loop_start[loop]; position <= order->loop_end[loop]; position++)
        waited[position] = false;
    for (uint32_t position = order->loop_start[loop]; position < order->loop_end[loop]; position++) {
        ir_block block = order->block_at[position];
        if (block == IR_NO_BLOCK)
            continue;
        waited[position] |= waits_for_others(function, block, only_barriers);
        cfg_for_each (&order->graph.successors, block, next)
            waited[linear_target(order, block, *next)] |= waited[position];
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
    bool *is_outer = arena_new_array(state->scratch, bool, ways_in->count);
    bool has_inner = false;
    for (uint32_t i = 0; i < ways_in->count; i++) {
        ir_block from = ways_in->items[i].block;
        is_outer[i] = !cfg_loop_contains(&order->forest, loop, from) || waited[order->position[from]];
        has_inner |= !is_outer[i];
    }
    if (!has_inner || !waited[order->loop_end[loop]])
        return false;
    ir_gather_edges(state->function, header, is_outer);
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
