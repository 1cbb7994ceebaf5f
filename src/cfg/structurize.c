/* Lays the regions out by walking their dominator tree. A unit that only one branch leads to nests in that branch's
 * arm. Any other follows the construct of its immediate dominator, behind a guard unless all that is pending is bound
 * for it. A back edge falls to the end of the body and never jumps there, because threads are only sure to rejoin at
 * merge blocks. A unit that would nest too deep is put off until the walk is back at the top level of its region. */
#include "cfg/structurize.h"

#include "cfg/outline.h"
#include "cfg/pending.h"

enum {
    /* With this many selections open, only the top level of a loop's body opens more around further constructs. */
    MAX_SELECTIONS = 13
};

/* How a link is laid out. */
typedef enum way {
    WAY_FALLS, /* To the end of the arm, and on to a later unit or the end of the body. */
    WAY_BREAKS,
    WAY_NESTS
} way;

/* An open construct, or the function itself. */
typedef struct frame {
    uint32_t header;      /* A block. */
    uint32_t loop;        /* The innermost. */
    uint32_t body;        /* The frame of that loop. */
    cfg_mark mark;        /* At the start of the body or of the current arm. */
    uint32_t first_todo;  /* Of the units that are still to follow in it. */
    uint32_t first_break; /* A loop's, among the trips that are breaking. */
    uint32_t first_put_off;
    uint32_t next_arm; /* The links that have no arm yet. */
    uint32_t arms_end;
    bool has_direct_arm;
    bool merge_reached;
} frame;

