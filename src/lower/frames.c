/* Gives a recursive function a stack frame. All its activations share one copy of its code, so a recursive call
 * overwrites the caller's SSA values. Each value that is live across a call is therefore spilled to the frame where it
 * is defined, and reloaded where it is used:
 *
 *     x = ...;            x = ...;  store.local frame + 4, x;
 *     f();          ->    f();
 *     use(x);             use(load.local frame + 4);
 *
 * The function's local symbols move into the frame too. Its entry allocates the frame, and each return frees it.
 *
 * A frame takes 12 bytes beside those symbols and values. The reference interpreter counts less, so it may finish a
 * recursion that overflows on a device. */
#include "lower/frames.h"

#include "ir/builder.h"
#include "support/bits.h"

typedef struct frame_builder {
    arena *scratch;
    ir_function *function;
    ir_block entry;
    ir_block end;
    uint32_t first_symbol;
    uint32_t variable;
    uint32_t *symbol_offsets;
    map slots; /* Maps a saved value to its offset in the frame, plus 1. */
    uint64_t size;
    uint32_t alignment;
    ir_value *visitor; /* For each block from `entry` on, the last value for which crosses_call() visited it. */
} frame_builder;

static const ir_mode local_access = {.space = IR_SPACE_LOCAL};

static uint32_t reserve(frame_builder *frame, uint64_t size, uint32_t alignment)
{
    uint64_t offset = align_up(frame->size, alignment);
    frame->size = min_u64(offset + size, INT32_MAX);
    frame->alignment = (uint32_t)max_u64(frame->alignment, alignment);
    return (uint32_t)offset;
}

static bool ends_with_call(const ir_function *function, ir_block block)
{
    ir_value value = ir_at(function, ir_terminator(function, block))->previous;
    while (value && ir_op_of(function, value) == IR_RESULT)
        value = ir_at(function, value)->previous;
    return value && ir_op_of(function, value) == IR_CALL;
}

/* Whether some path from the value's definition to the top of `block` passes a call. The result of a call is defined
 * after that call, so it does not cross it. */
static bool crosses_call(frame_builder *frame, ir_value value, ir_block block)
{
    const ir_function *function = frame->function;
    ir_block home = ir_at(function, value)->block;
    u32_array stack = {0};
    if (block != home)
        array_push(frame->scratch, &stack, block);
    while (stack.count) {
        const ir_edge_array *edges = &ir_block_at(function, array_pop(&stack))->predecessors;
        array_for_each (edges, edge) {
            if (ends_with_call(function, edge->block) &&
                (edge->block != home || ir_op_of(function, value) != IR_RESULT))
                return true;
            if (edge->block != home && frame->visitor[edge->block - frame->entry] != value)
                array_push(frame->scratch, &stack, edge->block);
            frame->visitor[edge->block - frame->entry] = value;
        }
    }
    return false;
}

static ir_type slot_type(const ir_function *function, ir_value value)
{
    return ir_type_of(function, value) == IR_PRED ? IR_I32 : ir_type_of(function, value);
}

/* Reserves a slot for each operand of `user` that is live across a call. A phi uses its operand at the end of the
 * predecessor. That is never after a call in the same block, because a block that ends with a call jumps to one with no
 * phis. */
static void choose_saved_operands(frame_builder *frame, ir_value user)
{
    ir_function *function = frame->function;
    for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++) {
        ir_value value = ir_operand(function, user, i);
        if (ir_at(function, value)->block == IR_NO_BLOCK || map_get(&frame->slots, &value, sizeof value) ||
            !crosses_call(frame, value, ir_builder_for_operand(function, user, i).block))
            continue;
        uint32_t size = (uint32_t)max_u64(ir_type_bytes(slot_type(function, value)), sizeof(uint32_t));
        *map_slot(frame->scratch, &frame->slots, &value, sizeof value) = reserve(frame, size, size) + 1;
    }
}

static ir_value frame_address(const frame_builder *frame, ir_builder *builder, uint32_t offset)
{
    return ir_build_with_constant(builder, IR_ADD, ir_build_get(builder, frame->variable), offset);
}

/* Rewrites the operands of `user`: the address of one of the function's symbols becomes an address in the frame, and a
 * saved value from another block is reloaded. */
static void read_operands_from_frame(const frame_builder *frame, ir_value user)
{
    ir_function *function = frame->function;
    for (uint32_t i = 0; i < ir_at(function, user)->operand_count; i++) {
        ir_value value = ir_operand(function, user, i);
        const ir_instruction *source = ir_at(function, value);
        ir_builder builder = ir_builder_for_operand(function, user, i);
        uint32_t slot = map_get(&frame->slots, &value, sizeof value);
        if (source->op == IR_ADDRESS && source->immediate >= frame->first_symbol) {
            value = frame_address(frame, &builder, frame->symbol_offsets[source->immediate - frame->first_symbol]);
        } else if (slot && source->block != builder.block) {
            value = ir_build_load(&builder, slot_type(function, value), local_access,
                                  frame_address(frame, &builder, slot - 1));
            if (source->type == IR_PRED)
                value = ir_build_compare_constant(&builder, IR_NOT_EQUAL, value, 0);
        }
        ir_at(function, user)->operands[i] = value;
    }
}

