/* ptx2spv exec: replaces this process by a CUDA program, with the drop-in libraries first on its search path. */
#define _XOPEN_SOURCE 700
#include "cli/imports.h"
#include "cuda/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

/* The options that libcuda reads from variables of their own names, as PTX2SPV_FAST_MATH is that of --fast-math. */
#define NAMED_SETTINGS                                                                                            \
    ((TRANSLATION_OPTIONS & ~(OPTION_BIT(BLOCK) | OPTION_BIT(DEVICE) | OPTION_BIT(LINK))) | OPTION_BIT(BACKEND) | \
     OPTION_BIT(HEAP) | OPTION_BIT(PRINTF_BUFFER) | OPTION_BIT(CAPABILITY))

static exit_status find_libraries(byte_buffer *directory)
{
    char *self = realpath("/proc/self/exe", NULL);
    byte_buffer expected = {0};
    append_bytes(&expected, self, self ? (size_t)(strrchr(self, '/') - self) : 0);
    append_string(&expected, "/" DROP_IN_DIRECTORY);
    char *found = realpath(expected.bytes, NULL);
    exit_status status = EXIT_OK;
    if (!found)
        status = fail(EXIT_INPUT, "cannot find the drop-in libraries in '%s': %s", expected.bytes, strerror(errno));
    else if (strpbrk(found, ":;"))
        status = fail(EXIT_INPUT, "the drop-in libraries cannot be used from '%s', which has a ':' or a ';'", found);
    else
        append_string(directory, found);
    free(self);
    free(found);
    free(expected.bytes);
    return status;
}

/* Searches PATH as execvp() would, because the program must be inspected before it is run. */
static exit_status find_program(const char *name, byte_buffer *path)
{
    const char *directories = strchr(name, '/') ? NULL : getenv("PATH");
    for (const char *at = directories; at; at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
        size_t length = strcspn(at, ":");
        path->size = 0;
        append_bytes(path, length ? at : ".", length ? length : 1);
        append_string(path, "/");
        append_string(path, name);
        if (access(path->bytes, X_OK) == 0 && !is_directory(path->bytes))
            return EXIT_OK;
    }
    if (!strchr(name, '/'))
        return fail(EXIT_INPUT, "there is no program '%s' on the PATH; for one in this directory, write './%s'", name,
                    name);
    append_string(path, name);
    return access(name, X_OK) == 0 ? EXIT_OK : fail(EXIT_INPUT, "cannot run '%s': %s", name, strerror(errno));
}

static void add_to_list(const char *variable, const char *item, bool goes_first)
{
    const char *old = getenv(variable);
    byte_buffer list = {0};
    append_string(&list, old && *old && !goes_first ? old : item);
    if (old && *old) {
        append_string(&list, ":");
        append_string(&list, goes_first ? old : item);
    }
    setenv(variable, list.bytes, true);
    free(list.bytes);
}

static exit_status check_settings(invocation *call)
{
    ptx2spv_backend backend;
    uint64_t bytes;
    const char *capability = call->values[OPTION_CAPABILITY];
    if (choose_backend(call, &backend) || option_number(call, OPTION_HEAP, MAX_BUFFER_BYTES, &bytes) ||
        option_number(call, OPTION_PRINTF_BUFFER, MAX_BUFFER_BYTES, &bytes))
        return EXIT_USAGE;
    if (capability && !parse_capability(capability))
        return fail(EXIT_USAGE, "--capability takes " CAPABILITY_FORM ", not '%s'", capability);
    return create_options(call);
}

static void pass_setting(option_id id, const char *value)
{
    byte_buffer variable = {0};
    append_string(&variable, "PTX2SPV_");
    for (const char *at = option_name(id); *at; at++)
        append_bytes(&variable, &(char){*at == '-' ? '_' : (char)toupper((unsigned char)*at)}, 1);
    setenv(variable.bytes, *value ? value : "1", true);
    free(variable.bytes);
}

/* The paths are made absolute, since the program may change its directory. */
static exit_status pass_links(invocation *call)
{
    exit_status status = EXIT_OK;
    if (call->link_count)
        unsetenv("PTX2SPV_LINK");
    for (size_t i = 0; i < call->link_count && !status; i++) {
        char *path = realpath(call->links[i], NULL);
        if (!path)
            status = fail(EXIT_INPUT, "cannot read '%s': %s", call->links[i], strerror(errno));
        else if (strstr(path, LINK_SEPARATOR))
            status = fail(EXIT_INPUT, "exec cannot link '%s', which has a '" LINK_SEPARATOR "'", path);
        else
            add_to_list("PTX2SPV_LINK", path, false);
        free(path);
    }
    return status || !call->link_count ? status : check_links(call);
}

static exit_status pass_options(invocation *call)
{
    uint64_t device = 0;
    char number[sizeof "4294967295"];
    if (check_settings(call) || option_number(call, OPTION_DEVICE, UINT32_MAX, &device))
        return EXIT_USAGE;
    snprintf(number, sizeof number, "%u", (unsigned)device);
    if (call->values[OPTION_DEVICE])
        setenv("CUDA_VISIBLE_DEVICES", number, true);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (NAMED_SETTINGS >> id & 1 && call->values[id])
            pass_setting(id, call->values[id]);
    }
    return pass_links(call);
}

