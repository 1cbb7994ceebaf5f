/* From each divergent branch, every successor hands its own label down the linear order, and a position that two labels
 * reach starts a new one. Threads with one label run together. So two collectives that can meet each other must have
 * the same label. */
#include "warp/analysis/split_collectives.h"

#include "ir/collective.h"
#include "support/bits.h"
#include "warp/analysis/path_conditions.h"
#include "warp/analysis/thread_alias.h"

enum {
    MAX_SITES_AHEAD = 64 /* Of a join, among which a counterpart is sought. */
};

/* Collectives meet only within a family (PTX ISA: "with the same qualifiers"). */
typedef enum family {
    FAMILY_BARRIER,
    FAMILY_WARP_BARRIER,
    FAMILY_BALLOT,
    FAMILY_MATCH,
    FAMILY_REDUCE,
    FAMILY_SHUFFLE, /* Plus its ir_shuffle. */
    FAMILY_COUNT = FAMILY_SHUFFLE + IR_SHUFFLE_DOWN + 1
} family;

typedef struct site {
    ir_value value;
    family family;
    ir_value mask; /* Of its members; IR_NO_VALUE for a barrier. */
    uint32_t label;
} site;

typedef ARRAY(site) site_array;

typedef struct finder {
    arena *memory;
    const uniformity_analysis *analysis;
    bool trusts_bounds;
    site_array sites;     /* In the linear order. */
    uint32_t *first_site; /* For each position, and one past the last. */
    uint32_t *next_up; /* For each position: the families that a thread can reach from there with no barrier between. */
    uint32_t *labels;  /* For each position. A label is the position at which it started. */
    uint32_t *labelled_by; /* For each position: the branch that its label comes from. */
    /* Of the branch in hand: the first sites of each family that differ in their masks. */
    site_array met[FAMILY_COUNT];
    split_collective found;
} finder;

static family family_of(const ir_instruction *instruction)
{
    switch (instruction->op) {
    case IR_WARP_BARRIER:
        return FAMILY_WARP_BARRIER;
    case IR_BALLOT:
        return FAMILY_BALLOT;
    case IR_MATCH:
        return FAMILY_MATCH;
    case IR_WARP_REDUCE:
        return FAMILY_REDUCE;
    case IR_SHUFFLE:
        return FAMILY_SHUFFLE + instruction->mode.kind;
    default:
        return ir_op_is_block_barrier(instruction->op) ? FAMILY_BARRIER : FAMILY_COUNT;
    }
}

static void add_site(finder *state, ir_value value)
{
    const ir_function *function = state->analysis->function;
    const ir_instruction *instruction = ir_at(function, value);
    site added = {value, family_of(instruction)};
    if (added.family == FAMILY_COUNT)
        return;
    if (added.family != FAMILY_BARRIER)
        added.mask = ir_operand(function, value, instruction->operand_count - 1);
    /* Lanes that were just found to be together wait for nobody else. */
    const ir_instruction *mask = ir_at(function, added.mask);
    if (mask->op != IR_ACTIVE_MASK || mask->block != instruction->block)
        array_push(state->memory, &state->sites, added);
}

static void list_sites(finder *state)
{
    const linear_order *order = &state->analysis->order;
    for (uint32_t position = 0; position < order->count; position++) {
        if (order->block_at[position] != IR_NO_BLOCK) {
            ir_for_each_instruction (state->analysis->function, order->block_at[position], value)
                add_site(state, value);
        }
        state->first_site[position + 1] = state->sites.count;
    }
}

static uint32_t families_ahead(const finder *state, uint32_t position)
{
    const linear_order *order = &state->analysis->order;
    if (order->block_at[position] == IR_NO_BLOCK)
        return state->next_up[order->loop_start[order->loop_at[position]]];
    uint32_t families = 0;
    for (uint32_t i = state->first_site[position]; i < state->first_site[position + 1]; i++) {
        families |= 1U << state->sites.items[i].family;
        if (state->sites.items[i].family == FAMILY_BARRIER)
            return families;
    }
    cfg_for_each (&state->analysis->joins.flow.successors, position, next)
        families |= state->next_up[*next];
    return families;
}

