/* What every part of the virtual Radeon and the strict driver shares. They are test code, so an error that they cannot
 * report through Vulkan or HIP ends the process. */
#ifndef MODEL_COMMON_H
#define MODEL_COMMON_H

#include "support/bits.h"

#include <stddef.h>
#include <stdnoreturn.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define EXPORTED __attribute__((visibility("default")))
#define PRINTS(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Both print a line on standard error, after DRIVER_NAME, which the build defines. */
PRINTS(1) void report(const char *format, ...);
PRINTS(1) noreturn void give_up(const char *format, ...);

/* The devices' clocks are the host's, so that a kernel's timed wait takes that long. */
uint64_t host_nanoseconds(void);

/* Zeroed, and never NULL. */
void *allocate(size_t size);
void *duplicate(const void *bytes, size_t size);

/* Adds a zeroed item to an array that starts as NULL, and gives its place. */
#define APPEND(items, count) ((items) = grow(items, count, sizeof *(items)), &(items)[(count)++])
void *grow(void *items, size_t count, size_t item_size);

/* For interfaces, such as HIP's, that hold a device address in a pointer. */
static inline void *as_pointer(uint64_t number)
{
    return (void *)(uintptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

#endif
