/* The detector of races on shared memory. None of this is called unless the machine has a `race_granule`. */
#ifndef INTERP_RACES_H
#define INTERP_RACES_H

#include "interp/machine.h"

/* races.c */

enum {
    ALL_BYTES = UINT16_MAX
};

typedef enum race_strength {
    RACE_WEAK,
    RACE_VOLATILE, /* A volatile store, or a volatile load whose value is taken as data. */
    RACE_STRONG
} race_strength;

typedef struct race_access {
    ir_space space; /* Never generic. */
    uint64_t address;
    uint32_t size;
    const uint8_t *written; /* The bytes that it is about to write, or NULL. */
    uint16_t read_bytes;    /* A bit for each byte whose read is to be checked. */
    race_strength strength;
    bool acquires;
} race_access;

/* Two accesses that race, in the order in which they ran. */
typedef struct race {
    uint32_t address;
    uint32_t steps[2];
    uint32_t warps[2];
} race;

noreturn void races_report(const machine *state, const thread *self, const race *found);

void races_start_block(const machine *state, thread_block *block);

/* Reports the thread's access, or makes it a suspect, if it races. It must not have changed memory yet. */
void races_note_access(const machine *state, const thread *self, const race_access *access);

/* Whether the thread's warp has made a read that may be a poll since it last left a barrier. */
bool races_has_polled(const thread *self);

/* For one thread of a warp that arrives at a barrier, leaves one, or has exited. */
void races_note_arrival(const machine *state, const thread *self, uint32_t name);
void races_note_departure(const machine *state, const thread *self, uint32_t name);
void races_note_exit(const machine *state, const thread *self);

/* The low word of the poison that was last stored to this granule of shared memory. */
uint32_t *races_poison_at(const machine *state, const thread_block *block, uint64_t address);

/* replay.c */

/* Call this whenever no block is resident. It returns whether the blocks since the last call must run again. */
bool replay_begin_batch(machine *state);

/* Call this before bytes of global memory change. */
void replay_note_write(const machine *state, const thread *self, uint8_t *place, uint32_t size);

/* `found` is between a load and a write by the warp `writer`. */
void replay_add_suspect(const machine *state, const thread *self, const race *found, uint32_t writer);

/* Reports the first suspect, if there is one that waits for its replay. */
void replay_give_up(const machine *state, const thread *self);

/* In a replay, the first is called before each step, and the second for each access that it makes. */
void replay_check_operands(const machine *state, const thread *self);
void replay_follow_access(const machine *state, const thread *self, ir_space space, uint64_t address, uint32_t size);

/* read_uses.c */

enum {
    MAX_CONDITIONS = STEP_OPERANDS - 1
};

/* A thread that comes to `place` uses these bytes of a value, if the conditions have these outcomes. */
typedef struct demand {
    ir_value place;
    uint16_t bytes;
    uint8_t outcomes;                    /* A bit for each condition. */
    ir_value conditions[MAX_CONDITIONS]; /* Predicates, and then zeros. */
} demand;

typedef ARRAY(demand) demand_array;

typedef struct late_check {
    ir_value load;
    demand use;
} late_check;

typedef enum read_flag {
    READ_IS_USED = 1 << 0,
    READ_IS_GUESS = 1 << 1, /* It may be a first look at what an atomic is about to update. */
    READ_IS_TESTED = 1 << 2 /* It may be a poll. */
} read_flag;

/* For each value. The `immediate` of an access's step has the first two fields, the bytes in its low bits. */
typedef struct read_use {
    uint16_t bytes; /* Those that a load checks at once. */
    uint8_t flags;
    ARRAY(late_check) checks; /* Those that run just before the instruction. */
} read_use;

enum {
    READ_FLAGS_SHIFT = 16
};

/* `has_atomic` is from find_functions_with_atomics(). */
const read_use *find_read_uses(arena *memory, const ir_function *function, const linear_order *order,
                               const bool *has_atomic);

static inline bool may_be_shared(const ir_instruction *access)
{
    return access->mode.space == IR_SPACE_SHARED || access->mode.space == IR_SPACE_GENERIC;
}

/* read_roles.c */

/* For each function, whether it or one that it calls may run an atomic on shared memory. */
const bool *find_functions_with_atomics(arena *memory, const ir_module *module);

/* Adds READ_IS_GUESS and READ_IS_TESTED to `uses`. */
void find_read_roles(arena *memory, const ir_function *function, const linear_order *order,
                     const cfg_dominators *post_dominators, const bool *has_atomic, read_use *uses);

#endif
