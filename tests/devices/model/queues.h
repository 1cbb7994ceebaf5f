/* RADV's queue families, and the semaphores and fences that order them. The virtual Radeon and the strict driver both
 * offer the functions of QUEUE_FUNCTIONS as their own. Each queue has a thread, so only a semaphore orders two. */
#ifndef MODEL_QUEUES_H
#define MODEL_QUEUES_H

#include "card.h"

#define QUEUE_FUNCTIONS(X)                     \
    X(CreateFence)                             \
    X(CreateSemaphore)                         \
    X(DestroyFence)                            \
    X(DestroySemaphore)                        \
    X(DeviceWaitIdle)                          \
    X(GetDeviceQueue)                          \
    X(GetFenceStatus)                          \
    X(GetPhysicalDeviceQueueFamilyProperties)  \
    X(GetPhysicalDeviceQueueFamilyProperties2) \
    X(GetSemaphoreCounterValue)                \
    X(QueueBindSparse)                         \
    X(QueueSubmit)                             \
    X(QueueWaitIdle)                           \
    X(ResetFences)                             \
    X(SignalSemaphore)                         \
    X(WaitForFences)                           \
    X(WaitSemaphores)

#define DECLARE(name) __typeof__(*(PFN_vk##name)0) model##name;
QUEUE_FUNCTIONS(DECLARE)
#undef DECLARE

/* What each driver defines */

extern const uint32_t timestamp_bits;

/* The family of the buffer's pool. */
uint32_t family_of(VkCommandBuffer commands);

/* Called on a queue's thread. Returns false after a fault, which it has reported, and which loses the device. */
bool run_commands(VkDevice device, VkCommandBuffer commands);

/* queues.c: a driver calls the first after open_device(), and the second before close_device(). */

void open_queues(VkDevice device, const VkDeviceCreateInfo *info);
void close_queues(VkDevice device);

/* sync.c: semaphores and fences are counters, all under one lock. */

typedef struct counter {
    uint64_t value;
    bool is_binary;
} counter;

void set_counter(counter *changed, uint64_t value);
void signal_counter(counter *changed, uint64_t value);
VkResult read_counter(VkDevice device, const counter *read, uint64_t *value);
VkResult wait_for_counter(VkDevice device, const counter *watched, uint64_t value);
void lose_device(VkDevice device);

#endif
