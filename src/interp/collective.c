/* Runs the collectives: shuffles, votes, reductions and barriers (PTX ISA, "Parallel Synchronization and Communication
 * Instructions"). A thread stops when it reaches one. Once all the lanes that take part have stopped, this file
 * computes their results and resumes them. For a PTX collective those are the lanes of its member mask, and for a
 * subgroup operation they are the lanes that reconverge there. */
#include "interp/races.h"

#include "ir/atomic.h"
#include "ir/collective.h"
#include "ir/warp_builder.h"
#include "support/bits.h"

typedef uint64_t lane_set;

#define for_each_lane(set, lane)                                                  \
    for (uint32_t lane = 0; (lane) < MAX_GROUP_SIZE && (set) >> (lane); (lane)++) \
        if ((set) >> (lane)&1)

static lane_set lanes_in(group lanes, thread_state wanted)
{
    lane_set found = 0;
    for (uint32_t lane = 0; lane < lanes.size; lane++)
        found |= (lane_set)(lanes.lanes[lane].state == wanted) << lane;
    return found;
}

static lane_set live_lanes(group lanes)
{
    return low_mask(lanes.size) & ~lanes_in(lanes, THREAD_EXITED);
}

static void resume(const machine *state, thread *self)
{
    const step *current = step_of(state, self);
    self->next = current->code == IR_JUMP || current->code == STEP_BACK_EDGE ? current->list : self->next + 1;
    self->state = THREAD_RUNNING;
}

static uint64_t subgroup_source(ir_shuffle kind, uint64_t lane, uint64_t b)
{
    const uint64_t sources[] = {[IR_SHUFFLE_INDEX] = b,
                                [IR_SHUFFLE_BUTTERFLY] = lane ^ b,
                                [IR_SHUFFLE_UP] = lane - b,
                                [IR_SHUFFLE_DOWN] = lane + b};
    return sources[kind];
}

static uint64_t shuffle(const machine *state, group lanes, lane_set members, uint32_t lane)
{
    const thread *self = &lanes.lanes[lane];
    const step *current = step_of(state, self);
    ir_shuffle kind = current->source->mode.kind;
    uint64_t b = operand_of(state, self, 1);
    bool is_lowered = current->code == IR_SUBGROUP_SHUFFLE;
    uint64_t source = is_lowered ? subgroup_source(kind, lane, b)
                                 : ir_shuffled_lane(kind, lane, (uint32_t)b, (uint32_t)operand_of(state, self, 2));
    if (source >= lanes.size || !(members >> source & 1)) {
        if (is_lowered)
            interp_poison_result(state, self);
        return 0;
    }
    const thread *other = &lanes.lanes[source];
    if (state->has_poison && !self->slots[current->operands[1] - 1])
        self->slots[current->result - 1] = other->slots[step_of(state, other)->operands[0] - 1];
    return operand_of(state, other, 0);
}

static uint64_t combine(const machine *state, group lanes, lane_set members, const thread *self)
{
    const step *current = step_of(state, self);
    uint64_t own = operand_of(state, self, 0);
    bool reduces = current->code == IR_WARP_REDUCE || current->code == IR_SUBGROUP_REDUCE;
    uint64_t result = reduces ? own : 0;
    for_each_lane (members, lane) {
        const thread *other = &lanes.lanes[lane];
        uint64_t value = operand_of(state, other, 0);
        if (reduces && other != self)
            result = ir_evaluate_atomic(current->source->mode.kind, IR_I32, result, value);
        else if (!reduces)
            result |= (uint64_t)(current->code == IR_MATCH ? value == own : value) << lane;
    }
    return result;
}

static void exchange_values(const machine *state, group lanes, lane_set members)
{
    const thread *first = NULL;
    for_each_lane (members, lane) {
        const thread *self = &lanes.lanes[lane];
        const step *current = step_of(state, self);
        uint64_t *result = &self->slots[current->result];
        if (current->code == IR_SHUFFLE || current->code == IR_SUBGROUP_SHUFFLE)
            *result = shuffle(state, lanes, members, lane);
        else if (current->code == IR_ACTIVE_MASK)
            *result = members;
        else if (current->result && first && current->code != IR_MATCH)
            *result = first->slots[step_of(state, first)->result];
        else if (current->result)
            *result = combine(state, lanes, members, self);
        first = first ? first : self;
    }
}

