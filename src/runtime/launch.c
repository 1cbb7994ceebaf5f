/* The public API for launches. It makes the checks that CUDA makes, finds the kernel's variant, gathers the arguments
 * and hidden values, and hands the launch to the back end. */
#include "runtime/device.h"
#include "support/parallel.h"

#include <inttypes.h>
#include <string.h>

enum {
    KNOWN_LAUNCH_FLAGS = PTX2SPV_LAUNCH_PACKED | PTX2SPV_LAUNCH_COOPERATIVE
};

/* A new member must be read only where `struct_size` covers it, since programs that are already built lack it. */
#define OLDEST_DESCRIPTION_BYTES (offsetof(ptx2spv_launch_description, argument_count) + sizeof(size_t))

static const uint32_t max_block[3] = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, MAX_BLOCK_DEPTH};
static const uint32_t max_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

/* The arguments and results of the public calls here. */
typedef struct call {
    ptx2spv_kernel *kernel;
    const ptx2spv_shape *shape;
    const ptx2spv_launch_description *description;
    ptx2spv_stream *stream;
    ptx2spv_inspection *inspection;
    uint64_t blocks;
} call;

#define refuse(kernel, ...) device_fail((kernel)->module->device, PTX2SPV_ERROR_USAGE, __VA_ARGS__)

static void check_extent(const ptx2spv_kernel *kernel, const char *what, const uint32_t *size, const uint32_t *limit)
{
    for (unsigned axis = 0; axis < 3; axis++) {
        if (!size[axis] || size[axis] > limit[axis])
            refuse(kernel, "the %s's size in %c must be from 1 to %" PRIu32 ", not %" PRIu32, what, "xyz"[axis],
                   limit[axis], size[axis]);
    }
}

static void check_fixed_block(const ptx2spv_kernel *kernel, const uint32_t *block, const uint32_t *fixed,
                              const char *cause)
{
    if (fixed[0] && memcmp(block, fixed, 3 * sizeof *block) != 0)
        refuse(kernel, "'%s' needs a block of %u,%u,%u (%s), not %u,%u,%u", kernel->signature->name, fixed[0], fixed[1],
               fixed[2], cause, block[0], block[1], block[2]);
}

static void check_shape(const ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    const kernel_signature *signature = kernel->signature;
    const ptx2spv_module *module = kernel->module;
    check_extent(kernel, "grid", shape->grid, max_grid);
    check_extent(kernel, "block", shape->block, max_block);
    uint32_t threads = shape_threads(shape);
    if (threads > MAX_BLOCK_THREADS)
        refuse(kernel, "a block has at most %d threads, not %" PRIu32, MAX_BLOCK_THREADS, threads);
    if (signature->max_threads && threads > signature->max_threads)
        refuse(kernel, "a block of '%s' has at most %" PRIu32 " threads (its .maxntid), not %" PRIu32, signature->name,
               signature->max_threads, threads);
    check_fixed_block(kernel, shape->block, signature->required_block, "its .reqntid");
    check_fixed_block(kernel, shape->block, module->stored ? module->stored->block : module->options.passes.block,
                      "fixed when it was translated");
    uint32_t multiple = module->stored ? module->stored->block_width_multiple : 0;
    if (multiple && shape->block[0] % multiple)
        refuse(kernel, "this module of '%s' needs a block whose width is a multiple of %" PRIu32 ", not %" PRIu32,
               signature->name, multiple, shape->block[0]);
    if (shape->dynamic_shared_bytes > MAX_DYNAMIC_SHARED_BYTES)
        refuse(kernel, "a block has at most %d bytes of dynamic shared memory, not %" PRIu32, MAX_DYNAMIC_SHARED_BYTES,
               shape->dynamic_shared_bytes);
}

static void check_arguments(const ptx2spv_kernel *kernel, const ptx2spv_argument *arguments, size_t count)
{
    const kernel_signature *signature = kernel->signature;
    if (count != signature->parameters.count)
        refuse(kernel, "'%s' takes %" PRIu32 " argument%s, not %zu", signature->name, signature->parameters.count,
               signature->parameters.count == 1 ? "" : "s", count);
    for (size_t i = 0; i < count; i++) {
        const reflected_parameter *parameter = &signature->parameters.items[i];
        if (arguments[i].size != parameter->size)
            refuse(kernel, "argument %zu of '%s' has %zu bytes, but the parameter (.%s %s) has %" PRIu32, i + 1,
                   signature->name, arguments[i].size, parameter->type, parameter->name, parameter->size);
    }
}