typedef struct layout {
    arena *scratch;
    const cfg_regions *regions;
    cfg_structure *structure;
    cfg_outline outline;
    cfg_pending pending;
    ARRAY(frame) frames;
    u32_array todo;     /* The last comes first. */
    u32_array put_off;  /* The first comes first. */
    uint8_t *ways;      /* For each link. */
    uint32_t *arm_edge; /* For each link, the first edge of the outline that stands for it. */
    bool *claimed;      /* For each unit: it nests or is put off, and does not follow its dominator. */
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

static uint32_t destination_of(const layout *state, uint32_t link)
{
    return cfg_destination(state->regions, top(state)->loop, state->regions->links.items[link].target);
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

/* Whether the unit has to wait, if the alternative is to open a selection around it. */
static bool would_nest_too_deep(const layout *state, uint32_t unit)
{
    const cfg_regions *regions = state->regions;
    uint32_t selections = state->frames.count - 1 - regions->forest.loops.items[top(state)->loop].depth;
    bool is_leaf = unit < node_count(state) && !cfg_length(&regions->children, unit) &&
                   regions->first_link[unit + 1] - regions->first_link[unit] <= 1;
    return selections >= MAX_SELECTIONS && !at_top_level(state) && !is_leaf;
}

/* The last to follow needs no guard, so the heaviest goes there if nothing comes after it. */
static void schedule_children(layout *state, uint32_t unit, uint32_t region)
{
    const cfg_unit *units = state->regions->units;
    const uint32_t *children = cfg_list(&state->regions->children, unit);
    uint32_t count = cfg_length(&state->regions->children, unit);
    uint32_t heaviest = CFG_NONE;
    for (uint32_t i = 0; i < count; i++) {
        bool follows = units[children[i]].region == region && !state->claimed[children[i]];
        if (follows && (heaviest == CFG_NONE || units[children[i]].weight >= units[heaviest].weight))
            heaviest = children[i];
    }
    if (heaviest != CFG_NONE && !units[heaviest].falls) {
        state->claimed[heaviest] = true;
        array_push(state->scratch, &state->todo, heaviest);
    }
    while (count--) {
        if (units[children[count]].region == region && !state->claimed[children[count]])
            array_push(state->scratch, &state->todo, children[count]);
    }
}

/* Threads that enter a case by different labels need not run it together, so a collective there waits for the merge. */
static way natural_way(const layout *state, uint32_t link)
{
    uint32_t destination = destination_of(state, link);
    if (destination == CFG_LEAVES)
        return state->regions->breaks_late[top(state)->loop] ? WAY_FALLS : WAY_BREAKS;
    if (destination == CFG_CONTINUES)
        return WAY_FALLS;
    const cfg_unit *unit = &state->regions->units[destination];
    bool splits = state->regions->links.items[link].edge_count > 1 && unit->weight >= CFG_COLLECTIVE_WEIGHT;
    return unit->arrivals == 1 && !splits ? WAY_NESTS : WAY_FALLS;
}

/* The link whose unit goes after the construct: the only one that carries on, or if none does the heaviest. */
static uint32_t find_continuation(const layout *state, uint32_t first, uint32_t end)
{
    uint32_t carrying_on = CFG_NONE;
    uint32_t heaviest = CFG_NONE;
    uint64_t most = 0;
    for (uint32_t link = first; link < end; link++) {
        const cfg_unit *unit =
            state->ways[link] == WAY_NESTS ? &state->regions->units[destination_of(state, link)] : NULL;
        if (unit ? unit->falls : state->ways[link] == WAY_FALLS) {
            if (carrying_on != CFG_NONE)
                return CFG_NONE;
            carrying_on = link;
        } else if (unit && unit->weight >= most) {
            heaviest = link;
            most = unit->weight;
        }
    }
    return carrying_on != CFG_NONE ? carrying_on : heaviest;
}

/* Returns whether any link nests. */
static bool choose_ways(layout *state, uint32_t first, uint32_t end)
{
    for (uint32_t link = first; link < end; link++)
        state->ways[link] = natural_way(state, link);
    uint32_t continuation = find_continuation(state, first, end);
    if (continuation != CFG_NONE)
        state->ways[continuation] = WAY_FALLS;
    bool any_nests = false;
    for (uint32_t link = first; link < end; link++) {
        if (state->ways[link] != WAY_NESTS)
            continue;
        uint32_t unit = destination_of(state, link);
        state->claimed[unit] = true;
        if (would_nest_too_deep(state, unit)) {
            state->ways[link] = WAY_FALLS;
            array_push(state->scratch, &state->put_off, unit);
        } else {
            any_nests = true;
        }
    }
    return any_nests;
}

static void break_out(layout *state)
{
    cfg_outline_leave(&state->outline, state->frames.items[top(state)->body].header);
}

/* Gives the node's terminator back, with open edges. */
static void keep_terminator(layout *state, uint32_t node)
{
    const cfg_lists *successors = &state->regions->source->graph.successors;
    uint32_t first = cfg_outline_end(&state->outline, CFG_END_AS_NODE, cfg_length(successors, node));
    for (uint32_t i = cfg_length(successors, node); i--;)
        state->arm_edge[state->regions->link_of[successors->start[node] + i]] = first + i;
}

/* With no arm to fill there is no construct. A branch whose links go the same way only sets flags. */
static void branch_plainly(layout *state, uint32_t node, uint32_t block)
{
    uint32_t first = state->regions->first_link[node];
    uint32_t end = state->regions->first_link[node + 1];
    for (uint32_t link = first; link < end; link++)
        cfg_pending_add(&state->pending, link, block, state->ways[link] == WAY_BREAKS);
    if (first == end) {
        keep_terminator(state, node);
    } else if (state->ways[first] != state->ways[end - 1]) {
        bool first_breaks = state->ways[first] == WAY_BREAKS;
        keep_terminator(state, node);
        cfg_outline_move(&state->outline, state->arm_edge[first_breaks ? first : first + 1]);
        break_out(state);
        cfg_outline_move(&state->outline, state->arm_edge[first_breaks ? first + 1 : first]);
    } else if (state->ways[first] == WAY_BREAKS) {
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
    uint32_t first = state->regions->first_link[node];
    uint32_t end = state->regions->first_link[node + 1];
    bool selects = choose_ways(state, first, end) || (source->traits[node].is_switch && end - first > 1);
    uint32_t block = !selects && fits_in_header(state) ? top(state)->header : cfg_outline_take(&state->outline);
    state->structure->blocks.items[block].node = node;
    state->structure->block_of[node] = block;
    schedule_children(state, node, top(state)->loop);
    if (!selects) {
        branch_plainly(state, node, block);
        return;
    }
    keep_terminator(state, node);
    frame *selection = open_frame(state, block, node);
    selection->next_arm = first;
    selection->arms_end = end;
}

static void open_loop(layout *state, uint32_t unit)
{
    uint32_t loop = unit - node_count(state);
    uint32_t loop_node = state->regions->forest.loops.items[loop].header;
    schedule_children(state, unit, top(state)->loop);
    uint32_t header = cfg_outline_add(&state->outline);
    state->structure->blocks.items[header].loop_node = loop_node;
    frame *body = open_frame(state, header, loop_node);
    body->loop = loop;
    body->body = state->frames.count - 1;
    body->first_break = state->pending.breaking.count;
    body->first_put_off = state->put_off.count;
    cfg_for_each (&state->regions->children, unit, child) {
        if (*child < node_count(state) && state->regions->forest.is_header[*child]) {
            state->structure->entered_at[*child] = header;
            cfg_pending_dispatch(&state->pending, *child);
        }
    }
    schedule_children(state, unit, loop);
}

static void place(layout *state, uint32_t unit)
{
    if (unit < node_count(state))
        place_node(state, unit);
    else
        open_loop(state, unit);
}

/* Leaves the cursor on the edge for a guard that fails, and returns the other. */
static uint32_t branch_on_guard(layout *state, cfg_guard guard)
{
    uint32_t block = cfg_outline_take(&state->outline);
    state->structure->blocks.items[block].guard = guard;
    uint32_t holds = cfg_outline_end(&state->outline, CFG_END_GUARD, 2);
    cfg_outline_move(&state->outline, holds + 1);
    return holds;
}

static void follow_with(layout *state, uint32_t unit)
{
    cfg_pending *pending = &state->pending;
    uint32_t arrivals = state->regions->units[unit].arrivals;
    bool needs_guard = pending->count - top(state)->mark.count != arrivals;
    if (pending->waiting[unit] != arrivals || (needs_guard && would_nest_too_deep(state, unit))) {
        array_push(state->scratch, &state->put_off, unit);
        return;
    }
    uint32_t holds = needs_guard ? branch_on_guard(state, cfg_pending_guard(pending, top(state)->mark, unit)) : 0;
    cfg_pending_arrive(pending, unit);
    if (needs_guard) {
        uint32_t header = state->structure->blocks.count - 1;
        uint32_t node =
            unit < node_count(state) ? unit : state->regions->forest.loops.items[unit - node_count(state)].header;
        cfg_outline_leave(&state->outline, header);
        cfg_outline_move(&state->outline, holds);
        open_frame(state, header, node)->merge_reached = true;
    }
    place(state, unit);
}

/* Breaks out of the innermost loop with the pending trips that leave it. */
static void break_if_leaving(layout *state)
{
    cfg_pending *pending = &state->pending;
    cfg_mark mark = top(state)->mark;
    uint32_t leaving = cfg_pending_count_leaving(pending, mark);
    if (!leaving)
        return;
    uint32_t stays = CFG_NONE;
    if (leaving != pending->count - mark.count)
        stays = branch_on_guard(state, cfg_pending_guard_staying(pending, mark, top(state)->loop));
    break_out(state);
    cfg_outline_move(&state->outline, stays);
    cfg_pending_break(pending, mark);
}

static void close_loop(layout *state)
{
    break_if_leaving(state);
    frame body = array_pop(&state->frames);
    cfg_outline_repeat(&state->outline, body.header, state->regions->source->compact);
    cfg_outline_merge(&state->outline, body.header, state->pending.breaking.count > body.first_break);
    cfg_pending_close_loop(&state->pending, body.mark, body.loop, body.first_break);
    if (!state->regions->breaks_late[top(state)->loop])
        break_if_leaving(state);
}

/* A link that does not nest needs no block of its own if it is the first straight to the merge. It sets its flags in
 * the header then, before the other arms set theirs. Shared labels never lead straight to a block that may have phis.
 */
static void open_arm(layout *state, uint32_t link)
{
    frame *selection = top(state);
    bool is_shared = state->regions->links.items[link].edge_count > 1;
    selection->mark = cfg_pending_mark(&state->pending);
    cfg_outline_move(&state->outline, state->arm_edge[link]);
    if (state->ways[link] == WAY_NESTS) {
        uint32_t unit = destination_of(state, link);
        if (is_shared && unit >= node_count(state))
            cfg_outline_add(&state->outline);
        place(state, unit);
        return;
    }
    bool breaks = state->ways[link] == WAY_BREAKS;
    bool direct = !breaks && !is_shared && !selection->has_direct_arm;
    selection->has_direct_arm |= direct;
    cfg_pending_add(&state->pending, link, direct ? selection->header : cfg_outline_add(&state->outline), breaks);
    if (breaks)
        break_out(state);
}

/* Only the first edge of each link has been given its target. */
static void share_arms(layout *state, uint32_t header)
{
    const cfg_lists *successors = &state->regions->source->graph.successors;
    uint32_t node = state->structure->blocks.items[header].node;
    uint32_t *targets = state->outline.targets.items;
    for (uint32_t i = 0; node != CFG_NONE && i < cfg_length(successors, node); i++) {
        uint32_t link = state->regions->link_of[successors->start[node] + i];
        targets[state->outline.first_edge.items[header] + i] = targets[state->arm_edge[link]];
    }
}

static void close_arm(layout *state)
{
    frame *selection = top(state);
    if (state->outline.cursor != CFG_NONE) {
        selection->merge_reached = true;
        cfg_outline_leave(&state->outline, selection->header);
    }
    if (selection->next_arm < selection->arms_end) {
        open_arm(state, selection->next_arm++);
        return;
    }
    share_arms(state, selection->header);
    cfg_outline_merge(&state->outline, selection->header, selection->merge_reached);
    state->frames.count--;
}

static void lay_out(layout *state)
{
    uint32_t entry = cfg_destination(state->regions, CFG_NO_LOOP, 0);
    array_push(state->scratch, &state->frames, (frame){.header = CFG_NONE, .loop = CFG_NO_LOOP});
    place(state, entry);
    while (state->structure->too_deep == CFG_NONE) {
        while (at_top_level(state) && state->put_off.count > top(state)->first_put_off)
            array_push(state->scratch, &state->todo, array_pop(&state->put_off));
        if (state->todo.count > top(state)->first_todo)
            follow_with(state, array_pop(&state->todo));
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
        layout state = {scratch, &regions, &structure, cfg_outline_start(memory, &structure)};
        state.pending = cfg_pending_start(scratch, memory, &regions, &structure);
        state.ways = arena_new_array(scratch, uint8_t, regions.links.count);
        state.arm_edge = arena_new_array(scratch, uint32_t, regions.links.count);
        state.claimed = arena_new_array(scratch, bool, regions.unit_count);
        lay_out(&state);
        if (structure.too_deep == CFG_NONE) {
            cfg_pending_finish(&state.pending);
            cfg_outline_finish(&state.outline);
        }
    }
    arena_destroy(scratch);
    return structure;
}
