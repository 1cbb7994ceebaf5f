/* For each branch that is not uniform, this labels the positions up to its reconvergence point, as a divergence
 * analysis does to find join points. Each successor propagates a label of its own along the linear order, and a
 * position that two different labels reach starts a new one. Threads with the same label run together in lockstep. So
 * two collectives that could synchronize with each other, but have different labels, are split. */
#include "warp/analysis/split_collectives.h"

#include "ir/collective.h"
#include "support/bits.h"
#include "warp/analysis/path_conditions.h"
#include "warp/analysis/thread_alias.h"

enum {
    MAX_SITES_AHEAD = 64 /* How many collectives past a reconvergence point has_counterpart() examines. */
};

/* A collective can synchronize only with others of its family (PTX ISA: "with the same qualifiers"). */
typedef enum family {
    FAMILY_BARRIER,
    FAMILY_WARP_BARRIER,
    FAMILY_BALLOT,
    FAMILY_MATCH,
    FAMILY_REDUCE,
    FAMILY_SHUFFLE, /* Plus its ir_shuffle. */
    FAMILY_COUNT = FAMILY_SHUFFLE + IR_SHUFFLE_DOWN + 1
} family;

/* A collective instruction that waits for other threads. */
typedef struct site {
    ir_value value;
    family family;
    ir_value mask; /* Its member mask, or IR_NO_VALUE for a barrier of the thread block. */
    uint32_t label;
} site;

typedef ARRAY(site) site_array;

typedef struct finder {
    arena *memory;
    const uniformity_analysis *analysis;
    bool trusts_bounds;
    site_array sites;     /* In the linear order. */
    uint32_t *first_site; /* For each position, and one past the last: an index into `sites`. */
    /* For each position, a bit for each family that a thread can reach from there without first passing a barrier. */
    uint32_t *reachable_families;
    uint32_t *labels;      /* For each position. A label is the position at which it started. */
    uint32_t *labelled_by; /* For each position: the branch that its label comes from. */
    /* The sites seen so far under the current branch: for each family, one for each distinct member mask. */
    site_array seen[FAMILY_COUNT];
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
    /* A member mask that __activemask() gave in the same block names only lanes that are here already, so such a
     * collective waits for nobody. */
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
        return state->reachable_families[order->loop_start[order->loop_at[position]]];
    uint32_t families = 0;
    for (uint32_t i = state->first_site[position]; i < state->first_site[position + 1]; i++) {
        families |= 1U << state->sites.items[i].family;
        if (state->sites.items[i].family == FAMILY_BARRIER)
            return families;
    }
    cfg_for_each (&state->analysis->joins.flow.successors, position, next)
        families |= state->reachable_families[*next];
    return families;
}

static void find_reachable_families(const finder *state)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t position = state->analysis->order.count; position--;) {
            uint32_t families = families_ahead(state, position);
            changed |= families != state->reachable_families[position];
            state->reachable_families[position] = families;
        }
    }
}

/* Whether the current branch can separate a site's participants. A branch that is uniform in each warp can do that only
 * to a barrier of the thread block. */
static bool is_at_risk(const finder *state, const site *candidate)
{
    return candidate->family == FAMILY_BARRIER || state->analysis->branches[state->found.branch].level == DIVERGENT;
}

/* Two collectives whose member masks are different constants never synchronize with each other. */
static bool masks_differ(const finder *state, const site *a, const site *b)
{
    const ir_function *function = state->analysis->function;
    return a->mask != b->mask && ir_is_constant(function, a->mask) && ir_is_constant(function, b->mask);
}

/* Reports a split if an earlier site could synchronize with `arrival`, but has another label. */
static void check_site(finder *state, site arrival)
{
    site_array *seen = &state->seen[arrival.family];
    bool is_new = true;
    array_for_each (seen, earlier) {
        if (masks_differ(state, earlier, &arrival))
            continue;
        if (earlier->label != arrival.label && !state->found.first) {
            state->found.first = earlier->value;
            state->found.second = arrival.value;
        }
        is_new &= earlier->mask != arrival.mask && ir_is_constant(state->analysis->function, earlier->mask);
    }
    if (is_new)
        array_push(state->memory, seen, arrival);
}

static void check_sites(finder *state, uint32_t first, uint32_t end, uint32_t label)
{
    for (uint32_t i = state->first_site[first]; i < state->first_site[end]; i++) {
        site arrival = state->sites.items[i];
        arrival.label = label;
        if (is_at_risk(state, &arrival))
            check_site(state, arrival);
    }
}

/* Propagates a label to a position. Returns true if a different label was there, so that the position starts its
 * own. */
static bool propagate_label(const finder *state, uint32_t position, uint32_t label)
{
    bool merges = state->labelled_by[position] == state->found.branch && state->labels[position] != label;
    state->labelled_by[position] = state->found.branch;
    state->labels[position] = merges ? position : label;
    return merges;
}

