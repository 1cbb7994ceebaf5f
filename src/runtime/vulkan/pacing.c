/* Keeps each submission short, because a driver resets the GPU after about two seconds in one. Every batch is timed,
 * and each of its kernels is taken to have used all of that time. That overstates a quick kernel in slow company, which
 * then fills batches sooner, and so is soon timed better. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <math.h>

enum {
    BATCH_NANOSECONDS = 100000000,
    MIN_PIECE_THREADS = 1 << 19, /* More than a GPU runs at once, so blocks that wait for each other are not parted. */
    MAX_PIECE_THREADS = 1 << 25, /* Other arguments may make a quick kernel slow. */
    MIN_COUNTED_THREADS = 4096,  /* Fewer take no less time. */
    UNTIMED_PER_BATCH = 8
};

static double thread_nanoseconds(const kernel_pace *pace)
{
    if (pace->thread_nanoseconds == 0)
        return (double)BATCH_NANOSECONDS / MIN_PIECE_THREADS;
    return pace->thread_nanoseconds;
}

uint64_t vulkan_piece_threads(const kernel_pace *pace)
{
    return max_u64((uint64_t)(BATCH_NANOSECONDS / thread_nanoseconds(pace)), MIN_PIECE_THREADS);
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

/* An estimate rises at once and falls by steps, so one quick launch does not clear a kernel. */
void vulkan_learn_pace(vulkan_device *gpu, const command_batch *done)
{
    const vulkan_queue *queue = &gpu->queue;
    if (!done->kernel_count || !queue->batch_times)
        return;
    double taken = vulkan_nanoseconds(gpu, time_of(queue, done, false), time_of(queue, done, true));
    for (const batch_kernel *kernel = done->kernels; kernel < done->kernels + done->kernel_count; kernel++) {
        double least = fmax(kernel->pace->thread_nanoseconds / 4, (double)BATCH_NANOSECONDS / MAX_PIECE_THREADS);
        kernel->pace->thread_nanoseconds = fmax(taken / (double)kernel->threads, least);
    }
}
