/* A player performs the run: lines of a kernel test on an executor, and checks the results against its expectations:
 *
 *     player play = {memory, device, what};
 *     player_load(&play);
 *     player_create_buffers(&play);
 *     array_for_each (&what.test->runs, run)
 *         play_run(&play, run);
 *     player_stop(&play);
 *
 * A failed check unwinds to the enclosing context_try(), with a message that points into the test's file. */
#ifndef HARNESS_PLAY_H
#define HARNESS_PLAY_H

#include "executor.h"

/* Call player_stop() after a failure too. The addresses of buffers are kept in the test_file, so only one of a file's
 * players may have buffers at a time. */
typedef struct player {
    arena *memory;
    executor *device;
    subject what;
    loaded_code *code;
    void *reference_library;
    bool has_buffers;
    text outputs; /* The bytes of each run's out: and inout: buffers. */
} player;

void player_load(player *self);
void player_create_buffers(player *self);
void player_release_buffers(player *self);
void player_stop(player *self);

void play_run(player *self, const test_run *run);

/* The run's arguments, with the device addresses of the buffers filled in. */
ptx2spv_argument *player_arguments(player *self, const test_run *run);

/* Fails with the executor's message unless the call succeeded. */
void player_require(player *self, ptx2spv_status status);

#endif
