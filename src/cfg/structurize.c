/* Lays out the regions (see regions.h) by walking their dominator tree, with an explicit stack of open constructs.
 *
 * A supernode that only one branch leads to is nested in an arm of that branch. Any other supernode is placed after the
 * construct of its immediate dominator. There it needs a flag test, unless it is the destination of every pending
 * transfer (see pending.h). A supernode that would nest too deeply is deferred until the walk is back at the top level
 * of its region.
 *
 * A back edge becomes a fall-through to the end of the loop's body, and never a jump to the continue target, because
 * threads are only guaranteed to reconverge at merge blocks. */
#include "cfg/structurize.h"

#include "cfg/builder.h"
#include "cfg/pending.h"

enum {
    /* Once this many selections are open, code that contains further constructs is deferred to the top level of its
     * region. */
    MAX_SELECTIONS = 13
};

/* How a multiedge is expressed in structured form. */
typedef enum route {
    ROUTE_FALLS_THROUGH, /* It falls out of its arm, towards a later supernode or the end of the loop's body. */
    ROUTE_BREAKS,        /* It branches to the merge block of the innermost loop. */
    ROUTE_NESTS          /* Its target is placed inside the branch's arm. */
} route;

/* An open construct, or the function itself. */
typedef struct frame {
    uint32_t header;         /* The construct's header block. */
    uint32_t loop;           /* The innermost loop. */
    uint32_t body;           /* The index of that loop's frame. */
    cfg_mark mark;           /* The pending transfers at the start of the loop's body or of the current arm. */
    uint32_t first_todo;     /* Where this construct's supernodes start in `todo`. */
    uint32_t first_break;    /* For a loop, where its breaks start in `pending.breaking`. */
    uint32_t first_deferred; /* For a loop, where its supernodes start in `deferred`. */
    uint32_t next_arm;       /* For a selection, the multiedges from here up to `arms_end` have no arm yet. */
    uint32_t arms_end;
    bool has_direct_arm; /* Whether an edge already leads straight from the header to the merge block. */
    bool merge_reached;
} frame;

typedef struct layout {
    arena *scratch;
    const cfg_regions *regions;
    cfg_structure *structure;
    cfg_builder builder;
    cfg_pending pending;
    ARRAY(frame) frames;
    u32_array todo; /* A stack of the supernodes that are still to be placed. */
    /* The supernodes that wait for the top level of their region, in the order in which to place them. */
    u32_array deferred;
    uint8_t *routes;    /* For each multiedge, its `route`. */
    uint32_t *arm_edge; /* For each multiedge, the first edge of the output that stands for it. */
    /* For each supernode, whether its place is already chosen, so that schedule_children() skips it. */
    bool *claimed;
} layout;

static frame *top(const layout *state)
{
    return &array_last(&state->frames);
}

static bool at_top_level(const layout *state)
{
    return top(state)->body == state->frames.count - 1;
}

static uint32_t node_count(const layout *state)
{
    return state->regions->source->graph.count;
}

static uint32_t destination_of(const layout *state, uint32_t multiedge)
{
    return cfg_destination(state->regions, top(state)->loop, state->regions->multiedges.items[multiedge].target);
}

static frame *open_frame(layout *state, uint32_t header, uint32_t node)
{
    frame opened = {header, top(state)->loop, top(state)->body, cfg_pending_mark(&state->pending), state->todo.count};
    uint32_t depth = state->frames.count;
    if (depth > state->structure->depth)
        state->structure->depth = depth;
    if (depth > state->regions->source->max_depth)
        state->structure->too_deep = node;
    array_push(state->scratch, &state->frames, opened);
    return top(state);
}

/* Whether the supernode must be deferred, instead of being placed in a new selection. Straight-line code opens no
 * further construct, so it never is. */
