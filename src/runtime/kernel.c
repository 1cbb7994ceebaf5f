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
    if (!sizes) {
        ptx2spv_options options = module->options;
        options.passes.remarks = false;
        target_find("gfx1030", &options.target);
        options.target.quirks &= ~QUIRK_BIT(QUIRK_TORN_SHARED_VECTORS);
        compilation *compiled = compile_lift(device_scratch(module->device), module->program, kernel->index, &options);
        compile_lower(compiled);
        sizes = &compiled->reflection;
    }
    kernel->static_shared_bytes = sizes->static_shared_bytes;
    kernel->local_bytes = sizes->local_bytes;
    kernel->is_measured = true;
    return kernel;
}

static uint64_t max_block_threads(const ptx2spv_kernel *kernel)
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
        return max_block_threads(kernel);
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