/* Runs ldd on the program. Its output has a line "NAME => PATH" for each library, indirect ones included. */
static FILE *list_libraries(const char *path, pid_t *child)
{
    int ends[2];
    if (pipe(ends) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(child, "ldd", &actions, NULL, (char *[]){"ldd", "--", (char *)path, NULL}, environ) != 0)
        *child = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static exit_status preload(const char *directory, const char *library)
{
    if (strchr(directory, ' '))
        return fail(EXIT_INPUT, "%s cannot be preloaded from '%s', which has a space", library, directory);
    byte_buffer path = {0};
    append_string(&path, directory);
    append_string(&path, "/");
    append_string(&path, library);
    add_to_list("LD_PRELOAD", path.bytes, false);
    free(path.bytes);
    return EXIT_OK;
}

static bool is_drop_in(const char *library)
{
    return !strcmp(library, "libcuda.so.1") || !strcmp(library, "libcudart.so.12") ||
           !strcmp(library, "libcudart.so.13");
}

/* The loader searches a program's DT_RPATH before LD_LIBRARY_PATH. If it would find NVIDIA's library there, ours must
 * be preloaded. NVRTC is not replaced, but gets a preloaded wrapper. */
static exit_status replace_library(const char *library, const char *place, const char *directory)
{
    if (!strncmp(library, "libnvrtc.so", strlen("libnvrtc.so")))
        return preload(directory, "libptx2spv-nvrtc.so");
    return is_drop_in(library) && !strstr(place, directory) ? preload(directory, library) : EXIT_OK;
}

/* A program that does not link CUDA may load it later, as Python does, or start another program that does. Python's
 * packages open these libraries by their full path unless one of that name is already loaded, so only preloading
 * replaces them. */
static void preload_compilers(const char *directory)
{
    static const char *const libraries[] = {"libptx2spv-nvrtc.so", "libnvJitLink.so.12", "libnvJitLink.so.13"};
    for (size_t i = 0; i < COUNT_OF(libraries) && !strchr(directory, ' '); i++)
        preload(directory, libraries[i]);
}

static exit_status check_and_preload_libraries(const char *path, const char *directory, bool checks)
{
    pid_t child = 0;
    FILE *listing = list_libraries(path, &child);
    exit_status status = EXIT_OK;
    bool uses_cuda = false;
    char *line = NULL;
    for (size_t capacity = 0; listing && getline(&line, &capacity, listing) > 0;) {
        char *arrow = strstr(line, " => ");
        if (!arrow || status)
            continue;
        *arrow = '\0';
        const char *library = line + strspn(line, " \t");
        uses_cuda |= is_drop_in(library);
        if (checks && why_library_is_unusable(library))
            status = fail(EXIT_INPUT, "%s needs %s, %s; --no-check starts it anyway", path, library,
                          why_library_is_unusable(library));
        else
            status = replace_library(library, arrow + 1, directory);
    }
    free(line);
    if (listing)
        fclose(listing);
    if (child)
        waitpid(child, NULL, 0);
    if (!uses_cuda)
        preload_compilers(directory);
    return status;
}

/* Refuses a program that has a static cudart, or has no PTX. A script, or a program that is executable but not
 * readable, cannot be inspected and is let through. */
static exit_status check_device_code(invocation *call, const char *path)
{
    if (access(path, R_OK) != 0)
        return EXIT_OK;
    input_file input;
    exit_status status = open_input(call, path, &input);
    if (!status && input.container)
        status = check_runtime_is_shared(call, &input);
    if (!status && input.container)
        status = check_has_ptx(call, &input);
    close_input(&input);
    return status;
}

static exit_status execute(invocation *call)
{
    byte_buffer directory = {0};
    byte_buffer path = {0};
    bool checks = !call->values[OPTION_NO_CHECK];
    exit_status status = pass_options(call);
    if (!status)
        status = find_libraries(&directory);
    if (!status)
        status = find_program(call->operands[0], &path);
    if (!status) {
        add_to_list("LD_LIBRARY_PATH", directory.bytes, true);
        status = check_and_preload_libraries(path.bytes, directory.bytes, checks);
    }
    if (!status && checks)
        status = check_device_code(call, path.bytes);
    if (!status && execvp(path.bytes, call->operands) != 0)
        status = fail(EXIT_INPUT, "cannot run '%s': %s", path.bytes, strerror(errno));
    free(directory.bytes);
    free(path.bytes);
    return status;
}

const command exec_command = {
    .name = "exec",
    .synopsis = "exec [OPTION]... -- PROGRAM ARGUMENT...",
    .summary = "Runs a CUDA program on the drop-in libcuda and libcudart.",
    .details = "Build the program with 'nvcc -cudart shared'. Once it has started, the exit status is its own.\n"
               "PTX2SPV_CUDA_LOG=1 in the environment logs each call and kernel with its time.\n",
    .options = NAMED_SETTINGS | OPTION_BIT(DEVICE) | OPTION_BIT(LINK) | OPTION_BIT(NO_CHECK),
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .ends_options_at_operand = true,
    .run = execute,
};
