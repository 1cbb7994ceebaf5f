/* Implements the rules of SPIR-V 1.6, "Structured Control Flow". They are stated in terms of structural dominance,
 * which is dominance in a graph where each header also has edges to its merge block and its continue target. A walk of
 * that dominator tree finds each node's innermost construct, after which each edge can be checked on its own. */
#include "cfg/nesting.h"

#include "cfg/dominators.h"

typedef enum scope_kind {
    SCOPE_BODY, /* The body of the function, of a selection or of a loop. */
    SCOPE_CASE,
    SCOPE_CONTINUE
} scope_kind;

/* The constructs that enclose a point in the function. */
typedef struct scope {
    scope_kind kind;
    uint32_t start; /* The first node of the innermost construct. Together with `kind`, it identifies the scope. */
    uint32_t header;
    uint32_t loop; /* The innermost loop's header. */
    /* The header of the innermost switch, or CFG_NONE if there is none inside the innermost loop. */
    uint32_t breakable;
    uint32_t depth;
    bool continuing;    /* Whether this is in the continue construct of `loop`. */
    bool cannot_return; /* Whether this is in the continue construct of any enclosing loop. */
} scope;

typedef struct facts {
    scope outer; /* The scope that contains the node. */
    /* The header, other than the node itself, that names it as merge block or continue target. */
    uint32_t claimed_by;
    uint32_t latch;    /* For a loop header, the source of its back edge. */
    uint32_t falls_to; /* For the first node of a case, the case that it falls through to. */
    bool fallen_into;
} facts;

typedef struct checker {
    const cfg_graph *graph;
    const cfg_merge_info *declared;
    cfg_dominators tree;
    facts *nodes;
} checker;

typedef enum edge_kind {
    EDGE_WRONG,
    EDGE_EXIT,
    EDGE_INSIDE
} edge_kind;

static bool has_edge(const cfg_lists *lists, uint32_t from, uint32_t to)
{
    cfg_for_each (lists, from, next) {
        if (*next == to)
            return true;
    }
    return false;
}

static bool claim(checker *state, uint32_t header, uint32_t node)
{
    bool is_free = state->nodes[node].claimed_by == CFG_NONE;
    state->nodes[node].claimed_by = header;
    return is_free;
}

static bool find_structural_dominators(arena *memory, checker *state)
{
    cfg_pair_array edges = {0};
    for (uint32_t node = 0; node < state->graph->count; node++) {
        cfg_merge_info declared = state->declared[node];
        if (declared.merge != CFG_NONE) {
            if (!claim(state, node, declared.merge))
                return false;
            array_push(memory, &edges, (cfg_pair){node, declared.merge});
        }
        if (declared.continue_target != CFG_NONE && declared.continue_target != node) {
            if (!claim(state, node, declared.continue_target))
                return false;
            array_push(memory, &edges, (cfg_pair){node, declared.continue_target});
        }
        cfg_for_each (&state->graph->successors, node, next)
            array_push(memory, &edges, (cfg_pair){node, *next});
    }
    cfg_graph structural = cfg_graph_from_edges(memory, state->graph->count, edges.items, edges.count);
    state->tree = cfg_find_dominators(memory, &structural, 0);
    return true;
}

static scope continuing(scope body)
{
    body.kind = SCOPE_CONTINUE;
    body.continuing = body.cannot_return = true;
    return body;
}

/* The scope of the node's terminator. If the node is a header, that is the construct that it heads. */
static scope inner_scope(const checker *state, uint32_t node)
{
    cfg_merge_info declared = state->declared[node];
    scope inner = state->nodes[node].outer;
    if (declared.merge == CFG_NONE)
        return inner;
    inner.kind = SCOPE_BODY;
    inner.start = inner.header = node;
    inner.depth++;
    if (declared.is_switch)
        inner.breakable = node;
    if (declared.continue_target != CFG_NONE) {
        inner.loop = node;
        inner.breakable = CFG_NONE;
        inner.continuing = false;
    }
    return declared.continue_target == node ? continuing(inner) : inner;
}