static bool would_nest_too_deep(const layout *state, uint32_t supernode)
{
    const cfg_regions *regions = state->regions;
    uint32_t selections = state->frames.count - 1 - regions->forest.loops.items[top(state)->loop].depth;
    bool is_leaf = supernode < node_count(state) && !cfg_length(&regions->children, supernode) &&
                   regions->first_multiedge[supernode + 1] - regions->first_multiedge[supernode] <= 1;
    return selections >= MAX_SELECTIONS && !at_top_level(state) && !is_leaf;
}

/* Pushes the children of a supernode that lie in `region` on `todo`. The child that is placed last needs no flag test,
 * so the heaviest goes last, provided that it does not fall through to another. */
static void schedule_children(layout *state, uint32_t supernode, uint32_t region)
{
    const cfg_supernode *supernodes = state->regions->supernodes;
    const uint32_t *children = cfg_list(&state->regions->children, supernode);
    uint32_t count = cfg_length(&state->regions->children, supernode);
    uint32_t heaviest = CFG_NONE;
    for (uint32_t i = 0; i < count; i++) {
        bool follows = supernodes[children[i]].region == region && !state->claimed[children[i]];
        if (follows && (heaviest == CFG_NONE || supernodes[children[i]].weight >= supernodes[heaviest].weight))
            heaviest = children[i];
    }
    if (heaviest != CFG_NONE && !supernodes[heaviest].falls_through) {
        state->claimed[heaviest] = true;
        array_push(state->scratch, &state->todo, heaviest);
    }
    while (count--) {
        if (supernodes[children[count]].region == region && !state->claimed[children[count]])
            array_push(state->scratch, &state->todo, children[count]);
    }
}

/* Threads that enter a switch case through different labels are not guaranteed to execute it together. So a shared case
 * that contains a collective operation is placed after the switch's merge block instead. */
static route natural_route(const layout *state, uint32_t multiedge)
{
    uint32_t destination = destination_of(state, multiedge);
    if (destination == CFG_LEAVES)
        return state->regions->breaks_late[top(state)->loop] ? ROUTE_FALLS_THROUGH : ROUTE_BREAKS;
    if (destination == CFG_CONTINUES)
        return ROUTE_FALLS_THROUGH;
    const cfg_supernode *supernode = &state->regions->supernodes[destination];
    bool splits =
        state->regions->multiedges.items[multiedge].edge_count > 1 && supernode->weight >= CFG_COLLECTIVE_WEIGHT;
    return supernode->in_degree == 1 && !splits ? ROUTE_NESTS : ROUTE_FALLS_THROUGH;
}

/* Chooses the multiedge whose target goes after the selection instead of inside it, which keeps early exits from
 * nesting:
 *
 *     if (done) return;
 *     rest;                // not `else { rest; }`
 *
 * This is the only one that falls through or, if none does, the heaviest. Returns CFG_NONE if several fall through. */
static uint32_t find_continuation(const layout *state, uint32_t first, uint32_t end)
{
    uint32_t continuing = CFG_NONE;
    uint32_t heaviest = CFG_NONE;
    uint64_t most = 0;
    for (uint32_t multiedge = first; multiedge < end; multiedge++) {
        const cfg_supernode *supernode = state->routes[multiedge] == ROUTE_NESTS
                                             ? &state->regions->supernodes[destination_of(state, multiedge)]
                                             : NULL;
        if (supernode ? supernode->falls_through : state->routes[multiedge] == ROUTE_FALLS_THROUGH) {
            if (continuing != CFG_NONE)
                return CFG_NONE;
            continuing = multiedge;
        } else if (supernode && supernode->weight >= most) {
            heaviest = multiedge;
            most = supernode->weight;
        }
    }
    return continuing != CFG_NONE ? continuing : heaviest;
}

