/* Copies a region as a coroutine. At each point a thread records in its key where it is and what it wants, saves its
 * frame, and goes to the scheduler (scheduler.c), which later resumes it in a block of that point's own. */
#include "warp/scheduling/region.h"

static uint32_t request_of(const region *state, const point *which)
{
    if (which->kind != POINT_EXCHANGE)
        return which->kind == POINT_BARRIER ? REQUEST_BARRIER : which->kind == POINT_MATRIX ? REQUEST_WHOLE_WARP : 0;
    const ir_instruction *own = ir_at(state->function, which->instruction);
    uint32_t index = 0;
    while (ir_op_of(state->function, state->exchanges.items[index]) != own->op ||
           ir_at(state->function, state->exchanges.items[index])->mode.kind != own->mode.kind)
        index++;
    return FIRST_EXCHANGE_REQUEST + index;
}

static void pass_operands(const region *state, ir_builder *builder, ir_value collective)
{
    ir_function *function = state->function;
    ir_value mask = member_mask_of(function, collective);
    ir_build_set(builder, state->mask, mask ? mask : word_constant(builder, 0));
    for (uint32_t i = 0; i + 1 < ir_at(function, collective)->operand_count; i++) {
        ir_value operand = ir_operand(function, collective, i);
        bool is_predicate = ir_type_of(function, operand) == IR_PRED;
        ir_build_set(builder, state->operands[i], is_predicate ? build_one_if(builder, operand) : operand);
    }
}

static ir_value defer_if_spun(const region *state, ir_builder *builder, const point *which, ir_value key)
{
    ir_value has_spun = ir_build_get(builder, which->has_spun);
    ir_value patience = ir_build_get(builder, state->patience);
    ir_build_set(builder, state->patience,
                 ir_build_select(builder, has_spun, word_constant(builder, LATER_PATIENCE), patience));
    return ir_build_select(builder, has_spun, ir_build_with_constant(builder, IR_OR, key, RANK_DEFERRED), key);
}

/* Before sm_70, lanes at a barrier do not wait for the others, but arrive for the warp when their turn comes. */
void build_stop(const region *state, ir_builder *builder, const point *which, ir_value instruction)
{
    uint32_t rank = which->kind == POINT_EXIT                                 ? RANK_LEFT
                    : which->kind == POINT_BARRIER && !has_one_counter(state) ? RANK_AT_BARRIER
                                                                              : RANK_READY;
    ir_value key = word_constant(builder, rank | number_of(state, which) << POINT_SHIFT |
                                              request_of(state, which) << REQUEST_SHIFT);
    ir_build_set(builder, state->key, which->has_spun == CFG_NONE ? key : defer_if_spun(state, builder, which, key));
    if (which->kind == POINT_EXCHANGE)
        pass_operands(state, builder, instruction);
    else if (which->kind == POINT_MATRIX)
        ir_build_set(builder, state->mask, word_constant(builder, IR_FULL_WARP));
    build_save(state, builder, which);
}

typedef struct copier {
    region *state;
    ir_block round;
    ir_block *blocks; /* For each of the region's blocks and values: its copy. */
    ir_value *values;
    point **point_in; /* For each block. */
} copier;

static ir_value copy_instruction(const copier *copy, ir_builder *builder, ir_value value)
{
    ir_function *function = builder->function;
    builder->location = ir_at(function, value)->location;
    ir_value added = copy->values[value] = ir_build_copy(builder, value);
    for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++) {
        ir_value operand = ir_operand(function, value, i);
        if (is_inside(copy->state, ir_at(function, operand)->block))
            ir_at(function, added)->operands[i] = copy->values[operand];
    }
    return added;
}

/* Ends the current block with a stop, and leaves the cursor where the thread resumes. Of the point's instruction only a
 * jump stays, or a barrier that orders the accesses of a subgroup. In memory, each round has barriers enough. */
static void copy_point(const copier *copy, ir_builder *builder, point *which)
{
    const region *state = copy->state;
    ir_function *function = state->function;
    bool is_jump = ir_op_of(function, which->instruction) == IR_JUMP;
    ir_value own = is_jump ? IR_NO_VALUE : copy_instruction(copy, builder, which->instruction);
    build_stop(state, builder, which, own);
    if (own)
        ir_remove(function, own);
    ir_build_jump(builder, copy->round);
    if (which->kind == POINT_EXIT)
        return;
    builder->block = which->resume = ir_add_block(function, "resume");
    build_restore(builder, which);
    if (ir_type_of(function, which->instruction) != IR_VOID)
        copy->values[which->instruction] = ir_build_get(builder, state->result);
    else if (is_jump || (which->kind == POINT_IN_STEP && state->lowering->mode != WARP_IN_MEMORY))
        ir_build_copy(builder, which->instruction);
}

static void copy_block(const copier *copy, ir_block block)
{
    ir_function *function = copy->state->function;
    point *own = copy->point_in[block];
    ir_builder builder =
        ir_builder_at_end(function, copy->blocks[block], ir_at(function, ir_terminator(function, block))->location);
    ir_for_each_instruction (function, block, value) {
        if (own && value == own->instruction)
            copy_point(copy, &builder, own);
        else
            copy_instruction(copy, &builder, value);
    }
    for (uint32_t i = 0; (!own || own->kind != POINT_EXIT) && i < ir_block_at(function, block)->successors.count; i++)
        ir_add_edge(function, builder.block, copy->blocks[ir_successor(function, block, i)]);
}

void copy_region(region *state, ir_block round)
{
    ir_function *function = state->function;
    uint32_t count = state->is_inside.count;
    copier copy = {state, round, arena_new_array(state->memory, ir_block, count),
                   arena_new_array(state->memory, ir_value, function->value_count),
                   arena_new_array(state->memory, point *, count)};
    array_for_each (&state->points, each)
        copy.point_in[each->block] = each;
    for (ir_block block = 0; block < count; block++) {
        if (is_inside(state, block))
            copy.blocks[block] = ir_add_block(function, ir_block_at(function, block)->name);
    }
    for (ir_block block = 0; block < count; block++) {
        if (is_inside(state, block))
            copy_block(&copy, block);
    }
}
