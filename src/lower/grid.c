/* Lets a grid run as several dispatches, since CUDA's grids may be larger than a Vulkan dispatch. Each dispatch is then
 * passed the size of the whole grid, and the ID of its own first block, as hidden values:
 *
 *     %nctaid.x    ->    HIDDEN_GRID_SIZE.x
 *     %ctaid.x     ->    the block's ID in the dispatch + HIDDEN_GRID_OFFSET.x
 *
 * With `passes_grid_size` alone, vkCmdDispatchBase adds the offset, and only the size is replaced. A special value that
 * is marked IR_NATIVE already refers to the dispatch, and is left alone. */
#include "lower/grid.h"

#include "lower/passes.h"

static ir_value build_dispatch_value(ir_builder *builder, ir_special special, unsigned axis)
{
    ir_value value = ir_build_special(builder, special, axis);
    ir_at(builder->function, value)->mode.flags |= IR_NATIVE;
    return value;
}

ir_value build_index_in_dispatch(ir_builder *builder)
{
    ir_value index = build_dispatch_value(builder, IR_SPECIAL_BLOCK_ID, 2);
    for (unsigned axis = 2; axis--;) {
        index = ir_build_binary(builder, IR_MUL, index, build_dispatch_value(builder, IR_SPECIAL_GRID_SIZE, axis));
        index = ir_build_binary(builder, IR_ADD, index, build_dispatch_value(builder, IR_SPECIAL_BLOCK_ID, axis));
    }
    return index;
}

bool lower_grid(const pass_context *pass)
{
    ir_layout *layout = &pass->module->layout;
    layout->splits_grid |= pass->options->splits_grid;
    if (!layout->splits_grid && !pass->options->passes_grid_size)
        return false;
    ir_function *kernel = ir_kernel(pass->module);
    ir_for_each_value (kernel, value) {
        const ir_instruction *special = ir_at(kernel, value);
        if (special->op != IR_SPECIAL || special->mode.flags & IR_NATIVE)
            continue;
        ir_builder builder = ir_builder_before(kernel, value);
        unsigned axis = (unsigned)special->immediate;
        if (special->mode.kind == IR_SPECIAL_GRID_SIZE) {
            ir_replace(kernel, value, ir_build_hidden(&builder, HIDDEN_GRID_SIZE, axis));
        } else if (special->mode.kind == IR_SPECIAL_BLOCK_ID && layout->splits_grid) {
            ir_value within = ir_build_copy(&builder, value);
            ir_at(kernel, within)->mode.flags |= IR_NATIVE;
            ir_replace(kernel, value,
                       ir_build_binary(&builder, IR_ADD, within, ir_build_hidden(&builder, HIDDEN_GRID_OFFSET, axis)));
        }
    }
    return true;
}
