/* The top level of lower_warps(). It chooses one of two ways to run a kernel's threads, and calls that way's lowerings.
 *
 * - Lockstep is the fast way. Collectives become subgroup operations (in_subgroup.c) or exchanges through shared memory
 *   (in_memory.c), and the barriers that some threads may miss run under an execution mask (goto_join.c).
 * - The rendezvous (rendezvous.c) emulates independent thread scheduling. It is needed if there is an obstacle to
 *   lockstep: a split collective that cannot be merged, a poll that may starve, a barrier for only some of the warps,
 *   or a collective in the dispatch loop of calls.
 *
 * The analyses in analysis/ find the first two obstacles, partly by guessing. */
#include "warp/lowering.h"

#include "ir/collective.h"
#include "ir/ssa.h"
#include "ir/structurize.h"
#include "warp/analysis/polling.h"
#include "warp/analysis/split_collectives.h"

enum {
    MAX_MERGES = 64 /* After each merge of two collectives, the kernel is analysed again. */
};

static bool may_wait(const ir_instruction *instruction)
{
    return ir_is_strong_read(instruction) || ir_ops[instruction->op].effects & IR_COLLECTIVE;
}

bool warps_may_wait(const ir_module *module)
{
    ir_for_each_function (module, function) {
        if (ir_has_any(function, may_wait))
            return true;
    }
    return false;
}

static block_shape shape_of(const pass_context *pass)
{
    const uint32_t *size = pass->options->block;
    block_shape shape = {{size[0], size[1], size[2]}, size[0] * size[1] * size[2]};
    if (!shape.max_threads)
        shape.max_threads = pass->module->max_threads ? pass->module->max_threads : MAX_BLOCK_THREADS;
    return shape;
}

/* The first instruction of each kind in the kernel, or IR_NO_VALUE. */
typedef struct survey {
    ir_value warp_operation;  /* Any collective but a barrier of the thread block, or a free one. */
    ir_value barrier;         /* For the whole thread block. */
    ir_value counted_barrier; /* For only some of its warps. */
    ir_value strong_read;
    ir_value dispatched; /* It had IR_DISPATCHED, which survey_kernel() clears on every instruction. */
} survey;

/* Whether a barrier is bar.arrive, or has a thread count that is not known to be the whole thread block. */
static bool is_counted_barrier(const warp_lowering *state, ir_value barrier)
{
    ir_instruction *instruction = ir_at(state->function, barrier);
    if (instruction->op == IR_BARRIER)
        return false;
    ir_value none = ir_constant(state->function, IR_I32, 0);
    ir_value count = ir_operand(state->function, barrier, 1);
    bool is_everybody =
        state->shape.size[0] && count == ir_constant(state->function, IR_I32, max_warps(state) * WARP_SIZE);
    return instruction->mode.kind == IR_BARRIER_ARRIVE || (count != none && !is_everybody);
}

/* Whether an instruction is a barrier of the converged lanes that the target runs as it is, in any subgroup. */
static bool is_free_barrier(const warp_lowering *state, ir_value value)
{
    return ir_op_of(state->function, value) == IR_SUBGROUP_BARRIER &&
           target_can(state->pass->target, CAN_KEEP_WARPS_IN_STEP);
}

static survey survey_kernel(const warp_lowering *state)
{
    survey found = {0};
    ir_for_each_value (state->function, value) {
        ir_mode *mode = &ir_at(state->function, value)->mode;
        if (mode->flags & IR_DISPATCHED && !found.dispatched)
            found.dispatched = value;
        mode->flags &= (uint16_t)~IR_DISPATCHED;
        ir_value *kind = NULL;
        if (ir_op_is_block_barrier(ir_op_of(state->function, value)))
            kind = is_counted_barrier(state, value) ? &found.counted_barrier : &found.barrier;
        else if (ir_has_effect(state->function, value, IR_COLLECTIVE) && !is_free_barrier(state, value))
            kind = &found.warp_operation;
        else if (ir_is_strong_read(ir_at(state->function, value)))
            kind = &found.strong_read;
        if (kind && !*kind)
            *kind = value;
    }
    return found;
}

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
    ir_promote_variables(function);
}

