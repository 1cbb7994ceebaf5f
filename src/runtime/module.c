/* Loads modules, from a PTX program or from stored SPIR-V, and looks up their kernels. Loading translates nothing: a
 * kernel is translated when it is first needed. */
#include "runtime/device.h"
#include "spirv/validate.h"
#include "spirv/words.h"
#include "support/bits.h"

#include <string.h>

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_device *device;
    arena *memory;
    ptx2spv_module *module;
    const ptx2spv_program *program;
    const ptx2spv_options *options;
    const void *spirv;
    size_t size;
    const char *string;
    ptx2spv_kernel *kernel;
} call;

static ptx2spv_module *create_module(call *job, size_t kernel_count)
{
    job->device->has_loaded_module = true;
    job->memory = arena_create(job->device->context);
    ptx2spv_module *module = job->module = arena_new(job->memory, ptx2spv_module);
    *module = (ptx2spv_module){.device = job->device, .memory = job->memory};
    module->kernels.items = arena_new_array(job->memory, ptx2spv_kernel *, kernel_count);
    module->kernels.count = module->kernels.capacity = (uint32_t)kernel_count;
    return module;
}

/* Variables are usually initialized by the first launch that needs them. That takes the queue, which a launch recorded
 * into an application's command buffer cannot use. So on an adopted device they are initialized here. */
static ptx2spv_status load(call *job, void (*body)(void *data), ptx2spv_module **module)
{
    ptx2spv_status status = device_call(job->device, body, job);
    if (status) {
        arena_destroy(job->memory);
    } else if (job->device->is_adopted) {
        status = device_call(job->device, module_place_variables, job->module);
        if (status)
            ptx2spv_module_destroy(job->module);
    }
    *module = status ? NULL : job->module;
    return status;
}

static void load_program(void *data)
{
    call *job = data;
    if (program_context(job->program) != job->device->context)
        device_fail(job->device, PTX2SPV_ERROR_USAGE, "the program and the device belong to different contexts");
    ptx2spv_module *module = create_module(job, ptx2spv_program_kernel_count(job->program));
    module->program = job->program;
    module->options = job->options ? *job->options : default_options(job->device->context);
}

ptx2spv_status ptx2spv_module_load(ptx2spv_device *device, const ptx2spv_program *program,
                                   const ptx2spv_options *options, ptx2spv_module **module)
{
    return load(&(call){device, .program = program, .options = options}, load_program, module);
}

/* A driver may crash on a module that is not valid, or that does not fit the pipeline that we make for it. */
static void check_spirv(ptx2spv_module *module)
{
    const ptx2spv_device *device = module->device;
    const u32_array *spirv = &module->stored_spirv;
    uint32_t bindings = module->stored->bindings;
    if (spirv->count < SPIRV_HEADER_WORDS || spirv->items[0] != SpvMagicNumber)
        device_fail(device, PTX2SPV_ERROR_INPUT, "the module is not SPIR-V in this machine's byte order");
    spirv_validate_input(device->context, spirv->items, spirv->count, device->target.vulkan_minor);
    bool has_main = false;
    for (const uint32_t *at = spirv->items + SPIRV_HEADER_WORDS; at < spirv->items + spirv->count;
         at += *at >> SpvWordCountShift) {
        SpvOp op = *at & SpvOpCodeMask;
        if (op == SpvOpEntryPoint && at[1] == SpvExecutionModelGLCompute)
            has_main |= strcmp((const char *)&at[3], "main") == 0;
        if (op == SpvOpDecorate && at[2] == SpvDecorationBuiltIn)
            module->reads_dispatch_size |= at[3] == SpvBuiltInNumWorkgroups;
        bool is_other_set = op == SpvOpDecorate && at[2] == SpvDecorationDescriptorSet && at[3];
        bool is_binding = op == SpvOpDecorate && at[2] == SpvDecorationBinding;
        if (is_other_set || (is_binding && (at[3] >= BINDING_COUNT || !(bindings >> at[3] & 1))))
            device_fail(device, PTX2SPV_ERROR_UNSUPPORTED,
                        "the module uses a descriptor set for more than the textures and surfaces that its reflection "
                        "lists; pass buffers by address, in push constants");
    }
    if (!has_main)
        device_fail(device, PTX2SPV_ERROR_INPUT, "the module has no compute entry point named 'main'");
}

