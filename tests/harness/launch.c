#define _POSIX_C_SOURCE 200809L
#include "launch.h"

#include "runtime/device.h"
#include "spirv/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_DEVICE_CONSTANT = 4 /* The specialization constants before it describe the launch. */
};

typedef struct named_device {
    const char *name;
    ptx2spv_backend backend;
    size_t interpreter_index;
} named_device;

static const named_device named_devices[] = {
    {"interp", PTX2SPV_BACKEND_INTERPRETER, 0},
    {"lockstep32", PTX2SPV_BACKEND_INTERPRETER, 1},
    {"lockstep64", PTX2SPV_BACKEND_INTERPRETER, 2},
    {"lockstep8", PTX2SPV_BACKEND_INTERPRETER, 3},
    {"vulkan", PTX2SPV_BACKEND_VULKAN},
    {"bare", PTX2SPV_BACKEND_VULKAN},
    {"unified", PTX2SPV_BACKEND_VULKAN},
    {"hip", PTX2SPV_BACKEND_HIP},
};

/* For what only a wrong test, or a host without memory, can bring about. */
static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "error: %s\n", otherwise);
    abort();
}

static const named_device *find_device(const char *name)
{
    for (size_t i = 0; i < sizeof named_devices / sizeof *named_devices; i++) {
        if (strcmp(named_devices[i].name, name) == 0)
            return &named_devices[i];
    }
    return NULL;
}

bool is_device_name(const char *name)
{
    return find_device(name) != NULL;
}

/* The runtime would add DenormPreserve to a stored module if it knew that the device offers that. */
static ptx2spv_status open_bare_device(ptx2spv_context *context, size_t index, ptx2spv_device **device)
{
    static const char variable[] = "PTX2SPV_HIDE_FEATURES";
    const char *given = getenv(variable);
    char *before = strdup(given ? given : "");
    char hidden[BUFSIZ];
    require(before, "out of memory");
    snprintf(hidden, sizeof hidden,
             "shaderDenormPreserveFloat16,shaderDenormPreserveFloat32,shaderDenormPreserveFloat64,%s", before);
    setenv(variable, hidden, true);
    ptx2spv_status status = ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, index, device);
    setenv(variable, before, true);
    free(before);
    return status;
}

ptx2spv_status open_named_device(ptx2spv_context *context, const char *name, size_t index, ptx2spv_device **device)
{
    const named_device *named = find_device(name);
    require(named, "there is no device of that name");
    if (strcmp(name, "bare") == 0)
        return open_bare_device(context, index, device);
    if (named->backend == PTX2SPV_BACKEND_INTERPRETER)
        index = named->interpreter_index;
    TRY(ptx2spv_device_open(context, named->backend, index, device));
    return strcmp(name, "unified") == 0 ? ptx2spv_device_unify_addresses(*device) : PTX2SPV_OK;
}

bool lacks_floats(const ptx2spv_device *device, unsigned bits)
{
    return !target_has_floats(&device->target, bits == 16 ? FLOAT_16 : FLOAT_64);
}

ptx2spv_status create_program(ptx2spv_context *context, const char *file_name, const char *ptx,
                              ptx2spv_program **program)
{
    TRY(ptx2spv_program_create(context, program));
    return ptx2spv_program_add(*program, file_name, ptx, strlen(ptx));
}

/* Copies a module without the ids of the constants that describe the device, so that no host can set those. Returns the
 * copy's size. */
static size_t copy_bare(const uint32_t *words, size_t size, uint32_t *copy)
{
    size_t count = SPIRV_HEADER_WORDS;
    memcpy(copy, words, count * sizeof *words);
    for (const uint32_t *at = words + count; at < words + size / sizeof *words; at += *at >> SpvWordCountShift) {
        if ((*at & SpvOpCodeMask) == SpvOpDecorate && at[2] == SpvDecorationSpecId && at[3] >= FIRST_DEVICE_CONSTANT)
            continue;
        memcpy(copy + count, at, (*at >> SpvWordCountShift) * sizeof *words);
        count += *at >> SpvWordCountShift;
    }
    return count * sizeof *words;
}

static ptx2spv_status load_translation(ptx2spv_device *device, ptx2spv_translation *translation, bool is_bare,
                                       ptx2spv_module **module)
{
    const void *spirv;
    const void *json;
    size_t spirv_size;
    size_t json_size;
    TRY(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_SPIRV, &spirv, &spirv_size));
    TRY(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_REFLECTION, &json, &json_size));
    if (!is_bare)
        return ptx2spv_module_load_spirv(device, spirv, spirv_size, json, module);
    uint32_t *bare = malloc(spirv_size);
    require(bare, "out of memory");
    spirv_size = copy_bare(spirv, spirv_size, bare);
    ptx2spv_status status = ptx2spv_module_load_spirv(device, bare, spirv_size, json, module);
    free(bare);
    return status;
}

