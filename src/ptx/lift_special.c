/* Lifts reads of special registers such as %tid (PTX ISA, "Special Registers"), from a table that says how to compute
 * each. */
#include "ptx/lift.h"
#include "ptx/linker.h"

#include <string.h>

enum {
    AXES = 3,
    /* CUDA's cooperative groups keep the state of thread block tiles that are wider than a warp in 288 bytes at
     * %reserved_smem_offset_1. */
    RESERVED_ALIGNMENT = 16,
    RESERVED_SECOND_PART = 32,
    RESERVED_BYTES = RESERVED_SECOND_PART + 288
};

typedef enum special_shape {
    PLAIN,
    WITH_AXIS,
    NUMBERED, /* The name is followed by a number, as in %envreg3. */
    RESERVED  /* The value is an address in the shared memory that CUDA reserves for its own use. */
} special_shape;

typedef struct special_register {
    const char *name;
    ir_value (*build)(ir_builder *builder, uint32_t variant, unsigned axis);
    special_shape shape;
    uint32_t variant;
} special_register;

static ir_value launch_value(ir_builder *builder, uint32_t special, unsigned axis)
{
    return ir_build_special(builder, special, axis);
}

static ir_value hidden_value(ir_builder *builder, uint32_t hidden, unsigned axis)
{
    return ir_build_hidden(builder, hidden, axis);
}

static ir_value fixed_value(ir_builder *builder, uint32_t value, unsigned axis)
{
    (void)axis;
    return ir_constant(builder->function, IR_I32, value);
}

static ir_value false_value(ir_builder *builder, uint32_t variant, unsigned axis)
{
    (void)variant, (void)axis;
    return ir_constant(builder->function, IR_PRED, false);
}

/* The mask of the lanes whose number satisfies `condition` when compared with this thread's lane. */
static ir_value lane_mask(ir_builder *builder, uint32_t condition, unsigned axis)
{
    static const uint32_t seeds[] = {
        [IR_EQUAL] = 1, [IR_GREATER] = ~1U, [IR_GREATER | IR_EQUAL] = ~0U, [IR_LESS] = ~0U, [IR_LESS | IR_EQUAL] = ~1U};
    ir_value lane = launch_value(builder, IR_SPECIAL_LANE_ID, axis);
    ir_value mask = ir_build_binary(builder, IR_SHL, ir_constant(builder->function, IR_I32, seeds[condition]), lane);
    return condition & IR_LESS ? ir_build_unary(builder, IR_NOT, mask) : mask;
}

static ir_value clock_value(ir_builder *builder, uint32_t shift, unsigned axis)
{
    (void)axis;
    ir_value clock = ir_build(builder, IR_CLOCK, IR_I64, IR_PLAIN, NULL, 0);
    return shift ? ir_build_with_constant(builder, IR_USHR, clock, shift) : clock;
}

static ir_value total_shared_size(ir_builder *builder, uint32_t variant, unsigned axis)
{
    (void)variant;
    ir_value size = ir_build_special(builder, IR_SPECIAL_STATIC_SHARED_SIZE, axis);
    return ir_build_binary(builder, IR_ADD, size, ir_build_special(builder, IR_SPECIAL_DYNAMIC_SHARED_SIZE, axis));
}

static ir_value workspace_half(ir_builder *builder, uint32_t shift, unsigned axis)
{
    ir_value address = ir_build_hidden(builder, HIDDEN_GRID_WORKSPACE, axis);
    return ir_build_resize(builder, IR_I32, ir_build_with_constant(builder, IR_USHR, address, shift), false);
}

/* Each block is presented as a cluster of its own. CUDA's cooperative groups take the address of the grid's workspace
 * from two of the %envreg registers (their details/driver_abi.h). PTX leaves the %pm counters undefined. */