static void load_spirv(void *data)
{
    call *job = data;
    if (job->device->backend->runs != CODE_SPIRV)
        device_fail(job->device, PTX2SPV_ERROR_UNSUPPORTED, "%s cannot run SPIR-V; load the PTX instead",
                    job->device->backend->name);
    device_need_own_addresses(job->device, "load SPIR-V");
    if (job->size % sizeof(uint32_t) || job->size > UINT32_MAX)
        device_fail(job->device, PTX2SPV_ERROR_INPUT, "a SPIR-V module cannot have %zu bytes", job->size);
    ptx2spv_module *module = create_module(job, 1);
    module->stored = reflection_read_json(module->memory, job->string);
    module->variables = module->stored->variables;
    module->stored_spirv.items = arena_copy(module->memory, job->spirv, job->size);
    module->stored_spirv.count = module->stored_spirv.capacity = (uint32_t)(job->size / sizeof(uint32_t));
    check_spirv(module);
}

ptx2spv_status ptx2spv_module_load_spirv(ptx2spv_device *device, const void *spirv, size_t size, const char *json,
                                         ptx2spv_module **module)
{
    return load(&(call){device, .spirv = spirv, .size = size, .string = json}, load_spirv, module);
}

static void synchronize(void *data)
{
    ptx2spv_device *device = data;
    device_synchronize_unlocked(device);
}

static void set_options(void *data)
{
    call *job = data;
    ptx2spv_module *module = job->module;
    if (module->stored)
        device_fail(module->device, PTX2SPV_ERROR_USAGE, "a module of stored SPIR-V cannot be translated anew");
    synchronize(module->device);
    services_forget(module);
    array_for_each (&module->kernels, kernel) {
        if (!*kernel)
            continue;
        kernel_release_variants(*kernel);
        (*kernel)->is_measured = false;
    }
    module->options = job->options ? *job->options : default_options(module->device->context);
}

ptx2spv_status ptx2spv_module_set_options(ptx2spv_module *module, const ptx2spv_options *options)
{
    return device_call(module->device, set_options, &(call){.module = module, .options = options});
}

void ptx2spv_module_destroy(ptx2spv_module *module)
{
    if (!module)
        return;
    ptx2spv_device *device = module->device;
    device_call(device, synchronize, device);
    os_lock(&device->lock);
    services_forget(module);
    array_for_each (&module->kernels, kernel) {
        if (*kernel) {
            kernel_release_variants(*kernel);
            device_free(device, (*kernel)->services.address);
        }
    }
    device_free(device, module->variables_allocation);
    os_unlock(&device->lock);
    arena_destroy(module->memory);
}

static size_t kernel_number(const ptx2spv_module *module, const char *name)
{
    size_t index = 0;
    if (module->program && ptx2spv_program_find_kernel(module->program, name, &index))
        context_rethrow(module->device->context);
    if (module->stored && name && !strstr(module->stored->signature->name, name))
        device_fail(module->device, PTX2SPV_ERROR_INPUT, "there is no kernel '%s'; the module has '%s'", name,
                    module->stored->signature->name);
    if (index >= module->kernels.count)
        device_fail(module->device, PTX2SPV_ERROR_USAGE, "the program got more PTX after the module was loaded");
    return index;
}

static ptx2spv_kernel *kernel_at(ptx2spv_module *module, size_t index)
{
    if (!module->kernels.items[index]) {
        ptx2spv_kernel *kernel = arena_new(module->memory, ptx2spv_kernel);
        kernel->module = module;
        kernel->index = index;
        kernel->signature = module->stored ? module->stored->signature : program_signature(module->program, index);
        kernel->parameters =
            arena_new_array(module->memory, uint8_t, align_up(kernel->signature->parameter_bytes, sizeof(uint32_t)));
        module->kernels.items[index] = kernel;
    }
    return module->kernels.items[index];
}

size_t ptx2spv_module_kernel_count(const ptx2spv_module *module)
{
    return module->kernels.count;
}

static void get_kernel(void *data)
{
    call *job = data;
    if (job->size >= job->module->kernels.count)
        device_fail(job->module->device, PTX2SPV_ERROR_USAGE, "the module has no kernel number %zu", job->size);
    job->kernel = kernel_at(job->module, job->size);
}

ptx2spv_status ptx2spv_module_get_kernel(ptx2spv_module *module, size_t index, ptx2spv_kernel **kernel)
{
    call job = {.module = module, .size = index};
    ptx2spv_status status = device_call(module->device, get_kernel, &job);
    *kernel = job.kernel;
    return status;
}

static void find_kernel(void *data)
{
    call *job = data;
    job->kernel = kernel_at(job->module, kernel_number(job->module, job->string));
}

ptx2spv_status ptx2spv_module_find_kernel(ptx2spv_module *module, const char *name, ptx2spv_kernel **kernel)
{
    call job = {.module = module, .string = name};
    ptx2spv_status status = device_call(module->device, find_kernel, &job);
    *kernel = job.kernel;
    return status;
}
