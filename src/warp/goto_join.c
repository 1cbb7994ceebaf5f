/* Goto and join. All threads walk through a masked region in its linear order, and so reach each barrier together.
 *
 * The region is cut into stretches, which have one way in and no barrier, and keep their own branches. A thread that
 * leaves a stretch does a goto: it puts itself in the resume mask of the stretch that it is bound for, and does nothing
 * until that stretch's join takes it out again. The threads that a join takes are the execution mask, which a branch
 * around the stretch applies. The spine of joins, barriers and votes between the stretches is what everybody runs. */
#include "warp/lowering.h"

#include "ir/goto_join.h"
#include "warp/carriers.h"

enum {
    MIN_SKIPPED_BARRIERS = 4, /* Fewer are not worth a vote. */
    MAX_SKIP_NESTING = 4,
    VOTE_WORDS = 3 /* Two that are used in turn, and one that nobody reads. */
};

/* Its index is that of its resume mask. */
typedef struct stretch {
    ir_block head;
    ir_block guard; /* The spine's blocks before and after it. */
    ir_block after;
    ir_block region_start;
    uint32_t loop; /* The innermost loop of the spine around it. */
} stretch;

/* A loop of the spine, or a range that the spine skips when no thread is bound for it. */
typedef struct construct {
    uint32_t end;    /* A position. */
    ir_block header; /* IR_NO_BLOCK for a skip. */
    ir_block after;
} construct;

typedef struct block_place {
    uint32_t stretch; /* CFG_NONE outside the regions. */
    uint32_t position;
} block_place;

typedef struct masking {
    warp_lowering *lowering;
    ir_function *function;
    const linear_order *order;
    const joins *joins;
    const uint32_t *barriers_before;
    bool only_padding;
    ARRAY(stretch) stretches;
    ARRAY(block_place) places; /* For each block. */
    carriers *carriers;
    uint32_t vote_words;
    uint32_t vote_number; /* A variable. */
    /* Of the region in hand. */
    masked_region region;
    ir_block start;
    ir_builder spine;
    ARRAY(construct) open;
    uint32_t open_skips;
} masking;

static block_place *place_of(masking *state, ir_block block)
{
    while (state->places.count <= block)
        array_push(state->lowering->scratch, &state->places, (block_place){CFG_NONE, CFG_NONE});
    return &state->places.items[block];
}

/* Whether any thread is active; it is a barrier too. Those that are write the vote's number, so nothing needs clearing.
 */
static ir_value count_vote(masking *state, ir_value is_active)
{
    ir_builder *spine = &state->spine;
    shared_words *counters = &state->lowering->counters;
    if (state->vote_number == CFG_NONE) {
        state->vote_words = reserve_words(state->lowering, counters, VOTE_WORDS);
        state->vote_number = ir_add_variable(state->function, IR_I32, "vote");
        ir_builder entry = ir_builder_before(state->function, ir_block_at(state->function, IR_ENTRY_BLOCK)->first);
        ir_build_set(&entry, state->vote_number, word_constant(spine, 0));
    }
    ir_value number = ir_build_with_constant(spine, IR_ADD, ir_build_get(spine, state->vote_number), 1);
    ir_build_set(spine, state->vote_number, number);
    ir_value turn = ir_build_with_constant(spine, IR_AND, number, 1);
    ir_value written = ir_build_select(spine, is_active, turn, word_constant(spine, VOTE_WORDS - 1));
    ir_build_store(spine, SHARED_RELAXED, build_word_address(spine, counters, state->vote_words, written), number);
    build_native_barrier(spine);
    ir_value found =
        ir_build_load(spine, IR_I32, SHARED_RELAXED, build_word_address(spine, counters, state->vote_words, turn));
    return ir_build_compare(spine, IR_EQUAL, found, number);
}

