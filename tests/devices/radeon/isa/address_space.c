#include "isa/address_space.h"

#include <sys/mman.h>

static address_map addresses;
static address_range windows[] = {
    [WINDOW_NEAR] = {NEAR_WINDOW_START, FAR_WINDOW_START - NEAR_WINDOW_START},
    [WINDOW_FAR] = {FAR_WINDOW_START, FAR_WINDOW_BYTES},
};

uint64_t map_region(address_window window, void *host, uint64_t size)
{
    uint64_t address = (uintptr_t)host;
    uint64_t offset = address % HOST_PAGE_BYTES;
    if (window != WINDOW_HOST)
        address = reserve_next(&addresses, &windows[window], offset + size, NULL) + offset;
    else if (!reserve_at(&addresses, address, size, NULL))
        give_up("host memory is mapped twice");
    map_addresses(&addresses, (region){address, size, host});
    return address;
}

void unmap_region(uint64_t address)
{
    if (find_region(address).address != address)
        give_up("memory is freed that does not exist");
    release_addresses(&addresses, address);
}

region allocate_region(address_window window, uint64_t size)
{
    uint8_t *host = allocate_pages(size);
    return host ? (region){map_region(window, host, size), size, host} : (region){0};
}

void free_region(uint64_t address)
{
    region memory = find_region(address);
    unmap_region(address);
    munmap(memory.host, memory.size);
}

region find_region(uint64_t address)
{
    return find_mapping(&addresses, address);
}
