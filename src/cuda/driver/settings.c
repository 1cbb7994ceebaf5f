/* Reads the settings from the environment, once, in cuInit(). Each variable is named after the option of `ptx2spv exec`
 * that sets it. One that is empty counts as absent, and one with a bad value fails cuInit(). */
#define _POSIX_C_SOURCE 200809L
#include "cuda/settings.h"

#include "cuda/driver/module.h"

#include <errno.h>
#include <string.h>

enum {
    DEFAULT_CAPABILITY = 89 /* The newest whose PTX is all translated. */
};

static cuda_settings chosen = {.capability = DEFAULT_CAPABILITY, .optimize = true};

const cuda_settings *settings(void)
{
    return &chosen;
}

static const char *value_of(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text ? text : NULL;
}

static CUresult refuse_value(const char *variable, const char *form)
{
    ptx2spv_cuda_say("error: %s takes %s, not '%s'", variable, form, value_of(variable));
    return CUDA_ERROR_INVALID_VALUE;
}

/* `names` ends with NULL. */
static CUresult read_choice(const char *variable, const char *const *names, const char *form, unsigned *index)
{
    const char *text = value_of(variable);
    if (!text)
        return CUDA_SUCCESS;
    for (*index = 0; names[*index]; ++*index) {
        if (!strcmp(text, names[*index]))
            return CUDA_SUCCESS;
    }
    return refuse_value(variable, form);
}

static CUresult read_choices(void)
{
    static const char *const backends[] = {[PTX2SPV_BACKEND_VULKAN] = "vulkan",
                                           [PTX2SPV_BACKEND_INTERPRETER] = "interp",
                                           [PTX2SPV_BACKEND_HIP] = "hip",
                                           NULL};
    static const char *const schedulings[] = {[PTX2SPV_SCHEDULING_AUTO] = "auto",
                                              [PTX2SPV_SCHEDULING_LOCKSTEP] = "lockstep",
                                              [PTX2SPV_SCHEDULING_INDEPENDENT] = "independent",
                                              NULL};
    static const char *const levels[] = {"0", "2", NULL};
    static const char *const switches[] = {"0", "1", NULL};
    TRY(read_choice("PTX2SPV_BACKEND", backends, "vulkan, hip or interp", &chosen.backend));
    TRY(read_choice("PTX2SPV_SCHEDULING", schedulings, "auto, lockstep or independent", &chosen.scheduling));
    TRY(read_choice("PTX2SPV_OPTIMIZE", levels, "0 or 2", &chosen.optimize));
    TRY(read_choice("PTX2SPV_FAST_MATH", switches, "0 or 1", &chosen.fast_math));
    TRY(read_choice("PTX2SPV_REMARKS", switches, "0 or 1", &chosen.remarks));
    return read_choice("PTX2SPV_NO_VALIDATE", switches, "0 or 1", &chosen.no_validate);
}

static CUresult read_size(const char *variable, size_t most, size_setting *size)
{
    const char *text = value_of(variable);
    if (!text)
        return CUDA_SUCCESS;
    char *end;
    *size = (size_setting){true, strtoull(text, &end, tolower((unsigned char)text[1]) == 'x' ? 16 : 10)};
    if (isdigit((unsigned char)*text) && !*end && size->bytes <= most)
        return CUDA_SUCCESS;
    ptx2spv_cuda_say("error: %s takes a whole number up to %zu, not '%s'", variable, most, text);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult read_capability(const char *variable)
{
    if (value_of(variable))
        chosen.capability = parse_capability(value_of(variable));
    return chosen.capability ? CUDA_SUCCESS : refuse_value(variable, CAPABILITY_FORM);
}

/* The program may change its environment later, so texts are copied. */
static char *copy_of(const char *text)
{
    return memcpy(ptx2spv_cuda_new(strlen(text) + 1, 1), text, strlen(text));
}

/* The files are read now, since the program may change its directory. They are parsed once too, so that a bad one fails
 * cuInit() and not some later load. */
static CUresult read_links(const char *variable)
{
    if (!value_of(variable))
        return CUDA_SUCCESS;
    char *rest = copy_of(value_of(variable));
    for (const char *path; rest && (path = strtok_r(rest, LINK_SEPARATOR, &rest));) {
        linked_file file = {path};
        if (read_file(path, &file.bytes, &file.size)) {
            ptx2spv_cuda_say("error: %s: cannot read '%s': %s", variable, path, strerror(errno));
            return CUDA_ERROR_INVALID_VALUE;
        }
        vector_push(&chosen.links, file);
    }
    ptx2spv_program *program;
    if (create_program(&program))
        return refuse_value(variable, "files of PTX");
    ptx2spv_program_destroy(program);
    return CUDA_SUCCESS;
}

static CUresult read_disabled_passes(const char *variable)
{
    if (!value_of(variable))
        return CUDA_SUCCESS;
    chosen.disabled_passes = copy_of(value_of(variable));
    ptx2spv_options *options = NULL;
    ptx2spv_status status = create_options(0, &options);
    if (status)
        ptx2spv_cuda_say("%s: %s", variable, ptx2spv_context_error(libptx2spv_context()));
    ptx2spv_options_destroy(options);
    return status ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult read_settings(void)
{
    TRY(read_choices());
    TRY(read_size("PTX2SPV_STACK", MAX_STACK_BYTES, &chosen.limits[CU_LIMIT_STACK_SIZE]));
    TRY(read_size("PTX2SPV_PRINTF_BUFFER", MAX_BUFFER_BYTES, &chosen.limits[CU_LIMIT_PRINTF_FIFO_SIZE]));
    TRY(read_size("PTX2SPV_HEAP", MAX_BUFFER_BYTES, &chosen.limits[CU_LIMIT_MALLOC_HEAP_SIZE]));
    size_t *stack_bytes = &chosen.limits[CU_LIMIT_STACK_SIZE].bytes;
    *stack_bytes = (*stack_bytes + STACK_FACTOR - 1) / STACK_FACTOR;
    TRY(read_capability("PTX2SPV_CAPABILITY"));
    TRY(read_links("PTX2SPV_LINK"));
    return read_disabled_passes("PTX2SPV_DISABLE_PASS");
}

ptx2spv_status create_options(size_t stack_limit, ptx2spv_options **options)
{
    if (stack_limit <= MAX_STACK_BYTES)
        stack_limit = stack_limit < MAX_STACK_BYTES / STACK_FACTOR ? STACK_FACTOR * stack_limit : MAX_STACK_BYTES;
    const uint64_t values[] = {
        [PTX2SPV_OPTION_OPTIMIZE] = chosen.optimize,     [PTX2SPV_OPTION_VALIDATE] = !chosen.no_validate,
        [PTX2SPV_OPTION_FAST_MATH] = chosen.fast_math,   [PTX2SPV_OPTION_REMARKS] = chosen.remarks || is_logging(),
        [PTX2SPV_OPTION_SCHEDULING] = chosen.scheduling, [PTX2SPV_OPTION_STACK_BYTES] = stack_limit};
    ptx2spv_status status = ptx2spv_options_create(libptx2spv_context(), options);
    for (ptx2spv_option option = 0; option < COUNT_OF(values) && !status; option++)
        status = ptx2spv_options_set(*options, option, values[option]);
    if (!status && chosen.disabled_passes)
        status = ptx2spv_options_disable_passes(*options, chosen.disabled_passes);
    return status;
}
