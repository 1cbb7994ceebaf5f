/* Plays a test's runs on an executor, and checks what they leave. Any fault fails the test's context. */
#ifndef HARNESS_PLAY_H
#define HARNESS_PLAY_H

#include "executor.h"

/* Start from {memory, device, what}, and call player_stop() whether or not anything failed. The test's buffers belong
 * to one player at a time. */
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

ptx2spv_argument *player_arguments(player *self, const test_run *run);

/* Fails with the executor's message unless the call succeeded. */
void player_require(player *self, ptx2spv_status status);

#endif
