/* Finds races between the warps of a block on shared memory, with vector clocks (Flanagan and Freund, "FastTrack",
 * 2009). A warp counts as one thread, because it stays in step there.
 *
 * A race is two accesses to one byte by different warps, of which one writes and one is weak, with nothing to order
 * them. Barriers order accesses, and so does a strong write whose value a strong read may have seen. That needs no
 * fence, since older programs do without one.
 *
 * Two volatile accesses are no race to PTX. But a warp that takes a volatile load's value as data, and has polled
 * nothing, can only be counting on a barrier. So such a load races with a volatile store.
 *
 * A race that cannot change a result is not reported:
 *
 * - a store of the value that is there already, as when every warp sets the same flag;
 * - stores of different values that nobody reads, as to a slot for results that are not wanted;
 * - a load whose value is dropped (read_uses.c), or is only a guess for an atomic (read_roles.c);
 * - a load whose value goes no further than shared memory (replay.c). */
#include "interp/races.h"

#include "support/bits.h"

#include <string.h>

enum {
    TIME_BITS = 27,
    MAX_TIME = (1 << TIME_BITS) - 1, /* A clock stops here, after which all seems ordered. */
    FLAG_BYTES = 16,
    FLAG_CLOCKS = 64 /* Flags in shared memory take turns with these. Sharing one can only hide a race. */
};

/* The rows of a block's table of clocks. Each has, for every warp, the latest of its times that the row comes after. */
enum {
    EXITED_CLOCK = IR_BARRIER_NAMES,
    GLOBAL_CLOCK, /* One for all of global memory, because order can pass through other blocks from flag to flag. */
    FIRST_FLAG_CLOCK,
    FIRST_WARP_CLOCK = FIRST_FLAG_CLOCK + FLAG_CLOCKS
};

/* An access. With time 0 it is none, and comes before everything. */
typedef struct record {
    unsigned time : TIME_BITS;
    unsigned warp : 5;
    unsigned step : 29;
    unsigned strength : 2;
    unsigned is_repeated : 1; /* Another warp has since stored the same value, so a read may have seen either. */
} record;

/* The recent accesses to as many bytes as the kernel's smallest access has. */
struct history {
    record write;
    record weak;     /* The last weak write before that one. */
    record rival;    /* An earlier write that raced, and so may have been the last one instead. */
    record reads[2]; /* The last read, and the last one by another warp. */
    uint32_t poison;
};

static uint32_t warp_count(const machine *state)
{
    return (state->thread_count + WARP_SIZE - 1) / WARP_SIZE;
}

static uint32_t *clock_at(const machine *state, const thread_block *block, uint32_t row)
{
    return block->clocks + (size_t)row * warp_count(state);
}

static uint32_t *clock_of(const machine *state, const thread *self)
{
    return clock_at(state, self->block, FIRST_WARP_CLOCK + self->index / WARP_SIZE);
}

void races_start_block(const machine *state, thread_block *block)
{
    size_t times = (size_t)(FIRST_WARP_CLOCK + warp_count(state)) * warp_count(state);
    size_t cells = state->shared_bytes / state->race_granule + 1;
    if (!block->clocks) {
        block->clocks = arena_new_array(state->memory, uint32_t, times);
        block->histories = arena_new_array(state->memory, history, cells);
    } else {
        memset(block->clocks, 0, times * sizeof *block->clocks);
        memset(block->histories, 0, cells * sizeof *block->histories);
    }
    block->polling_warps = block->interval = 0;
    for (uint32_t warp = 0; warp < warp_count(state); warp++)
        clock_at(state, block, FIRST_WARP_CLOCK + warp)[warp] = 1;
}

uint32_t *races_poison_at(const machine *state, const thread_block *block, uint64_t address)
{
    return &block->histories[address / state->race_granule].poison;
}

static void join(const machine *state, uint32_t *clock, const uint32_t *other)
{
    for (uint32_t warp = 0; warp < warp_count(state); warp++)
        clock[warp] = other[warp] > clock[warp] ? other[warp] : clock[warp];
}

static void release(const machine *state, const thread *self, uint32_t row)
{
    uint32_t *own = clock_of(state, self);
    join(state, clock_at(state, self->block, row), own);
    own[self->index / WARP_SIZE] += own[self->index / WARP_SIZE] < MAX_TIME;
}

static void acquire(const machine *state, const thread *self, uint32_t row)
{
    join(state, clock_of(state, self), clock_at(state, self->block, row));
}

static uint32_t warp_bit(const thread *self)
{
    return 1U << self->index / WARP_SIZE;
}

bool races_has_polled(const thread *self)
{
    return self->block->polling_warps & warp_bit(self);
}

void races_note_arrival(const machine *state, const thread *self, uint32_t name)
{
    release(state, self, name);
}

void races_note_exit(const machine *state, const thread *self)
{
    release(state, self, EXITED_CLOCK);
}

