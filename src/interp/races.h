/* The detector of races on shared memory. None of this is called unless the machine has a `race_granule`. */
#ifndef INTERP_RACES_H
#define INTERP_RACES_H

#include "interp/machine.h"

/* races.c */

typedef struct race_access {
    ir_space space; /* Never generic. */
    uint64_t address;
    uint32_t size;
    const uint8_t *written; /* The bytes that it is about to write, or NULL. */
    bool reads;
    bool is_used; /* The thread uses what it reads. */
    bool is_strong;
    bool is_guess;
} race_access;

void races_start_block(const machine *state, thread_block *block);

/* Fails the launch if the thread's access races. It must not have changed memory yet. */
void races_note_access(const machine *state, const thread *self, const race_access *access);

/* For one thread of a warp that arrives at a barrier, leaves one, or has exited. */
void races_note_arrival(const machine *state, const thread *self, uint32_t name);
void races_note_departure(const machine *state, const thread *self, uint32_t name);
void races_note_exit(const machine *state, const thread *self);

/* read_uses.c */

/* The flags of a load or atomic, which its step has as its `immediate`. */
typedef enum read_flag {
    READ_IS_USED = 1 << 0,
    READ_IS_CHECKED_LATER = 1 << 1, /* By a STEP_CHECK_READ. */
    READ_IS_GUESS = 1 << 2          /* It may be a first look at what an atomic is about to update. */
} read_flag;

/* For each value. The loads that are checked just before an instruction form a list. */
typedef struct read_use {
    uint8_t flags;
    uint8_t arm; /* If it is checked before a select: the operand that must be chosen for its value to be used. */
    ir_value first_checked;
    ir_value next_checked;
} read_use;

const read_use *find_read_uses(arena *memory, const ir_function *function, const linear_order *order);

#endif