static void check_packed_argument(const ptx2spv_kernel *kernel, const ptx2spv_argument *arguments, size_t count)
{
    const kernel_signature *signature = kernel->signature;
    if (count != 1)
        refuse(kernel, "a launch with PTX2SPV_LAUNCH_PACKED takes 1 argument, not %zu", count);
    if (arguments->size < signature->parameter_bytes)
        refuse(kernel, "the parameters of '%s' have %" PRIu32 " bytes, not %zu", signature->name,
               signature->parameter_bytes, arguments->size);
}

/* A program that was built with newer headers may ask for what this version cannot do, which must not be ignored. */
static void check_description(const ptx2spv_kernel *kernel, const ptx2spv_launch_description *description)
{
    if (description->struct_size < OLDEST_DESCRIPTION_BYTES)
        refuse(kernel, "struct_size must be sizeof(ptx2spv_launch_description), not %zu", description->struct_size);
    for (size_t at = sizeof *description; at < description->struct_size; at++) {
        if (((const uint8_t *)description)[at])
            refuse(kernel, "the launch sets a member at byte %zu, which ptx2spv %s does not know", at,
                   ptx2spv_version());
    }
    uint32_t unknown = description->flags & ~(uint32_t)KNOWN_LAUNCH_FLAGS;
    if (unknown)
        refuse(kernel, "the launch has the flags 0x%" PRIx32 ", which ptx2spv %s does not know", unknown,
               ptx2spv_version());
    check_shape(kernel, &description->shape);
    if (description->flags & PTX2SPV_LAUNCH_PACKED)
        check_packed_argument(kernel, description->arguments, description->argument_count);
    else
        check_arguments(kernel, description->arguments, description->argument_count);
}

static void gather_arguments(ptx2spv_kernel *kernel, const ptx2spv_launch_description *description)
{
    const kernel_signature *signature = kernel->signature;
    bool is_packed = description->flags & PTX2SPV_LAUNCH_PACKED;
    for (size_t i = 0; i < description->argument_count; i++) {
        uint32_t offset = is_packed ? 0 : signature->parameters.items[i].offset;
        uint32_t size = is_packed ? signature->parameter_bytes : signature->parameters.items[i].size;
        if (size)
            memcpy(kernel->parameters + offset, description->arguments[i].bytes, size);
    }
}

/* Says in the request how the grid may be split. Shared memory that has moved to global memory would have it run in
 * small parts, which must not happen to a grid that was sized by its occupancy. */
static void limit_splitting(ptx2spv_kernel *kernel, const kernel_variant *prepared, launch *request)
{
    if (request->is_cooperative)
        cooperative_check(kernel, request->shape);
    if (prepared->reads_smid)
        request->max_resident_blocks = occupancy_of_device(kernel, request->shape);
    request->stays_whole =
        request->is_cooperative ||
        (variant_passes(prepared, HIDDEN_SHARED_SLICES) && kernel_measured(kernel)->may_wait_for_blocks &&
         shape_blocks(request->shape) <= occupancy_of_device(kernel, request->shape));
}

kernel_variant *launch_prepare(ptx2spv_kernel *kernel, const ptx2spv_launch_description *description, launch *request)
{
    ptx2spv_device *device = kernel->module->device;
    check_description(kernel, description);
    *request = (launch){.shape = &description->shape,
                        .parameters = kernel->parameters,
                        .is_cooperative = description->flags & PTX2SPV_LAUNCH_COOPERATIVE};
    kernel_variant *prepared = device->backend->prepare(kernel, request->shape);
    if (request->is_cooperative || prepared->reads_smid || variant_passes(prepared, HIDDEN_SHARED_SLICES)) {
        limit_splitting(kernel, prepared, request);
        /* Meanwhile another thread may have prepared the variant for a launch of its own. */
        prepared = device->backend->prepare(kernel, request->shape);
    }
    request->number = ++device->launch_count;
    kernel->search_steps = 0;
    kernel->was_cooperative = request->is_cooperative;
    if (prepared->needs_variables)
        request->variables = module_variables(kernel->module);
    if (prepared->needs_services)
        request->services = services_open(kernel, prepared);
    /* This comes last, because other threads may launch the same kernel while it is being translated above. */
    gather_arguments(kernel, description);
    return prepared;
}

