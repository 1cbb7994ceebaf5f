#include "isa/address_space.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096,
    GAP_BYTES = 64 << 10
};

static struct window {
    uint64_t start;
    uint64_t size;
    uint64_t next; /* From the start. */
} windows[] = {
    [WINDOW_NEAR] = {NEAR_WINDOW_START, UINT64_C(1) << 32, GAP_BYTES},
    [WINDOW_FAR] = {NEAR_WINDOW_START + (UINT64_C(1) << 32), UINT64_C(1) << 43, GAP_BYTES},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static region *regions; /* In the order of their addresses. */
static size_t region_count;

/* The index of the first region that ends after the address. */
static size_t search(uint64_t address)
{
    size_t low = 0;
    for (size_t high = region_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (regions[middle].address + regions[middle].size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static uint64_t find_room(struct window *window, uint64_t size)
{
    for (unsigned wraps = 0; wraps < 2;) {
        uint64_t address = window->start + window->next;
        size_t next = search(address);
        if (window->next + size + GAP_BYTES > window->size) {
            window->next = GAP_BYTES;
            wraps++;
        } else if (next < region_count && regions[next].address < address + size + GAP_BYTES) {
            window->next = align_up(regions[next].address + regions[next].size + GAP_BYTES, GAP_BYTES) - window->start;
        } else {
            window->next += align_up(size + GAP_BYTES, GAP_BYTES);
            return address;
        }
    }
    give_up("the device's addresses are used up");
}

uint64_t map_region(address_window window, void *host, uint64_t size)
{
    uint64_t offset = (uintptr_t)host % PAGE_BYTES;
    pthread_mutex_lock(&lock);
    uint64_t address = window == WINDOW_HOST ? (uintptr_t)host : find_room(&windows[window], offset + size) + offset;
    size_t index = search(address);
    regions = grow(regions, region_count, sizeof *regions);
    memmove(&regions[index + 1], &regions[index], (region_count++ - index) * sizeof *regions);
    regions[index] = (region){address, size, host};
    pthread_mutex_unlock(&lock);
    return address;
}

void unmap_region(uint64_t address)
{
    pthread_mutex_lock(&lock);
    size_t index = search(address);
    if (index == region_count || regions[index].address != address)
        give_up("memory is freed that does not exist");
    memmove(&regions[index], &regions[index + 1], (--region_count - index) * sizeof *regions);
    pthread_mutex_unlock(&lock);
}

region allocate_region(address_window window, uint64_t size)
{
    void *host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return host == MAP_FAILED ? (region){0} : (region){map_region(window, host, size), size, host};
}

void free_region(uint64_t address)
{
    region memory = find_region(address);
    unmap_region(address);
    munmap(memory.host, memory.size);
}

region find_region(uint64_t address)
{
    pthread_mutex_lock(&lock);
    size_t index = search(address);
    region found = index < region_count && regions[index].address <= address ? regions[index] : (region){0};
    pthread_mutex_unlock(&lock);
    return found;
}
