/* Carries a thread's values from the point where it stops to where it resumes. The region's values become variables,
 * which lets its blocks be copied and cut freely. A point's frame is those that are live across it.
 *
 * The driver cannot tell at which point a thread will resume, and would keep every such variable live throughout the
 * scheduler. So each stop moves its frame into slots that all points share, and leaves the other slots undefined. The
 * scheduler then needs no more registers than the largest frame, and those decide the whole kernel's occupancy. */
#include "warp/scheduling/region.h"

static void demote_phis_of(region *state, ir_block block)
{
    ir_function *function = state->function;
    uint32_t first = function->variables.count;
    ir_for_each_phi (function, block, phi)
        ir_add_variable(function, ir_type_of(function, phi), ir_at(function, phi)->name);
    for (uint32_t i = 0; first < function->variables.count && i < ir_block_at(function, block)->predecessors.count;
         i++) {
        ir_edge from = ir_block_at(function, block)->predecessors.items[i];
        ir_builder edge = ir_builder_before(function, ir_terminator(function, from.block));
        if (ir_op_of(function, edge.before) != IR_JUMP) {
            edge = ir_builder_at_end(function, ir_split_edge(function, from.block, from.index), edge.location);
            edge.before = ir_build(&edge, IR_JUMP, IR_VOID, IR_PLAIN, NULL, 0);
            if (is_inside(state, from.block))
                adopt_block(state, edge.block);
        }
        uint32_t variable = first;
        ir_for_each_phi (function, block, phi)
            ir_build_set(&edge, variable++, ir_operand(function, phi, i));
    }
    ir_builder top = ir_builder_before(function, ir_first_after_phis(function, block));
    for (uint32_t variable = first; variable < function->variables.count; variable++)
        ir_replace(function, ir_block_at(function, block)->first, ir_build_get(&top, variable));
}

void demote_phis(region *state)
{
    ir_function *function = state->function;
    array_for_each (&state->plan->blocks, block) {
        demote_phis_of(state, *block);
        for (uint32_t i = 0; i < ir_block_at(function, *block)->successors.count; i++)
            demote_phis_of(state, ir_successor(function, *block, i));
    }
}

static void demote_values(const region *state)
{
    ir_function *function = state->function;
    uint32_t count = function->value_count;
    uint32_t *variable_of = cfg_filled(state->memory, count, CFG_NONE);
    ir_for_each_value (function, user) {
        for (uint32_t i = 0; user < count && i < ir_at(function, user)->operand_count; i++) {
            ir_value value = ir_operand(function, user, i);
            const ir_instruction *definition = ir_at(function, value);
            if (!is_inside(state, definition->block) || definition->block == ir_at(function, user)->block)
                continue;
            if (variable_of[value] == CFG_NONE) {
                variable_of[value] = ir_add_variable(function, definition->type, definition->name);
                ir_builder home = ir_builder_before(function, ir_terminator(function, definition->block));
                ir_build_set(&home, variable_of[value], value);
            }
            ir_builder use = ir_builder_for_operand(function, user, i);
            ir_at(function, user)->operands[i] = ir_build_get(&use, variable_of[value]);
        }
    }
}

typedef struct liveness {
    region *state;
    u32_array *reads;  /* For each variable: the blocks that read it before they write it, */
    u32_array *writes; /* and those that write it. */
    /* For each block: the last variable that was found live at its top, and the last that it was found to write. */
    uint32_t *live;
    uint32_t *written;
    uint32_t *point_in; /* For each block. */
    u32_array blocks;
} liveness;

static void list_accesses(const liveness *found)
{
    const ir_function *function = found->state->function;
    ir_for_each_block (function, block) {
        ir_for_each_instruction (function, block, value) {
            const ir_instruction *access = ir_at(function, value);
            if (access->op != IR_GET && access->op != IR_SET)
                continue;
            u32_array *writes = &found->writes[access->immediate];
            if (!writes->count || array_last(writes) != block)
                array_push(found->state->memory, access->op == IR_SET ? writes : &found->reads[access->immediate],
                           block);
        }
    }
}

