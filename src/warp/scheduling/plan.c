/* Makes a kernel one that lockstep can run. Most are already, which the analyses prove by finding no hazard
 * (analysis/hazards.h). Two like collectives on the sides of a branch are merged into one (merge.c). Each hazard that
 * is left gets a scheduled region (region.c).
 *
 * The proofs assume that the rest of the kernel runs in lockstep, which a region does not. Its threads may get
 * different results from what looked uniform, and it waits for threads in its turn. So the analyses run again with the
 * regions taken into account, until those stop growing. */
#include "warp/scheduling/scheduling.h"

#include "ir/collective.h"
#include "ir/counted_loop.h"
#include "ir/ssa.h"
#include "ir/structurize.h"
#include "warp/analysis/member_masks.h"
#include "warp/analysis/scheduled_regions.h"

enum {
    MAX_MERGES = 64, /* After each, the kernel is analysed again. */
    /* Past either of these, the whole kernel becomes one region. Each takes time in proportion to the kernel's size. */
    MAX_GROWTHS = 16,
    MAX_REGIONS = 128
};

typedef struct planner {
    warp_lowering *lowering;
    arena *memory; /* Of the latest analyses. */
    uniformity_analysis analysis;
    polls polls;
    uint8_t *floors; /* NULL, or for each value what the regions add to its level. */
    wait_rules rules;
} planner;

/* The analyses need a reducible graph. An irreducible one is made reducible by the structurizer, whose merge blocks are
 * then forgotten. In a reducible one, loops that share a header are separated, first by barriers and then by any
 * collective. */
static void prepare_graph(const warp_lowering *state)
{
    ir_function *function = state->function;
    ir_promote_variables(function);
    ir_sort_blocks(function);
    linear_order order = linear_order_find(state->scratch, function);
    if (!order.is_reducible) {
        ir_structurize(function, CFG_SPIRV_MAX_DEPTH);
        function->structured = false;
        ir_for_each_block (function, block)
            ir_block_at(function, block)->merge = ir_block_at(function, block)->continue_target = IR_NO_BLOCK;
        ir_sort_blocks(function);
        return;
    }
    if (nest_loops(state, &order, true))
        order = linear_order_find(state->scratch, function);
    nest_loops(state, &order, false);
}

static void add_entry_block(ir_function *function)
{
    ir_block rest;
    ir_builder builder = open_prologue(function, &rest);
    ir_build_jump(&builder, rest);
}

static bool is_weak_read(const ir_instruction *instruction)
{
    return reads_mutable_memory(instruction) && !ir_is_strong_read(instruction);
}

/* From a poll to the next barrier, warps may hold a lock in turn, and so read different values at one address. Returns
 * whether there is such a read. */
static bool raise_reads_after_polls(arena *memory, const uniformity_analysis *analysis, const polls *found,
                                    uint8_t *floors)
{
    const ir_function *function = analysis->function;
    const cfg_loops *forest = &analysis->order.forest;
    bool *is_reached = arena_new_array(memory, bool, function->blocks.count);
    u32_array pending = {0};
    for (uint32_t loop = 1; loop < forest->loops.count; loop++) {
        if (found->of_loop[loop])
            array_push(memory, &pending, ir_at(function, found->of_loop[loop])->block);
    }
    bool has_raised = false;
    for (uint32_t i = 0, polling = pending.count; i < pending.count; i++) {
        ir_value value = ir_block_at(function, pending.items[i])->first;
        for (; value && (i < polling || ir_op_of(function, value) != IR_BARRIER);
             value = ir_at(function, value)->next) {
            bool raises = is_weak_read(ir_at(function, value)) && analysis->values[value].level == UNIFORM_IN_BLOCK;
            floors[value] = raises && !floors[value] ? UNIFORM_IN_WARP : floors[value];
            has_raised |= raises;
        }
        cfg_for_each (&analysis->order.graph.successors, pending.items[i], next) {
            if (!value && !is_reached[*next])
                array_push(memory, &pending, *next);
            is_reached[*next] |= !value;
        }
    }
    return has_raised;
}

/* An entry block that branches first gets a new block in front of it, because goto_join.c needs an entry block outside
 * every masked region. */
static void analyze(planner *state)
{
    const warp_lowering *lowering = state->lowering;
    ir_function *function = lowering->function;
    if (ir_op_of(function, ir_terminator(function, IR_ENTRY_BLOCK)) != IR_JUMP)
        add_entry_block(function);
    state->analysis = uniformity_analyze(state->memory, function, lowering->shape, state->floors);
    state->polls = polls_find(state->memory, &state->analysis);
    if (!state->polls.spaces)
        return;
    uint8_t *floors = state->floors ? state->floors : arena_new_array(state->memory, uint8_t, function->value_count);
    if (raise_reads_after_polls(state->memory, &state->analysis, &state->polls, floors))
        state->analysis = uniformity_analyze(state->memory, function, lowering->shape, floors);
}

