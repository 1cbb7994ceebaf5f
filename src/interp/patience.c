/* Decides when lanes that are paused for others to catch up should stop waiting. The others may be spinning on
 * something that only the paused lanes would write:
 *
 *     if (lane == 0) while (!*flag) {}    // lane 0 goes round, and the rest are paused for it
 *     *flag = 1;
 *
 * But they may as well be at long serial work, whose result the paused lanes are about to read. So each iteration of
 * theirs uses up the paused lanes' patience by how much it looks like waiting. A loop that only counts uses none. */
#include "interp/machine.h"

#include "ir/counted_loop.h"
#include "support/bits.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* What an iteration costs. One with no volatile or atomic read costs nothing, unless it is the first kind. */
enum {
    MAX_WAIT = 1 << 14,
    COST_OF_SAME_STATE = MAX_WAIT,       /* It left the lanes as they were, so only another thread can end the loop. */
    COST_OF_SAME_READS = MAX_WAIT / 256, /* It read what a recent one read, but perhaps counts its tries. */
    COST_OF_OTHER_READS = 1,
    COST_OF_COUNTED_WORK = 1 /* See ir/counted_loop.h. */
};

enum {
    MAX_READ_PERIOD = 16 /* The longest cycle of reads that is noticed, in iterations. */
};

static bool takes_input(const ir_function *function, ir_value value)
{
    return ir_has_effect(function, value, IR_READS | IR_COLLECTIVE) &&
           !(ir_at(function, value)->mode.flags & IR_READ_ONLY);
}

/* Other threads have no say in when a loop ends, unless one of its branches depends on something that it reads or
 * receives. A callee may have such a branch. */
static bool may_wait(arena *scratch, const ir_function *function, const linear_order *order, uint32_t loop)
{
    u32_array work = {0};
    map seen = {0};
    for (uint32_t position = order->loop_start[loop]; position < order->loop_end[loop]; position++) {
        if (order->block_at[position] == IR_NO_BLOCK)
            continue;
        ir_for_each_instruction (function, order->block_at[position], value) {
            ir_op op = ir_op_of(function, value);
            if (op == IR_BRANCH || op == IR_SWITCH || op == IR_CALL || op == IR_CALL_INDIRECT)
                array_push(scratch, &work, value);
        }
    }
    while (work.count) {
        ir_value value = array_pop(&work);
        ir_block block = ir_at(function, value)->block;
        if (block == IR_NO_BLOCK || !linear_loop_covers(order, loop, order->position[block]) ||
            (*map_slot(scratch, &seen, &value, sizeof value))++)
            continue;
        if (takes_input(function, value))
            return true;
        for (uint32_t i = 0; i < ir_at(function, value)->operand_count; i++)
            array_push(scratch, &work, ir_operand(function, value, i));
    }
    return false;
}

loop_kind interp_loop_kind(arena *scratch, const ir_function *function, const linear_order *order, uint32_t loop)
{
    if (!may_wait(scratch, function, order, loop))
        return LOOP_NEVER_WAITS;
    return loop_is_counted_work(function, order, loop) ? LOOP_AT_COUNTED_WORK : LOOP_MAY_WAIT;
}

uint64_t interp_hash_thread(const thread *self, uint64_t hash)
{
    const storage *own = self->storage;
    const uint32_t place[] = {self->state, self->next, self->stack_top};
    hash = XXH3_64bits_withSeed(place, sizeof place, hash);
    hash = XXH3_64bits_withSeed(own->calls.items, own->calls.count * sizeof *own->calls.items, hash);
    hash = XXH3_64bits_withSeed(own->words.items, own->words.count * sizeof *own->words.items, hash);
    return XXH3_64bits_withSeed(own->local.items, own->local.count, hash);
}

void interp_note_strong_read(thread *self, uint64_t address, uint64_t value)
{
    const uint64_t read[] = {address, value};
    self->reads = XXH3_64bits_withSeed(read, sizeof read, self->reads);
}