static void mark_live(liveness *found, uint32_t variable, ir_block block)
{
    if (found->live[block] != variable)
        array_push(found->state->memory, &found->blocks, block);
    found->live[block] = variable;
}

/* Walks back from a variable's reads to its writes, and adds it to the frames on the way. */
static void add_to_frames(liveness *found, uint32_t variable)
{
    region *state = found->state;
    found->blocks.count = 0;
    array_for_each (&found->writes[variable], block)
        found->written[*block] = variable;
    array_for_each (&found->reads[variable], block)
        mark_live(found, variable, *block);
    for (uint32_t i = 0; i < found->blocks.count; i++) {
        array_for_each (&ir_block_at(state->function, found->blocks.items[i])->predecessors, edge) {
            if (found->written[edge->block] != variable)
                mark_live(found, variable, edge->block);
        }
    }
    array_for_each (&found->blocks, block) {
        if (found->point_in[*block] != CFG_NONE && found->live[ir_successor(state->function, *block, 0)] == variable)
            array_push(state->memory, &state->points.items[found->point_in[*block]].frame, (saved_variable){variable});
    }
}

static void find_frames(region *state)
{
    const ir_function *function = state->function;
    liveness found = {state,
                      arena_new_array(state->memory, u32_array, function->variables.count),
                      arena_new_array(state->memory, u32_array, function->variables.count),
                      cfg_filled(state->memory, function->blocks.count, CFG_NONE),
                      cfg_filled(state->memory, function->blocks.count, CFG_NONE),
                      cfg_filled(state->memory, function->blocks.count, CFG_NONE)};
    array_for_each (&state->points, each)
        found.point_in[each->block] = number_of(state, each);
    list_accesses(&found);
    for (uint32_t variable = state->first_saved; variable < function->variables.count; variable++)
        add_to_frames(&found, variable);
}

/* `used_at` has for each slot the last point that used it. */
static uint32_t free_slot(region *state, u32_array *used_at, uint32_t number, ir_type type)
{
    ir_function *function = state->function;
    for (uint32_t slot = 0; slot < used_at->count; slot++) {
        if (used_at->items[slot] != number && function->variables.items[state->slots.items[slot]].type == type)
            return slot;
    }
    array_push(state->memory, &state->slots, ir_add_variable(function, type, "slot"));
    array_push(state->memory, used_at, CFG_NONE);
    return used_at->count - 1;
}

/* A variable keeps its slot from one point to the next where it can, so that most moves are no instruction. */
static void choose_slots(region *state)
{
    uint32_t *slot_of = cfg_filled(state->memory, state->function->variables.count, CFG_NONE);
    u32_array used_at = {0};
    array_for_each (&state->points, each) {
        uint32_t number = number_of(state, each);
        array_for_each (&each->frame, saved) {
            uint32_t *slot = &slot_of[saved->variable];
            if (*slot < used_at.count && used_at.items[*slot] != number)
                used_at.items[*slot] = number;
            else
                *slot = CFG_NONE;
        }
        array_for_each (&each->frame, saved) {
            uint32_t *slot = &slot_of[saved->variable];
            if (*slot == CFG_NONE)
                *slot = free_slot(state, &used_at, number, state->function->variables.items[saved->variable].type);
            used_at.items[*slot] = number;
            saved->slot = state->slots.items[*slot];
        }
    }
}

void assign_frames(region *state)
{
    demote_values(state);
    find_frames(state);
    choose_slots(state);
}

void build_save(const region *state, ir_builder *builder, const point *which)
{
    array_for_each (&state->slots, slot)
        ir_build_set(builder, *slot, ir_undefined(state->function, state->function->variables.items[*slot].type));
    array_for_each (&which->frame, saved)
        ir_build_set(builder, saved->slot, ir_build_get(builder, saved->variable));
}

void build_restore(ir_builder *builder, const point *which)
{
    array_for_each (&which->frame, saved)
        ir_build_set(builder, saved->variable, ir_build_get(builder, saved->slot));
}
