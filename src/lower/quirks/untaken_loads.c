/* The cure for QUIRK_UNTAKEN_LOADS. If all lanes share a load's address, newer versions of lavapipe load from it once,
 * even if no lane is active. So a null pointer crashes them although it was tested. Adding a zero that seems to differ
 * between lanes makes them mask the load:
 *
 *     if (p) x = *p;    ->    if (p) x = *(p + (lane >> 16));
 *
 * That slows such loads on a GPU, so a portable module gets it only on two kinds. One is the arms of a generic access,
 * where the invalid addresses come from our own lowering. The other is volatile loads, because lavapipe would go on
 * polling for a subgroup that never entered the loop. The kernel's entry block always has active lanes, so its loads
 * are left alone. */
#include "ir/builder.h"
#include "lower/quirks/passes.h"

enum {
    PAST_ANY_LANE = 16 /* Shifting any lane's number right by this gives 0. */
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
