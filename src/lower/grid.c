/* CUDA's grids may be larger than a Vulkan dispatch. When one is split, each dispatch is told the whole grid's size and
 * its own place in it. */
#include "ir/builder.h"
#include "lower/passes.h"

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
