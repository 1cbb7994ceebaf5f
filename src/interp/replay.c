/* Decides whether a racing load matters. Programs save a test by letting spare lanes compute with whatever they find:
 *
 *     s[tid] += s[tid + 16];    // the upper lanes read the next warp's words
 *     ...
 *     if (lane == 0) out[warp] = s[tid];    // but nothing of that comes here
 *
 * A load is often known to race only when the store comes, long after its value has gone its way. So races.c only makes
 * it a suspect. Once no block is resident, global memory is rewound and the same blocks run again, with the suspects'
 * values as poison (poison.c). That may pass through arithmetic, shuffles, calls and shared memory. Any other use
 * reports the race, and so does a failure before the replay, which the race may have caused. */
#include "interp/races.h"

#include <string.h>

enum {
    MAX_RECORDS = 1 << 20 /* Of old values, and of suspects. Past that, a race is reported as soon as it is found. */
};

typedef struct old_value {
    uint8_t *place;
    uint32_t size;
    uint8_t bytes[IR_MAX_TYPE_BITS / 8];
} old_value;

/* A granule of shared memory, from one barrier of its whole block to the next. Both sides of a race lie in one. */
typedef struct suspect_key {
    uint32_t block[3];
    uint32_t interval;
    uint32_t address;
} suspect_key;

typedef struct suspect {
    race first_race;
    uint32_t writers; /* A bit for each warp whose write has raced. A load by any other gives poison. */
} suspect;

struct replay_log {
    arena *memory;
    ARRAY(old_value) old_values;
    ARRAY(suspect) suspects;
    map numbers; /* From a suspect_key to its index in `suspects` plus 1. */
    bool is_full;
};

static suspect_key key_of(const thread *self, uint64_t address)
{
    const thread_block *block = self->block;
    return (suspect_key){{block->id[0], block->id[1], block->id[2]}, block->interval, (uint32_t)address};
}

static bool is_due(const machine *state)
{
    return state->log && state->log->suspects.count && !state->is_replaying;
}

static void rewind_memory(replay_log *log)
{
    while (log->old_values.count) {
        old_value old = array_pop(&log->old_values);
        memcpy(old.place, old.bytes, old.size);
    }
}

/* Rewinding takes back the message of a failed assertion, which the host would otherwise prefer. */
void replay_give_up(const machine *state, const thread *self)
{
    if (!is_due(state))
        return;
    rewind_memory(state->log);
    state->log->suspects.count = 0;
    races_report(state, self, &state->log->suspects.items[0].first_race);
}

void replay_note_write(const machine *state, const thread *self, uint8_t *place, uint32_t size)
{
    replay_log *log = state->log;
    log->is_full |= log->old_values.count == MAX_RECORDS;
    if (log->is_full) {
        replay_give_up(state, self);
    } else if (!state->is_replaying) {
        array_push(log->memory, &log->old_values, ((old_value){place, size}));
        memcpy(array_last(&log->old_values).bytes, place, size);
    }
}

void replay_add_suspect(const machine *state, const thread *self, const race *found, uint32_t writer)
{
    replay_log *log = state->log;
    suspect_key key = key_of(self, found->address);
    uint32_t *number = map_slot(log->memory, &log->numbers, &key, sizeof key);
    if (!*number) {
        if (state->is_replaying || log->is_full || log->suspects.count == MAX_RECORDS)
            races_report(state, self, found);
        array_push(log->memory, &log->suspects, ((suspect){*found}));
        *number = log->suspects.count;
    }
    log->suspects.items[*number - 1].writers |= 1U << writer;
}

bool replay_begin_batch(machine *state)
{
    state->is_replaying = is_due(state);
    if (!state->is_replaying) {
        if (state->log)
            arena_destroy(state->log->memory);
        arena *memory = arena_create_child(state->memory);
        state->log = arena_new(memory, replay_log);
        state->log->memory = memory;
        return false;
    }
    rewind_memory(state->log);
    if (!state->has_poison) {
        state->has_poison = true;
        state->steps.count = state->lists.count = 0;
        interp_decode(state);
    }
    return true;
}

static void report_if_poison(const machine *state, const thread *self, uint64_t poison)
{
    if (poison & RACE_POISON)
        races_report(state, self, &state->log->suspects.items[(uint32_t)poison - 1].first_race);
}

/* The number of the suspect that a load of this granule depends on, or 0. */
static uint32_t suspect_at(const machine *state, const thread *self, uint64_t address)
{
    suspect_key key = key_of(self, address);
    uint32_t number = map_get(&state->log->numbers, &key, sizeof key);
    bool races = number && state->log->suspects.items[number - 1].writers & ~(1U << self->index / WARP_SIZE);
    return races ? number : *races_poison_at(state, self->block, address);
}

void replay_follow_access(const machine *state, const thread *self, ir_space space, uint64_t address, uint32_t size)
{
    const step *current = step_of(state, self);
    uint64_t stored = current->code == IR_STORE ? self->slots[current->operands[1] - 1] : 0;
    if (space != IR_SPACE_SHARED) {
        report_if_poison(state, self, stored);
        return;
    }
    for (uint64_t at = address; at < address + size; at += state->race_granule) {
        if (!(ir_ops[current->source->op].effects & IR_READS)) {
            *races_poison_at(state, self->block, at) = (uint32_t)stored;
            continue;
        }
        uint32_t number = suspect_at(state, self, at);
        if (number && current->code == IR_LOAD)
            self->slots[current->result - 1] = RACE_POISON | number;
        else if (number)
            report_if_poison(state, self, RACE_POISON | number);
    }
}

/* Whether poison in an operand goes on to where it can be followed. */
static bool passes_on(const step *current, uint32_t operand)
{
    switch (current->code) {
    case IR_STORE:
        return operand == 1;
    case IR_SHUFFLE:
        return operand == 0;
    case IR_CALL_INDIRECT:
        return operand != 0;
    case IR_CALL:
    case IR_BUILTIN:
    case IR_RETURN:
        return true;
    default:
        return !(ir_ops[current->source->op].effects & (IR_READS | IR_WRITES | IR_COLLECTIVE | IR_TERMINATOR));
    }
}

void replay_check_operands(const machine *state, const thread *self)
{
    const step *current = step_of(state, self);
    bool is_listed = ir_op_is_matrix(current->source->op);
    for (uint32_t i = 0; i < (is_listed ? current->source->operand_count : current->operand_count); i++) {
        uint32_t slot = is_listed ? state->lists.items[current->list + 2 * i] : current->operands[i];
        if (is_listed || !passes_on(current, i))
            report_if_poison(state, self, self->slots[slot - 1]);
    }
}
