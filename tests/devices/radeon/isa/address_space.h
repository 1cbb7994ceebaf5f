/* The addresses of what belongs to no card: Vulkan's code and arguments, and all of HIP's memory. Thread-safe. */
#ifndef RADEON_ISA_ADDRESS_SPACE_H
#define RADEON_ISA_ADDRESS_SPACE_H

#include "addresses.h"

typedef enum address_window {
    WINDOW_NEAR, /* The 4 GiB whose addresses RADV passes as 32 bits. */
    WINDOW_FAR,  /* Ordinary device memory. */
    WINDOW_HOST  /* The device address equals the host's, as for ROCm's pinned memory. */
} address_window;

/* Makes host memory visible to the device. The address that it returns has the same offset within a page. */
uint64_t map_region(address_window window, void *host, uint64_t size);
void unmap_region(uint64_t address);

/* New zeroed pages, with an address. `host` is NULL if there is no room. */
region allocate_region(address_window window, uint64_t size);
void free_region(uint64_t address);

/* The region that holds the address, or one of size 0 if there is none. */
region find_region(uint64_t address);

#endif