/* A wait may go round the slots of a pool. One older iteration is enough to see that, as in Brent's algorithm. */
static bool repeats_reads(thread *self, uint64_t reads)
{
    bool is_cycle = reads == self->older_reads;
    bool repeats = is_cycle || reads == self->last_reads;
    self->last_reads = reads;
    if (is_cycle || ++self->older_age == MAX_READ_PERIOD) {
        self->older_reads = reads;
        self->older_age = 0;
    }
    return repeats;
}

/* The first member keeps the hashes of the last iteration for all of them. Hashing is slow, so lanes that make no
 * strong read are looked at only when their time slice ends. */
static uint32_t cost_of_iteration(const machine *state, group lanes, uint64_t members)
{
    uint64_t reads = 0;
    for (uint64_t rest = members; rest; rest &= rest - 1)
        reads += lanes.lanes[__builtin_ctzll(rest)].reads;
    if (!reads && state->budget > 0)
        return 0;
    uint64_t contents = 0;
    for (uint64_t rest = members; rest; rest &= rest - 1)
        contents = interp_hash_thread(&lanes.lanes[__builtin_ctzll(rest)], contents);
    thread *first = &lanes.lanes[__builtin_ctzll(members)];
    bool is_same_state = contents == first->last_contents;
    bool has_same_reads = reads && repeats_reads(first, reads);
    first->last_contents = contents;
    if (is_same_state)
        return COST_OF_SAME_STATE;
    return !reads ? 0 : has_same_reads ? COST_OF_SAME_READS : COST_OF_OTHER_READS;
}

static uint32_t cost_of_turn(const machine *state, group lanes, uint64_t members)
{
    const thread *first = &lanes.lanes[__builtin_ctzll(members)];
    if (step_of(state, first)->immediate == LOOP_AT_COUNTED_WORK)
        return state->has_one_counter ? 0 : COST_OF_COUNTED_WORK;
    return first->spun_at == first->next ? MAX_WAIT : cost_of_iteration(state, lanes, members);
}

/* A lane's patience comes back only when it runs in its own turn. So one that was released early is released again at
 * once, for as long as the others spin. So is the next that leaves their loop, as when they take a lock in turn, if
 * they have done nothing but poll since. */
void interp_count_turn(const machine *state, group lanes, uint64_t paused, uint64_t members)
{
    const step *current = step_of(state, &lanes.lanes[__builtin_ctzll(members)]);
    bool repeats = current->code == STEP_BACK_EDGE && current->immediate != LOOP_NEVER_WAITS;
    uint32_t cost = repeats && paused != members ? cost_of_turn(state, lanes, members) : 0;
    bool has_spun = false;
    for (uint64_t rest = paused & ~members; rest; rest &= rest - 1) {
        thread *self = &lanes.lanes[__builtin_ctzll(rest)];
        self->waited = (uint32_t)min_u64(self->waited + cost, MAX_WAIT);
        has_spun |= cost && self->waited == MAX_WAIT;
    }
    for (uint64_t rest = members; rest; rest &= rest - 1) {
        thread *self = &lanes.lanes[__builtin_ctzll(rest)];
        self->waited = 0;
        self->reads = repeats ? 0 : self->reads;
        self->spun_at = has_spun ? self->next : repeats || ir_is_strong_read(current->source) ? self->spun_at : 0;
    }
}

/* A warp with one program counter never lets a paused lane go first, so its wait is meant for another warp. Its lanes
 * give up only where the kernel would otherwise hang. */
bool interp_has_impatient_lane(const machine *state, group lanes)
{
    if (state->has_one_counter && !state->is_stuck)
        return false;
    for (const thread *self = lanes.lanes; self < lanes.lanes + lanes.size; self++) {
        if (self->state == THREAD_PAUSED && self->waited == MAX_WAIT)
            return true;
    }
    return false;
}