/* The module does in software the float types that the device lacks, as its user would have to ask. */
static ptx2spv_status load_stored(ptx2spv_device *device, const ptx2spv_program *program, const char *kernel_name,
                                  const ptx2spv_options *options, bool is_bare, ptx2spv_module **module)
{
    size_t kernel;
    ptx2spv_translation *translation;
    ptx2spv_options chosen = options ? *options : default_options(device->context);
    chosen.software_f16 = lacks_floats(device, 16);
    chosen.software_f64 = lacks_floats(device, 64);
    TRY(ptx2spv_program_find_kernel(program, kernel_name, &kernel));
    TRY(ptx2spv_translate(program, kernel, &chosen, &translation));
    ptx2spv_status status = load_translation(device, translation, is_bare, module);
    ptx2spv_translation_destroy(translation);
    return status;
}

ptx2spv_status load_portable(ptx2spv_device *device, const ptx2spv_program *program, const char *kernel_name,
                             const ptx2spv_options *options, ptx2spv_module **module)
{
    return load_stored(device, program, kernel_name, options, false, module);
}

ptx2spv_status load_bare(ptx2spv_device *device, const ptx2spv_program *program, const char *kernel_name,
                         const ptx2spv_options *options, ptx2spv_module **module)
{
    return load_stored(device, program, kernel_name, options, true, module);
}

static void write_reflection(FILE *out, const shader *code)
{
    fputs("{\"format\": 1, \"name\": \"shader\", ", out);
    if (code->subgroup_size)
        fprintf(out, "\"subgroup_size\": %u, ", code->subgroup_size);
    fputs("\"parameters\": [", out);
    for (size_t i = 0; i < code->parameter_count; i++) {
        const shader_parameter *parameter = &code->parameters[i];
        fprintf(out, "%s{\"offset\": %u, \"size\": %u}", i ? ", " : "", parameter->offset, parameter->size);
    }
    fputs("]}", out);
}

ptx2spv_status load_shader(ptx2spv_device *device, const shader *code, ptx2spv_module **module)
{
    char *json = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&json, &length);
    require(out, "out of memory");
    write_reflection(out, code);
    require(fclose(out) == 0, "out of memory");
    ptx2spv_status status = ptx2spv_module_load_spirv(device, code->spirv, code->size, json, module);
    free(json);
    return status;
}

ptx2spv_status create_buffer(ptx2spv_device *device, const void *contents, size_t size, ptx2spv_address *address)
{
    TRY(ptx2spv_allocate(device, size, address));
    return contents ? ptx2spv_copy_to_device(device, *address, contents, size)
                    : ptx2spv_fill(device, *address, 0, size);
}

ptx2spv_status launch_and_wait(ptx2spv_device *device, ptx2spv_module *module, const char *kernel_name,
                               const ptx2spv_shape *shape, const ptx2spv_argument *arguments, size_t count)
{
    ptx2spv_kernel *kernel;
    TRY(ptx2spv_module_find_kernel(module, kernel_name, &kernel));
    TRY(ptx2spv_launch(kernel, shape, arguments, count));
    return ptx2spv_wait(device);
}

ptx2spv_status run_kernel(ptx2spv_device *device, ptx2spv_module *module, const char *kernel_name,
                          const ptx2spv_shape *shape, const host_buffer *buffers, size_t count)
{
    enum {
        MAX_BUFFERS = 8
    };
    ptx2spv_address addresses[MAX_BUFFERS] = {0};
    ptx2spv_argument arguments[MAX_BUFFERS];
    require(count <= MAX_BUFFERS, "the kernel has too many buffers");

    ptx2spv_status status = PTX2SPV_OK;
    for (size_t i = 0; i < count && status == PTX2SPV_OK; i++) {
        arguments[i] = (ptx2spv_argument){&addresses[i], sizeof addresses[i]};
        if (buffers[i].passing == PASS_VALUE)
            arguments[i] = (ptx2spv_argument){buffers[i].before, buffers[i].size};
        else if (buffers[i].passing == PASS_LAST_BUFFER)
            arguments[i] = arguments[i - 1];
        else
            status = create_buffer(device, buffers[i].before, buffers[i].size, &addresses[i]);
    }
    if (status == PTX2SPV_OK)
        status = launch_and_wait(device, module, kernel_name, shape, arguments, count);
    for (size_t i = 0; i < count && status == PTX2SPV_OK; i++) {
        if (buffers[i].after)
            status = ptx2spv_copy_to_host(device, buffers[i].after, addresses[i], buffers[i].size);
    }
    /* A lost device frees nothing, and trying would replace the message that says why it was lost. */
    for (size_t i = 0; i < count && status != PTX2SPV_ERROR_DEVICE; i++)
        TRY(ptx2spv_free(device, addresses[i]));
    return status;
}