/* Runs the uniformity analysis. An entry block that branches first gets a new block in front of it, because goto_join.c
 * needs an entry block outside every masked region. */
static uniformity_analysis analyze(const warp_lowering *state, arena *memory)
{
    if (ir_op_of(state->function, ir_terminator(state->function, IR_ENTRY_BLOCK)) != IR_JUMP) {
        ir_block rest;
        ir_builder builder = open_prologue(state->function, &rest);
        ir_build_jump(&builder, rest);
    }
    return uniformity_analyze(memory, state->function, state->shape);
}

/* What the analyses found about running the kernel in lockstep. */
typedef struct plan {
    uniformity_analysis analysis;
    poll_array polls;
    ir_value obstacle;  /* An instruction that lockstep cannot run, or IR_NO_VALUE. */
    const char *reason; /* Why it cannot, for a remark or an error. */
} plan;

static bool is_masked(const masked_regions *regions, uint32_t position)
{
    array_for_each (&regions->list, region) {
        if (position >= region->first && position < region->end)
            return true;
    }
    return false;
}

/* Warps run independently only if each is a subgroup of its own, and even then not in a masked region, where they pass
 * the spine's barriers together. */
static ir_value find_starving_poll(arena *memory, const plan *draft, warp_mode mode)
{
    masked_regions regions = masked_regions_find(memory, &draft->analysis);
    array_for_each (&draft->polls, each) {
        bool coupled = mode != WARP_AS_SUBGROUP || is_masked(&regions, draft->analysis.order.loop_start[each->loop]);
        arena *scratch = arena_create_child(memory);
        bool may_starve = poll_may_starve(scratch, &draft->analysis, *each, coupled);
        arena_destroy(scratch);
        if (may_starve)
            return each->read;
    }
    return IR_NO_VALUE;
}

static source_location branch_location(const uniformity_analysis *analysis, uint32_t position)
{
    return ir_at(analysis->function, ir_terminator(analysis->function, analysis->order.block_at[position]))->location;
}

static const char *describe_split(const warp_lowering *state, const uniformity_analysis *analysis, uint32_t branch)
{
    text reason = {state->scratch};
    text_printf(&reason, "threads that part on line %u may have to meet here with others at a different instruction",
                branch_location(analysis, branch).line);
    return text_string(&reason);
}

/* Merges split collectives for as long as it can, and then looks for an obstacle. */
static plan plan_lockstep(const warp_lowering *state, warp_mode mode)
{
    plan result = {0};
    for (unsigned merges = 0;; merges++) {
        arena *memory = arena_create_child(state->scratch);
        result.analysis = analyze(state, memory);
        split_collective split = find_split_collective(memory, &result.analysis, mode != WARP_IN_MEMORY);
        if (!split.second || merges == MAX_MERGES ||
            !merge_collectives(state, &result.analysis, split.first, split.second, split.branch)) {
            result.obstacle = split.first;
            result.reason = split.first ? describe_split(state, &result.analysis, split.branch) : NULL;
            break;
        }
        arena_destroy(memory);
    }
    result.polls = polls_find(state->scratch, &result.analysis);
    if (!result.obstacle && result.polls.count) {
        result.obstacle = find_starving_poll(state->scratch, &result, mode);
        result.reason = "this loop may wait for a thread of its own block";
    }
    return result;
}

/* Where the thread block's size is not known, a test such as `threadIdx.x < 32` looks divergent, because a warp might
 * span rows. Nearly every launch has a width that is a multiple of 32. So if assuming that removes the obstacle, the
 * module requires it of its launches. */
static plan plan_kernel(warp_lowering *state, warp_mode mode)
{
    plan result = plan_lockstep(state, mode);
    if (!result.obstacle || state->shape.size[0] || mode == WARP_IN_MEMORY)
        return result;
    state->shape.whole_rows = true;
    result = plan_lockstep(state, mode);
    state->shape.whole_rows = !result.obstacle;
    if (state->shape.whole_rows) {
        state->pass->module->layout.block_width_multiple = WARP_SIZE;
        pass_remark(state->pass, state->function->location,
                    "the module needs blocks whose width is a multiple of %d; --block lifts that", WARP_SIZE);
    }
    return result;
}

