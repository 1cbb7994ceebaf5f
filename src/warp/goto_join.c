/* Runs a masked region under an execution mask, so that all threads of the workgroup walk through it in the linear
 * order and reach each barrier together.
 *
 * The region is cut into stretches. A stretch has one entry and no barrier, and keeps its own branches. Between the
 * stretches lies the spine, the code that every thread runs: the barriers, and a join and a branch before each stretch.
 * A thread that leaves a stretch does a goto, which adds it to the resume mask of the stretch that it is bound for. It
 * is then parked: it follows the spine and skips every stretch until that one's join takes it out of the mask. The
 * threads that a join takes out are the execution mask for its stretch.
 *
 *     if (p) {                if (join 0) { if (p) { a(); goto 1; } }
 *         a();                active = join 1;
 *         barrier;     =>     barrier;
 *         b();                if (active) b();
 *     }
 *
 * A loop that contains a barrier becomes a loop of the spine, which repeats until a vote of the workgroup finds no
 * thread bound for its header. A vote also lets the spine skip a long range that no thread is bound for. */
#include "warp/lowering.h"

#include "ir/goto_join.h"
#include "warp/coalescing.h"

enum {
    MIN_SKIPPED_BARRIERS = 4, /* Skipping fewer does not pay for the vote. */
    MAX_SKIP_NESTING = 4,
    VOTE_WORDS = 3 /* Two that votes use alternately, and one for inactive threads to write, which nobody reads. */
};

/* A stretch's index in `stretches` is also the number of its resume mask. */
typedef struct stretch {
    ir_block head;
    ir_block before; /* The spine's block that branches to `head`, or around the stretch to `after`. */
    ir_block after;
    ir_block region_start; /* The first block of its region's spine. */
    uint32_t loop;         /* The innermost loop of the spine around it. */
} stretch;

/* A loop of the spine, or a range that the spine skips when no thread is bound for it. */
typedef struct construct {
    uint32_t end;    /* The position at which it closes. */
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
    coalescing *coalescing;
    uint32_t vote_words;  /* The index of the first, in the counters. */
    uint32_t vote_number; /* A variable that counts the votes taken, or CFG_NONE until one is built. */
    /* The rest is about the region that is being built. */
    masked_region region;
    ir_block start;
    ir_builder spine;
    ARRAY(construct) open; /* The innermost is last. */
    uint32_t open_skips;
} masking;

static block_place *place_of(masking *state, ir_block block)
{
    while (state->places.count <= block)
        array_push(state->lowering->scratch, &state->places, (block_place){CFG_NONE, CFG_NONE});
    return &state->places.items[block];
}

/* Builds a vote on whether any thread of the workgroup is active, which also serves as a barrier. Active threads write
 * the vote's serial number to a shared word, so the word never needs clearing. Votes alternate between two words, so
 * that a thread that is already at the next vote cannot overwrite what a slower one has yet to read. */
static ir_value build_vote(masking *state, ir_value is_active)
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

/* Where only padding threads can be inactive and the launch has none, all threads agree, and each can use its own
 * answer without a barrier. */
static ir_value vote(masking *state, ir_value is_active)
{
    if (!state->only_padding)
        return build_vote(state, is_active);
    ir_builder *spine = &state->spine;
    uint32_t outcome = ir_add_variable(state->function, IR_PRED, "anybody");
    ir_build_set(spine, outcome, is_active);
    ir_value padding = ir_build_with_constant(spine, IR_AND, build_thread_count(state->lowering, spine),
                                              state->lowering->subgroup_size - 1);
    ir_block after = build_if(spine, ir_build_compare_constant(spine, IR_NOT_EQUAL, padding, 0));
    ir_build_set(spine, outcome, build_vote(state, is_active));
    build_next(spine, after);
    return ir_build_get(spine, outcome);
}

/* Fills in the phis of `to` for the edge that was just added from the spine. Each reads the variable that park()
 * sets. */
static void deliver_operands(const masking *state, ir_block from, ir_block to)
{
    ir_builder builder = ir_builder_before(state->function, ir_terminator(state->function, from));
    ir_for_each_phi (state->function, to, value) {
        ir_instruction *phi = ir_at(state->function, value);
        phi->operands[phi->operand_count - 1] = ir_build_get(&builder, coalesced_variable(state->coalescing, value));
    }
}

