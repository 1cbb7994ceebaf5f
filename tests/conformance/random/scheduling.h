/* Scheduling programs: those whose threads wait for each other, or meet in a collective from different places. They are
 * legal for sm_70 and later, and end however fairly their threads are scheduled. Most have just one or two such
 * statements, so that a compiler which misjudges one is not saved by another.
 *
 * The kernel is `random(in, out, alias, numbers)`, where `alias` equals `out`. It has a *frame* of registers, and so
 * has each *part*, which is a function that is written for one call:
 *
 *     thread, lane, uniform, input, output, alias
 *     zero0.., one0..    those numbers, from two parameters, from a uniform load and from a divergent one
 *     visit              which iteration this is of the loops around, on which a team agrees
 *
 * Threads communicate through *cells* of four words, which start as zeros and belong to one statement. A lock needs
 * nobody in particular to come. Other waits are within a *party*, whose members all get there equally often. */
#ifndef TESTS_RANDOM_SCHEDULING_H
#define TESTS_RANDOM_SCHEDULING_H

#include "generator.h"
#include "tests/harness/reader.h"

enum {
    LANES = 32,
    NUMBER_SOURCES = 4,
    MAX_REPEATING = 2,
    CELL_BYTES = 16, /* Its first word is the one that is polled. The offsets of the others follow. */
    SECOND_WORD = 4,
    DATA_WORD = 8,
    NOISE_WORD = 12
};

/* scheduling.c */

void plan_scheduling_program(generator *state, random_program *program, uint32_t topics);
void write_scheduling_kernel(generator *state, random_program *program);
statement_writer write_thread_index, write_part, write_bounds_exit;

/* Ends the thread if the predicate holds. */
void write_leave(generator *state, const char *predicate);

/* Statements go to `state->callees` between these two. */
text begin_callee(generator *state);
void end_callee(generator *state, text caller);

/* cells.c */

/* Returns the scope outside, for close_scope(). The new one starts with the same form and cells. */
scope open_scope(generator *state);
void close_scope(generator *state, scope outer);

/* As write_nested(), but control leaves the statements only at their end. They may be none. */
void write_enclosed(generator *state, const char *team);

typedef enum cell_use {
    CELLS_LASTING,  /* They keep their contents from one visit to the next. Some are shared by the whole grid. */
    CELLS_FRESH,    /* Each visit has new ones. */
    CELLS_IN_SHARED /* Lasting, and in shared memory. */
} cell_use;

void allocate_cells(generator *state, uint32_t count, cell_use use);

/* Sets a register to the address of a cell, by one of the ways to reach it. Returns the address's space. */
const char *locate(generator *state, const char *address, const char *index);

/* Declares `polled` and `seen`, and locates the first. */
void locate_polled(generator *state, const char *index);

/* Adds a register to a sum over the grid. Which thread had which value may depend on the order of threads. */
void write_tally(generator *state, const char *value);

/* Makes `got` part of the thread's result. */
statement_writer write_result;

/* Sets a register to a number below `limit`, which may differ between lanes, between warps, or not at all. */
void write_choice(generator *state, const char *name, uint32_t limit);

/* parties.c */

bool has_whole_warp(const generator *state);

/* Whether no thread can have exited before this point. */
bool knows_members(const generator *state);

/* These declare `rank`, `size`, and the threads `leader` and `previous`. The member before rank 0 is the last.
 * write_party() returns whether a party may span warps. write_team_party() makes the party of those in the team for
 * which a predicate holds, or of all for NULL, and also declares their mask, `members`. */
bool write_party(generator *state, bool may_span_warps);
void write_team_party(generator *state, const char *predicate);

/* spins.c */

/* The qualifiers of an atomic that acquires at `polled`. */
const char *acquiring(generator *state);

/* Locates a cell at `a0`, and returns the qualifiers of an atomic or a store that releases there. */
const char *releasing(generator *state, const char *index);

/* The first sets `seen` from `polled`. The second sends it a long way round, to come back unchanged. */
statement_writer write_read, write_detour;

/* Raises a cell by 1, to `value`. */
void write_signal(generator *state, const char *index, const char *value);

/* Threads for which `waits` holds repeat `attempt` until it sets `ok`, and go on to `then`, unless that is NULL. With
 * `may_vote`, the whole team is here and waits for nothing that its members do later, so it may go round together. */
void write_spin(generator *state, statement_writer *attempt, statement_writer *then, bool may_vote);

/* places.c */

/* Every thread runs `site` equally often, at most 4 times, but not at the same place or in the same iteration. `met`
 * counts the times. */
void write_places(generator *state, statement_writer *site);

/* For a site: passes a value from `previous`, through fresh cells, across what synchronizes the two. */
statement_writer write_publish, write_collect;

/* The statements. */

statement_writer write_lock, write_ticket_lock, write_hash_table, write_lock_free, write_work_queue;
statement_writer write_turns, write_flag, write_handoff, write_ring, write_arrivals;
statement_writer write_collective, write_subteams, write_active_count, write_named_barrier, write_in_step;

/* The first of `count` names of barriers that nothing else uses, or 0 if too few are left. */
uint32_t new_barriers(generator *state, uint32_t count);

static inline uint32_t warp_count(const generator *state)
{
    return (state->block + LANES - 1) / LANES;
}

#endif
