/* Keeps each submission short, because a driver resets the GPU if one runs for more than about two seconds. It
 * estimates each kernel's time for one thread, and uses that to size batches and to split large grids.
 *
 * Only whole batches are timed, and each kernel in a batch is assumed to have used all of its time. That overestimates
 * a fast kernel that shared a batch with a slow one. But its batches are then closed sooner, so it is soon timed
 * alone. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <math.h>

enum {
    BATCH_NANOSECONDS = 100000000,
    /* A dispatch may always have this many threads. That is more than a GPU runs at once, so a grid whose blocks wait
     * for each other is never split. */
    MIN_SPLIT_THREADS = 1 << 19,
    MAX_SPLIT_THREADS = 1 << 25, /* The limit for even the fastest kernel, as other arguments may make it slow. */
    MIN_COUNTED_THREADS = 4096,  /* A smaller dispatch takes as long as one of this size. */
    UNTIMED_PER_BATCH = 8
};

static double thread_nanoseconds(const kernel_pace *pace)
{
    if (pace->thread_nanoseconds == 0)
        return (double)BATCH_NANOSECONDS / MIN_SPLIT_THREADS;
    return pace->thread_nanoseconds;
}

uint64_t vulkan_max_dispatch_threads(const kernel_pace *pace)
{
    return max_u64((uint64_t)(BATCH_NANOSECONDS / thread_nanoseconds(pace)), MIN_SPLIT_THREADS);
}

static timestamp time_of(const vulkan_queue *queue, const command_batch *batch, bool at_end)
{
    return (timestamp){queue->batch_times, 2 * (uint32_t)(batch - queue->batches) + at_end};
}

static void count_threads(command_batch *batch, kernel_pace *pace, uint64_t threads)
{
    batch_kernel *kernel = batch->kernels;
    while (kernel < batch->kernels + batch->kernel_count && kernel->pace != pace)
        kernel++;
    if (kernel == batch->kernels + batch->kernel_count)
        batch->kernels[batch->kernel_count++] = (batch_kernel){pace};
    kernel->threads += threads;
}

command_batch *vulkan_paced_command(ptx2spv_stream *stream, kernel_pace *pace, uint64_t threads)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_queue *queue = &gpu->queue;
    if (queue->timestamp_bits && !queue->batch_times)
        queue->batch_times = vulkan_create_timestamps(gpu, 2 * BATCH_COUNT);
    threads = max_u64(threads, MIN_COUNTED_THREADS);
    double expected = (double)threads * thread_nanoseconds(pace);
    if (pace->thread_nanoseconds == 0)
        expected = fmax(expected, (double)BATCH_NANOSECONDS / UNTIMED_PER_BATCH);
    command_batch *batch = queue->open;
    if (batch && batch->kernel_count &&
        (batch->nanoseconds + expected > BATCH_NANOSECONDS || batch->kernel_count == MAX_BATCH_KERNELS))
        vulkan_submit(gpu);
    batch = vulkan_stream_command(stream, 0);
    if (!batch->kernel_count && queue->batch_times)
        vulkan_write_timestamp(gpu, batch->commands, time_of(queue, batch, false));
    batch->nanoseconds += expected;
    count_threads(batch, pace, threads);
    return batch;
}

void vulkan_end_timing(vulkan_device *gpu, const command_batch *batch)
{
    if (batch->kernel_count && gpu->queue.batch_times)
        vulkan_write_timestamp(gpu, batch->commands, time_of(&gpu->queue, batch, true));
}

/* An estimate rises at once, but falls by at most a factor of 4 for each batch. So one fast launch does not make a slow
 * kernel look fast. */
void vulkan_learn_pace(vulkan_device *gpu, const command_batch *done)
{
    const vulkan_queue *queue = &gpu->queue;
    if (!done->kernel_count || !queue->batch_times)
        return;
    double taken = vulkan_nanoseconds(gpu, time_of(queue, done, false), time_of(queue, done, true));
    for (const batch_kernel *kernel = done->kernels; kernel < done->kernels + done->kernel_count; kernel++) {
        double least = fmax(kernel->pace->thread_nanoseconds / 4, (double)BATCH_NANOSECONDS / MAX_SPLIT_THREADS);
        kernel->pace->thread_nanoseconds = fmax(taken / (double)kernel->threads, least);
    }
}