/* Lanes that poll together are charged for one poll. */
static void access_together(machine *state, group lanes, lane_set members)
{
    int32_t budget = state->budget;
    for_each_lane (members, lane) {
        state->budget = budget;
        interp_access(state, &lanes.lanes[lane]);
    }
}

static void complete(machine *state, group lanes, lane_set members)
{
    ir_op op = step_of(state, &lanes.lanes[__builtin_ctzll(members)])->source->op;
    if (op >= IR_LOAD && op <= IR_COMPARE_SWAP)
        access_together(state, lanes, members);
    else if (ir_op_is_matrix(op))
        interp_matrix(state, lanes, members);
    else if (ir_op_is_coopmat(op))
        interp_coopmat(state, lanes, members);
    else if (ir_ops[op].effects & IR_COLLECTIVE)
        exchange_values(state, lanes, members);
    for_each_lane (members, lane)
        resume(state, &lanes.lanes[lane]);
}

/* Barriers. */

static bool is_block_barrier(const step *current)
{
    return ir_op_is_block_barrier(current->source->op);
}

static uint32_t barrier_name(const machine *state, const thread *self)
{
    uint64_t name = step_of(state, self)->code == IR_BARRIER ? 0 : operand_of(state, self, 0);
    if (name >= IR_BARRIER_NAMES)
        interp_fail(state, self, "barrier %u does not exist: they are numbered up to 15", (uint32_t)name);
    return (uint32_t)name;
}

static bool release(machine *state, thread_block *block, uint32_t name)
{
    barrier *own = &block->barriers[name];
    if (!own->arrived || own->arrived < (own->expected ? own->expected : block->live_groups))
        return false;
    const thread *first = NULL;
    uint32_t first_step = 0;
    uint32_t last_warp = UINT32_MAX;
    for (thread *self = block->threads; self < block->threads + state->thread_count; self++) {
        if (self->state != THREAD_ARRIVED || barrier_name(state, self) != name)
            continue;
        const step *current = step_of(state, self);
        first_step = first ? first_step : self->next;
        first = first ? first : self;
        if (current->source->mode.flags & IR_NATIVE &&
            (self->next != first_step || block->live_threads < state->thread_count))
            interp_fail(state, self, "only part of the workgroup reaches this barrier");
        if (state->race_granule && self->index / WARP_SIZE != last_warp)
            races_note_departure(state, self, name);
        last_warp = self->index / WARP_SIZE;
        if (current->code == IR_BARRIER_COUNT)
            self->slots[current->result] = own->count;
        resume(state, self);
    }
    *own = (barrier){0};
    return true;
}

bool interp_release_barriers(machine *state, thread_block *block)
{
    bool released = false;
    for (uint32_t name = 0; name < IR_BARRIER_NAMES; name++)
        released |= release(state, block, name);
    return released;
}

/* A warp arrives at a barrier as a whole, and counts as 32 threads even if it has fewer. */
static void arrive(machine *state, group lanes, lane_set members)
{
    thread *first = &lanes.lanes[__builtin_ctzll(members)];
    uint32_t name = barrier_name(state, first);
    barrier *own = &first->block->barriers[name];
    uint32_t threads = step_of(state, first)->code == IR_BARRIER ? 0 : (uint32_t)operand_of(state, first, 1);
    if (threads % WARP_SIZE)
        interp_fail(state, first, "a barrier's thread count, %u, is no multiple of the warp size", threads);
    if (state->race_granule)
        races_note_arrival(state, first, name);
    own->arrived++;
    own->expected = threads / WARP_SIZE;
    for_each_lane (members, lane) {
        thread *self = &lanes.lanes[lane];
        const step *current = step_of(state, self);
        own->count += current->code == IR_BARRIER_COUNT && operand_of(state, self, 2);
        self->state = THREAD_ARRIVED;
        self->is_out_of_step = false;
        self->spun_at = 0;
        if (current->source->mode.kind == IR_BARRIER_ARRIVE)
            resume(state, self);
    }
    release(state, first->block, name);
}

/* Waiting for the members of a mask. */

static lane_set awaited_lanes(const machine *state, const thread *self)
{
    const step *current = step_of(state, self);
    return is_block_barrier(current) || ir_op_is_matrix(current->source->op)
               ? IR_FULL_WARP
               : operand_of(state, self, current->operand_count - 1U);
}

