/* Works around QUIRK_PHI_WEBS, by spilling the values that are live across the rendezvous scheduler to local memory, as
 * in a coroutine's frame. In registers, each such value would need a phi wherever paths to the scheduler merge. LLVM
 * takes up to a minute to compile phi webs of that size, and versions 19 and 22 both miscompile some of them. */
#include "warp/lowering.h"

#include "ir/ssa.h"
#include "support/bits.h"

static const ir_mode local_access = {.space = IR_SPACE_LOCAL};

static uint32_t new_variable(void *data, ir_value value)
{
    ir_function *function = data;
    return ir_add_variable(function, ir_type_of(function, value), "saved");
}

static ir_value add_slot(warp_lowering *lowering, ir_type type)
{
    ir_function *function = lowering->function;
    uint32_t size = (uint32_t)align_up(type == IR_PRED ? 1 : ir_type_bytes(type), sizeof(uint32_t));
    ir_symbol slot = {"saved", function->location, IR_SPACE_LOCAL, size, size & -size, .owner = function->index};
    return ir_address(function, ir_add_symbol(lowering->pass->module, slot));
}

static void save(ir_builder *builder, ir_value slot, ir_value value)
{
    bool is_predicate = ir_type_of(builder->function, value) == IR_PRED;
    ir_build_store(builder, local_access, slot, is_predicate ? build_one_if(builder, value) : value);
}

static ir_value restore(ir_builder *builder, ir_value slot, ir_type type)
{
    ir_value saved = ir_build_load(builder, type == IR_PRED ? IR_I32 : type, local_access, slot);
    return type == IR_PRED ? ir_build_compare_constant(builder, IR_NOT_EQUAL, saved, 0) : saved;
}

void save_values_in_memory(warp_lowering *lowering)
{
    ir_function *function = lowering->function;
    uint32_t first = function->variables.count;
    ir_demote_undominated_values(function, new_variable, function);
    ir_value *slots = arena_new_array(lowering->scratch, ir_value, function->variables.count);
    for (uint32_t variable = first; variable < function->variables.count; variable++)
        slots[variable] = add_slot(lowering, function->variables.items[variable].type);
    u32_array values = ir_list_backward(lowering->scratch, function);
    array_for_each (&values, value) {
        const ir_instruction *access = ir_at(function, *value);
        if ((access->op != IR_GET && access->op != IR_SET) || access->immediate < first)
            continue;
        ir_builder builder = ir_builder_before(function, *value);
        ir_value slot = slots[access->immediate];
        if (access->op == IR_GET) {
            ir_replace(function, *value, restore(&builder, slot, access->type));
        } else {
            save(&builder, slot, ir_operand(function, *value, 0));
            ir_remove(function, *value);
        }
    }
    /* Otherwise LLVM would promote the slots to registers, and so build the same phis. */
    lowering->pass->module->layout.has_volatile_local = true;
}
