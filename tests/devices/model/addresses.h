/* The addresses of one card: which are reserved, and which host memory is behind each. Thread-safe.
 *
 * They have the top bit set, as RADV's do and host pointers do not, so that a bad pointer faults. */
#ifndef MODEL_ADDRESSES_H
#define MODEL_ADDRESSES_H

#include "common.h"

/* amdgpu's high range. Its first 4 GiB are for what RADV passes as 32 bits. */
#define NEAR_WINDOW_START UINT64_C(0xffff800000000000)
#define FAR_WINDOW_START (NEAR_WINDOW_START + (UINT64_C(1) << 32))
#define FAR_WINDOW_BYTES (UINT64_C(1) << 43)
#define ADDRESSES_END UINT64_C(0xffffffffffe00000)

/* From Mesa 26.2, RADV allocates only addresses that have this bit clear, on all processors but gfx9. It sets the bit
 * in the address of a buffer with sparse residency. Scalar loads clear it again, and find the same memory there. */
#define RESIDENCY_BIT (UINT64_C(1) << 46)

enum {
    HOST_PAGE_BYTES = 4096,
    DEVICE_PAGE_BYTES = 64 << 10
};

typedef struct region {
    uint64_t address;
    uint64_t size;
    uint8_t *host;
    void *owner; /* Of a mapping, its memory. Of a reservation, its sparse buffer if it has one. */
} region;

/* Disjoint, and in the order of their addresses. */
typedef struct region_list {
    region *items;
    size_t count;
} region_list;

typedef struct address_map {
    region_list reserved;
    region_list mapped;
    _Atomic uint64_t residency_bit; /* RESIDENCY_BIT, or 0 if the driver has none. */
    /* If it is set, it hears of each change of `mapped`, under the lock. A NULL `host` means unmapped. */
    void (*watcher)(const struct address_map *map, region changed);
} address_map;

typedef struct address_range {
    uint64_t start;
    uint64_t size;
    uint64_t next; /* From the start. */
} address_range;

/* An unmapped gap follows each of these, and a released address is not reused until the range has no fresh ones. */
uint64_t reserve_next(address_map *map, address_range *range, uint64_t size, void *owner);

/* The highest room there is, with no gap. */
uint64_t reserve_from_top(address_map *map, uint64_t size, uint64_t alignment, void *owner);

/* Returns false if part of it is taken. */
bool reserve_at(address_map *map, uint64_t address, uint64_t size, void *owner);

/* Ends the reservation that holds the address, and the mappings in it. */
void release_addresses(address_map *map, uint64_t address);

/* Replaces whatever is mapped there. A NULL `host` only unmaps. */
void map_addresses(address_map *map, region mapping);

/* Each gives the region that holds the address, or one of size 0. */
region find_mapping(const address_map *map, uint64_t address);
region find_reservation(const address_map *map, uint64_t address);

/* Also finds a mapping by its address without the residency bit. */
region find_mapping_or_alias(const address_map *map, uint64_t address);

/* The first mapping of that owner's which starts at the address or later, or one of size 0. */
region next_mapping_of(const address_map *map, const void *owner, uint64_t address);

/* What to add to "... in no allocation" for an address that is not mapped. `map` may be NULL. */
const char *explain_address(const address_map *map, uint64_t address);

static inline bool region_holds(const region *memory, uint64_t address, uint64_t size)
{
    uint64_t offset = address - memory->address;
    return offset < memory->size && size <= memory->size - offset;
}

/* Zeroed, and paid for only where they are touched. NULL if there is no room. */
uint8_t *allocate_pages(uint64_t size);

#endif
