/* The multiprocessors that a device is presented as having, and how many blocks each holds. No back end tells the real
 * occupancy, so the limits are those of compute capability 8.9. They are enforced for a kernel that reads %smid, as
 * lower/multiprocessors.c explains. */
#include "runtime/device.h"
#include "support/bits.h"

enum {
    NOMINAL_MULTIPROCESSORS = 32, /* For a GPU that reports no count. Programs size their grids by it. */
    MULTIPROCESSOR_BLOCKS = 24,
    MULTIPROCESSOR_SHARED_BYTES = 100 << 10
};

/* A program whose blocks wait for each other sizes its grid by the blocks, and a CPU core runs one at a time. */
void occupancy_set_properties(ptx2spv_device *device)
{
    uint64_t *own = device->properties;
    own[PTX2SPV_PROPERTY_MULTIPROCESSORS] =
        own[PTX2SPV_PROPERTY_PROCESSORS] ? own[PTX2SPV_PROPERTY_PROCESSORS] : NOMINAL_MULTIPROCESSORS;
    own[PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS] = own[PTX2SPV_PROPERTY_IS_CPU] ? 1 : MULTIPROCESSOR_BLOCKS;
    own[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] = (uint64_t)MULTIPROCESSOR_WARPS * WARP_SIZE;
    own[PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES] = MULTIPROCESSOR_SHARED_BYTES;
}

static uint32_t count_blocks(ptx2spv_kernel *kernel, uint32_t threads, uint32_t dynamic_shared_bytes)
{
    const uint64_t *own = kernel->module->device->properties;
    uint64_t shared_bytes = (uint64_t)kernel_measured(kernel)->static_shared_bytes + dynamic_shared_bytes;
    uint64_t by_threads = own[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] / align_up(threads, WARP_SIZE);
    uint64_t by_memory = own[PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES] / max_u64(shared_bytes, 1);
    return (uint32_t)min_u64(min_u64(by_threads, by_memory), own[PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS]);
}

uint64_t occupancy_of_device(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    uint32_t threads = shape->block[0] * shape->block[1] * shape->block[2];
    return max_u64(count_blocks(kernel, threads, shape->dynamic_shared_bytes), 1) *
           kernel->module->device->properties[PTX2SPV_PROPERTY_MULTIPROCESSORS];
}

typedef struct question {
    ptx2spv_kernel *kernel;
    uint32_t threads;
    uint32_t dynamic_shared_bytes;
    uint32_t blocks;
} question;

static void answer(void *data)
{
    question *job = data;
    if (!job->threads)
        device_fail(job->kernel->module->device, PTX2SPV_ERROR_USAGE, "a block has at least one thread");
    job->blocks = count_blocks(job->kernel, job->threads, job->dynamic_shared_bytes);
}

ptx2spv_status ptx2spv_kernel_occupancy(ptx2spv_kernel *kernel, uint32_t threads, uint32_t dynamic_shared_bytes,
                                        uint32_t *blocks)
{
    question job = {kernel, threads, dynamic_shared_bytes};
    ptx2spv_status status = device_call(kernel->module->device, answer, &job);
    *blocks = job.blocks;
    return status;
}