static ir_value vote(masking *state, ir_value is_active)
{
    if (!state->only_padding)
        return count_vote(state, is_active);
    ir_builder *spine = &state->spine;
    uint32_t outcome = ir_add_variable(state->function, IR_PRED, "anybody");
    ir_build_set(spine, outcome, is_active);
    ir_value padding = ir_build_with_constant(spine, IR_AND, build_thread_count(state->lowering, spine),
                                              state->lowering->subgroup_size - 1);
    ir_block after = build_if(spine, ir_build_compare_constant(spine, IR_NOT_EQUAL, padding, 0));
    ir_build_set(spine, outcome, count_vote(state, is_active));
    build_next(spine, after);
    return ir_build_get(spine, outcome);
}

/* Gives the phis of a block what the gotos left for them, along the spine's edge that was just added. */
static void deliver_operands(const masking *state, ir_block from, ir_block to)
{
    ir_builder builder = ir_builder_before(state->function, ir_terminator(state->function, from));
    ir_for_each_phi (state->function, to, value) {
        ir_instruction *phi = ir_at(state->function, value);
        phi->operands[phi->operand_count - 1] = ir_build_get(&builder, carrier_of(state->carriers, value));
    }
}

/* Sends an edge to the spine. `mask` is CFG_NONE for one that leaves the region, as every thread does in the end. */
static void park(const masking *state, ir_edge edge, uint32_t mask, ir_block spine)
{
    ir_function *function = state->function;
    ir_edge bound = ir_block_at(function, edge.block)->successors.items[edge.index];
    ir_block parking = ir_add_block(function, NULL);
    ir_builder builder =
        ir_builder_at_end(function, parking, ir_at(function, ir_terminator(function, edge.block))->location);
    if (mask != CFG_NONE)
        ir_with_immediate(&builder, ir_build(&builder, IR_GOTO, IR_VOID, IR_PLAIN, NULL, 0), mask);
    ir_build_jump(&builder, spine);
    builder.before = ir_insertion_point(function, parking);
    ir_for_each_phi (function, bound.block, phi)
        ir_build_set(&builder, carrier_of(state->carriers, phi), ir_operand(function, phi, bound.index));
    ir_redirect_edge(function, edge.block, edge.index, parking);
}

static bool is_masked_loop(const masking *state, uint32_t loop)
{
    uint32_t start = state->order->loop_start[loop];
    uint32_t end = state->order->loop_end[loop];
    return loop != CFG_NO_LOOP && start >= state->region.first && end < state->region.end &&
           state->barriers_before[start] != state->barriers_before[end];
}

static ir_value build_join(masking *state)
{
    ir_builder *spine = &state->spine;
    return ir_with_immediate(spine, ir_build(spine, IR_JOIN, IR_PRED, IR_PLAIN, NULL, 0), state->stretches.count);
}

static void open_construct(masking *state, ir_value is_active, uint32_t end, ir_block header)
{
    ir_block after = build_if(&state->spine, vote(state, is_active));
    array_push(state->lowering->scratch, &state->open, (construct){end, header, after});
    state->open_skips += header == IR_NO_BLOCK;
}

static void close_constructs(masking *state, uint32_t position)
{
    while (state->open.count && array_last(&state->open).end == position) {
        construct closed = array_pop(&state->open);
        ir_build_jump(&state->spine, closed.header == IR_NO_BLOCK ? closed.after : closed.header);
        state->spine.block = closed.after;
        state->open_skips -= closed.header == IR_NO_BLOCK;
    }
}

static uint32_t add_stretch(masking *state, ir_block head, ir_value is_active, uint32_t position)
{
    stretch added = {head, state->spine.block, ir_add_block(state->function, NULL), state->start,
                     state->order->loop_at[position]};
    while (added.loop != CFG_NO_LOOP && !is_masked_loop(state, added.loop))
        added.loop = linear_outer_loop(state->order, added.loop);
    ir_build_branch(&state->spine, is_active, head, added.after);
    deliver_operands(state, added.guard, head);
    state->spine.block = added.after;
    array_push(state->lowering->scratch, &state->stretches, added);
    return state->stretches.count - 1;
}

/* The end of the range that only threads which pass `position` can enter, if it is worth skipping; otherwise 0. What
 * lasts to the end of the construct around it is what remains after an early exit, and is rarely empty. */
