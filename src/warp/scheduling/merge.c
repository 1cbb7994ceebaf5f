/* Merges two collectives on different sides of a branch into one. Both sides jump to a block that runs it on phis of
 * their operands, and then branch back to where they came from:
 *
 *     if (p) { a(); x = shfl(u); b(); }          if (p) a(); else c();
 *     else   { c(); y = shfl(v); d(); }    =>    x = y = shfl(p ? u : v);
 *                                                if (p) b(); else d();
 *
 * Each thread does just what it did before. But the threads now arrive at one instruction, so lockstep can run a kernel
 * that would otherwise need a scheduler. */
#include "warp/scheduling/scheduling.h"

#include "ir/ssa.h"

/* Whether a path leads from one position to another without taking a back edge. */
static bool leads_to(arena *memory, const joins *joined, uint32_t from, uint32_t to)
{
    bool *is_reached = arena_new_array(memory, bool, joined->flow.count);
    is_reached[from] = true;
    for (uint32_t position = from; position < to; position++) {
        cfg_for_each (&joined->flow.successors, position, next)
            is_reached[*next] |= is_reached[position];
    }
    return is_reached[to];
}

static bool can_merge(arena *memory, const uniformity_analysis *analysis, const ir_instruction *const *pair,
                      uint32_t branch)
{
    const linear_order *order = &analysis->order;
    const uint32_t positions[] = {order->position[pair[0]->block], order->position[pair[1]->block]};
    return pair[0]->op == pair[1]->op && pair[0]->mode.kind == pair[1]->mode.kind && branch < positions[0] &&
           positions[0] < positions[1] && order->loop_at[positions[0]] == order->loop_at[branch] &&
           order->loop_at[positions[1]] == order->loop_at[branch] &&
           !leads_to(memory, &analysis->joins, positions[0], positions[1]);
}

/* The value that is `a` for threads from the first side, and `b` for those from the second. */
static ir_value either(ir_builder *builder, ir_value a, ir_value b)
{
    if (a == b)
        return a;
    ir_value phi = ir_build_phi(builder, builder->block, ir_type_of(builder->function, a));
    ir_at(builder->function, phi)->operands[0] = a;
    ir_at(builder->function, phi)->operands[1] = b;
    return phi;
}

bool merge_collectives(const warp_lowering *state, const uniformity_analysis *analysis, ir_value first, ir_value second,
                       uint32_t branch)
{
    ir_function *function = state->function;
    const ir_value values[] = {first, second};
    if (!can_merge(state->scratch, analysis,
                   (const ir_instruction *[]){ir_at(function, first), ir_at(function, second)}, branch))
        return false;
    ir_block meeting = ir_add_block(function, "meeting");
    ir_block rests[2];
    for (unsigned side = 0; side < 2; side++) {
        ir_builder builder = ir_builder_before(function, values[side]);
        rests[side] = ir_open_gap(&builder);
        ir_build_jump(&builder, meeting);
    }
    ir_builder builder = ir_builder_at_end(function, meeting, ir_at(function, first)->location);
    ir_value merged = ir_build_copy(&builder, first);
    for (uint32_t i = 0; i < ir_at(function, merged)->operand_count; i++)
        ir_at(function, merged)->operands[i] =
            either(&builder, ir_operand(function, first, i), ir_operand(function, second, i));
    ir_value is_first = either(&builder, ir_constant(function, IR_PRED, true), ir_constant(function, IR_PRED, false));
    ir_build_branch(&builder, is_first, rests[0], rests[1]);
    ir_replace(function, first, merged);
    ir_replace(function, second, merged);
    ir_repair_ssa(function);
    return true;
}