static bool find_scope(checker *state, uint32_t node)
{
    facts *own = &state->nodes[node];
    uint32_t parent = state->tree.parent[node];
    own->outer = inner_scope(state, parent);
    if (own->claimed_by != CFG_NONE && cfg_is_reachable(&state->tree, own->claimed_by)) {
        own->outer = state->declared[parent].merge == node ? state->nodes[parent].outer : continuing(own->outer);
        return own->claimed_by == parent;
    }
    if (!state->declared[parent].is_switch)
        return true;
    own->outer.kind = SCOPE_CASE;
    own->outer.start = node;
    return has_edge(&state->graph->predecessors, node, parent);
}

static bool is_merge_of(const checker *state, uint32_t header, uint32_t node)
{
    return header != CFG_NONE && state->declared[header].merge == node;
}

static edge_kind exit_if(bool allowed)
{
    return allowed ? EDGE_EXIT : EDGE_WRONG;
}

static bool note_back_edge(checker *state, uint32_t from, uint32_t header, scope within)
{
    uint32_t earlier = state->nodes[header].latch;
    state->nodes[header].latch = from;
    return within.kind == SCOPE_CONTINUE && within.header == header && (earlier == CFG_NONE || earlier == from);
}

static bool note_fallthrough(checker *state, uint32_t from_case, uint32_t to_case)
{
    facts *from = &state->nodes[from_case];
    if (from->falls_to == to_case)
        return true;
    bool is_first = from->falls_to == CFG_NONE && !state->nodes[to_case].fallen_into;
    from->falls_to = to_case;
    state->nodes[to_case].fallen_into = true;
    return is_first;
}

static edge_kind classify(checker *state, uint32_t from, uint32_t to)
{
    scope within = inner_scope(state, from);
    scope target = state->nodes[to].outer;
    if (state->declared[from].is_switch)
        return exit_if(is_merge_of(state, from, to) || (target.kind == SCOPE_CASE && target.header == from));
    if (state->tree.rank[to] <= state->tree.rank[from])
        return exit_if(note_back_edge(state, from, to, within));
    if (is_merge_of(state, within.loop, to))
        return exit_if(!within.continuing || has_edge(&state->graph->successors, from, within.loop));
    if (is_merge_of(state, within.header, to) || is_merge_of(state, within.breakable, to))
        return EDGE_EXIT;
    if (within.loop != CFG_NONE && state->declared[within.loop].continue_target == to)
        return exit_if(!within.continuing);
    if (within.kind == target.kind && within.start == target.start)
        return EDGE_INSIDE;
    return exit_if(within.kind == SCOPE_CASE && target.kind == SCOPE_CASE && within.header == target.header &&
                   note_fallthrough(state, within.start, to));
}

/* Only the header of a selection may branch to two different nodes that are both inside the current construct. */
static bool check_edges(checker *state, uint32_t node)
{
    cfg_merge_info declared = state->declared[node];
    bool selects = declared.merge != CFG_NONE && declared.continue_target == CFG_NONE;
    uint32_t inside = CFG_NONE;
    cfg_for_each (&state->graph->successors, node, next) {
        edge_kind kind = classify(state, node, *next);
        if (kind == EDGE_WRONG || (kind == EDGE_INSIDE && inside != CFG_NONE && inside != *next && !selects))
            return false;
        if (kind == EDGE_INSIDE)
            inside = *next;
    }
    if (!cfg_length(&state->graph->successors, node))
        return !state->nodes[node].outer.cannot_return;
    return selects || !declared.is_switch;
}

/* A case that falls through must be listed just before its target. If it falls through to a default that has no case
 * label of its own, this applies to the case that the default falls through to. */
