/* Finds the phi webs by union-find, and then assigns each web's values to groups in one scan of the linear order, as a
 * linear-scan register allocator would. */
#include "warp/coalescing.h"

#include "ir/builder.h"
#include "ir/ssa.h"

enum {
    MAX_TRIED_GROUPS = 4 /* How many of its web's groups a value tries before it starts a new one. */
};

static ir_value find_web(ir_value *parents, ir_value value)
{
    while (parents[value])
        value = parents[value] = parents[parents[value]] ? parents[parents[value]] : parents[value];
    return value;
}

static ir_value *join_webs(arena *memory, const ir_function *function)
{
    ir_value *parents = arena_new_array(memory, ir_value, function->value_count);
    ir_for_each_value (function, phi) {
        for (uint32_t i = 0; ir_op_of(function, phi) == IR_PHI && i < ir_at(function, phi)->operand_count; i++) {
            ir_value operand = ir_operand(function, phi, i);
            ir_value own = find_web(parents, phi);
            ir_value other = find_web(parents, operand);
            if (own != other && ir_at(function, operand)->block != IR_NO_BLOCK)
                parents[other] = own;
        }
    }
    return parents;
}

/* Puts a value in a group of its web whose live range has ended, or else in a new group. The range may end at the very
 * instruction that defines the value. For a phi it must end earlier, because a phi's variable is written on the edges
 * into its block. */
static uint32_t choose_group(arena *memory, coalescing *plan, u32_array *of_web, ir_value value, uint32_t position)
{
    uint32_t first = plan->ranges.first[value];
    bool is_phi = ir_op_of(plan->function, value) == IR_PHI;
    for (uint32_t i = 0; i < of_web->count && i < MAX_TRIED_GROUPS; i++) {
        coalesced_group *group = &plan->groups.items[of_web->items[i]];
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a web lists only groups that exist. */
        if (group->last + is_phi <= first) {
            group->last = plan->ranges.last[value];
            return of_web->items[i];
        }
    }
    array_push(memory, of_web, plan->groups.count);
    array_push(memory, &plan->groups, (coalesced_group){CFG_NONE, position, first, plan->ranges.last[value]});
    return array_last(of_web);
}

coalescing coalescing_plan(arena *memory, ir_function *function, const linear_order *order)
{
    coalescing plan = {function, order, live_ranges_find(memory, function, order)};
    plan.group_of = (u32_array){cfg_filled(memory, function->value_count, CFG_NONE), function->value_count};
    plan.loop_tops = arena_new_array(memory, ir_block, order->forest.loops.count);
    for (uint32_t loop = 1; loop < order->forest.loops.count; loop++)
        plan.loop_tops[loop] = order->forest.loops.items[loop].header;
    ir_value *webs = join_webs(memory, function);
    u32_array *groups_of_webs = arena_new_array(memory, u32_array, function->value_count);
    for (uint32_t position = 0; position < order->count; position++) {
        if (order->block_at[position] == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (function, order->block_at[position], value) {
            if (ir_type_of(function, value) != IR_VOID)
                plan.group_of.items[value] =
                    choose_group(memory, &plan, &groups_of_webs[find_web(webs, value)], value, position);
        }
    }
    return plan;
}

static uint32_t add_variable_for(ir_function *function, ir_value value)
{
    return ir_add_variable(function, ir_type_of(function, value), ir_at(function, value)->name);
}

/* The innermost loop that has the group's whole live range within one iteration, or CFG_NO_LOOP. */
static uint32_t loop_around(const coalescing *plan, const coalesced_group *group)
{
    const linear_order *order = plan->order;
    uint32_t loop = order->loop_at[group->position];
    while (loop != CFG_NO_LOOP && (group->first == plan->ranges.starts[order->loop_start[loop]] ||
                                   group->last >= plan->ranges.starts[order->loop_end[loop]]))
        loop = linear_outer_loop(order, loop);
    return loop;
}

uint32_t coalesced_variable(coalescing *plan, ir_value value)
{
    if (value >= plan->group_of.count)
        return add_variable_for(plan->function, value);
    coalesced_group *group = &plan->groups.items[plan->group_of.items[value]];
    if (group->variable == CFG_NONE)
        group->variable = add_variable_for(plan->function, value);
    return group->variable;
}

static uint32_t choose_variable(void *plan, ir_value value)
{
    return coalesced_variable(plan, value);
}

void coalescing_finish(coalescing *plan)
{
    ir_function *function = plan->function;
    ir_demote_undominated_values(function, choose_variable, plan);
    array_for_each (&plan->groups, group) {
        uint32_t loop = group->variable == CFG_NONE ? CFG_NO_LOOP : loop_around(plan, group);
        if (loop == CFG_NO_LOOP)
            continue;
        ir_builder builder = ir_builder_before(function, ir_first_after_phis(function, plan->loop_tops[loop]));
        ir_build_set(&builder, group->variable,
                     ir_undefined(function, function->variables.items[group->variable].type));
    }
    ir_promote_variables(function);
}