static uint32_t find_skip(const masking *state, uint32_t position)
{
    const linear_order *order = state->order;
    uint32_t limit = state->open.count ? array_last(&state->open).end : state->region.end;
    if (state->open_skips == MAX_SKIP_NESTING || state->only_padding)
        return 0;
    uint32_t end = position + 1;
    for (; end < limit; end++) {
        uint32_t start = order->block_at[end] == IR_NO_BLOCK ? order->loop_start[order->loop_at[end]] : end;
        if (start <= position || !cfg_dominates(&order->dominators, order->block_at[position], order->block_at[start]))
            break;
    }
    uint32_t barriers = state->barriers_before[end] - state->barriers_before[position];
    return end < limit && barriers >= MIN_SKIPPED_BARRIERS ? end : 0;
}

/* Moves the block's barriers to the spine. What follows each is a stretch. */
static void cut_at_barriers(masking *state, uint32_t position)
{
    ir_function *function = state->function;
    u32_array pieces = {0};
    for (ir_value value = ir_terminator(function, state->order->block_at[position]); value;) {
        ir_builder builder = ir_builder_before(function, value);
        ir_value earlier = ir_at(function, value)->previous;
        if (ir_op_of(function, value) == IR_BARRIER) {
            array_push(state->lowering->scratch, &pieces, ir_open_gap(&builder));
            ir_build_jump(&builder, array_last(&pieces));
        }
        value = earlier;
    }
    for (uint32_t skip = pieces.count ? find_skip(state, position) : 0; pieces.count; skip = 0) {
        ir_block piece = array_pop(&pieces);
        ir_value barrier = ir_block_at(function, piece)->first;
        state->spine.location = ir_at(function, barrier)->location;
        ir_remove(function, barrier);
        ir_value is_active = build_join(state);
        if (skip)
            open_construct(state, is_active, skip, IR_NO_BLOCK);
        else
            build_native_barrier(&state->spine);
        uint32_t added = add_stretch(state, piece, is_active, position);
        *place_of(state, piece) = (block_place){added, position};
    }
}

static bool has_warp_operation(const ir_function *function, ir_block block)
{
    ir_for_each_instruction (function, block, value) {
        if (ir_has_effect(function, value, IR_COLLECTIVE) && ir_op_of(function, value) != IR_BARRIER)
            return true;
    }
    return false;
}

/* The stretch that all ways into a block come from, or CFG_NONE. What follows a loop of the spine runs as soon as a
 * thread leaves the loop, unless it has to meet the lanes that leave later. */
static uint32_t shared_stretch(masking *state, uint32_t position)
{
    const linear_order *order = state->order;
    ir_block block = order->block_at[position];
    uint32_t found = CFG_NONE;
    array_for_each (&ir_block_at(state->function, block)->predecessors, edge) {
        block_place from = *place_of(state, edge->block);
        if (from.position >= position && from.position != CFG_NONE)
            continue;
        if (from.position < state->region.first || from.stretch == CFG_NONE ||
            (found != CFG_NONE && found != from.stretch))
            return CFG_NONE;
        found = from.stretch;
    }
    if (found == CFG_NONE || linear_loop_covers(order, state->stretches.items[found].loop, position))
        return found;
    bool starts_loop = order->forest.is_header[block];
    return starts_loop || has_warp_operation(state->function, block) ? CFG_NONE : found;
}

static void place_block(masking *state, uint32_t position)
{
    ir_block block = state->order->block_at[position];
    uint32_t loop = state->order->loop_at[position];
    bool opens_loop = state->order->loop_start[loop] == position && is_masked_loop(state, loop);
    uint32_t own = opens_loop ? CFG_NONE : shared_stretch(state, position);
    if (own == CFG_NONE) {
        ir_block header = opens_loop ? build_new_block(&state->spine, "masked_loop") : IR_NO_BLOCK;
        ir_value is_active = build_join(state);
        if (opens_loop) {
            state->carriers->tops[loop] = header;
            open_construct(state, is_active, state->order->loop_end[loop], header);
        }
        own = add_stretch(state, block, is_active, position);
    }
    place_of(state, block)->stretch = own;
    cut_at_barriers(state, position);
}