uniformity_analysis analyze_kernel(const warp_lowering *state, arena *memory)
{
    planner plan = {(warp_lowering *)state, memory};
    analyze(&plan);
    return plan.analysis;
}

static void analyze_again(planner *state)
{
    if (state->memory)
        arena_destroy(state->memory);
    state->memory = arena_create_child(state->lowering->scratch);
    analyze(state);
}

static bool is_barrier(const ir_instruction *instruction)
{
    return instruction->op == IR_BARRIER;
}

/* Warps run independently only if each is a subgroup of its own, and only where no masked region adds barriers. */
static bool couples_warps(const planner *state)
{
    const warp_lowering *lowering = state->lowering;
    if (lowering->mode != WARP_AS_SUBGROUP)
        return true;
    return state->polls.spaces && ir_has_any(lowering->function, is_barrier) &&
           (may_need_padding(lowering, WARP_SIZE) || masked_regions_find(state->memory, &state->analysis).list.count);
}

static bool merge_some(const planner *state, const hazard_array *hazards)
{
    array_for_each (hazards, each) {
        if (each->partner &&
            merge_collectives(state->lowering, &state->analysis, each->waiter, each->partner, each->branch))
            return true;
    }
    return false;
}

/* Merges collectives for as long as it can, and returns whether a hazard is left. Before sm_70 no lane waits for
 * another at a collective. Merging is harmless there, and is what a program that was tested on a later device expects.
 */
static bool merge_hazards(planner *state)
{
    for (unsigned merges = 0;; merges++) {
        state->rules.couples_warps = couples_warps(state);
        waits found = waits_find(state->memory, &state->analysis, &state->polls, state->rules);
        hazard_array hazards = hazards_find(state->memory, &found);
        if (merges == MAX_MERGES || !merge_some(state, &hazards))
            return hazards.count;
        analyze_again(state);
    }
}

/* A region consists of whole blocks. So that it can start at a branch and end before a barrier, each starts one. */
static void split_blocks(const warp_lowering *state)
{
    ir_function *function = state->function;
    u32_array values = ir_list_backward(state->scratch, function);
    array_for_each (&values, value) {
        ir_op op = ir_op_of(function, *value);
        if (op == IR_BARRIER || op == IR_BRANCH || op == IR_SWITCH)
            split_before(function, *value);
    }
    add_entry_block(function);
    ir_sort_blocks(function);
}

