/* A Vulkan driver that wraps lavapipe and behaves like the least forgiving GPU that the specification allows. This is
 * what a test can see and set of it. */
#ifndef TESTS_STRICT_STRICT_H
#define TESTS_STRICT_STRICT_H

#include <stdbool.h>
#include <stdint.h>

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