static void launch_kernel(void *data)
{
    call *job = data;
    if (job->stream->device != job->kernel->module->device)
        refuse(job->kernel, "the stream and the kernel '%s' belong to different devices", job->kernel->signature->name);
    launch request;
    kernel_variant *prepared = launch_prepare(job->kernel, job->description, &request);
    request.stream = job->stream;
    job->stream->may_print |= prepared->reflection.services >> SERVICE_PRINTF & 1;
    if (request.is_cooperative)
        cooperative_launch(job->kernel, prepared, &request);
    else
        job->stream->device->backend->launch(job->kernel, prepared, &request);
}

ptx2spv_status ptx2spv_stream_launch_described(ptx2spv_stream *stream, ptx2spv_kernel *kernel,
                                               const ptx2spv_launch_description *description)
{
    return device_call(kernel->module->device, launch_kernel,
                       &(call){kernel, .description = description, .stream = stream});
}

ptx2spv_status ptx2spv_stream_launch(ptx2spv_stream *stream, ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                     const ptx2spv_argument *arguments, size_t argument_count)
{
    ptx2spv_launch_description description = {sizeof description, 0, *shape, arguments, argument_count};
    return ptx2spv_stream_launch_described(stream, kernel, &description);
}

ptx2spv_status ptx2spv_stream_launch_packed(ptx2spv_stream *stream, ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                            const void *parameters, size_t size)
{
    ptx2spv_argument packed = {parameters, size};
    ptx2spv_launch_description description = {sizeof description, PTX2SPV_LAUNCH_PACKED, *shape, &packed, 1};
    return ptx2spv_stream_launch_described(stream, kernel, &description);
}

ptx2spv_status ptx2spv_launch(ptx2spv_kernel *kernel, const ptx2spv_shape *shape, const ptx2spv_argument *arguments,
                              size_t argument_count)
{
    return ptx2spv_stream_launch(&kernel->module->device->stream, kernel, shape, arguments, argument_count);
}

static void prepare(void *data)
{
    call *job = data;
    check_shape(job->kernel, job->shape);
    job->kernel->module->device->backend->prepare(job->kernel, job->shape);
}

ptx2spv_status ptx2spv_kernel_prepare(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    return device_call(kernel->module->device, prepare, &(call){kernel, shape});
}

static void count_cooperative_blocks(void *data)
{
    call *job = data;
    check_shape(job->kernel, job->shape);
    job->blocks = cooperative_max_blocks(job->kernel, job->shape);
}

ptx2spv_status ptx2spv_kernel_max_cooperative_blocks(ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                                     uint64_t *blocks)
{
    call job = {kernel, shape};
    ptx2spv_status status = device_call(kernel->module->device, count_cooperative_blocks, &job);
    *blocks = job.blocks;
    return status;
}

typedef struct preparations {
    ptx2spv_kernel *const *kernels;
    const ptx2spv_shape *shapes;
    ptx2spv_progress_handler handler;
    void *user;
} preparations;

static ptx2spv_status prepare_one(void *data, size_t index, void **result)
{
    (void)result;
    const preparations *all = data;
    return ptx2spv_kernel_prepare(all->kernels[index], &all->shapes[index]);
}

static bool report_one(void *data, size_t index, ptx2spv_status status, void *result)
{
    (void)result;
    const preparations *all = data;
    return !all->handler || !all->handler(all->user, index, status);
}

ptx2spv_status ptx2spv_prepare_kernels(ptx2spv_kernel *const *kernels, const ptx2spv_shape *shapes, size_t count,
                                       ptx2spv_progress_handler handler, void *user)
{
    if (!count)
        return PTX2SPV_OK;
    parallel_jobs jobs = {count, 0, &(preparations){kernels, shapes, handler, user}, prepare_one, report_one};
    return parallel_run(kernels[0]->module->device->context, &jobs);
}

static void inspect(void *data)
{
    call *job = data;
    check_shape(job->kernel, job->shape);
    job->inspection = arena_new(job->kernel->module->memory, ptx2spv_inspection);
    job->kernel->module->device->backend->inspect(job->kernel, job->shape, job->inspection);
}

ptx2spv_status ptx2spv_kernel_inspect(ptx2spv_kernel *kernel, const ptx2spv_shape *shape,
                                      const ptx2spv_inspection **inspection)
{
    call job = {kernel, shape};
    ptx2spv_status status = device_call(kernel->module->device, inspect, &job);
    *inspection = status ? NULL : job.inspection;
    return status;
}