static bool check_case_order(const checker *state, uint32_t header)
{
    const uint32_t *targets = cfg_list(&state->graph->successors, header);
    uint32_t count = cfg_length(&state->graph->successors, header);
    bool default_is_case = false;
    for (uint32_t i = 1; i < count; i++)
        default_is_case |= targets[i] == targets[0];
    for (uint32_t i = 1; i < count; i++) {
        uint32_t following = i + 1 < count ? targets[i + 1] : CFG_NONE;
        if (following == targets[i] || is_merge_of(state, header, targets[i]))
            continue;
        uint32_t next = state->nodes[targets[i]].falls_to;
        if (next == targets[0] && !default_is_case)
            next = state->nodes[next].falls_to;
        if (next != CFG_NONE && next != following)
            return false;
    }
    return true;
}

/* SPIR-V requires that each block appear after the blocks that dominate it. */
static bool follows_dominators(arena *memory, const cfg_graph *graph)
{
    cfg_dominators tree = cfg_find_dominators(memory, graph, 0);
    for (uint32_t rank = 1; rank < tree.count; rank++) {
        if (tree.parent[tree.order[rank]] > tree.order[rank])
            return false;
    }
    return true;
}

/* The specification does not constrain unreachable blocks, but validators reject a back edge among them unless it leads
 * to a loop header. */
static bool has_stray_cycle(const checker *state)
{
    for (uint32_t node = 0; node < state->graph->count; node++) {
        cfg_for_each (&state->graph->successors, node, next) {
            if (*next <= node && !cfg_is_reachable(&state->tree, *next) &&
                state->declared[*next].continue_target == CFG_NONE)
                return true;
        }
    }
    return false;
}

static bool check(arena *memory, checker *state, uint32_t max_depth)
{
    if (!find_structural_dominators(memory, state) || state->nodes[0].claimed_by != CFG_NONE)
        return false;
    const cfg_dominators *tree = &state->tree;
    for (uint32_t rank = 1; rank < tree->count; rank++) {
        if (!find_scope(state, tree->order[rank]) || state->nodes[tree->order[rank]].outer.depth > max_depth)
            return false;
    }
    for (uint32_t rank = 0; rank < tree->count; rank++) {
        if (!check_edges(state, tree->order[rank]))
            return false;
    }
    for (uint32_t rank = 0; rank < tree->count; rank++) {
        uint32_t node = tree->order[rank];
        if (state->declared[node].continue_target != CFG_NONE && state->nodes[node].latch == CFG_NONE)
            return false;
        if (state->declared[node].is_switch && !check_case_order(state, node))
            return false;
    }
    return !has_stray_cycle(state) && follows_dominators(memory, state->graph);
}

/* A quick rejection for a graph without merge instructions: the first conditional branch after the entry has none. */
static bool starts_undeclared(const cfg_graph *graph, const cfg_merge_info *declared)
{
    for (uint32_t node = 0, steps = 0; steps < graph->count && declared[node].merge == CFG_NONE; steps++) {
        const uint32_t *next = cfg_list(&graph->successors, node);
        if (cfg_length(&graph->successors, node) != 1)
            return cfg_length(&graph->successors, node) && next[0] != next[1];
        node = next[0];
    }
    return false;
}

bool cfg_is_structured(arena *memory, const cfg_graph *graph, const cfg_merge_info *declared, uint32_t max_depth)
{
    if (starts_undeclared(graph, declared))
        return false;
    arena *scratch = arena_create_child(memory);
    checker state = {graph, declared, .nodes = arena_new_array(scratch, facts, graph->count)};
    scope function = {SCOPE_BODY, CFG_NONE, CFG_NONE, CFG_NONE, CFG_NONE};
    for (uint32_t node = 0; node < graph->count; node++)
        state.nodes[node] = (facts){function, CFG_NONE, CFG_NONE, CFG_NONE};
    bool is_structured = check(scratch, &state, max_depth);
    arena_destroy(scratch);
    return is_structured;
}
