/* The device's multiprocessors, and how many blocks of a kernel each holds at once. A program whose blocks wait for
 * each other sizes its grid by that, and hangs if it is too high. So it is the least of what the device's limits allow,
 * and of what the back end finds for the compiled kernel.
 *
 * Two cases have no count that is both true and useful: the driver does not say what the kernel takes, or a block needs
 * two compute units (compute_unit.h). A kernel that may wait for another block then gets the count that is certain. Any
 * other does not depend on when its blocks run, and gets the one that keeps the device busy. */
#include "runtime/device.h"
#include "support/bits.h"

/* For a device that does not report them. All but the first are those of compute capability 8.9. */
enum {
    NOMINAL_MULTIPROCESSORS = 32,
    NOMINAL_BLOCKS = 24,
    NOMINAL_THREADS = MULTIPROCESSOR_WARPS * WARP_SIZE
};

enum {
    FEWEST_SEARCHED_THREADS = 128
};

static void set_default(ptx2spv_device *device, ptx2spv_property property, uint64_t value)
{
    if (!device->properties[property])
        device->properties[property] = value;
}

void occupancy_set_properties(ptx2spv_device *device)
{
    if (device->compute_unit.simds) {
        set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS, COMPUTE_UNIT_BLOCKS);
        set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS, compute_unit_threads(&device->compute_unit));
    }
    set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSORS, device->properties[PTX2SPV_PROPERTY_PROCESSORS]);
    set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSORS, NOMINAL_MULTIPROCESSORS);
    set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS, NOMINAL_BLOCKS);
    set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS, NOMINAL_THREADS);
    set_default(device, PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES,
                device->properties[PTX2SPV_PROPERTY_SHARED_BYTES]);
}

/* This is at least 1, since shared memory that does not fit moves to global memory. */
static uint32_t count_by_limits(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    const uint64_t *own = kernel->module->device->properties;
    uint64_t shared_bytes = (uint64_t)kernel_measured(kernel)->static_shared_bytes + shape->dynamic_shared_bytes;
    uint64_t by_threads = own[PTX2SPV_PROPERTY_MULTIPROCESSOR_THREADS] / align_up(shape_threads(shape), WARP_SIZE);
    uint64_t by_memory = own[PTX2SPV_PROPERTY_MULTIPROCESSOR_SHARED_BYTES] / max_u64(shared_bytes, 1);
    return (uint32_t)max_u64(min_u64(min_u64(by_threads, by_memory), own[PTX2SPV_PROPERTY_MULTIPROCESSOR_BLOCKS]), 1);
}

/* The blocks that fit whatever the compiled kernel takes. */
static uint32_t count_certain(const ptx2spv_device *device, uint32_t threads)
{
    return !compute_unit_is_rdna(&device->compute_unit) || threads <= ALWAYS_FITTING_THREADS;
}

static uint32_t count_for_shape(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    const ptx2spv_device *device = kernel->module->device;
    uint32_t most = count_by_limits(kernel, shape);
    uint32_t found = device->backend->count_resident(kernel, shape);
    if (!kernel_measured(kernel)->may_wait_for_blocks)
        return (uint32_t)max_u64(min_u64(found, most), 1);
    return found == UNKNOWN_OCCUPANCY ? count_certain(device, shape_threads(shape)) : (uint32_t)min_u64(found, most);
}

/* The question gives only the number of threads, and each shape of them is compiled by itself. This guesses the shape
 * that will be launched, so that it is compiled only once. A kernel that reads all three ids seldom needs them. */
static ptx2spv_shape likely_shape(ptx2spv_kernel *kernel, uint32_t threads, uint32_t dynamic_shared_bytes)
{
    const uint32_t *fixed = kernel_fixed_block(kernel);
    if (fixed)
        return (ptx2spv_shape){{1, 1, 1}, {fixed[0], fixed[1], fixed[2]}, dynamic_shared_bytes};
    bool has_rows = kernel_measured(kernel)->thread_axes == (AXIS_X | AXIS_Y) && threads % WARP_SIZE == 0;
    uint32_t width = has_rows ? WARP_SIZE : threads;
    return (ptx2spv_shape){{1, 1, 1}, {width, threads / width, 1}, dynamic_shared_bytes};
}

/* The shape that is expected to take the most registers, since none of its thread ids is a constant. */
static ptx2spv_shape costliest_shape(uint32_t threads, uint32_t dynamic_shared_bytes)
{
    ptx2spv_shape shape = {{1, 1, 1}, {threads, 1, 1}, dynamic_shared_bytes};
    for (unsigned axis = 1; axis < 3 && shape.block[0] % 2 == 0; axis++) {
        shape.block[0] /= 2;
        shape.block[axis] = 2;
    }
    return shape;
}

