/* The POSIX implementation of process.h. The child's standard streams are temporary files. */
#define _POSIX_C_SOURCE 200809L
#include "support/process.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum {
    STREAM_COUNT = 3
};

typedef struct process {
    const char *const *arguments;
    const text *input;
    text *outputs[STREAM_COUNT];
    FILE *files[STREAM_COUNT]; /* Indexed by descriptor. Unlike pipes, files cannot fill up and block the child. */
    process_result result;
} process;

static process_result spawn_and_wait(const process *job)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions))
        return PROCESS_NOT_STARTED;
    int error = 0;
    for (int stream = 0; stream < STREAM_COUNT && !error; stream++)
        error = posix_spawn_file_actions_adddup2(&actions, fileno(job->files[stream]), stream);
    pid_t child = 0;
    if (!error)
        error = posix_spawnp(&child, job->arguments[0], &actions, NULL, (char *const *)job->arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return PROCESS_NOT_STARTED;
    /* If the application ignores SIGCHLD, waitpid() gives no status. The child then counts as having succeeded, and
     * only its output can show otherwise. */
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status ? PROCESS_FAILED : PROCESS_SUCCEEDED;
}

static void run(void *data)
{
    process *job = data;
    size_t size = job->input->bytes.count;
    FILE *input = job->files[STDIN_FILENO];
    if (!input || !job->files[STDOUT_FILENO] || !job->files[STDERR_FILENO] ||
        fwrite(text_string(job->input), 1, size, input) != size || fflush(input) || fseek(input, 0, SEEK_SET))
        context_fail(arena_context(job->input->memory), PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION,
                     "cannot write a temporary file for %s", job->arguments[0]);
    job->result = spawn_and_wait(job);
    for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++) {
        char piece[BUFSIZ];
        rewind(job->files[stream]);
        while ((size = fread(piece, 1, sizeof piece, job->files[stream])))
            text_append(job->outputs[stream], piece, size);
    }
}

process_result process_run(const char *const *arguments, const text *input, text *output, text *errors)
{
    ptx2spv_context *context = arena_context(input->memory);
    process job = {arguments, input, {NULL, output, errors}, {tmpfile(), tmpfile(), tmpfile()}};
    ptx2spv_status status = context_try(context, run, &job);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (job.files[stream])
            fclose(job.files[stream]);
    }
    if (status)
        context_rethrow(context);
    return job.result;
}
