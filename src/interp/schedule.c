/* Schedules a grid's threads, in rounds. In each round, every warp of every resident block gets one time slice.
 *
 * At first only one block is resident. If its threads poll memory and nothing changes, they may be waiting for another
 * block, so the next one becomes resident too.
 *
 * The schedule is deterministic. So if the state of all threads repeats, with no change to memory in between, the
 * kernel has deadlocked. */
#include "interp/races.h"

#include "ir/stage.h"
#include "support/bits.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_RESIDENT_THREADS = 1 << 16,
    /* A thread may write to memory while it spins, which looks like progress. So once in this many rounds, threads that
     * poll are taken to be stalled whatever has changed. */
    STALL_CHECK_ROUNDS = 64
};

typedef struct scheduler {
    machine *state;
    ARRAY(thread_block *) resident;
    ARRAY(thread_block *) spare;
    uint32_t next_id[3];
    uint64_t round;
    /* What those two were when no block was last resident, which is where a replay starts. */
    uint32_t batch_id[3];
    uint64_t batch_round;
    /* The state of Brent's algorithm for finding a cycle, which runs over the rounds that changed nothing. */
    uint64_t idle_rounds;
    uint64_t remembered;
} scheduler;

static bool has_more_blocks(const scheduler *grid)
{
    return grid->next_id[2] < grid->state->launch->grid[2];
}

static thread_block *allocate_block(const machine *state)
{
    thread_block *block = arena_new(state->memory, thread_block);
    block->threads = arena_new_array(state->memory, thread, state->thread_count);
    block->shared = arena_new_array(state->memory, uint8_t, (size_t)state->shared_bytes + 1);
    return block;
}

static void admit_block(scheduler *grid)
{
    machine *state = grid->state;
    thread_block *block = grid->spare.count ? array_pop(&grid->spare) : allocate_block(state);
    memcpy(block->id, grid->next_id, sizeof block->id);
    memset(block->barriers, 0, sizeof block->barriers);
    memset(block->shared, 0, state->shared_bytes);
    if (state->race_granule)
        races_start_block(state, block);
    block->live_threads = state->thread_count;
    block->live_groups = (state->thread_count + state->group_size - 1) / state->group_size;
    for (uint32_t i = 0; i < state->thread_count; i++)
        block->threads[i] = (thread){.block = block, .index = i};
    array_push(state->memory, &grid->resident, block);
    for (unsigned axis = 0; axis < 3 && ++grid->next_id[axis] == state->launch->grid[axis] && axis < 2; axis++)
        grid->next_id[axis] = 0;
    state->changes++;
}

static bool has_exited(group lanes)
{
    for (uint32_t lane = 0; lane < lanes.size; lane++) {
        if (lanes.lanes[lane].state != THREAD_EXITED)
            return false;
    }
    return true;
}

/* Each lane may spend what is left of the slice, and the group is charged for the one that spent most. */
static void run_lanes(machine *state, group lanes)
{
    int32_t budget = state->budget;
    int32_t left = budget;
    for (thread *self = lanes.lanes; self < lanes.lanes + lanes.size; self++) {
        if (self->state != THREAD_RUNNING)
            continue;
        state->budget = budget;
        interp_execute(state, self);
        left = state->budget < left ? state->budget : left;
    }
    state->budget = left;
}

static void run_group(machine *state, group lanes)
{
    state->budget = SLICE_ITERATIONS;
    for (bool can_go_on = true; can_go_on && state->budget > 0;) {
        run_lanes(state, lanes);
        can_go_on =
            interp_complete_waits(state, lanes) || (state->reconverges && interp_resume_paused(state, lanes, false));
    }
    /* A lane that spins may be waiting for a write by a lane that is paused to reconverge with it. To break that cycle,
     * all the paused lanes are resumed. */
    if (interp_has_impatient_lane(state, lanes))
        interp_resume_paused(state, lanes, true);
}

static void run_block(machine *state, thread_block *block)
{
    for (uint32_t first = 0; first < state->thread_count; first += state->group_size) {
        group lanes = {block->threads + first, (uint32_t)min_u64(state->group_size, state->thread_count - first)};
        if (has_exited(lanes))
            continue;
        run_group(state, lanes);
        if (has_exited(lanes)) {
            if (state->race_granule)
                races_note_exit(state, lanes.lanes);
            block->live_groups--;
            interp_release_barriers(state, block);
        }
    }
}

static void run_round(scheduler *grid)
{
    uint32_t kept = 0;
    array_for_each (&grid->resident, block) {
        run_block(grid->state, *block);
        if ((*block)->live_threads)
            grid->resident.items[kept++] = *block;
        else
            array_push(grid->state->memory, &grid->spare, *block);
    }
    grid->resident.count = kept;
}

static uint64_t hash_block(const machine *state, const thread_block *block, uint64_t hash)
{
    hash = XXH3_64bits_withSeed(block->barriers, sizeof block->barriers, hash);
    for (const thread *self = block->threads; self < block->threads + state->thread_count; self++) {
        if (self->storage)
            hash = interp_hash_thread(self, hash + self->waited);
    }
    return hash;
}