/* Looks for the first pattern, and leaves the labels for search_after_join(). */
static void search_before_join(finder *state, uint32_t branch)
{
    const linear_order *order = &state->analysis->order;
    const joins *joined = &state->analysis->joins;
    for (family each = 0; each < FAMILY_COUNT; each++)
        state->seen[each].count = 0;
    cfg_for_each (&joined->flow.successors, branch, next)
        propagate_label(state, *next, *next);
    /* The search ends early only where labels really merge. If one side of the branch just exits, they never do, and
     * the other side is searched to its end. */
    uint32_t end = joined->including_exits[branch];
    for (uint32_t position = branch + 1; position < end && !state->found.first; position++) {
        if (state->labelled_by[position] != branch)
            continue;
        uint32_t label = state->labels[position];
        /* Threads that reach the end of a loop around the branch go on to the sites at the top of that loop. */
        uint32_t start = order->loop_start[order->loop_at[position]];
        if (order->block_at[position] != IR_NO_BLOCK)
            check_sites(state, position, position + 1, label);
        else if (start <= branch)
            check_sites(state, start, branch + 1, label);
        cfg_for_each (&joined->flow.successors, position, next) {
            if (propagate_label(state, *next, label) && *next == joined->ignoring_exits[branch])
                end = *next;
        }
    }
}

static ir_block block_of(const finder *state, const site *which)
{
    return ir_at(state->analysis->function, which->value)->block;
}

/* The condition on the side of the current branch that leads to a site. It is empty if no one side dominates the
 * site. */
static path_condition condition_before(const finder *state, const site *candidate)
{
    const linear_order *order = &state->analysis->order;
    for (ir_block block = block_of(state, candidate); order->position[block] > state->found.branch;
         block = order->dominators.parent[block]) {
        if (order->position[order->dominators.parent[block]] == state->found.branch)
            return path_condition_of(state->analysis->function, &order->forest, block);
    }
    return (path_condition){0};
}

/* Whether a matching collective follows the reconvergence point, under a condition that contradicts this site's. The
 * threads that skipped this site are then the ones that reach it:
 *
 *     @p  shfl.sync.idx.b32 a, x, 0, 31, mask;
 *     @!p shfl.sync.idx.b32 b, y, 0, 31, mask;
 */
static bool has_counterpart(const finder *state, const site *candidate, uint32_t join)
{
    const uniformity_analysis *analysis = state->analysis;
    path_condition own = condition_before(state, candidate);
    uint32_t end = (uint32_t)min_u64(state->sites.count, state->first_site[join] + MAX_SITES_AHEAD);
    for (uint32_t i = state->first_site[join]; own.count && i < end; i++) {
        const site *later = &state->sites.items[i];
        if (later->family != candidate->family || !values_are_same(analysis->function, later->mask, candidate->mask))
            continue;
        for (ir_block block = block_of(state, later); analysis->order.position[block] > join;
             block = analysis->order.dominators.parent[block]) {
            path_condition other = path_condition_of(analysis->function, &analysis->order.forest, block);
            if (path_conditions_conflict(analysis->function, &own, &other))
                return true;
        }
    }
    return false;
}

/* Guesses whether a site waits for the threads that skipped it. It is assumed not to in two cases, unless it has a
 * counterpart. One is a member mask other than the constant full mask, which usually names just the lanes that come.
 * The other is a bounds test, a branch that depends only on the thread's index and on inputs that all lanes share,
 * whose failing threads are assumed to take no part in the collective:
 *
 *     if (threadIdx.x < n)
 *         x = __shfl_down_sync(~0, x, 1);
 */
static bool is_suspect(const finder *state, const site *candidate, uint32_t join)
{
    const ir_function *function = state->analysis->function;
    const ir_instruction *mask = ir_at(function, candidate->mask);
    bool is_partial = candidate->mask && (mask->op != IR_CONSTANT || mask->immediate != IR_FULL_WARP);
    /* PTX requires all threads to agree on the conditions around an aligned barrier, so a bounds test around one is
     * trusted on every target. */
    bool is_aligned = !candidate->mask && ir_at(function, candidate->value)->mode.kind == IR_BARRIER_ALIGNED;
    bool tests_bounds = state->analysis->branches[state->found.branch].sources == FROM_UNIFORM_INPUT;
    bool is_trusted = is_partial || (tests_bounds && (is_aligned || state->trusts_bounds));
    return is_at_risk(state, candidate) && (!is_trusted || has_counterpart(state, candidate, join));
}

/* Looks for the second pattern: a suspect site between the branch and its reconvergence point `join`, whose family can
 * also be reached from `join`. That range may hold blocks that the branch does not lead to, which have no label and are
 * skipped. If the branch leaves loops, `first` to `last` is the outermost of them, all of which counts as reached:
 *
 *     for (i = lane; i < 40; i += 32)
 *         __syncwarp();    // lanes 0 to 7 come here a second time
 *     __syncwarp();        // while the others wait here
 */
static void search_after_join(finder *state, uint32_t first, uint32_t last, uint32_t join)
{
    const uniformity_analysis *analysis = state->analysis;
    for (uint32_t i = state->first_site[first]; i < state->first_site[join] && !state->found.first; i++) {
        const site *candidate = &state->sites.items[i];
        uint32_t position = analysis->order.position[block_of(state, candidate)];
        bool is_reached = position <= last || state->labelled_by[position] == state->found.branch;
        if (is_reached && state->reachable_families[join] >> candidate->family & 1 &&
            is_suspect(state, candidate, join))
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
                    .reachable_families = cfg_filled(memory, count, 0),
                    .labels = cfg_filled(memory, count, CFG_NONE),
                    .labelled_by = cfg_filled(memory, count, CFG_NONE)};
    list_sites(&state);
    find_reachable_families(&state);
    for (uint32_t branch = 0; branch < count && !state.found.first; branch++)
        search_branch(&state, branch);
    return state.found;
}