/* A barrier of the whole block has waited for the warps that exited, too. */
void races_note_departure(const machine *state, const thread *self, uint32_t name)
{
    self->block->polling_warps &= ~warp_bit(self);
    acquire(state, self, name);
    if (!self->block->barriers[name].expected) {
        acquire(state, self, EXITED_CLOCK);
        self->block->interval++;
    }
}

/* One access that is being checked. */
typedef struct checker {
    const machine *state;
    const thread *self;
    const uint32_t *clock;
    record own;
    bool is_atomic;
    uint64_t address;
} checker;

static bool is_before(const checker *now, record earlier)
{
    return earlier.time <= now->clock[earlier.warp];
}

static bool has_weak(record a, record b)
{
    return a.strength == RACE_WEAK || b.strength == RACE_WEAK;
}

/* Of the two accesses, one reads and the other writes. */
static bool races_with(const checker *now, record earlier)
{
    bool are_volatile = earlier.strength == RACE_VOLATILE && now->own.strength == RACE_VOLATILE;
    return !is_before(now, earlier) && (has_weak(earlier, now->own) || are_volatile);
}

static const char *describe(const ir_instruction *access)
{
    unsigned effects = ir_ops[access->op].effects;
    return !(effects & IR_WRITES) ? "load" : effects & IR_READS ? "atomic" : "store";
}

void races_report(const machine *state, const thread *self, const race *found)
{
    const ir_instruction *first = state->steps.items[found->steps[0]].source;
    const ir_instruction *second = state->steps.items[found->steps[1]].source;
    interp_fail(state, self,
                "a race at shared address 0x%x: nothing orders the %s on line %u by warp %u and the %s on line %u by "
                "warp %u",
                found->address, describe(first), first->location.line, found->warps[0], describe(second),
                second->location.line, found->warps[1]);
}

static void note_race(const checker *now, record first, record second)
{
    const step *steps = now->state->steps.items;
    race found = {(uint32_t)now->address, {first.step, second.step}, {first.warp, second.warp}};
    if (steps[first.step].source->op == IR_LOAD)
        replay_add_suspect(now->state, now->self, &found, second.warp);
    else if (steps[second.step].source->op == IR_LOAD)
        replay_add_suspect(now->state, now->self, &found, first.warp);
    else
        races_report(now->state, now->self, &found);
}

static void check_read(const checker *now, history *past)
{
    if (past->rival.time && has_weak(past->rival, past->write))
        note_race(now, past->rival, past->write);
    if (!past->write.is_repeated && races_with(now, past->write))
        note_race(now, past->write, now->own);
    if (now->is_atomic && !past->weak.is_repeated && races_with(now, past->weak))
        note_race(now, past->weak, now->own);
    if (past->reads[0].warp != now->own.warp)
        past->reads[1] = past->reads[0];
    past->reads[0] = now->own;
}

/* The first store counts as a change, because on a device shared memory does not start as zeros. */
static void check_write(const checker *now, history *past, bool changes)
{
    if (is_before(now, past->rival) && is_before(now, past->write))
        past->rival = (record){0};
    if (!changes && past->write.time) {
        past->write.is_repeated |= past->write.warp != now->own.warp;
        return;
    }
    for (const record *read = past->reads; read < past->reads + COUNT_OF(past->reads); read++) {
        if (races_with(now, *read))
            note_race(now, *read, now->own);
    }
    if (!is_before(now, past->write) && has_weak(past->write, now->own))
        past->rival = past->write;
    if (past->write.strength == RACE_WEAK)
        past->weak = past->write;
    past->write = now->own;
}

static void check_shared(const machine *state, const thread *self, const race_access *access)
{
    uint32_t warp = self->index / WARP_SIZE;
    const uint32_t *clock = clock_of(state, self);
    bool is_atomic = access->read_bytes && access->written;
    checker now = {state, self, clock, {clock[warp], warp, self->next, access->strength}, is_atomic};
    uint32_t granule = state->race_granule;
    history *past = &self->block->histories[access->address / granule];
    for (uint32_t offset = 0; offset < access->size; offset += granule, past++) {
        now.address = access->address + offset;
        if (access->read_bytes >> offset & low_mask(granule))
            check_read(&now, past);
        if (access->written)
            check_write(&now, past, memcmp(self->block->shared + now.address, access->written + offset, granule) != 0);
    }
}

void races_note_access(const machine *state, const thread *self, const race_access *access)
{
    uint32_t flag = GLOBAL_CLOCK;
    if (access->space == IR_SPACE_SHARED) {
        check_shared(state, self, access);
        flag = FIRST_FLAG_CLOCK + (uint32_t)access->address / FLAG_BYTES % FLAG_CLOCKS;
    } else if (access->space != IR_SPACE_GLOBAL) {
        return;
    }
    if (access->acquires) {
        acquire(state, self, flag);
        self->block->polling_warps |= access->strength == RACE_STRONG ? warp_bit(self) : 0;
    }
    if (access->strength != RACE_WEAK && access->written)
        release(state, self, flag);
}
