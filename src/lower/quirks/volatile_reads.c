/* The cure for QUIRK_VOLATILE_READS. To Mesa, a read of memory or of the clock has no side effect, whatever its
 * Volatile flag says. So it removes a loop that only waits, a load whose value is unused, and a repeated load or store.
 * It does count a fence as a side effect, and one of subgroup scope takes no instruction on a GPU. So each of the three
 * gets a fence:
 *
 *     do seen = *flag; while (!seen);    ->    do { seen = *flag; fence; } while (!seen);
 *     *unused;                           ->    if (*unused == 0) fence;
 *     a = *shared; b = *shared;          ->    a = *shared; fence; b = *shared;
 */
#include "analysis/same_values.h"
#include "cfg/loops.h"
#include "ir/builder.h"
#include "ir/graph.h"
#include "lower/quirks/passes.h"

enum {
    MAX_LOOK_BACK = 256 /* How many instructions repeats_access() searches for an earlier one. */
};

static void fence_before(ir_function *function, ir_value value)
{
    ir_builder builder = ir_builder_before(function, value);
    ir_order order = ir_op_of(function, value) == IR_STORE ? IR_ORDER_RELEASE : IR_ORDER_ACQUIRE;
    ir_build(&builder, IR_FENCE, IR_VOID, (ir_mode){.order = order, .scope = IR_SCOPE_SUBGROUP}, NULL, 0);
}

static bool is_fence(const ir_instruction *instruction)
{
    return instruction->op == IR_FENCE || instruction->op == IR_BARRIER || instruction->op == IR_SUBGROUP_BARRIER;
}

static bool is_volatile_load(const ir_instruction *instruction)
{
    return instruction->op == IR_LOAD && ir_is_volatile(instruction->mode);
}

static bool is_volatile_read(const ir_instruction *instruction)
{
    return instruction->op == IR_CLOCK || (instruction->type && ir_is_volatile(instruction->mode));
}

/* For each value, whether a side effect, a terminator or the address of a volatile load depends on it. */
static bool *find_used(arena *memory, const ir_function *function)
{
    bool *is_used = arena_new_array(memory, bool, function->value_count);
    u32_array users = {0};
    ir_for_each_value (function, value) {
        if (ir_has_effect(function, value, IR_WRITES | IR_COLLECTIVE | IR_TERMINATOR) ||
            is_volatile_load(ir_at(function, value)))
            array_push(memory, &users, value);
    }
    while (users.count) {
        ir_value user = array_pop(&users);
        for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++) {
            ir_value operand = ir_operand(function, user, i);
            if (!is_used[operand])
                array_push(memory, &users, operand);
            is_used[operand] = true;
        }
    }
    return is_used;
}

/* Whether the driver might treat this read as having no side effect. That includes most atomics, because Mesa 26 turns
 * one into a load if it finds that it changes nothing, as with an addition of zero. */
static bool may_only_read(const ir_function *function, ir_value read)
{
    const ir_instruction *instruction = ir_at(function, read);
    if (instruction->op == IR_COMPARE_SWAP)
        return ir_operand(function, read, 1) == ir_operand(function, read, 2);
    if (instruction->op != IR_ATOMIC)
        return true;
    const ir_instruction *operand = ir_at(function, ir_operand(function, read, 1));
    bool counts = instruction->mode.kind == IR_ATOMIC_ADD && operand->op == IR_CONSTANT && operand->immediate;
    return !counts && instruction->mode.kind != IR_ATOMIC_EXCHANGE;
}

/* Whether the block has no fence yet, and has a volatile read that a loop might be waiting on. */
static bool needs_fence(const ir_function *function, ir_block block, const bool *is_used)
{
    bool may_wait = false;
    ir_for_each_instruction (function, block, value) {
        const ir_instruction *instruction = ir_at(function, value);
        if (is_fence(instruction))
            return false;
        may_wait |= is_volatile_read(instruction) && is_used[value] && may_only_read(function, value);
    }
    return may_wait;
}

/* Adds a fence to each block of a loop that needs one. It goes at the end of the block, so that the block's loads can
 * still overlap. If loops nest too deep to analyse, every block is taken to be in one. */
static bool keep_loops(arena *memory, ir_function *function, const bool *is_used, uint32_t max_depth)
{
    cfg_graph graph = ir_graph(memory, function);
    cfg_loops forest = cfg_find_loops(memory, &graph, IR_ENTRY_BLOCK, max_depth);
    bool changed = false;
    ir_for_each_block (function, block) {
        bool may_repeat = forest.innermost[block] != CFG_NO_LOOP || forest.too_deep != CFG_NONE;
        if (may_repeat && needs_fence(function, block, is_used)) {
            fence_before(function, ir_terminator(function, block));
            changed = true;
        }
    }
    return changed;
}

static bool is_volatile_shared_access(const ir_instruction *instruction)
{
    return (instruction->op == IR_LOAD || instruction->op == IR_STORE) && ir_is_volatile(instruction->mode) &&
           instruction->mode.space == IR_SPACE_SHARED;
}

/* Whether an earlier volatile access in the block does the same to the same shared address, with no fence between. RADV
 * 25 combines those within a block although they are volatile. That is harmless if their addresses differ. */
static bool repeats_access(const ir_function *function, ir_value access)
{
    ir_value earlier = ir_at(function, access)->previous;
    for (unsigned distance = 0; earlier && !is_fence(ir_at(function, earlier)) && distance < MAX_LOOK_BACK;
         distance++) {
        if (ir_op_of(function, earlier) == ir_op_of(function, access) &&
            is_volatile_shared_access(ir_at(function, earlier)) &&
            values_are_same(function, ir_operand(function, earlier, 0), ir_operand(function, access, 0)))
            return true;
        earlier = ir_at(function, earlier)->previous;
    }
    return false;
}

/* Gives an unused load a use that the driver cannot remove: its value decides whether a fence runs. */
static void keep_load(ir_function *function, ir_value load)
{
    ir_builder builder = ir_builder_before(function, ir_at(function, load)->next);
    ir_value lane = ir_build_extract(&builder, load, 0);
    ir_value bits = ir_build_bitcast(&builder, ir_integer_type(ir_type_bits(ir_type_of(function, lane))), lane);
    ir_value is_zero = ir_build_compare_constant(&builder, IR_EQUAL, ir_build_resize(&builder, IR_I32, bits, false), 0);
    ir_block rest = ir_open_gap(&builder);
    ir_block use = ir_add_block(function, "keep_load");
    ir_build_branch(&builder, is_zero, use, rest);
    builder.block = use;
    ir_build_jump(&builder, rest);
    fence_before(function, ir_terminator(function, use));
}

bool lower_volatile_reads(const pass_context *pass)
{
    ir_function *kernel = ir_kernel(pass->module);
    if (!ir_has_any(kernel, is_volatile_read) && !ir_has_any(kernel, is_volatile_shared_access))
        return false;
    arena *scratch = pass_scratch(pass);
    const bool *is_used = find_used(scratch, kernel);
    bool changed = keep_loops(scratch, kernel, is_used, pass->target->max_nesting);
    ir_for_each_value (kernel, value) {
        if (is_volatile_shared_access(ir_at(kernel, value)) && repeats_access(kernel, value)) {
            fence_before(kernel, value);
            changed = true;
        }
    }
    u32_array values = ir_list_backward(scratch, kernel);
    array_for_each (&values, value) {
        if (is_volatile_load(ir_at(kernel, *value)) && !is_used[*value]) {
            keep_load(kernel, *value);
            changed = true;
        }
    }
    arena_destroy(scratch);
    return changed;
}
