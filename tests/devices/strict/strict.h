/* A Vulkan driver that wraps lavapipe and behaves like the least forgiving GPU that the specification allows. This is
 * what a test can see and set of it.
 *
 * Each of its freedoms makes the runtime do something that lavapipe alone would let it skip:
 *
 * - It aborts if device-local memory is mapped, so copies must be staged.
 * - Its cached memory is not coherent, and has atoms of 256 bytes, so staging memory must be flushed and invalidated
 *   in whole atoms.
 * - Its addresses are RADV's, and it aborts if a kernel uses any other, so host pointers must be kept from kernels.
 * - It puts each buffer 64 bytes off alignment, so each block must be padded, and aligned within.
 * - Under STRICT_SMALL it allows few allocations, in small heaps, so the runtime must sub-allocate and check the
 * limits.
 * - It runs commands with no barrier between them in reverse, so each stream must be ordered.
 * - It has RADV's queue families, and its queues run independently, so only a semaphore orders two batches.
 * - It has 128 bytes of push constants, so parameters must move to a buffer.
 * - Its timestamps have 36 bits and start just before they wrap, so they must be subtracted modulo their width.
 * - It loses the device after a long submission, so long launches must be split. */
#ifndef TESTS_STRICT_STRICT_H
#define TESTS_STRICT_STRICT_H

#include <stdbool.h>
#include <stdint.h>

/* With this environment variable set, the card has the first three limits below, and not those of a Radeon of 8 GiB. */
#define STRICT_SMALL "STRICT_SMALL"

enum {
    STRICT_HEAP_BYTES = 512 << 20,
    STRICT_MAX_ALLOCATION_BYTES = 160 << 20,
    STRICT_MAX_ALLOCATIONS = 128,
    STRICT_WATCHDOG_NANOSECONDS = 2000000000
};

typedef struct strict_controls {
    /* Time is simulated: each workgroup advances the device's clock by this much. A submission that takes longer than
     * STRICT_WATCHDOG_NANOSECONDS by that clock loses the device. */
    _Atomic uint64_t group_nanoseconds;
    _Atomic bool is_lost;
    _Atomic uint32_t submissions; /* Calls of vkQueueSubmit. */
    _Atomic uint32_t waits;       /* Calls of vkWaitSemaphores that may block. */
    _Atomic uint32_t allocations; /* Those not freed. */
} strict_controls;

#define STRICT_TICK_NANOSECONDS 2.5

/* A test finds the controls as the symbol STRICT_CONTROLS, in the library whose path is in the environment variable
 * STRICT_LIBRARY. */
#define STRICT_CONTROLS "strict_driver_controls"
#define STRICT_LIBRARY "STRICT_DRIVER_LIBRARY"

#endif