/* Tells the next analyses about a region, and returns whether that is news to them. */
static bool account_for(planner *state, event_set *region_needs, const scheduled_region *region)
{
    const ir_function *function = state->lowering->function;
    const linear_order *order = &state->analysis.order;
    event_set *needs = &region_needs[order->block_at[region->first]];
    bool is_news = region->needs & ~*needs;
    *needs |= region->needs;
    for (uint32_t position = region->first; position <= region->last; position++) {
        if (order->block_at[position] == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (function, order->block_at[position], value) {
            if (is_weak_read(ir_at(function, value)) || ir_has_effect(function, value, IR_COLLECTIVE)) {
                is_news |= state->floors[value] != DIVERGENT;
                state->floors[value] = DIVERGENT;
            }
        }
    }
    return is_news;
}

static scheduled_region_array whole_kernel(const planner *state)
{
    scheduled_region_array list = {0};
    array_push(state->memory, &list, (scheduled_region){1, state->analysis.order.count - 1, ~UINT64_C(0)});
    return list;
}

/* The rewriting of a region may make a masked region of the code around it, which couples the warps. */
static scheduled_region_array find_regions(planner *state)
{
    const warp_lowering *lowering = state->lowering;
    ir_function *function = lowering->function;
    event_set *region_needs = arena_new_array(lowering->scratch, event_set, function->blocks.count);
    state->floors = arena_new_array(lowering->scratch, uint8_t, function->value_count);
    state->rules.region_needs = region_needs;
    state->rules.awaits_lanes = !pass_has_one_counter(lowering->pass);
    bool takes_all = lowering->pass->options->scheduling == PTX2SPV_SCHEDULING_INDEPENDENT;
    for (unsigned growths = 0;; growths++) {
        analyze_again(state);
        waits found = waits_find(state->memory, &state->analysis, &state->polls, state->rules);
        hazard_array hazards = hazards_find(state->memory, &found);
        scheduled_region_array regions = scheduled_regions_find(state->memory, &found, &hazards);
        takes_all |= growths == MAX_GROWTHS || regions.count > MAX_REGIONS;
        if (takes_all)
            regions = whole_kernel(state);
        bool is_news = false;
        array_for_each (&regions, region)
            is_news |= account_for(state, region_needs, region);
        if (!is_news)
            return regions;
        state->rules.couples_warps |= ir_has_any(function, is_barrier);
    }
}

static void remark_on(const planner *state, const scheduled_region *region)
{
    const ir_function *function = state->lowering->function;
    if (!region->waiter) {
        pass_remark(state->lowering->pass, function->location, "the whole kernel has a scheduler");
        return;
    }
    ir_value start = ir_terminator(function, state->analysis.order.block_at[region->first]);
    pass_remark(state->lowering->pass, ir_at(function, region->waiter)->location,
                "a thread may wait here for one that is elsewhere, so the code from line %u on has a scheduler",
                ir_at(function, start)->location.line);
}

static bool waits_for_members(const ir_instruction *instruction)
{
    return ir_ops[instruction->op].effects & IR_COLLECTIVE && instruction->op != IR_SUBGROUP_BARRIER;
}

/* Threads start in lockstep, except in two cases:
 *
 * - Where warps lie in memory, the test for a collective's members costs about as much as a round of the scheduler.
 * - When a thread leaves the lockstep code, the lanes that were held back for it run on. Before sm_70 they must not,
 *   if it leaves only for the sake of another warp. */
static region_plan plan_region(const planner *state, const scheduled_region *region, region_plan plan)
{
    const warp_lowering *lowering = state->lowering;
    const ir_function *function = lowering->function;
    bool blocks_warps = lowering->mode != WARP_AS_SUBGROUP;
    bool has_costly_tests = false;
    for (uint32_t position = region->first; position <= region->last; position++) {
        ir_block block = state->analysis.order.block_at[position];
        if (block == IR_NO_BLOCK)
            continue;
        array_push(state->memory, &plan.blocks, block);
        ir_for_each_instruction (function, block, value) {
            blocks_warps |= is_barrier(ir_at(function, value));
            has_costly_tests |= lowering->mode == WARP_IN_MEMORY && waits_for_members(ir_at(function, value));
        }
    }
    plan.keeps_lockstep = lowering->pass->options->scheduling != PTX2SPV_SCHEDULING_INDEPENDENT && !has_costly_tests &&
                          (state->rules.awaits_lanes || !blocks_warps);
    return plan;
}

static void schedule_regions(const planner *state, const scheduled_region_array *regions)
{
    const ir_function *function = state->lowering->function;
    const cfg_loops *forest = &state->analysis.order.forest;
    polling_loop *poll_at = arena_new_array(state->memory, polling_loop, function->blocks.count);
    for (uint32_t loop = 1; loop < forest->loops.count; loop++) {
        if (state->polls.of_loop[loop])
            poll_at[forest->loops.items[loop].header] = (polling_loop){
                state->polls.of_loop[loop], loop_is_counted_work(function, &state->analysis.order, loop)};
    }
    uint8_t *masks = arena_new_array(state->memory, uint8_t, function->value_count);
    ir_for_each_value (function, value) {
        if (member_mask_of(function, value))
            masks[value] = mask_kind_of(&state->analysis, value);
    }
    board posted = {CFG_NONE, CFG_NONE, CFG_NONE};
    region_plan common = {.poll_at = poll_at, .masks = masks, .mask_count = function->value_count, .board = &posted};
    ARRAY(region_plan) plans = {0};
    array_for_each (regions, region) {
        remark_on(state, region);
        array_push(state->memory, &plans, plan_region(state, region, common));
    }
    /* The rewriting of a region adds blocks on edges inside the regions after it, but not inside those before. */
    while (plans.count)
        schedule_region(state->lowering, &array_pop(&plans));
}

static void join_blocks(ir_function *function)
{
    ir_sort_blocks(function);
    for (ir_block block = IR_ENTRY_BLOCK + 1; block < function->blocks.count; block++) {
        while (ir_absorb_successor(function, block)) {
        }
    }
    ir_sort_blocks(function);
}

bool schedule_threads(warp_lowering *state, uniformity_analysis *analysis)
{
    ptx2spv_scheduling scheduling = state->pass->options->scheduling;
    planner plan = {state, .rules = {.serializes_warps = state->mode == WARP_IN_MEMORY, .awaits_lanes = true}};
    prepare_graph(state);
    analyze_again(&plan);
    if (give_up_on_failure(state, &plan.analysis.order, &plan.polls)) {
        ir_sort_blocks(state->function);
        analyze_again(&plan);
    }
    bool has_hazards = merge_hazards(&plan);
    bool has_polls = plan.polls.spaces;
    if (scheduling == PTX2SPV_SCHEDULING_INDEPENDENT || (scheduling == PTX2SPV_SCHEDULING_AUTO && has_hazards)) {
        split_blocks(state);
        scheduled_region_array regions = find_regions(&plan);
        schedule_regions(&plan, &regions);
        join_blocks(state->function);
        plan.floors = NULL;
        analyze_again(&plan);
    }
    *analysis = plan.analysis;
    return has_polls;
}