/* The headers of the spin loops, or with `at_every_read` those of all loops that contain a strong read. */
static u32_array find_yields(const warp_lowering *state, const plan *chosen, bool at_every_read)
{
    const linear_order *order = &chosen->analysis.order;
    bool *yields = arena_new_array(state->scratch, bool, order->forest.loops.count);
    array_for_each (&chosen->polls, each)
        yields[each->loop] = true;
    ir_for_each_value (state->function, value) {
        const ir_instruction *instruction = ir_at(state->function, value);
        for (uint32_t loop = order->forest.innermost[instruction->block];
             at_every_read && ir_is_strong_read(instruction) && loop != CFG_NO_LOOP;
             loop = linear_outer_loop(order, loop))
            yields[loop] = true;
    }
    u32_array headers = {0};
    for (uint32_t loop = 1; loop < order->forest.loops.count; loop++) {
        if (yields[loop])
            array_push(state->scratch, &headers, order->forest.loops.items[loop].header);
    }
    return headers;
}

/* In lockstep only one barrier is in use at a time, so named barriers become plain ones. Where warps lie in memory, so
 * do the barriers of a warp, because the workgroup's is the only barrier that is sure to span one. */
static bool unify_barriers(const warp_lowering *state)
{
    bool changed = false;
    ir_for_each_value (state->function, value) {
        ir_instruction *barrier = ir_at(state->function, value);
        bool is_of_warp = barrier->op == IR_WARP_BARRIER || barrier->op == IR_SUBGROUP_BARRIER;
        if (barrier->op == IR_NAMED_BARRIER ||
            (is_of_warp && !state->subgroup_size && !is_free_barrier(state, value))) {
            barrier->op = IR_BARRIER;
            barrier->mode = IR_PLAIN;
            barrier->operand_count = 0;
            changed = true;
        }
    }
    return changed;
}

/* Runs the barriers that some threads may miss under an execution mask, after which every barrier is native. Padding
 * threads return on entry and so miss every barrier, which is why adding their exit calls for a new analysis. */
static void mask_barriers(warp_lowering *state, uniformity_analysis analysis, bool has_barriers)
{
    masked_regions regions = masked_regions_find(state->scratch, &analysis);
    bool only_padding = !regions.list.count;
    if (regions.list.count)
        pass_remark(state->pass, branch_location(&analysis, regions.list.items[0].first),
                    "threads may part here and miss a barrier, so what follows runs under an execution mask");
    if (state->subgroup_size && !target_can(state->pass->target, CAN_ADDRESS_WARPS) && add_padding_exit(state) &&
        has_barriers) {
        if (only_padding)
            pass_remark(state->pass, state->function->location,
                        "the kernel runs under an execution mask, in case its last subgroup is not full; "
                        "a --block that is a multiple of %u avoids that",
                        state->subgroup_size);
        analysis = analyze(state, state->scratch);
        regions = masked_regions_find(state->scratch, &analysis);
    }
    mask_regions(state, &analysis, &regions, only_padding);
    ir_for_each_value (state->function, value) {
        if (ir_op_of(state->function, value) == IR_BARRIER)
            ir_at(state->function, value)->mode.flags |= IR_NATIVE;
    }
}

