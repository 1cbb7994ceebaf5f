/* Lifts branches, returns, exits and traps. */
#include "ptx/lift.h"

static void lift_branch(lifter *state, ir_builder *builder)
{
    bool is_uniform = lift_accept(state, "uni");
    ir_block destination = lift_label_block(state, lift_operand(state, 0));
    if (!state->statement->guard) {
        ir_build_jump(builder, destination);
        lift_start_block(state);
        return;
    }
    ptx_operand guard = *state->statement->guard;
    guard.inverted = false;
    ir_value condition = lift_read_operand(state, &guard, PTX_PRED);
    ir_block next = builder->function->blocks.count;
    ir_block from = builder->block;
    ir_value branch = ir_build(builder, IR_BRANCH, IR_VOID, IR_PLAIN, &condition, 1);
    ir_at(builder->function, branch)->mode.flags = is_uniform ? IR_UNIFORM : 0;
    lift_start_block(state);
    ir_add_edge(builder->function, from, state->statement->guard->inverted ? next : destination);
    ir_add_edge(builder->function, from, state->statement->guard->inverted ? destination : next);
}

static void lift_indexed_branch(lifter *state, ir_builder *builder)
{
    static const lift_choice forms[] = {{"idx"}, {NULL}};
    lift_require(state, forms);
    bool is_uniform = lift_accept(state, "uni");
    ir_value index = lift_read(state, 0, PTX_U32);
    const ptx_operand *list = lift_operand(state, 1);
    const ptx_label *label = list->kind == PTX_OPERAND_LABEL ? &state->body->labels.items[list->index] : NULL;
    if (!label || label->kind != PTX_LABEL_BRANCH_TARGETS || !label->target_count)
        lift_invalid(state, "expected the label of a .branchtargets list");
    ir_block *targets = arena_new_array(state->scratch, ir_block, label->target_count);
    for (uint32_t i = 0; i < label->target_count; i++)
        targets[i] = lift_label_block(state, &label->targets[i]);
    ir_value branch = ir_build_switch(builder, index, targets, label->target_count);
    ir_at(builder->function, branch)->mode.flags = is_uniform ? IR_UNIFORM : 0;
    lift_start_block(state);
}

static void lift_ret(lifter *state, ir_builder *builder)
{
    (void)builder;
    lift_accept(state, "uni");
    lift_return(state);
    lift_start_block(state);
}

static void lift_exit(lifter *state, ir_builder *builder)
{
    ir_build(builder, state->source->is_kernel ? IR_RETURN : IR_EXIT, IR_VOID, IR_PLAIN, NULL, 0);
    lift_start_block(state);
}

/* This lifts brkpt too: with no debugger attached, a breakpoint fails the launch as a trap does. */
static void lift_trap(lifter *state, ir_builder *builder)
{
    ir_build(builder, IR_TRAP, IR_VOID, (ir_mode){.kind = TRAP_INSTRUCTION}, NULL, 0);
    lift_start_block(state);
}

static void lift_profiler_event(lifter *state, ir_builder *builder)
{
    (void)builder;
    lift_accept(state, "mask");
    lift_integer_constant(state, 0);
}

/* A launch starts only after the previous one has ended, so griddepcontrol has nothing to do. */
static void lift_grid_dependency(lifter *state, ir_builder *builder)
{
    (void)builder;
    static const lift_choice actions[] = {{"wait"}, {"launch_dependents"}, {NULL}};
    lift_require(state, actions);
}

const lift_rule lift_control_rules[] = {
    {"bra", 0, lift_branch},
    {"brx", 0, lift_indexed_branch},
    {"ret", 0, lift_ret},
    {"exit", 0, lift_exit},
    {"trap", 0, lift_trap},
    {"brkpt", 0, lift_trap},
    {"pmevent", 0, lift_profiler_event},
    {"griddepcontrol", 0, lift_grid_dependency},
    {0},
};