static bool can_launch(const ptx2spv_kernel *kernel, uint32_t threads, uint32_t dynamic_shared_bytes)
{
    const uint32_t *fixed = kernel_fixed_block(kernel);
    return threads <= kernel_max_block_threads(kernel) && (!fixed || threads == fixed[0] * fixed[1] * fixed[2]) &&
           kernel_takes_shared_bytes(kernel, dynamic_shared_bytes);
}

static uint32_t count_for_threads(ptx2spv_kernel *kernel, uint32_t threads, uint32_t dynamic_shared_bytes)
{
    ptx2spv_shape likely = likely_shape(kernel, threads, dynamic_shared_bytes);
    uint32_t blocks = count_for_shape(kernel, &likely);
    const ptx2spv_kernel *measured = kernel_measured(kernel);
    if (!blocks || kernel_fixed_block(kernel) || !measured->may_wait_for_blocks ||
        !(measured->thread_axes & (AXIS_Y | AXIS_Z)))
        return blocks;
    ptx2spv_shape costliest = costliest_shape(threads, dynamic_shared_bytes);
    return (uint32_t)min_u64(blocks, count_for_shape(kernel, &costliest));
}

/* Where a compute unit holds no block, each pair of them holds one. */
uint64_t occupancy_of_device(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    uint64_t multiprocessors = kernel->module->device->properties[PTX2SPV_PROPERTY_MULTIPROCESSORS];
    uint32_t reported = count_for_threads(kernel, shape_threads(shape), shape->dynamic_shared_bytes);
    uint64_t blocks = min_u64(reported, count_for_shape(kernel, shape));
    return blocks ? blocks * multiprocessors : max_u64(multiprocessors / 2, 1);
}

/* In CUDA a kernel's registers lower its largest block in the same way, unless it has launch bounds. */
uint32_t occupancy_largest_block(ptx2spv_kernel *kernel)
{
    const ptx2spv_device *device = kernel->module->device;
    uint32_t threads = (uint32_t)kernel_max_block_threads(kernel);
    bool is_bounded = kernel_fixed_block(kernel) || kernel->signature->max_threads;
    while (!is_bounded && !count_certain(device, threads) && kernel_measured(kernel)->may_wait_for_blocks &&
           !count_for_threads(kernel, threads, 0))
        threads /= 2;
    kernel->search_steps = 1;
    return threads;
}

typedef struct question {
    ptx2spv_kernel *kernel;
    uint32_t threads;
    uint32_t dynamic_shared_bytes;
    uint32_t blocks;
} question;

/* CUDA's headers look for the best block by reading the largest, and then asking about each size in turn, from there
 * down, a warp at a time. Compiling all 32 could take minutes. So from the third question of such a search, only a few
 * powers of two are compiled. Any other question ends the search, as does a launch. A kernel that reads %smid is an
 * exception: it is promised that no more blocks run than it is told. */
static bool is_passed_over(ptx2spv_kernel *kernel, uint32_t threads)
{
    uint32_t step = kernel->search_steps;
    if (step > 1 && threads + WARP_SIZE != align_up(kernel->asked_threads, WARP_SIZE))
        step = 0;
    kernel->search_steps = step ? step + 1 : 0;
    kernel->asked_threads = threads;
    return step > 2 && !(is_power_of_two(threads) && threads >= FEWEST_SEARCHED_THREADS) &&
           kernel->module->device->compute_unit.simds && !kernel_measured(kernel)->reads_smid;
}

static void answer(void *data)
{
    question *job = data;
    if (!job->threads)
        device_fail(job->kernel->module->device, PTX2SPV_ERROR_USAGE, "a block has at least one thread");
    if (!can_launch(job->kernel, job->threads, job->dynamic_shared_bytes))
        job->blocks = 0;
    else if (!is_passed_over(job->kernel, job->threads))
        job->blocks = count_for_threads(job->kernel, job->threads, job->dynamic_shared_bytes);
    else if (job->kernel->may_wait_for_blocks)
        job->blocks = count_certain(job->kernel->module->device, job->threads);
    else
        job->blocks = 1;
}

ptx2spv_status ptx2spv_kernel_occupancy(ptx2spv_kernel *kernel, uint32_t threads, uint32_t dynamic_shared_bytes,
                                        uint32_t *blocks)
{
    question job = {kernel, threads, dynamic_shared_bytes};
    ptx2spv_status status = device_call(kernel->module->device, answer, &job);
    *blocks = job.blocks;
    return status;
}
