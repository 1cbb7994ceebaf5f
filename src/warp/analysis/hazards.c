/* For each branch that is not uniform, this walks the linear order until the threads that may yet wait are together
 * again. Each position on the way is labelled with the side that leads to it, or as MIXED if several do. While threads
 * are at a position of one side, those of the others are held. The order in which a driver runs the sides is not
 * known, so that includes the sides that come first. */
#include "warp/analysis/hazards.h"

#include "ir/collective.h"
#include "support/bits.h"
#include "warp/analysis/member_masks.h"

#define MIXED CFG_NONE

typedef struct finder {
    arena *memory;
    const waits *waits;
    const uniformity_analysis *analysis;
    hazard_array found;
    uint32_t *labels;      /* For each position: the position at which its side starts, or MIXED. */
    uint32_t *labelled_by; /* For each position: the branch that its label is from. */
    bool *leads_on;        /* For each position: scratch for given_by_strays(). */
    /* The rest is about the branch in hand. */
    hazard draft;
    uint32_t waiter_label;
    uint32_t pending;       /* The positions that have a label, and have not been visited. */
    event_set visible;      /* The events whose givers it can hold back. */
    event_set given;        /* What any side can give, */
    event_set given_by_two; /* and what more than one can. */
} finder;

static bool has_label(const finder *state, uint32_t position)
{
    return state->labelled_by[position] == state->draft.branch;
}

/* Threads that can reach no site matter only as givers, so they are not followed. */
static void propagate(finder *state, uint32_t position, uint32_t label)
{
    if (!(state->waits->needed[position] & state->visible))
        return;
    bool is_new = !has_label(state, position);
    state->labels[position] = is_new || state->labels[position] == label ? label : MIXED;
    state->labelled_by[position] = state->draft.branch;
    state->pending += is_new;
}

static event_set given_by_others(const finder *state, uint32_t label)
{
    return label == MIXED ? state->given : state->given_by_two | (state->given & ~state->waits->ahead[label]);
}

/* What the threads can give that took a way which does not lead to `join`. */
static event_set given_by_strays(const finder *state, uint32_t join)
{
    event_set given = 0;
    state->leads_on[join] = true;
    for (uint32_t position = join; position-- > state->draft.branch;) {
        event_set astray = 0;
        state->leads_on[position] = false;
        if (position != state->draft.branch && !has_label(state, position))
            continue;
        cfg_for_each (&state->analysis->joins.flow.successors, position, next) {
            bool leads_on = *next <= join && state->leads_on[*next];
            state->leads_on[position] |= leads_on;
            astray |= leads_on ? 0 : state->waits->ahead[*next];
        }
        given |= state->leads_on[position] ? astray : 0;
    }
    return given;
}

/* The index of the branch's successor that starts a side, or CFG_NONE. */
static uint32_t successor_of(const finder *state, uint32_t label)
{
    const linear_order *order = &state->analysis->order;
    ir_block block = order->block_at[state->draft.branch];
    for (uint32_t i = 0; i < ir_block_at(state->analysis->function, block)->successors.count && i < 2; i++) {
        if (linear_target(order, block, ir_successor(state->analysis->function, block, i)) == label)
            return i;
    }
    return CFG_NONE;
}

static bool omits_held_lanes(const finder *state, const wait_site *site, uint32_t since, uint32_t label)
{
    const uniformity_analysis *analysis = state->analysis;
    bool repeats = since <= state->draft.branch;
    return member_mask_of(analysis->function, site->value) &&
           mask_omits_held_lanes(analysis, site->value, since, analysis->order.block_at[state->draft.branch],
                                 repeats ? CFG_NONE : successor_of(state, label));
}

static bool are_alike(const ir_function *function, ir_value a, ir_value b)
{
    return ir_has_effect(function, a, IR_COLLECTIVE) && ir_op_of(function, a) == ir_op_of(function, b) &&
           ir_at(function, a)->mode.kind == ir_at(function, b)->mode.kind &&
           member_mask_of(function, a) == member_mask_of(function, b);
}

/* Threads that reach the end of a loop around the branch go on to all the sites of that loop. */
static void check_sites(finder *state, uint32_t position, event_set held)
{
    const linear_order *order = &state->analysis->order;
    hazard *draft = &state->draft;
    uint32_t label = state->labels[position];
    uint32_t first = position;
    if (order->block_at[position] == IR_NO_BLOCK && order->loop_start[order->loop_at[position]] <= draft->branch)
        first = order->loop_start[order->loop_at[position]];
    for_each_site (state->waits, first, position + 1, site) {
        if (!(site->needs & state->visible))
            continue;
        draft->first = (uint32_t)min_u64(draft->first, first);
        draft->last = position;
        if (!(site->needs & held) || omits_held_lanes(state, site, (uint32_t)min_u64(first, draft->branch + 1), label))
            continue;
        draft->needs |= site->needs & state->visible;
        if (!draft->waiter) {
            draft->waiter = site->value;
            state->waiter_label = label;
        } else if (!draft->partner && label != state->waiter_label &&
                   are_alike(state->analysis->function, draft->waiter, site->value)) {
            draft->partner = site->value;
        }
    }
}

