/* Turns a generic access into an access to one space, where analysis/address_spaces.h shows that only one is possible:
 *
 *     %g = to_generic.shared i64 %a
 *     %x = load.generic i32 %g    // becomes load.shared, of the low word of %g
 *
 * Otherwise it records the possible spaces on the access, so that lower_generic need test only for those. */
#include "analysis/address_spaces.h"
#include "ir/builder.h"
#include "ir/matrix.h"
#include "opt/passes.h"
#include "support/bits.h"

static bool is_generic_access(const ir_function *function, ir_value value)
{
    return (ir_accesses_memory(function, value) || ir_op_is_matrix(ir_op_of(function, value))) &&
           ir_at(function, value)->mode.space == IR_SPACE_GENERIC;
}

static bool has_generic_access(const ir_module *module)
{
    ir_for_each_function (module, function) {
        ir_for_each_value (function, value) {
            if (is_generic_access(function, value))
                return true;
        }
    }
    return false;
}

/* Returns whether the access now has a single space. A kernel's parameters can only be loaded, and a matrix can only be
 * in global or shared memory, which rules some spaces out. */
static bool infer_space(const address_spaces *spaces, ir_function *function, ir_value value)
{
    ir_instruction *access = ir_at(function, value);
    ir_value address = ir_operand(function, value, 0);
    space_set possible = spaces_of_address(spaces, function, address);
    if (access->op != IR_LOAD && possible != SPACE_BIT(IR_SPACE_PARAM))
        possible &= ~SPACE_BIT(IR_SPACE_PARAM);
    if (ir_op_is_matrix(access->op))
        possible &= SPACE_BIT(IR_SPACE_GLOBAL) | SPACE_BIT(IR_SPACE_SHARED);
    bool has_one_space =
        possible && is_power_of_two(possible) && (access->op == IR_LOAD || possible != SPACE_BIT(IR_SPACE_PARAM));
    if (!ir_op_is_matrix(access->op))
        access->immediate = has_one_space ? 0 : possible;
    if (!has_one_space)
        return false;
    ir_builder builder = ir_builder_before(function, value);
    access->mode.space = (uint8_t)__builtin_ctz(possible);
    access->operands[0] = ir_build_resize(&builder, ir_address_type(access->mode.space), address, false);
    if (access->mode.space == IR_SPACE_PARAM)
        access->mode.flags |= IR_READ_ONLY;
    return true;
}

bool opt_infer_spaces(const pass_context *pass)
{
    if (!has_generic_access(pass->module))
        return false;
    arena *scratch = pass_scratch(pass);
    address_spaces spaces = find_address_spaces(scratch, pass->module);
    bool changed = false;
    ir_for_each_function (pass->module, function) {
        ir_for_each_value (function, value) {
            if (is_generic_access(function, value))
                changed |= infer_space(&spaces, function, value);
        }
    }
    arena_destroy(scratch);
    return changed;
}