static const special_register specials[] = {
    {"%tid", launch_value, WITH_AXIS, IR_SPECIAL_THREAD_ID},
    {"%ntid", launch_value, WITH_AXIS, IR_SPECIAL_BLOCK_SIZE},
    {"%ctaid", launch_value, WITH_AXIS, IR_SPECIAL_BLOCK_ID},
    {"%nctaid", launch_value, WITH_AXIS, IR_SPECIAL_GRID_SIZE},
    {"%laneid", launch_value, PLAIN, IR_SPECIAL_LANE_ID},
    {"%warpid", launch_value, PLAIN, IR_SPECIAL_WARP_ID},
    {"%nwarpid", launch_value, PLAIN, IR_SPECIAL_MULTIPROCESSOR_WARPS},
    {"%lanemask_eq", lane_mask, PLAIN, IR_EQUAL},
    {"%lanemask_le", lane_mask, PLAIN, IR_LESS | IR_EQUAL},
    {"%lanemask_lt", lane_mask, PLAIN, IR_LESS},
    {"%lanemask_ge", lane_mask, PLAIN, IR_GREATER | IR_EQUAL},
    {"%lanemask_gt", lane_mask, PLAIN, IR_GREATER},
    {"%smid", launch_value, PLAIN, IR_SPECIAL_MULTIPROCESSOR_ID},
    {"%nsmid", launch_value, PLAIN, IR_SPECIAL_MULTIPROCESSOR_COUNT},
    {"%clock", clock_value, PLAIN, 0},
    {"%clock64", clock_value, PLAIN, 0},
    {"%clock_hi", clock_value, PLAIN, 32},
    {"%globaltimer", clock_value, PLAIN, 0},
    {"%globaltimer_lo", clock_value, PLAIN, 0},
    {"%globaltimer_hi", clock_value, PLAIN, 32},
    {"%dynamic_smem_size", launch_value, PLAIN, IR_SPECIAL_DYNAMIC_SHARED_SIZE},
    {"%total_smem_size", total_shared_size, PLAIN},
    {"%aggr_smem_size", total_shared_size, PLAIN},
    {"%reserved_smem_offset_begin", fixed_value, RESERVED, 0},
    {"%reserved_smem_offset_0", fixed_value, RESERVED, 0},
    {"%reserved_smem_offset_1", fixed_value, RESERVED, RESERVED_SECOND_PART},
    {"%reserved_smem_offset_end", fixed_value, RESERVED, RESERVED_BYTES},
    {"%reserved_smem_offset_cap", fixed_value, PLAIN, RESERVED_BYTES},
    {"%clusterid", launch_value, WITH_AXIS, IR_SPECIAL_BLOCK_ID},
    {"%nclusterid", launch_value, WITH_AXIS, IR_SPECIAL_GRID_SIZE},
    {"%cluster_ctaid", fixed_value, WITH_AXIS, 0},
    {"%cluster_nctaid", fixed_value, WITH_AXIS, 1},
    {"%cluster_ctarank", fixed_value, PLAIN, 0},
    {"%cluster_nctarank", fixed_value, PLAIN, 1},
    {"%is_explicit_cluster", false_value, PLAIN},
    {"%current_graph_exec", fixed_value, PLAIN, 0},
    {"%envreg1", workspace_half, PLAIN, 32},
    {"%envreg2", workspace_half, PLAIN, 0},
    {"%envreg", fixed_value, NUMBERED, 0},
    {"%pm", fixed_value, NUMBERED, 0},
    {"%gridid", hidden_value, PLAIN, HIDDEN_LAUNCH_NUMBER},
};

static bool has_name(const special_register *special, ptx_word name)
{
    size_t length = strlen(special->name);
    if (special->shape != NUMBERED || name.length <= length)
        return special->shape != NUMBERED && ptx_word_is(name, special->name);
    bool is_number = name.text[length] >= '0' && name.text[length] <= '9';
    return !strncmp(name.text, special->name, length) && is_number;
}

static ir_value reserved_address(lifter *state)
{
    ptx_linker *linker = state->linker;
    ir_symbol region = {"reserved",      NO_LOCATION,        IR_SPACE_SHARED,
                        RESERVED_BYTES,  RESERVED_ALIGNMENT, .owner = IR_NO_FUNCTION,
                        .is_added = true};
    if (!linker->reserved_shared)
        linker->reserved_shared = ir_add_symbol(linker->module, region) + 1;
    return ir_address(state->builder.function, linker->reserved_shared - 1);
}

ir_value lift_special_register(lifter *state, const ptx_operand *operand)
{
    const special_register *special = specials;
    while (!has_name(special, operand->name)) {
        if (++special == specials + COUNT_OF(specials))
            lift_invalid(state, "'%.*s' is not declared", PTX_WORD_ARGUMENTS(operand->name));
    }
    static const char axes[] = "xyzw";
    const char *axis = operand->selector.length == 1 ? strchr(axes, operand->selector.text[0]) : NULL;
    if (operand->offset || (special->shape == WITH_AXIS ? !axis : operand->selector.length))
        lift_invalid(state, "%s takes %s", special->name, special->shape == WITH_AXIS ? ".x, .y or .z" : "no suffix");
    if (axis == axes + AXES)
        return ir_constant(state->builder.function, IR_I32, 0);
    ir_value value = special->build(&state->builder, special->variant, axis ? (unsigned)(axis - axes) : 0);
    return special->shape == RESERVED ? ir_build_binary(&state->builder, IR_ADD, reserved_address(state), value)
                                      : value;
}