/* Chooses the routes of a node's multiedges, and returns whether any of them nests. */
static bool choose_routes(layout *state, uint32_t first, uint32_t end)
{
    for (uint32_t multiedge = first; multiedge < end; multiedge++)
        state->routes[multiedge] = natural_route(state, multiedge);
    uint32_t continuation = find_continuation(state, first, end);
    if (continuation != CFG_NONE)
        state->routes[continuation] = ROUTE_FALLS_THROUGH;
    bool any_nests = false;
    for (uint32_t multiedge = first; multiedge < end; multiedge++) {
        if (state->routes[multiedge] != ROUTE_NESTS)
            continue;
        uint32_t supernode = destination_of(state, multiedge);
        state->claimed[supernode] = true;
        if (would_nest_too_deep(state, supernode)) {
            state->routes[multiedge] = ROUTE_FALLS_THROUGH;
            array_push(state->scratch, &state->deferred, supernode);
        } else {
            any_nests = true;
        }
    }
    return any_nests;
}

static void break_out(layout *state)
{
    cfg_builder_leave(&state->builder, state->frames.items[top(state)->body].header);
}

/* Ends the last block with the node's own terminator. The targets of its edges are filled in later. */
static void keep_terminator(layout *state, uint32_t node)
{
    const cfg_lists *successors = &state->regions->source->graph.successors;
    uint32_t first = cfg_builder_end(&state->builder, CFG_END_AS_NODE, cfg_length(successors, node));
    for (uint32_t i = cfg_length(successors, node); i--;)
        state->arm_edge[state->regions->multiedge_of[successors->start[node] + i]] = first + i;
}

/* Ends a node none of whose targets nests, which therefore needs no selection. If one side breaks and the other falls
 * through, the branch becomes a conditional break. If both take the same route, its condition only sets flags. */
static void branch_without_selection(layout *state, uint32_t node, uint32_t block)
{
    uint32_t first = state->regions->first_multiedge[node];
    uint32_t end = state->regions->first_multiedge[node + 1];
    for (uint32_t multiedge = first; multiedge < end; multiedge++)
        cfg_pending_add(&state->pending, multiedge, block, state->routes[multiedge] == ROUTE_BREAKS);
    if (first == end) {
        keep_terminator(state, node);
    } else if (state->routes[first] != state->routes[end - 1]) {
        bool first_breaks = state->routes[first] == ROUTE_BREAKS;
        keep_terminator(state, node);
        cfg_builder_move(&state->builder, state->arm_edge[first_breaks ? first : first + 1]);
        break_out(state);
        cfg_builder_move(&state->builder, state->arm_edge[first_breaks ? first + 1 : first]);
    } else if (state->routes[first] == ROUTE_BREAKS) {
        break_out(state);
    }
}

static bool fits_in_header(const layout *state)
{
    const cfg_structure *structure = state->structure;
    return state->regions->source->compact && at_top_level(state) &&
           top(state)->header == structure->blocks.count - 1 && array_last(&structure->blocks).node == CFG_NONE;
}

static void place_node(layout *state, uint32_t node)
{
    const cfg_source *source = state->regions->source;
    uint32_t first = state->regions->first_multiedge[node];
    uint32_t end = state->regions->first_multiedge[node + 1];
    bool selects = choose_routes(state, first, end) || (source->traits[node].is_switch && end - first > 1);
    uint32_t block = !selects && fits_in_header(state) ? top(state)->header : cfg_builder_take(&state->builder);
    state->structure->blocks.items[block].node = node;
    state->structure->block_of[node] = block;
    schedule_children(state, node, top(state)->loop);
    if (!selects) {
        branch_without_selection(state, node, block);
        return;
    }
    keep_terminator(state, node);
    frame *selection = open_frame(state, block, node);
    selection->next_arm = first;
    selection->arms_end = end;
}