static void find_next_up(const finder *state)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t position = state->analysis->order.count; position--;) {
            uint32_t families = families_ahead(state, position);
            changed |= families != state->next_up[position];
            state->next_up[position] = families;
        }
    }
}

static bool is_at_risk(const finder *state, const site *candidate)
{
    return candidate->family == FAMILY_BARRIER || state->analysis->branches[state->found.branch].level == DIVERGENT;
}

static bool masks_differ(const finder *state, const site *a, const site *b)
{
    const ir_function *function = state->analysis->function;
    return a->mask != b->mask && ir_is_constant(function, a->mask) && ir_is_constant(function, b->mask);
}

static void meet(finder *state, site arrival)
{
    site_array *met = &state->met[arrival.family];
    bool is_new = true;
    array_for_each (met, earlier) {
        if (masks_differ(state, earlier, &arrival))
            continue;
        if (earlier->label != arrival.label && !state->found.first) {
            state->found.first = earlier->value;
            state->found.second = arrival.value;
        }
        is_new &= earlier->mask != arrival.mask && ir_is_constant(state->analysis->function, earlier->mask);
    }
    if (is_new)
        array_push(state->memory, met, arrival);
}

static void meet_sites(finder *state, uint32_t first, uint32_t end, uint32_t label)
{
    for (uint32_t i = state->first_site[first]; i < state->first_site[end]; i++) {
        site arrival = state->sites.items[i];
        arrival.label = label;
        if (is_at_risk(state, &arrival))
            meet(state, arrival);
    }
}

/* Returns whether the position starts a new label because others meet there. */
static bool hand_down(const finder *state, uint32_t position, uint32_t label)
{
    bool merges = state->labelled_by[position] == state->found.branch && state->labels[position] != label;
    state->labelled_by[position] = state->found.branch;
    state->labels[position] = merges ? position : label;
    return merges;
}

static void search_before_join(finder *state, uint32_t branch)
{
    const linear_order *order = &state->analysis->order;
    const joins *joined = &state->analysis->joins;
    for (family each = 0; each < FAMILY_COUNT; each++)
        state->met[each].count = 0;
    cfg_for_each (&joined->flow.successors, branch, next)
        hand_down(state, *next, *next);
    /* Where one side only exits, the other is searched to its end. */
    uint32_t end = joined->including_exits[branch];
    for (uint32_t position = branch + 1; position < end && !state->found.first; position++) {
        if (state->labelled_by[position] != branch)
            continue;
        uint32_t label = state->labels[position];
        uint32_t start = order->loop_start[order->loop_at[position]];
        if (order->block_at[position] != IR_NO_BLOCK)
            meet_sites(state, position, position + 1, label);
        else if (start <= branch)
            meet_sites(state, start, branch + 1, label);
        cfg_for_each (&joined->flow.successors, position, next) {
            if (hand_down(state, *next, label) && *next == joined->ignoring_exits[branch])
                end = *next;
        }
    }
}

static ir_block block_of(const finder *state, const site *which)
{
    return ir_at(state->analysis->function, which->value)->block;
}

/* What the branch in hand has found of the threads that come to a site. */
static guard guard_before(const finder *state, const site *candidate)
{
    const linear_order *order = &state->analysis->order;
    for (ir_block block = block_of(state, candidate); order->position[block] > state->found.branch;
         block = order->dominators.parent[block]) {
        if (order->position[order->dominators.parent[block]] == state->found.branch)
            return guard_of(state->analysis->function, &order->forest, block);
    }
    return (guard){0};
}

