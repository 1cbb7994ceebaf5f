/* The public API that describes a loaded kernel: its parameters and its attributes. */
#include "ptx/program.h"
#include "runtime/device.h"
#include "support/bits.h"

const char *ptx2spv_kernel_name(const ptx2spv_kernel *kernel)
{
    return kernel->signature->name;
}

size_t ptx2spv_kernel_parameter_offset(const ptx2spv_kernel *kernel, size_t parameter)
{
    return signature_parameter(kernel->signature, parameter).offset;
}

size_t ptx2spv_kernel_parameter_size(const ptx2spv_kernel *kernel, size_t parameter)
{
    return signature_parameter(kernel->signature, parameter).size;
}

const char *ptx2spv_kernel_parameter_name(const ptx2spv_kernel *kernel, size_t parameter)
{
    return signature_parameter(kernel->signature, parameter).name;
}

const char *ptx2spv_kernel_parameter_type(const ptx2spv_kernel *kernel, size_t parameter)
{
    return signature_parameter(kernel->signature, parameter).type;
}

/* Finds the kernel's sizes of shared and local memory by lowering it. The target is one whose warps need no shared
 * memory for emulation, so that the sizes are the kernel's own on every device. */
const ptx2spv_kernel *kernel_measured(ptx2spv_kernel *kernel)
{
    if (kernel->is_measured)
        return kernel;
    ptx2spv_module *module = kernel->module;
    const reflection *sizes = module->stored;
    kernel_survey survey = {.thread_axes = AXIS_X | AXIS_Y | AXIS_Z, .may_wait_for_blocks = true};
    if (!sizes) {
        ptx2spv_options options = module->options;
        options.passes.remarks = false;
        target_find("gfx1030", &options.target);
        options.target.quirks &= ~QUIRK_BIT(QUIRK_TORN_SHARED_VECTORS);
        compilation *compiled = compile_lift(device_scratch(module->device), module->program, kernel->index, &options);
        survey = compile_survey(compiled);
        compile_lower(compiled);
        sizes = &compiled->reflection;
    }
    kernel->static_shared_bytes = sizes->static_shared_bytes;
    kernel->local_bytes = sizes->local_bytes;
    kernel->reads_smid = survey.reads_smid;
    kernel->thread_axes = survey.thread_axes;
    kernel->may_wait_for_blocks = survey.may_wait_for_blocks;
    kernel->is_measured = true;
    return kernel;
}

const uint32_t *kernel_fixed_block(const ptx2spv_kernel *kernel)
{
    const ptx2spv_module *module = kernel->module;
    const uint32_t *translated = module->stored ? module->stored->block : module->options.passes.block;
    const uint32_t *required = kernel->signature->required_block;
    return required[0] ? required : translated[0] ? translated : NULL;
}

/* A stored module cannot be translated again to move its shared memory. */
bool kernel_takes_shared_bytes(const ptx2spv_kernel *kernel, uint32_t dynamic_shared_bytes)
{
    const reflection *stored = kernel->module->stored;
    if (dynamic_shared_bytes > MAX_DYNAMIC_SHARED_BYTES)
        return false;
    return !stored || stored->hidden_offsets[HIDDEN_SHARED_SLICES] != NOT_PASSED ||
           stored->static_shared_bytes + dynamic_shared_bytes <= kernel->module->device->target.max_shared_bytes;
}

uint64_t kernel_max_block_threads(const ptx2spv_kernel *kernel)
{
    const uint32_t *required = kernel->signature->required_block;
    uint64_t own = required[0] ? (uint64_t)required[0] * required[1] * required[2] : kernel->signature->max_threads;
    uint64_t limit = kernel->module->device->properties[PTX2SPV_PROPERTY_MAX_BLOCK_THREADS];
    return own ? min_u64(own, limit) : limit;
}

static uint64_t attribute_of(ptx2spv_kernel *kernel, ptx2spv_attribute attribute)
{
    const ptx_program *parsed = kernel->module->program ? kernel->module->program->parsed : NULL;
    switch (attribute) {
    case PTX2SPV_ATTRIBUTE_PARAMETER_COUNT:
        return kernel->signature->parameters.count;
    case PTX2SPV_ATTRIBUTE_PARAMETER_BYTES:
        return kernel->signature->parameter_bytes;
    case PTX2SPV_ATTRIBUTE_MAX_BLOCK_THREADS:
        return kernel_max_block_threads(kernel);
    case PTX2SPV_ATTRIBUTE_MAX_FITTING_THREADS:
        return occupancy_largest_block(kernel);
    case PTX2SPV_ATTRIBUTE_ARCHITECTURE:
        return parsed ? parsed->kernels.items[kernel->index]->module->architecture : 0;
    case PTX2SPV_ATTRIBUTE_CONSTANT_BYTES:
        return parsed ? parsed->constant_bytes : 0;
    case PTX2SPV_ATTRIBUTE_STATIC_SHARED_BYTES:
        return kernel_measured(kernel)->static_shared_bytes;
    case PTX2SPV_ATTRIBUTE_LOCAL_BYTES:
        return kernel_measured(kernel)->local_bytes;
    }
    device_fail(kernel->module->device, PTX2SPV_ERROR_USAGE, "there is no attribute %d", (int)attribute);
}

typedef struct question {
    ptx2spv_kernel *kernel;
    ptx2spv_attribute attribute;
    uint64_t answer;
} question;

static void answer(void *data)
{
    question *job = data;
    job->answer = attribute_of(job->kernel, job->attribute);
}

ptx2spv_status ptx2spv_kernel_get(ptx2spv_kernel *kernel, ptx2spv_attribute attribute, uint64_t *value)
{
    question job = {kernel, attribute};
    ptx2spv_status status = device_call(kernel->module->device, answer, &job);
    *value = job.answer;
    return status;
}
