/* Small integer helpers. */
#ifndef SUPPORT_BITS_H
#define SUPPORT_BITS_H

#include <stdbool.h>
#include <stdint.h>

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static inline uint64_t low_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = (low_mask(bits) >> 1) + 1;
    return (int64_t)(((value & low_mask(bits)) ^ sign) - sign);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
