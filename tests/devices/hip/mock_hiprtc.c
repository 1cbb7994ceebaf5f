/* A libhiprtc for tests. It has the script tests/devices/hip/compile make PTX with nvcc, in the folder that
 * MOCK_HIP_CACHE names, unless the same source is there already. Its "code object" is that file's path. */
#define _GNU_SOURCE
#define XXH_INLINE_ALL
#include "compiler/rtc.h"

#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#define FUNCTION(name, ...) __attribute__((visibility("default"))) int hiprtc##name(__VA_ARGS__);
RTC_FUNCTIONS(FUNCTION)

enum {
    PATH_CAPACITY = 4096
};

struct rtc_program_object {
    char *source;
    char path[PATH_CAPACITY];
    const char *log;
};

int hiprtcCreateProgram(rtc_program *program, const char *source, const char *name, int header_count,
                        const char **headers, const char **header_names)
{
    if (!name || header_count || headers || header_names)
        return 1;
    *program = calloc(1, sizeof **program);
    (*program)->source = strdup(source);
    return 0;
}

int hiprtcDestroyProgram(rtc_program *program)
{
    free((*program)->source);
    free(*program);
    return 0;
}

/* The script says what is wrong on standard error. */
static bool run_script(rtc_program program)
{
    FILE *input = tmpfile();
    if (!input)
        return false;
    fputs(program->source, input);
    rewind(input);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    char *const arguments[] = {COMPILE_SCRIPT, COMPILER, program->path, NULL};
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, arguments[0], &actions, NULL, arguments, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    fclose(input);
    return status == 0;
}

int hiprtcCompileProgram(rtc_program program, int option_count, const char **options)
{
    static const char architecture[] = "--offload-arch=gfx";
    const char *cache = getenv("MOCK_HIP_CACHE");
    snprintf(program->path, sizeof program->path, "%s/%016llx.ptx", cache ? cache : DEFAULT_CACHE,
             (unsigned long long)XXH64(program->source, strlen(program->source), 0));
    if (option_count < 1 || strncmp(options[0], architecture, strlen(architecture)) != 0 || strchr(options[0], ':'))
        program->log = "the first option must name a processor, and no features";
    else if (access(program->path, R_OK) != 0 && !run_script(program))
        program->log = COMPILE_SCRIPT " failed";
    return program->log != NULL;
}

int hiprtcGetProgramLogSize(rtc_program program, size_t *size)
{
    *size = program->log ? strlen(program->log) + 1 : 0;
    return 0;
}

int hiprtcGetProgramLog(rtc_program program, char *log)
{
    memcpy(log, program->log, strlen(program->log) + 1);
    return 0;
}

int hiprtcGetCodeSize(rtc_program program, size_t *size)
{
    *size = strlen(program->path) + 1;
    return 0;
}

int hiprtcGetCode(rtc_program program, char *code)
{
    memcpy(code, program->path, strlen(program->path) + 1);
    return 0;
}