static void open_loop(layout *state, uint32_t supernode)
{
    uint32_t loop = supernode - node_count(state);
    uint32_t loop_node = state->regions->forest.loops.items[loop].header;
    schedule_children(state, supernode, top(state)->loop);
    uint32_t header = cfg_builder_add(&state->builder);
    state->structure->blocks.items[header].loop_node = loop_node;
    frame *body = open_frame(state, header, loop_node);
    body->loop = loop;
    body->body = state->frames.count - 1;
    body->first_break = state->pending.breaking.count;
    body->first_deferred = state->deferred.count;
    cfg_for_each (&state->regions->children, supernode, child) {
        if (*child < node_count(state) && state->regions->forest.is_header[*child]) {
            state->structure->entered_at[*child] = header;
            cfg_pending_dispatch(&state->pending, *child);
        }
    }
    schedule_children(state, supernode, loop);
}

static void place(layout *state, uint32_t supernode)
{
    if (supernode < node_count(state))
        place_node(state, supernode);
    else
        open_loop(state, supernode);
}

/* Ends a block with a flag test. Moves the cursor to the false edge, and returns the true edge. */
static uint32_t branch_on_flag_test(layout *state, cfg_flag_test test)
{
    uint32_t block = cfg_builder_take(&state->builder);
    state->structure->blocks.items[block].test = test;
    uint32_t holds = cfg_builder_end(&state->builder, CFG_END_FLAG_TEST, 2);
    cfg_builder_move(&state->builder, holds + 1);
    return holds;
}

/* Places a supernode at the cursor, under a flag test if transfers to other destinations are pending too. It is
 * deferred if one of its predecessors has not been placed yet. */
static void place_next(layout *state, uint32_t supernode)
{
    cfg_pending *pending = &state->pending;
    uint32_t in_degree = state->regions->supernodes[supernode].in_degree;
    bool needs_test = pending->count - top(state)->mark.count != in_degree;
    if (pending->waiting[supernode] != in_degree || (needs_test && would_nest_too_deep(state, supernode))) {
        array_push(state->scratch, &state->deferred, supernode);
        return;
    }
    uint32_t holds =
        needs_test ? branch_on_flag_test(state, cfg_pending_test_for(pending, top(state)->mark, supernode)) : 0;
    cfg_pending_arrive(pending, supernode);
    if (needs_test) {
        uint32_t header = state->structure->blocks.count - 1;
        uint32_t node = supernode < node_count(state)
                            ? supernode
                            : state->regions->forest.loops.items[supernode - node_count(state)].header;
        cfg_builder_leave(&state->builder, header);
        cfg_builder_move(&state->builder, holds);
        open_frame(state, header, node)->merge_reached = true;
    }
    place(state, supernode);
}

/* Breaks out of the innermost loop for the pending transfers that leave it, under a flag test if others stay. */
static void break_if_leaving(layout *state)
{
    cfg_pending *pending = &state->pending;
    cfg_mark mark = top(state)->mark;
    uint32_t leaving = cfg_pending_count_leaving(pending, mark);
    if (!leaving)
        return;
    uint32_t stays = CFG_NONE;
    if (leaving != pending->count - mark.count)
        stays = branch_on_flag_test(state, cfg_pending_test_staying(pending, mark, top(state)->loop));
    break_out(state);
    cfg_builder_move(&state->builder, stays);
    cfg_pending_break(pending, mark);
}

static void close_loop(layout *state)
{
    break_if_leaving(state);
    frame body = array_pop(&state->frames);
    cfg_builder_close_loop(&state->builder, body.header, state->regions->source->compact);
    cfg_builder_merge(&state->builder, body.header, state->pending.breaking.count > body.first_break);
    cfg_pending_close_loop(&state->pending, body.mark, body.loop, body.first_break);
    if (!state->regions->breaks_late[top(state)->loop])
        break_if_leaving(state);
}

/* Starts the arm of a selection for one multiedge. The first arm that only falls through needs no block: its edge leads
 * straight to the merge block, and it assigns its flags in the header, where the other arms can overwrite them.
 * Parallel edges always get a block of their own, so that they never lead straight to a block that may have phis. */