static void lower_in_lockstep(warp_lowering *state, warp_mode mode, const survey *found, const plan *chosen)
{
    bool addresses_warps = target_can(state->pass->target, CAN_ADDRESS_WARPS);
    if (found->warp_operation)
        choose_coopmats(state, &chosen->analysis, mode);
    /* A kernel with no warp collectives still needs its warps to be subgroups if it polls, because find_starving_poll()
     * assumed that they run independently. */
    if (found->warp_operation ? mode != WARP_IN_MEMORY : chosen->polls.count && mode == WARP_AS_SUBGROUP)
        state->subgroup_size = mode == WARP_AS_SUBGROUP || addresses_warps ? WARP_SIZE : 2 * WARP_SIZE;
    else if (found->warp_operation)
        lower_to_memory(state, false);
    bool changed = lower_barrier_counts(state, false);
    if (state->subgroup_size && state->pass->options->optimize)
        simplify_shuffles(state, &chosen->analysis.order);
    changed |= found->warp_operation && lower_matrices(state);
    /* Where warps lie in subgroups this only drops the barriers' names, which leaves the analysis valid. */
    changed |= unify_barriers(state) && !state->subgroup_size;
    if (changed)
        ir_promote_variables(state->function);
    /* With cooperative matrices, a warp in memory must consist of whole subgroups, so %tid is derived from subgroup and
     * lane here too. */
    bool spans_subgroups = !state->subgroup_size && (state->holds_coopmats || state->uses_staging_buffer);
    if (spans_subgroups)
        state->subgroup_size = state->pass->target->coopmats.lanes;
    mask_barriers(state, changed ? analyze(state, state->scratch) : chosen->analysis,
                  found->barrier || spans_subgroups);
    if (state->subgroup_size && !spans_subgroups)
        lower_to_subgroups(state);
    /* Such a target runs a warp in a wave of either size, and needs no derived %tid. Only a poll depends on having a
     * wave for each warp. */
    if (addresses_warps) {
        state->pass->module->layout.subgroup_size = chosen->polls.count && mode == WARP_AS_SUBGROUP ? WARP_SIZE : 0;
        state->subgroup_size = 0;
    }
}

static void lower_waits(warp_lowering *state, const survey *found)
{
    const pass_context *pass = state->pass;
    ptx2spv_scheduling scheduling = pass->options->scheduling;
    warp_mode mode = warp_mode_of(pass->target);
    prepare_graph(state);
    plan chosen = found->counted_barrier ? plan_lockstep(state, mode) : plan_kernel(state, mode);
    u32_array polling = find_yields(state, &chosen, false);
    if (give_up_on_failure(state, &polling)) {
        ir_sort_blocks(state->function);
        chosen = plan_lockstep(state, mode);
    }
    if (found->counted_barrier || found->dispatched) {
        chosen.obstacle = found->counted_barrier ? found->counted_barrier : found->dispatched;
        chosen.reason = found->counted_barrier ? "only some of the block's warps wait at this barrier"
                                               : "threads come here through the dispatch loop of calls";
        if (scheduling == PTX2SPV_SCHEDULING_LOCKSTEP)
            context_fail(pass->module->context, PTX2SPV_ERROR_UNSUPPORTED,
                         ir_at(state->function, chosen.obstacle)->location,
                         "%s, which lockstep cannot run; use --scheduling auto", chosen.reason);
    }
    if (scheduling == PTX2SPV_SCHEDULING_INDEPENDENT || (scheduling == PTX2SPV_SCHEDULING_AUTO && chosen.obstacle)) {
        pass_remark(pass,
                    chosen.obstacle ? ir_at(state->function, chosen.obstacle)->location : state->function->location,
                    "the kernel takes the rendezvous fallback, because %s",
                    chosen.obstacle ? chosen.reason : "independent scheduling was asked for");
        u32_array yields = find_yields(state, &chosen, scheduling == PTX2SPV_SCHEDULING_INDEPENDENT);
        lower_to_memory(state, true);
        lower_matrices(state);
        lower_barrier_counts(state, found->counted_barrier);
        lower_to_rendezvous(state, &yields);
        if (target_has_quirk(pass->target, QUIRK_PHI_WEBS))
            save_values_in_memory(state);
    } else {
        if (found->warp_operation && mode == WARP_IN_MEMORY)
            pass_remark(pass, ir_at(state->function, found->warp_operation)->location,
                        "warps are emulated in workgroup memory; a target with subgroups of 32 lanes avoids that");
        lower_in_lockstep(state, mode, found, &chosen);
    }
    zero_counters(state);
    ir_repair_ssa(state->function);
}

bool lower_warps(const pass_context *pass)
{
    warp_lowering state = {pass,           ir_kernel(pass->module), pass_scratch(pass),
                           shape_of(pass), .slots = {"warp_slots"}, .counters = {"warp_counters"}};
    survey found = survey_kernel(&state);
    bool waits = found.warp_operation || found.barrier || found.counted_barrier || found.strong_read;
    if (waits)
        lower_waits(&state, &found);
    bool changed = lower_thread_ids(&state) || waits;
    if (state.subgroup_size)
        pass->module->layout.subgroup_size = state.subgroup_size;
    arena_destroy(state.scratch);
    return changed;
}
