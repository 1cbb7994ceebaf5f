/* Lowers %smid, %nsmid and %nwarpid. Programs index scratch memory by %smid, and count on a multiprocessor holding no
 * more blocks than the occupancy says. Many also count on %warpid being a warp's slot in its multiprocessor, as it is
 * on NVIDIA's devices, so that the two together tell the running warps apart.
 *
 * A shader cannot ask where it runs. So the runtime launches such a kernel in dispatches that do not overlap, each with
 * no more blocks than would be resident (runtime/occupancy.c), and those are dealt to the multiprocessors in turn:
 *
 *     %smid      ->    index % count                                      // of the block in its dispatch
 *     %warpid    ->    index / count * warps in a block + the warp's number in its block
 *
 * Where the count is unknown, the device is one multiprocessor. In a kernel that does not read %smid, %warpid stays the
 * warp's number in its block. */
#include "lower/grid.h"
#include "lower/passes.h"

static bool is_special(const ir_instruction *instruction, ir_special special)
{
    return instruction->op == IR_SPECIAL && instruction->mode.kind == special;
}

static bool reads_multiprocessor(const ir_instruction *instruction)
{
    return is_special(instruction, IR_SPECIAL_MULTIPROCESSOR_ID);
}

static bool reads_id_or_count(const ir_instruction *instruction)
{
    return reads_multiprocessor(instruction) || is_special(instruction, IR_SPECIAL_MULTIPROCESSOR_COUNT) ||
           is_special(instruction, IR_SPECIAL_MULTIPROCESSOR_WARPS);
}

static ir_value build_first_warp_slot(ir_builder *builder, uint32_t count)
{
    ir_value threads = ir_build_special(builder, IR_SPECIAL_BLOCK_SIZE, 0);
    for (unsigned axis = 1; axis < 3; axis++)
        threads = ir_build_binary(builder, IR_MUL, threads, ir_build_special(builder, IR_SPECIAL_BLOCK_SIZE, axis));
    ir_value rounded_up = ir_build_with_constant(builder, IR_ADD, threads, WARP_SIZE - 1);
    ir_value warps = ir_build_with_constant(builder, IR_USHR, rounded_up, IR_WARP_SHIFT);
    ir_value turn = ir_build_with_constant(builder, IR_UDIV, build_index_in_dispatch(builder), count);
    return ir_build_binary(builder, IR_MUL, turn, warps);
}

/* `count` is 0 unless the blocks are dealt. */
static void lower_read(ir_function *function, ir_value read, uint32_t count)
{
    ir_builder builder = ir_builder_before(function, read);
    if (reads_multiprocessor(ir_at(function, read))) {
        ir_replace(function, read,
                   count ? ir_build_with_constant(&builder, IR_UREM, build_index_in_dispatch(&builder), count)
                         : ir_constant(function, IR_I32, 0));
    } else if (count && is_special(ir_at(function, read), IR_SPECIAL_WARP_ID)) {
        ir_value first = build_first_warp_slot(&builder, count);
        ir_replace(function, read, ir_build_binary(&builder, IR_ADD, first, ir_build_copy(&builder, read)));
    }
}

bool lower_multiprocessors(const pass_context *pass)
{
    uint32_t count = pass->options->multiprocessors;
    uint32_t warps = count ? pass->options->multiprocessor_warps : MULTIPROCESSOR_WARPS;
    bool has_read = false;
    bool deals_blocks = false;
    ir_for_each_function (pass->module, function) {
        has_read |= ir_has_any(function, reads_id_or_count);
        deals_blocks |= count && has_read && ir_has_any(function, reads_multiprocessor);
    }
    if (!has_read)
        return false;
    if (deals_blocks)
        pass_remark(pass, ir_kernel(pass->module)->location,
                    "this kernel reads %%smid, so its grid runs in parts that each fill the device once");
    pass->module->layout.splits_grid |= deals_blocks;
    arena *scratch = pass_scratch(pass);
    ir_for_each_function (pass->module, function) {
        u32_array values = ir_list_backward(scratch, function);
        array_for_each (&values, value) {
            if (is_special(ir_at(function, *value), IR_SPECIAL_MULTIPROCESSOR_COUNT))
                ir_replace(function, *value, ir_constant(function, IR_I32, count ? count : 1));
            else if (is_special(ir_at(function, *value), IR_SPECIAL_MULTIPROCESSOR_WARPS))
                ir_replace(function, *value, ir_constant(function, IR_I32, warps));
            else
                lower_read(function, *value, deals_blocks ? count : 0);
        }
    }
    arena_destroy(scratch);
    return true;
}