static void leave_region(masking *state, ir_block block, ir_block exit)
{
    ir_function *function = state->function;
    block_place from = *place_of(state, block);
    ir_block after = state->stretches.items[from.stretch].after;
    ir_value terminator = ir_terminator(function, block);
    if (ir_op_of(function, terminator) == IR_RETURN || ir_op_of(function, terminator) == IR_EXIT) {
        ir_builder builder = ir_builder_at_end(function, block, ir_at(function, terminator)->location);
        ir_remove_terminator(function, block);
        ir_build_jump(&builder, after);
        return;
    }
    for (uint32_t i = 0; i < ir_block_at(function, block)->successors.count; i++) {
        if (ir_successor(function, block, i) == exit)
            park(state, (ir_edge){block, i}, CFG_NONE, after);
    }
}

/* The block that follows the region: at a loop's end, the loop's header. */
static ir_block exit_of(const masking *state)
{
    const linear_order *order = state->order;
    uint32_t end = state->region.end;
    if (end == order->count)
        return IR_NO_BLOCK;
    return order->block_at[order->block_at[end] == IR_NO_BLOCK ? order->loop_start[order->loop_at[end]] : end];
}

static void build_spine(masking *state)
{
    ir_function *function = state->function;
    const linear_order *order = state->order;
    uint32_t first_piece = function->blocks.count;
    state->start = ir_add_block(function, "masked_region");
    state->spine =
        ir_builder_at_end(function, state->start,
                          ir_at(function, ir_terminator(function, order->block_at[state->region.first]))->location);
    for (uint32_t position = state->region.first; position < state->region.end; position++) {
        close_constructs(state, position);
        if (order->block_at[position] != IR_NO_BLOCK && !state->joins->always_traps[position])
            place_block(state, position);
    }
    ir_block exit = exit_of(state);
    for (uint32_t position = state->region.first; position < state->region.end; position++) {
        if (order->block_at[position] != IR_NO_BLOCK && !state->joins->always_traps[position])
            leave_region(state, order->block_at[position], exit);
    }
    for (ir_block piece = first_piece; piece < state->places.count; piece++) {
        if (place_of(state, piece)->stretch != CFG_NONE)
            leave_region(state, piece, exit);
    }
    if (exit == IR_NO_BLOCK) {
        ir_build(&state->spine, IR_RETURN, IR_VOID, IR_PLAIN, NULL, 0);
        return;
    }
    ir_build_jump(&state->spine, exit);
    deliver_operands(state, state->spine.block, exit);
}

/* The back edges of a loop that lies wholly in a stretch stay as they are. */
static void add_gotos(masking *state, uint32_t index)
{
    stretch to = state->stretches.items[index];
    uint32_t position = place_of(state, to.head)->position;
    const ir_edge_array *ways_in = &ir_block_at(state->function, to.head)->predecessors;
    uint32_t count = ways_in->count;
    const ir_edge *edges = arena_copy(state->lowering->scratch, ways_in->items, count * sizeof *edges);
    for (const ir_edge *edge = edges; edge < edges + count; edge++) {
        block_place from = *place_of(state, edge->block);
        const stretch *left = from.stretch == CFG_NONE ? NULL : &state->stretches.items[from.stretch];
        bool stays = from.stretch == index && to.loop != state->order->loop_at[position];
        if (edge->block != to.guard && !stays)
            park(state, *edge, index, left && left->region_start == to.region_start ? left->after : to.region_start);
    }
}

void mask_regions(warp_lowering *lowering, const uniformity_analysis *analysis, const masked_regions *regions,
                  bool only_padding)
{
    ir_function *function = lowering->function;
    if (!regions->list.count)
        return;
    carriers plan = carriers_plan(lowering->scratch, function, &analysis->order);
    masking state = {
        lowering,     function,          &analysis->order,       &analysis->joins, regions->barriers_before,
        only_padding, .carriers = &plan, .vote_number = CFG_NONE};
    ir_for_each_block (function, block)
        place_of(&state, block)->position = analysis->order.position[block];
    array_for_each (&regions->list, region) {
        state.region = *region;
        build_spine(&state);
    }
    for (uint32_t i = 0; i < state.stretches.count; i++)
        add_gotos(&state, i);
    carriers_finish(&plan);
}
