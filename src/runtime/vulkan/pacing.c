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
    SLOW_NANOSECONDS = BATCH_NANOSECONDS / 8 /* A kernel that has not been timed is taken to need at least this. */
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

static void count_threads(command_batch *batch, kernel_pace *pace, uint64_t threads)
{
    batch_kernel *kernel = batch->kernels;
    while (kernel < batch->kernels + batch->kernel_count && kernel->pace != pace)
        kernel++;
    if (kernel == batch->kernels + batch->kernel_count)
        batch->kernels[batch->kernel_count++] = (batch_kernel){pace};
    kernel->threads += threads;
}

/* A kernel that may be slow must not overtake what other streams have in open batches, as it could end up ahead of that
 * in a queue. */
command_batch *vulkan_paced_command(ptx2spv_stream *stream, kernel_pace *pace, uint64_t threads)
{
    vulkan_device *gpu = vulkan_of(stream->device);
    vulkan_stream *self = vulkan_order(stream);
    threads = max_u64(threads, MIN_COUNTED_THREADS);
    double expected = (double)threads * thread_nanoseconds(pace);
    if (pace->thread_nanoseconds == 0)
        expected = fmax(expected, SLOW_NANOSECONDS);
    command_batch *batch = self->open;
    if (batch && batch->next_open && expected >= SLOW_NANOSECONDS)
        vulkan_submit_all(gpu);
    else if (batch && batch->kernel_count &&
             (batch->nanoseconds + expected > BATCH_NANOSECONDS || batch->kernel_count == MAX_BATCH_KERNELS))
        vulkan_submit(gpu, self);
    batch = vulkan_stream_command(stream);
    if (!batch->kernel_count) {
        vulkan_write_time(gpu, batch, AT_FIRST_KERNEL);
        self->kernel_batches++;
        gpu->queue.kernel_batches++;
    }
    batch->nanoseconds += expected;
    count_threads(batch, pace, threads);
    return batch;
}

/* An estimate rises at once, but falls by at most a factor of 4 for each batch. So one fast launch does not make a slow
 * kernel look fast. */
void vulkan_learn_pace(vulkan_device *gpu, const command_batch *done)
{
    if (!done->kernel_count || !done->times)
        return;
    uint64_t start = vulkan_read_time(gpu, done, AT_FIRST_KERNEL);
    double taken = vulkan_nanoseconds(gpu, start, vulkan_read_time(gpu, done, AT_END));
    for (const batch_kernel *kernel = done->kernels; kernel < done->kernels + done->kernel_count; kernel++) {
        double least = fmax(kernel->pace->thread_nanoseconds / 4, (double)BATCH_NANOSECONDS / MAX_SPLIT_THREADS);
        kernel->pace->thread_nanoseconds = fmax(taken / (double)kernel->threads, least);
    }
}
