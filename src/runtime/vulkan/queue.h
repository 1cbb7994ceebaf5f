/* All of a device's streams share one Vulkan queue.
 *
 * Commands are recorded into a batch, which is one command buffer and one submission. Batches are numbered from 1, and
 * a timeline semaphore counts those that have completed.
 *
 * An epoch is the run of commands between two pipeline barriers. A command needs a barrier before it only if its stream
 * already has a command in the current epoch, so the work of different streams can overlap:
 *
 *     commands on the streams a, b, a, b    =>    a, b, barrier, a, b
 *
 * The device's own stream is ordered with all the others, as CUDA's default stream is. */
#ifndef RUNTIME_VULKAN_QUEUE_H
#define RUNTIME_VULKAN_QUEUE_H

#include "runtime/vulkan/buffers.h"

#define DEVICE_STAGES (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT)
#define DEVICE_WRITES (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT)
#define DEVICE_ACCESSES (DEVICE_WRITES | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT)

enum {
    MAX_QUEUES = 4,
    BATCH_COUNT = 16,
    MAX_BATCH_KERNELS = 32,
    STAGING_BYTES = 1 << 20 /* Small enough to stay in a CPU's cache between its two copies. */
};

/* Where some work lies in the queue. */
typedef struct queue_point {
    uint64_t batch;
    uint64_t epoch;
} queue_point;

/* An upper estimate of the time that a kernel takes for each thread. See pacing.c. */
typedef struct kernel_pace {
    double thread_nanoseconds; /* 0 until it has been timed. */
} kernel_pace;

typedef struct batch_kernel {
    kernel_pace *pace;
    uint64_t threads;
} batch_kernel;

typedef struct command_batch {
    VkCommandPool pool;
    VkCommandBuffer commands;
    uint64_t number; /* 0 while it is free. */
    uint32_t command_count;
    VkPipeline pipeline; /* The one that is bound. */
    vulkan_buffer staging;
    uint64_t staged_bytes;
    batch_kernel kernels[MAX_BATCH_KERNELS];
    uint32_t kernel_count;
    double nanoseconds; /* What its kernels are expected to take. */
} command_batch;

typedef struct host_call {
    uint64_t after_batch;
    host_function function;
    void *user;
} host_call;

/* The thread that runs callbacks, and submits a batch that the caller has left open. */
typedef struct queue_worker {
    bool is_started;
    os_thread thread;
    os_mutex lock; /* Protects the members below. A thread that needs the device's lock too takes that first. */
    os_condition changed;
    bool is_stopping;
    bool is_watching; /* It checks for an open batch now and then. Changing this takes both locks. */
    host_call calls[BATCH_COUNT];
    uint64_t calls_queued; /* Changing this takes both locks. */
    uint64_t calls_finished;
} queue_worker;

typedef struct timestamp {
    VkQueryPool pool;
    uint32_t query;
} timestamp;

typedef struct vulkan_queue {
    VkQueue handle;
    uint32_t timestamp_bits;
    VkSemaphore batches_done;
    VkSemaphore calls_done;
    uint64_t submitted;
    uint64_t completed; /* The last batch that the host has seen complete. */
    uint64_t epoch;
    queue_point latest; /* The latest work of any stream. */
    queue_point own;    /* The latest work of the device's own stream. */
    command_batch batches[BATCH_COUNT];
    command_batch *open;
    const command_batch *unread; /* A batch that must not be reused, as the host has yet to read its staging buffer. */
    /* The first failure to submit or to wait. The state of the queued work is then unknown, so all later calls fail. */
    VkResult broken;
    VkQueryPool batch_times;
    ARRAY(VkQueryPool) event_pools;
    ARRAY(timestamp) free_timestamps;
    queue_worker worker;
} vulkan_queue;

/* queue.c */

void vulkan_break_queue(vulkan_device *gpu, VkResult cause);

/* Fails if this result, or any earlier one of the queue's, is a failure. */
void vulkan_check_queue(vulkan_device *gpu, VkResult result);
command_batch *vulkan_open_batch(vulkan_device *gpu);

/* Returns the batch in which to record one more command, with `staged_bytes` free in its staging buffer. The command
 * will run after its stream's earlier commands, and see what they wrote. */
command_batch *vulkan_stream_command(ptx2spv_stream *stream, uint64_t staged_bytes);

/* The same, on the device's own stream. */
VkCommandBuffer vulkan_next_command(vulkan_device *gpu);
uint64_t vulkan_take_staging(command_batch *batch, uint64_t size);
void vulkan_barrier(const vulkan_device *gpu, VkCommandBuffer commands, VkPipelineStageFlags stages,
                    VkAccessFlags accesses);

/* The position of the stream's latest work. */
queue_point *vulkan_stream_point(ptx2spv_stream *stream);

/* The batch after which the stream is idle. */
uint64_t vulkan_stream_end(ptx2spv_stream *stream);

/* Submits the open batch, if there is one. It does not fail, but records an error in `broken`. */
void vulkan_submit(vulkan_device *gpu);

/* Each of these first submits the batch if it is still open. The last releases the device's lock while it waits. */
bool vulkan_is_done(vulkan_device *gpu, uint64_t batch);
void vulkan_wait(vulkan_device *gpu, uint64_t batch);
void vulkan_wait_unlocked(vulkan_device *gpu, uint64_t batch);

void vulkan_finish(ptx2spv_device *device);
void vulkan_destroy_queue(vulkan_device *gpu);

/* streams.c */

extern const stream_backend vulkan_streams;

VkQueryPool vulkan_create_timestamps(vulkan_device *gpu, uint32_t count);
void vulkan_write_timestamp(const vulkan_device *gpu, VkCommandBuffer commands, timestamp place);

/* The time between two timestamps, both of which must have been written. */
double vulkan_nanoseconds(vulkan_device *gpu, timestamp start, timestamp end);

/* worker.c */

void vulkan_create_worker(vulkan_device *gpu);
void vulkan_destroy_worker(vulkan_device *gpu);

/* These two do not need the device's lock. */
VkResult vulkan_wait_for_submitted(vulkan_device *gpu, uint64_t batch);
VkResult vulkan_count_completed(vulkan_device *gpu, uint64_t *count);

/* Has the worker thread submit the open batch soon, if nothing else does. */
void vulkan_watch_batch(vulkan_device *gpu);

/* Queues a callback, which runs after the batches that have been submitted. The open batch will wait for it. */
void vulkan_queue_call(vulkan_device *gpu, host_function function, void *user);

/* pacing.c */

/* The most threads that one dispatch of the kernel should have. */
uint64_t vulkan_max_dispatch_threads(const kernel_pace *pace);

/* As vulkan_stream_command(), for a dispatch of this many threads. */
command_batch *vulkan_paced_command(ptx2spv_stream *stream, kernel_pace *pace, uint64_t threads);
void vulkan_end_timing(vulkan_device *gpu, const command_batch *batch);
void vulkan_learn_pace(vulkan_device *gpu, const command_batch *done);

#endif