static bool waits_alike(const machine *state, const thread *a, const thread *b)
{
    const step *left = step_of(state, a);
    const step *right = step_of(state, b);
    if (is_block_barrier(left))
        return is_block_barrier(right) && barrier_name(state, a) == barrier_name(state, b);
    return left->code == right->code && left->source->mode.kind == right->source->mode.kind &&
           awaited_lanes(state, a) == awaited_lanes(state, b);
}

bool interp_complete_waits(machine *state, group warp)
{
    lane_set waiting = lanes_in(warp, THREAD_WAITING);
    lane_set live = waiting ? live_lanes(warp) : 0;
    bool completed = false;
    while (waiting) {
        uint32_t leader = (uint32_t)__builtin_ctzll(waiting);
        const thread *first = &warp.lanes[leader];
        /* PTX leaves it undefined when a lane is not in its own member mask, but on NVIDIA's devices that is harmless.
         * Such a lane waits for no other. */
        lane_set awaited = awaited_lanes(state, first);
        awaited = awaited >> leader & 1 ? awaited & live : (lane_set)1 << leader;
        lane_set present = 0;
        for_each_lane (awaited &waiting, lane)
            present |= (lane_set)waits_alike(state, first, &warp.lanes[lane]) << lane;
        waiting &= ~present;
        if (present != awaited)
            continue;
        if (is_block_barrier(step_of(state, first)))
            arrive(state, warp, present);
        else
            complete(state, warp, present);
        completed = true;
    }
    return completed;
}

/* Reconvergence. Of the paused threads, those that are furthest behind in the linear order (ir/linear_order.h) are
 * resumed together, so that they catch up with the others. Threads in calls are compared from the outermost call
 * inward. */

static uint64_t progress_at(const machine *state, const thread *self, uint32_t depth)
{
    const storage *own = self->storage;
    uint32_t index = depth + 1 < own->calls.count ? own->calls.items[depth + 1].call : self->next;
    const step *current = &state->steps.items[index];
    bool is_jump = current->code == IR_JUMP || current->code == STEP_BACK_EDGE;
    return (uint64_t)current->position << 32 | (is_jump ? 0 : index);
}

static int compare_progress(const machine *state, const thread *a, const thread *b)
{
    if (a->next == b->next && a->storage->calls.count == 1 && b->storage->calls.count == 1)
        return 0;
    for (uint32_t depth = 0; depth < a->storage->calls.count; depth++) {
        const routine *routines[] = {a->storage->calls.items[depth].routine, b->storage->calls.items[depth].routine};
        if (routines[0] != routines[1])
            return routines[0] < routines[1] ? -1 : 1;
        uint64_t left = progress_at(state, a, depth);
        uint64_t right = progress_at(state, b, depth);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static lane_set furthest_behind(const machine *state, group lanes, lane_set paused)
{
    lane_set behind = 0;
    for_each_lane (paused, lane) {
        int order = behind ? compare_progress(state, &lanes.lanes[lane], &lanes.lanes[__builtin_ctzll(behind)]) : -1;
        if (order <= 0)
            behind = (order ? 0 : behind) | (lane_set)1 << lane;
    }
    return behind;
}

bool interp_resume_paused(machine *state, group lanes, bool all)
{
    lane_set paused = lanes_in(lanes, THREAD_PAUSED);
    if (paused && interp_stands_still(state, &lanes.lanes[__builtin_ctzll(paused)]))
        return false;
    bool resumed = paused;
    for (uint32_t lane = 0; all && paused && lane < lanes.size; lane++)
        lanes.lanes[lane].is_out_of_step = true;
    for (; paused; paused = all ? paused : 0) {
        lane_set members = furthest_behind(state, lanes, paused);
        const thread *first = &lanes.lanes[__builtin_ctzll(members)];
        if (!all && !state->launch->subgroup_size)
            interp_count_turn(state, lanes, paused, members);
        if (!is_block_barrier(step_of(state, first))) {
            complete(state, lanes, members);
        } else if (first->is_out_of_step) {
            for_each_lane (members, lane)
                lanes.lanes[lane].state = THREAD_WAITING;
        } else if (state->has_one_counter || members == low_mask(lanes.size)) {
            arrive(state, lanes, members);
        } else {
            interp_fail(state, first, "only part of the workgroup reaches this barrier");
        }
        paused &= ~members;
    }
    return resumed;
}