static void open_arm(layout *state, uint32_t multiedge)
{
    frame *selection = top(state);
    bool is_shared = state->regions->multiedges.items[multiedge].edge_count > 1;
    selection->mark = cfg_pending_mark(&state->pending);
    cfg_builder_move(&state->builder, state->arm_edge[multiedge]);
    if (state->routes[multiedge] == ROUTE_NESTS) {
        uint32_t supernode = destination_of(state, multiedge);
        if (is_shared && supernode >= node_count(state))
            cfg_builder_add(&state->builder);
        place(state, supernode);
        return;
    }
    bool breaks = state->routes[multiedge] == ROUTE_BREAKS;
    bool direct = !breaks && !is_shared && !selection->has_direct_arm;
    selection->has_direct_arm |= direct;
    cfg_pending_add(&state->pending, multiedge, direct ? selection->header : cfg_builder_add(&state->builder), breaks);
    if (breaks)
        break_out(state);
}

/* Gives parallel edges their targets. Until now, only the first edge of each multiedge has had one. */
static void share_arms(layout *state, uint32_t header)
{
    const cfg_lists *successors = &state->regions->source->graph.successors;
    uint32_t node = state->structure->blocks.items[header].node;
    uint32_t *targets = state->builder.targets.items;
    for (uint32_t i = 0; node != CFG_NONE && i < cfg_length(successors, node); i++) {
        uint32_t multiedge = state->regions->multiedge_of[successors->start[node] + i];
        targets[state->builder.first_edge.items[header] + i] = targets[state->arm_edge[multiedge]];
    }
}

static void close_arm(layout *state)
{
    frame *selection = top(state);
    if (state->builder.cursor != CFG_NONE) {
        selection->merge_reached = true;
        cfg_builder_leave(&state->builder, selection->header);
    }
    if (selection->next_arm < selection->arms_end) {
        open_arm(state, selection->next_arm++);
        return;
    }
    share_arms(state, selection->header);
    cfg_builder_merge(&state->builder, selection->header, selection->merge_reached);
    state->frames.count--;
}

static void lay_out(layout *state)
{
    uint32_t entry = cfg_destination(state->regions, CFG_NO_LOOP, 0);
    array_push(state->scratch, &state->frames, (frame){.header = CFG_NONE, .loop = CFG_NO_LOOP});
    place(state, entry);
    while (state->structure->too_deep == CFG_NONE) {
        while (at_top_level(state) && state->deferred.count > top(state)->first_deferred)
            array_push(state->scratch, &state->todo, array_pop(&state->deferred));
        if (state->todo.count > top(state)->first_todo)
            place_next(state, array_pop(&state->todo));
        else if (!at_top_level(state))
            close_arm(state);
        else if (top(state)->loop != CFG_NO_LOOP)
            close_loop(state);
        else
            return;
    }
}

cfg_structure cfg_structurize(arena *memory, const cfg_source *source)
{
    arena *scratch = arena_create_child(memory);
    cfg_regions regions = cfg_find_regions(scratch, source);
    cfg_structure structure = {.too_deep = regions.forest.too_deep};
    if (structure.too_deep == CFG_NONE) {
        structure.block_of = cfg_filled(memory, source->graph.count, CFG_NONE);
        structure.entered_at = cfg_filled(memory, source->graph.count, CFG_NONE);
        layout state = {scratch, &regions, &structure, cfg_builder_start(memory, &structure)};
        state.pending = cfg_pending_start(scratch, memory, &regions, &structure);
        state.routes = arena_new_array(scratch, uint8_t, regions.multiedges.count);
        state.arm_edge = arena_new_array(scratch, uint32_t, regions.multiedges.count);
        state.claimed = arena_new_array(scratch, bool, regions.supernode_count);
        lay_out(&state);
        if (structure.too_deep == CFG_NONE) {
            cfg_pending_finish(&state.pending);
            cfg_builder_finish(&state.builder);
        }
    }
    arena_destroy(scratch);
    return structure;
}
