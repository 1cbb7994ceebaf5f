/* Newer lavapipe loads once from an address that all lanes share, even where no lane is active, so a null pointer
 * behind a test crashes it. Adding a zero that it takes to differ between lanes makes it mask the load. That slows
 * such loads on a GPU, so a portable module gets it only on generic ones, whose wild addresses are our own doing, and
 * on volatile ones: lavapipe would go on polling for a subgroup that never entered the loop. */
#include "ir/builder.h"
#include "lower/quirks/passes.h"

enum {
    PAST_ANY_LANE = 16 /* A shift that leaves nothing of a lane's number. */
};

bool lower_untaken_loads(const pass_context *pass, ir_function *function)
{
    bool is_portable = !pass->target->is_device;
    ir_builder entry = ir_builder_before(function, ir_first_after_phis(function, IR_ENTRY_BLOCK));
    ir_value zero = IR_NO_VALUE;
    ir_for_each_value (function, value) {
        ir_instruction *load = ir_at(function, value);
        bool is_unchecked = load->mode.space == IR_SPACE_GLOBAL || load->mode.space == IR_SPACE_SHARED;
        if (load->op != IR_LOAD || !is_unchecked || (load->block == IR_ENTRY_BLOCK && !function->index))
            continue;
        if (is_portable && !(load->mode.flags & IR_SPACE_TESTED) && !ir_is_volatile(load->mode))
            continue;
        if (!zero)
            zero = ir_build_with_constant(&entry, IR_USHR, ir_build_special(&entry, IR_SPECIAL_SUBGROUP_LANE, 0),
                                          PAST_ANY_LANE);
        ir_builder builder = ir_builder_before(function, value);
        ir_value offset = ir_build_resize(&builder, ir_address_type(load->mode.space), zero, false);
        load->operands[0] = ir_build_binary(&builder, IR_ADD, ir_operand(function, value, 0), offset);
    }
    return zero;
}