static void start_sides(finder *state, uint32_t branch)
{
    state->draft = (hazard){branch, branch, .branch = branch};
    state->pending = 0;
    state->given = state->given_by_two = 0;
    cfg_for_each (&state->analysis->joins.flow.successors, branch, side) {
        if (has_label(state, *side))
            continue;
        event_set given = state->waits->ahead[*side] & state->visible;
        state->given_by_two |= state->given & given;
        state->given |= given;
        propagate(state, *side, *side);
    }
}

/* Once only one position is pending, the threads that are held stay the same to the end. A branch that is uniform in
 * each warp holds back only other warps. */
static void examine_branch(finder *state, uint32_t branch)
{
    const waits *found = state->waits;
    uniformity level = state->analysis->branches[branch].level;
    state->visible = level == DIVERGENT ? ~UINT64_C(0) : EVENT_BARRIER | (found->rules.couples_warps ? EVENT_WRITE : 0);
    if (level == UNIFORM_IN_BLOCK)
        return;
    start_sides(state, branch);
    bool has_rejoined = false;
    event_set held = 0;
    for (uint32_t position = branch + 1; state->pending; position++) {
        if (!has_label(state, position))
            continue;
        uint32_t label = state->labels[position];
        if (!has_rejoined) {
            has_rejoined = state->pending == 1;
            held = has_rejoined && label == MIXED ? given_by_strays(state, position) : given_by_others(state, label);
            held &= state->visible;
        }
        if (has_rejoined && state->pending == 1 && !(found->needed[position] & held))
            break;
        state->pending--;
        check_sites(state, position, held);
        cfg_for_each (&state->analysis->joins.flow.successors, position, next)
            propagate(state, *next, label);
    }
    if (state->draft.needs)
        array_push(state->memory, &state->found, state->draft);
}

/* Whether a lane that a collective names may be at the same instruction with another mask, and come later with this
 * one. It cannot if it has only one mask for all collectives of the kind. */
static bool may_change_masks(const finder *state, const wait_site *site)
{
    const uniformity_analysis *analysis = state->analysis;
    ir_value mask = member_mask_of(analysis->function, site->value);
    if (!mask || mask_kind_of(analysis, site->value) != MASK_ARBITRARY)
        return false;
    if (analysis->order.forest.innermost[ir_at(analysis->function, mask)->block] != CFG_NO_LOOP)
        return true;
    array_for_each (&state->waits->sites, other) {
        ir_value other_mask = member_mask_of(analysis->function, other->value);
        if (other->needs & site->needs && other_mask && other_mask != mask)
            return true;
    }
    return false;
}

/* Whether a thread may write on its way from the last barrier to a block. */
static bool follows_write(const finder *state, ir_block block)
{
    const ir_function *function = state->analysis->function;
    arena *scratch = arena_create_child(state->memory);
    bool *is_seen = arena_new_array(scratch, bool, function->blocks.count);
    u32_array pending = {0};
    bool writes = false;
    array_push(scratch, &pending, block);
    while (pending.count && !writes) {
        ir_block later = array_pop(&pending);
        cfg_for_each (&state->analysis->order.graph.predecessors, later, earlier) {
            ir_value value = is_seen[*earlier] ? IR_NO_VALUE : ir_terminator(function, *earlier);
            for (; value && ir_op_of(function, value) != IR_BARRIER; value = ir_at(function, value)->previous)
                writes |= may_end_poll(state->waits, ir_at(function, value));
            if (!value && !is_seen[*earlier])
                array_push(scratch, &pending, *earlier);
            is_seen[*earlier] = true;
        }
    }
    arena_destroy(scratch);
    return writes;
}

/* Where warps are serialised, a thread that spins holds back all that have not yet come to the loop, with no branch at
 * all. Collectives are barriers there, so one in each iteration lets those run. */
static bool may_run_alone(const finder *state, const wait_site *site, uint32_t position)
{
    const linear_order *order = &state->analysis->order;
    uint32_t loop = order->loop_at[position];
    if (!state->waits->rules.serializes_warps || site->value != state->waits->polls->of_loop[loop])
        return false;
    for (uint32_t inside = position; inside < order->loop_end[loop]; inside++) {
        ir_block block = order->block_at[inside];
        if (block != IR_NO_BLOCK && ir_block_has_collective(state->analysis->function, block, false) &&
            linear_runs_in_each_iteration(order, loop, block))
            return false;
    }
    return follows_write(state, order->block_at[position]);
}

hazard_array hazards_find(arena *memory, const waits *found)
{
    uint32_t count = found->analysis->order.count;
    finder state = {memory,
                    found,
                    found->analysis,
                    .labels = cfg_filled(memory, count, MIXED),
                    .labelled_by = cfg_filled(memory, count, CFG_NONE),
                    .leads_on = arena_new_array(memory, bool, count)};
    for (uint32_t position = 0; position < count; position++) {
        for_each_site (found, position, position + 1, site) {
            if (may_change_masks(&state, site) || may_run_alone(&state, site, position))
                array_push(memory, &state.found,
                           (hazard){position, position, site->needs, site->value, .branch = position});
        }
        examine_branch(&state, position);
    }
    return state.found;
}
