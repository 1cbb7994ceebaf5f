/* Maps device addresses to the host memory behind them. Thread-safe.
 *
 * Addresses are chosen so that a bad pointer faults. They have the top bit set, as RADV's do and host pointers do not.
 * An unmapped gap follows each region, and a freed address is not reused until its window has no fresh ones left. */
#ifndef RADEON_ISA_ADDRESS_SPACE_H
#define RADEON_ISA_ADDRESS_SPACE_H

#include "common.h"

typedef enum address_window {
    WINDOW_NEAR, /* The 4 GiB whose addresses RADV passes as 32 bits. */
    WINDOW_FAR,  /* Ordinary device memory. */
    WINDOW_HOST  /* The device address equals the host's, as for ROCm's pinned memory. */
} address_window;

#define NEAR_WINDOW_START UINT64_C(0xffff800000000000)

typedef struct region {
    uint64_t address;
    uint64_t size;
    uint8_t *host;
} region;

/* Makes host memory visible to the device. The address that it returns has the same offset within a page. */
uint64_t map_region(address_window window, void *host, uint64_t size);
void unmap_region(uint64_t address);

/* New zeroed pages, with an address. `host` is NULL if there is no room. */
region allocate_region(address_window window, uint64_t size);
void free_region(uint64_t address);

/* The region that holds the address, or one of size 0 if there is none. */
region find_region(uint64_t address);

static inline bool region_holds(const region *memory, uint64_t address, uint64_t size)
{
    uint64_t offset = address - memory->address;
    return offset < memory->size && size <= memory->size - offset;
}

#endif
