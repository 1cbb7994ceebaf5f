/* `needed` and `ahead` are backward data-flow problems. A thread gives nothing from beyond a barrier, which cannot open
 * while another thread waits before it. Nor can a lane pass a collective of the whole warp while another lane spins,
 * which is enough where warps are not coupled. */
#include "warp/analysis/waits.h"

#include "ir/collective.h"
#include "warp/analysis/member_masks.h"

/* Each kind of collective has an event for each class of masks. Constants of different classes never meet. The first
 * few constants get a class each, and the others share the last. Any other mask may be of every class. */
enum {
    FIRST_WARP_EVENT = 2,
    MASK_CLASSES = 7
};

typedef struct finder {
    arena *memory;
    waits found;
    ir_value constants[MASK_CLASSES - 1];
    event_set *gives; /* For each position: what its own block gives, */
    event_set *keeps; /* and what may still be given after it. */
} finder;

static unsigned kind_of_collective(const ir_instruction *collective)
{
    static const uint8_t kinds[] = {[IR_WARP_BARRIER] = 0, [IR_BALLOT] = 1, [IR_MATCH] = 2, [IR_WARP_REDUCE] = 3};
    return collective->op == IR_SHUFFLE ? 4U + collective->mode.kind : kinds[collective->op];
}

static event_set classes_of_mask(finder *state, ir_value mask)
{
    if (!ir_is_constant(state->found.analysis->function, mask))
        return (1U << MASK_CLASSES) - 1;
    unsigned index = 0;
    while (index < COUNT_OF(state->constants) && state->constants[index] && state->constants[index] != mask)
        index++;
    if (index < COUNT_OF(state->constants))
        state->constants[index] = mask;
    return 1U << index;
}

/* A collective both needs and gives these. */
static event_set events_of_collective(finder *state, ir_value value)
{
    const uniformity_analysis *analysis = state->found.analysis;
    const ir_instruction *instruction = ir_at(analysis->function, value);
    ir_value mask = member_mask_of(analysis->function, value);
    if (!mask || !state->found.rules.awaits_lanes || mask_kind_of(analysis, value) == MASK_OF_ACTIVE_LANES)
        return ir_op_is_block_barrier(instruction->op) ? EVENT_BARRIER : 0;
    return classes_of_mask(state, mask) << (FIRST_WARP_EVENT + kind_of_collective(instruction) * MASK_CLASSES);
}

bool may_end_poll(const waits *found, const ir_instruction *instruction)
{
    if (instruction->op == IR_TRAP)
        return found->polls->spaces && !(instruction->mode.flags & IR_NEVER_POLLS);
    return writes_memory(instruction) && spaces_in_common(instruction) & found->polls->spaces;
}

static void add_site(finder *state, ir_value value, event_set needs)
{
    if (needs)
        array_push(state->memory, &state->found.sites, (wait_site){value, needs});
}

static void scan_block(finder *state, uint32_t position)
{
    const waits *found = &state->found;
    const ir_function *function = found->analysis->function;
    const linear_order *order = &found->analysis->order;
    ir_block block = order->block_at[position];
    if (found->rules.region_needs)
        add_site(state, ir_terminator(function, block), found->rules.region_needs[block]);
    ir_value poll = order->forest.is_header[block] ? found->polls->of_loop[order->loop_at[position]] : IR_NO_VALUE;
    if (poll && (found->rules.awaits_lanes || found->rules.couples_warps || ir_has_effect(function, poll, IR_WRITES)))
        add_site(state, poll, EVENT_WRITE);
    event_set *keeps = &state->keeps[position];
    ir_for_each_instruction (function, block, value) {
        if (may_end_poll(found, ir_at(function, value)))
            state->gives[position] |= EVENT_WRITE & *keeps;
        if (!ir_has_effect(function, value, IR_COLLECTIVE))
            continue;
        event_set events = events_of_collective(state, value);
        add_site(state, value, events);
        state->gives[position] |= events & *keeps;
        if (events == EVENT_BARRIER)
            *keeps = 0;
        else if (!found->rules.couples_warps && names_whole_warp(function, value))
            *keeps &= ~EVENT_WRITE;
    }
}

static bool flow_backward(finder *state, uint32_t position)
{
    waits *found = &state->found;
    const linear_order *order = &found->analysis->order;
    event_set needed = 0;
    event_set ahead = 0;
    if (order->block_at[position] == IR_NO_BLOCK) {
        needed = found->needed[order->loop_start[order->loop_at[position]]];
        ahead = found->ahead[order->loop_start[order->loop_at[position]]];
    } else {
        cfg_for_each (&found->analysis->joins.flow.successors, position, next) {
            needed |= found->needed[*next];
            ahead |= found->ahead[*next];
        }
    }
    for_each_site (found, position, position + 1, site)
        needed |= site->needs;
    ahead = state->gives[position] | (ahead & state->keeps[position]);
    bool changed = needed != found->needed[position] || ahead != found->ahead[position];
    found->needed[position] = needed;
    found->ahead[position] = ahead;
    return changed;
}

waits waits_find(arena *memory, const uniformity_analysis *analysis, const polls *found, wait_rules rules)
{
    uint32_t count = analysis->order.count;
    finder state = {memory,
                    {analysis, found, rules, .first_site = cfg_filled(memory, count + 1, 0),
                     .needed = arena_new_array(memory, event_set, count),
                     .ahead = arena_new_array(memory, event_set, count)},
                    .gives = arena_new_array(memory, event_set, count),
                    .keeps = arena_new_array(memory, event_set, count)};
    array_reserve(memory, &state.found.sites, 1);
    for (uint32_t position = 0; position < count; position++) {
        state.keeps[position] = ~UINT64_C(0);
        if (analysis->order.block_at[position] != IR_NO_BLOCK)
            scan_block(&state, position);
        state.found.first_site[position + 1] = state.found.sites.count;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t position = count; position--;)
            changed |= flow_backward(&state, position);
    }
    return state.found;
}