/* Whether just those threads that missed a site come to its like after the join, as in `@p shfl` and `@!p shfl`. */
static bool has_counterpart(const finder *state, const site *candidate, uint32_t join)
{
    const uniformity_analysis *analysis = state->analysis;
    guard own = guard_before(state, candidate);
    uint32_t end = (uint32_t)min_u64(state->sites.count, state->first_site[join] + MAX_SITES_AHEAD);
    for (uint32_t i = state->first_site[join]; own.count && i < end; i++) {
        const site *later = &state->sites.items[i];
        if (later->family != candidate->family || !values_are_same(analysis->function, later->mask, candidate->mask))
            continue;
        for (ir_block block = block_of(state, later); analysis->order.position[block] > join;
             block = analysis->order.dominators.parent[block]) {
            guard other = guard_of(analysis->function, &analysis->order.forest, block);
            if (guards_exclude_each_other(analysis->function, &own, &other))
                return true;
        }
    }
    return false;
}

static bool is_suspect(const finder *state, const site *candidate, uint32_t join)
{
    const ir_function *function = state->analysis->function;
    /* A mask short of the warp usually names just the lanes that come. */
    const ir_instruction *mask = ir_at(function, candidate->mask);
    bool is_partial = candidate->mask && (mask->op != IR_CONSTANT || mask->immediate != IR_FULL_WARP);
    /* PTX promises that all threads agree on the conditions around an aligned barrier. */
    bool is_aligned = !candidate->mask && ir_at(function, candidate->value)->mode.kind == IR_BARRIER_ALIGNED;
    bool tests_bounds = state->analysis->branches[state->found.branch].sources == FROM_UNIFORM_INPUT;
    bool is_trusted = is_partial || (tests_bounds && (is_aligned || state->trusts_bounds));
    return is_at_risk(state, candidate) && (!is_trusted || has_counterpart(state, candidate, join));
}

/* Between a branch and its join the order may hold blocks that the branch does not lead to. They have no label. All
 * from `first` to `last` are reached: that is the outermost loop that the branch leaves, if it leaves one. */
static void search_after_join(finder *state, uint32_t first, uint32_t last, uint32_t join)
{
    const uniformity_analysis *analysis = state->analysis;
    for (uint32_t i = state->first_site[first]; i < state->first_site[join] && !state->found.first; i++) {
        const site *candidate = &state->sites.items[i];
        uint32_t position = analysis->order.position[block_of(state, candidate)];
        bool is_reached = position <= last || state->labelled_by[position] == state->found.branch;
        if (is_reached && state->next_up[join] >> candidate->family & 1 && is_suspect(state, candidate, join))
            state->found.first = candidate->value;
    }
}

static void search_branch(finder *state, uint32_t branch)
{
    const linear_order *order = &state->analysis->order;
    value_facts choice = state->analysis->branches[branch];
    uint32_t join = state->analysis->joins.ignoring_exits[branch];
    if (choice.level == UNIFORM_IN_BLOCK || join == CFG_NONE)
        return;
    uint32_t first = branch + 1;
    uint32_t last = branch;
    for (uint32_t loop = order->loop_at[branch]; join > order->loop_end[loop]; loop = linear_outer_loop(order, loop)) {
        first = order->loop_start[loop];
        last = order->loop_end[loop];
    }
    if (state->first_site[first] == state->first_site[join])
        return;
    state->found.branch = branch;
    search_before_join(state, branch);
    search_after_join(state, first, last, join);
}

split_collective find_split_collective(arena *memory, const uniformity_analysis *analysis, bool trusts_bounds)
{
    uint32_t count = analysis->order.count;
    finder state = {memory,
                    analysis,
                    trusts_bounds,
                    .first_site = cfg_filled(memory, count + 1, 0),
                    .next_up = cfg_filled(memory, count, 0),
                    .labels = cfg_filled(memory, count, CFG_NONE),
                    .labelled_by = cfg_filled(memory, count, CFG_NONE)};
    list_sites(&state);
    find_next_up(&state);
    for (uint32_t branch = 0; branch < count && !state.found.first; branch++)
        search_branch(&state, branch);
    return state.found;
}