/* Stores the value in its slot at the end of its block. If the block ends with a call, the store goes before the call,
 * unless the value is that call's result. */
static void save(const frame_builder *frame, ir_value value, uint32_t offset)
{
    ir_function *function = frame->function;
    ir_block block = ir_at(function, value)->block;
    ir_value before = ir_terminator(function, block);
    if (ir_op_of(function, value) != IR_RESULT) {
        for (ir_value later = value; later; later = ir_at(function, later)->next)
            before = ir_op_of(function, later) == IR_CALL ? later : before;
    }
    ir_builder builder = ir_builder_before(function, before);
    if (ir_type_of(function, value) == IR_PRED) {
        ir_value one = ir_constant(function, IR_I32, 1);
        value = ir_build_select(&builder, value, one, ir_constant(function, IR_I32, 0));
    }
    ir_build_store(&builder, local_access, frame_address(frame, &builder, offset), value);
}

static u32_array list_instructions(const frame_builder *frame)
{
    u32_array values = {0};
    for (ir_block block = frame->entry; block < frame->end; block++) {
        ir_for_each_instruction (frame->function, block, value)
            array_push(frame->scratch, &values, value);
    }
    return values;
}

/* A return must restore the caller's frame and the old top of the stack. They are added to it as two operands, so that
 * they are saved and reloaded like any other value. leave_frame() takes them off again. */
static void add_return_operands(frame_builder *frame, ir_value caller_frame, ir_value top)
{
    ir_function *function = frame->function;
    for (ir_block block = frame->entry; block < frame->end; block++) {
        ir_instruction *exit = ir_at(function, ir_terminator(function, block));
        if (exit->op != IR_RETURN)
            continue;
        size_t size = exit->operand_count * sizeof(ir_value);
        exit->operands = arena_resize(function->memory, exit->operands, size, size + 2 * sizeof(ir_value));
        exit->operands[exit->operand_count++] = caller_frame;
        exit->operands[exit->operand_count++] = top;
    }
}

/* Restores the caller's frame and the top of the stack. That cannot overflow, so IR_NATIVE tells lower_stack() not to
 * check it. */
static void leave_frame(const frame_builder *frame, ir_value exit)
{
    ir_builder builder = ir_builder_before(frame->function, exit);
    uint32_t count = ir_at(frame->function, exit)->operand_count -= 2;
    const ir_value *operands = ir_at(frame->function, exit)->operands;
    ir_build_set(&builder, frame->variable, operands[count]);
    ir_build(&builder, IR_SET_STACK_TOP, IR_VOID, (ir_mode){.flags = IR_NATIVE}, &operands[count + 1], 1);
}

void lower_frame(ir_function *kernel, ir_block entry, ir_block end, uint32_t first_symbol, uint32_t frame)
{
    const ir_module *module = kernel->module;
    frame_builder state = {arena_create_child(kernel->memory), kernel, entry, end, first_symbol, frame, .alignment = 1};
    state.visitor = arena_new_array(state.scratch, ir_value, end - entry);
    state.symbol_offsets = arena_new_array(state.scratch, uint32_t, module->symbols.count - first_symbol);
    for (uint32_t i = first_symbol; i < module->symbols.count; i++)
        state.symbol_offsets[i - first_symbol] =
            reserve(&state, module->symbols.items[i].size, module->symbols.items[i].alignment);

    ir_builder builder = ir_builder_before(kernel, ir_block_at(kernel, entry)->first);
    ir_value caller_frame = ir_build_get(&builder, frame);
    ir_value top = ir_build(&builder, IR_STACK_TOP, IR_I32, IR_PLAIN, NULL, 0);
    add_return_operands(&state, caller_frame, top);
    u32_array values = list_instructions(&state);
    array_for_each (&values, value)
        choose_saved_operands(&state, *value);

    ir_value base = ir_build_with_constant(&builder, IR_ADD, top, state.alignment - 1);
    base = ir_build_with_constant(&builder, IR_AND, base, -(uint64_t)state.alignment);
    ir_build_set(&builder, frame, base);
    ir_value limit = ir_build_with_constant(&builder, IR_ADD, base, state.size);
    ir_build(&builder, IR_SET_STACK_TOP, IR_VOID, IR_PLAIN, &limit, 1);
    array_for_each (&values, value) {
        read_operands_from_frame(&state, *value);
        uint32_t slot = map_get(&state.slots, value, sizeof *value);
        if (slot)
            save(&state, *value, slot - 1);
        if (ir_op_of(kernel, *value) == IR_RETURN)
            leave_frame(&state, *value);
    }
    arena_destroy(state.scratch);
}