/* Redirects an edge to the spine, through a new block that saves the target's phi operands in variables and does a
 * goto. `mask` is CFG_NONE for an edge out of the region, which needs no goto because every thread resumes there. */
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
        ir_build_set(&builder, coalesced_variable(state->coalescing, phi), ir_operand(function, phi, bound.index));
    ir_redirect_edge(function, edge.block, edge.index, parking);
}

/* Whether a loop becomes a loop of the spine: it lies wholly in the region, and contains a barrier. */
static bool is_masked_loop(const masking *state, uint32_t loop)
{
    uint32_t start = state->order->loop_start[loop];
    uint32_t end = state->order->loop_end[loop];
    return loop != CFG_NO_LOOP && start >= state->region.first && end < state->region.end &&
           state->barriers_before[start] != state->barriers_before[end];
}

/* The join of the stretch that will be added next. */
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
    deliver_operands(state, added.before, head);
    state->spine.block = added.after;
    array_push(state->lowering->scratch, &state->stretches, added);
    return state->stretches.count - 1;
}

/* Finds a range for the spine to skip when no thread is active at `position`: the blocks that follow in the order and
 * that this one dominates. Returns its end, or 0 if it is not worth a vote.
 *
 *     if (threadIdx.x < n) {    // often false for the whole thread block
 *         ... four or more barriers ...
 *     }
 *
 * A range that lasts to the end of the enclosing construct is guessed to be the code after an early exit, which some
 * thread nearly always runs, and is not skipped. */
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

/* Moves a block's barriers to the spine, and starts a new stretch after each. If the range from here can be skipped,
 * the vote for that replaces the first barrier. */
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

/* The stretch that a block can be added to, because all its forward edges come from there, or CFG_NONE. A block after
 * the exit of a spine loop may be added to a stretch inside that loop, and then runs as soon as a thread leaves. That
 * is not done if it starts a loop, or has a warp collective, which must wait for the lanes that leave later. */
static uint32_t predecessors_stretch(masking *state, uint32_t position)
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

/* Adds the block at `position` to its predecessors' stretch, or starts a new stretch with it. */
static void place_block(masking *state, uint32_t position)
{
    ir_block block = state->order->block_at[position];
    uint32_t loop = state->order->loop_at[position];
    bool opens_loop = state->order->loop_start[loop] == position && is_masked_loop(state, loop);
    uint32_t own = opens_loop ? CFG_NONE : predecessors_stretch(state, position);
    if (own == CFG_NONE) {
        ir_block header = opens_loop ? build_new_block(&state->spine, "masked_loop") : IR_NO_BLOCK;
        ir_value is_active = build_join(state);
        if (opens_loop) {
            state->coalescing->loop_tops[loop] = header;
            open_construct(state, is_active, state->order->loop_end[loop], header);
        }
        own = add_stretch(state, block, is_active, position);
    }
    place_of(state, block)->stretch = own;
    cut_at_barriers(state, position);
}

/* Sends the threads that exit in `block`, or that go from it to the region's `exit`, back to the spine. They are in no
 * resume mask, and so stay parked until the region ends. */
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

/* The block that follows the region: the loop's header if the region runs up to a loop's end, and IR_NO_BLOCK if it
 * runs to the end of the kernel. */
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

/* Turns the original edges into a stretch's head into gotos. An edge from outside the region leads to the start of the
 * spine. The back edges of a loop that lies wholly within the stretch stay as they are. */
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
        if (edge->block != to.before && !stays)
            park(state, *edge, index, left && left->region_start == to.region_start ? left->after : to.region_start);
    }
}

void mask_regions(warp_lowering *lowering, const uniformity_analysis *analysis, const masked_regions *regions,
                  bool only_padding)
{
    ir_function *function = lowering->function;
    if (!regions->list.count)
        return;
    coalescing plan = coalescing_plan(lowering->scratch, function, &analysis->order);
    masking state = {lowering,
                     function,
                     &analysis->order,
                     &analysis->joins,
                     regions->barriers_before,
                     only_padding,
                     .coalescing = &plan,
                     .vote_number = CFG_NONE};
    ir_for_each_block (function, block)
        place_of(&state, block)->position = analysis->order.position[block];
    array_for_each (&regions->list, region) {
        state.region = *region;
        build_spine(&state);
    }
    for (uint32_t i = 0; i < state.stretches.count; i++)
        add_gotos(&state, i);
    coalescing_finish(&plan);
}