/* Names the thread that is most likely the cause: one that loops, or else one that waits for its warp. */
static noreturn void report_deadlock(const scheduler *grid)
{
    static const char *const causes[] = {[THREAD_RUNNING] = "this loop never ends",
                                         [THREAD_PAUSED] = "this loop never ends",
                                         [THREAD_WAITING] = "other lanes of the warp never come to this instruction",
                                         [THREAD_ARRIVED] = "other warps never come to this barrier"};
    const thread *threads = grid->resident.items[0]->threads;
    const thread *culprit = threads;
    for (const thread *self = threads; self < threads + grid->state->thread_count; self++) {
        if (interp_stands_still(grid->state, culprit) ||
            (self->state < culprit->state && !interp_stands_still(grid->state, self)))
            culprit = self;
    }
    interp_fail(grid->state, culprit, "deadlock: %s", causes[culprit->state]);
}

static void check_progress(scheduler *grid)
{
    uint64_t hash = 0;
    array_for_each (&grid->resident, block)
        hash = hash_block(grid->state, *block, hash);
    if (grid->idle_rounds > 1 && hash == grid->remembered)
        report_deadlock(grid);
    if (is_power_of_two(grid->idle_rounds))
        grid->remembered = hash;
}

/* Admits a block to an empty device. Returns false if the grid has ended. */
static bool begin_batch(scheduler *grid)
{
    if (grid->state->race_granule && replay_begin_batch(grid->state)) {
        memcpy(grid->next_id, grid->batch_id, sizeof grid->next_id);
        grid->round = grid->batch_round;
    }
    if (!has_more_blocks(grid))
        return false;
    memcpy(grid->batch_id, grid->next_id, sizeof grid->next_id);
    grid->batch_round = grid->round;
    grid->state->is_stuck = false;
    admit_block(grid);
    return true;
}

static void run_grid(void *data)
{
    machine *state = data;
    interp_decode(state);
    const uint32_t *size = state->launch->block;
    state->reconverges |= state->launch->subgroup_size != 0;
    state->group_size = state->launch->subgroup_size ? state->launch->subgroup_size : WARP_SIZE;
    state->thread_count = (uint32_t)align_up(size[0] * size[1] * size[2], state->is_padded ? state->group_size : 1);
    for (scheduler grid = {state}; grid.resident.count || begin_batch(&grid);) {
        uint64_t changes = state->changes;
        state->polled = false;
        grid.round++;
        run_round(&grid);
        bool is_stalled = changes == state->changes || grid.round % STALL_CHECK_ROUNDS == 0;
        bool admits = is_stalled && grid.resident.count && !state->launch->runs_blocks_in_turn && state->polled &&
                      has_more_blocks(&grid) && grid.resident.count * state->thread_count < MAX_RESIDENT_THREADS;
        if (admits)
            admit_block(&grid);
        state->is_stuck = is_stalled && !admits;
        grid.idle_rounds = changes == state->changes ? grid.idle_rounds + 1 : 0;
        if (grid.idle_rounds)
            check_progress(&grid);
    }
}

static void fill_param_space(machine *state)
{
    const interp_launch *launch = state->launch;
    uint32_t own_bytes = launch->module->parameter_bytes;
    const ir_layout *layout = &launch->module->layout;
    state->parameter_bytes = launch->module->stage & LOWERED_PARAMETERS ? layout->push_constant_bytes : own_bytes;
    state->parameters = arena_allocate(state->memory, state->parameter_bytes, 1);
    if (own_bytes && own_bytes <= state->parameter_bytes)
        memcpy(state->parameters, launch->parameters, own_bytes);
    for (hidden_kind which = 0; which <= HIDDEN_SERVICES; which++) {
        if (layout->hidden_offsets[which] < state->parameter_bytes)
            memcpy(state->parameters + layout->hidden_offsets[which], &state->hidden[which], sizeof(uint64_t));
    }
}

void interp_run(interp_memory *memory, const interp_launch *launch)
{
    const ir_module *module = launch->module;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!launch->grid[axis] || !launch->block[axis])
            return;
    }
    machine state = {arena_create_child(module->memory), module->context, memory, launch};
    state.hidden[HIDDEN_VARIABLES] = launch->variables;
    state.hidden[HIDDEN_LAUNCH_NUMBER] = launch->number;
    state.hidden[HIDDEN_SERVICES] = launch->services;
    state.hidden[HIDDEN_GRID_WORKSPACE] = launch->grid_workspace;
    uint64_t parameters = state.hidden[HIDDEN_PARAMETERS] = interp_allocate(memory, module->parameter_bytes);
    if (module->parameter_bytes)
        memcpy(interp_host_bytes(memory, parameters, 0), launch->parameters, module->parameter_bytes);
    fill_param_space(&state);
    ptx2spv_status status = context_try(module->context, run_grid, &state);
    interp_free(memory, parameters);
    arena_destroy(state.memory);
    if (status != PTX2SPV_OK)
        context_rethrow(module->context);
}
