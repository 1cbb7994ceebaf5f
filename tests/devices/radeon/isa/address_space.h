/* The device's addresses. They lie in the upper half, where RADV's do and no host pointer does, with a gap after each
 * region. One is used again only when its window has wrapped round. Any thread may call these. */
#ifndef RADEON_ISA_ADDRESS_SPACE_H
#define RADEON_ISA_ADDRESS_SPACE_H

#include "common.h"

typedef enum address_window {
    WINDOW_NEAR, /* The 4 GiB whose addresses RADV passes as 32 bits. */
    WINDOW_FAR,
    WINDOW_HOST /* The host's own address, as ROCm gives the memory that it pins. */
} address_window;

#define NEAR_WINDOW_START UINT64_C(0xffff800000000000)

typedef struct region {
    uint64_t address;
    uint64_t size;
    uint8_t *host;
} region;

/* Gives the host's bytes an address, with the same offset in its page. */
uint64_t map_region(address_window window, void *host, uint64_t size);
void unmap_region(uint64_t address);

/* New zeroed pages, with an address. `host` is NULL if there is no room. */
region allocate_region(address_window window, uint64_t size);
void free_region(uint64_t address);

/* The region that holds the address, or one of no size. */
region find_region(uint64_t address);

static inline bool region_holds(const region *memory, uint64_t address, uint64_t size)
{
    uint64_t offset = address - memory->address;
    return offset < memory->size && size <= memory->size - offset;
}

#endif
