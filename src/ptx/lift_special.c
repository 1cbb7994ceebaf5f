/* Special registers (PTX ISA, "Special Registers"). */
#include "ptx/lift.h"
#include "ptx/linker.h"

#include <string.h>

enum {
    MAX_WARPS = 32,
    AXES = 3,
    /* Cooperative groups keep the state of tiles wider than a warp in 288 bytes at %reserved_smem_offset_1. */
    RESERVED_ALIGNMENT = 16,
    RESERVED_SECOND_PART = 32,
    RESERVED_BYTES = RESERVED_SECOND_PART + 288
};

typedef enum special_shape {
    PLAIN,
    WITH_AXIS,
    NUMBERED, /* The name is a prefix. */
    RESERVED  /* An offset in the shared memory that the system keeps for itself. */
} special_shape;

typedef struct special_register {
    const char *name;
    special_shape shape;
    ir_value (*build)(ir_builder *builder, uint32_t variant, unsigned axis);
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

/* The lanes whose number compares so with this thread's. */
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

/* The device counts as one multiprocessor, and each block as a cluster of its own. The %envreg registers are zero in a
 * launch that is not cooperative, and the manual leaves the %pm counters undefined. */
static const special_register specials[] = {
    {"%tid", WITH_AXIS, launch_value, IR_SPECIAL_THREAD_ID},
    {"%ntid", WITH_AXIS, launch_value, IR_SPECIAL_BLOCK_SIZE},
    {"%ctaid", WITH_AXIS, launch_value, IR_SPECIAL_BLOCK_ID},
    {"%nctaid", WITH_AXIS, launch_value, IR_SPECIAL_GRID_SIZE},
    {"%laneid", PLAIN, launch_value, IR_SPECIAL_LANE_ID},
    {"%warpid", PLAIN, launch_value, IR_SPECIAL_WARP_ID},
    {"%nwarpid", PLAIN, fixed_value, MAX_WARPS},
    {"%lanemask_eq", PLAIN, lane_mask, IR_EQUAL},
    {"%lanemask_le", PLAIN, lane_mask, IR_LESS | IR_EQUAL},
    {"%lanemask_lt", PLAIN, lane_mask, IR_LESS},
    {"%lanemask_ge", PLAIN, lane_mask, IR_GREATER | IR_EQUAL},
    {"%lanemask_gt", PLAIN, lane_mask, IR_GREATER},
    {"%smid", PLAIN, fixed_value, 0},
    {"%nsmid", PLAIN, fixed_value, 1},
    {"%clock", PLAIN, clock_value, 0},
    {"%clock64", PLAIN, clock_value, 0},
    {"%clock_hi", PLAIN, clock_value, 32},
    {"%globaltimer", PLAIN, clock_value, 0},
    {"%globaltimer_lo", PLAIN, clock_value, 0},
    {"%globaltimer_hi", PLAIN, clock_value, 32},
    {"%dynamic_smem_size", PLAIN, launch_value, IR_SPECIAL_DYNAMIC_SHARED_SIZE},
    {"%total_smem_size", PLAIN, total_shared_size},
    {"%aggr_smem_size", PLAIN, total_shared_size},
    {"%reserved_smem_offset_begin", RESERVED, fixed_value, 0},
    {"%reserved_smem_offset_0", RESERVED, fixed_value, 0},
    {"%reserved_smem_offset_1", RESERVED, fixed_value, RESERVED_SECOND_PART},
    {"%reserved_smem_offset_end", RESERVED, fixed_value, RESERVED_BYTES},
    {"%reserved_smem_offset_cap", PLAIN, fixed_value, RESERVED_BYTES},
    {"%clusterid", WITH_AXIS, launch_value, IR_SPECIAL_BLOCK_ID},
    {"%nclusterid", WITH_AXIS, launch_value, IR_SPECIAL_GRID_SIZE},
    {"%cluster_ctaid", WITH_AXIS, fixed_value, 0},
    {"%cluster_nctaid", WITH_AXIS, fixed_value, 1},
    {"%cluster_ctarank", PLAIN, fixed_value, 0},
    {"%cluster_nctarank", PLAIN, fixed_value, 1},
    {"%is_explicit_cluster", PLAIN, false_value},
    {"%current_graph_exec", PLAIN, fixed_value, 0},
    {"%envreg", NUMBERED, fixed_value, 0},
    {"%pm", NUMBERED, fixed_value, 0},
    {"%gridid", PLAIN, hidden_value, IR_HIDDEN_LAUNCH_NUMBER},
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
    ir_symbol region = {"reserved", NO_LOCATION, IR_SPACE_SHARED, RESERVED_BYTES, RESERVED_ALIGNMENT, .owner = IR_NO_FUNCTION};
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
    return special->shape == RESERVED ? ir_build_binary(&state->builder, IR_ADD, reserved_address(state), value) : value;
}
