/* The POSIX implementation of pages.h. Aliases need Linux. */
#define _GNU_SOURCE
#include "support/pages.h"

#include <sys/mman.h>

static uint8_t *map_pages(uint64_t at, uint64_t size, int protection, int flags)
{
    void *start = mmap((void *)(uintptr_t)at, size, protection, flags | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

uint8_t *pages_reserve(uint64_t size, uint64_t alignment, uint64_t hint)
{
    if (hint && hint % alignment == 0) {
        uint8_t *start = map_pages(hint, size, PROT_NONE, MAP_PRIVATE);
        if ((uintptr_t)start == hint)
            return start;
        pages_release(start, size);
    }
    uint8_t *wider = size + alignment > size ? map_pages(0, size + alignment, PROT_NONE, MAP_PRIVATE) : NULL;
    if (!wider)
        return NULL;
    uint64_t lead = -(uintptr_t)wider % alignment;
    if (lead)
        munmap(wider, lead);
    munmap(wider + lead + size, alignment - lead);
    return wider + lead;
}

bool pages_commit(uint8_t *reserved, uint64_t size)
{
    return mprotect(reserved, size, PROT_READ | PROT_WRITE) == 0;
}

uint8_t *pages_create_shared(uint64_t size)
{
    return map_pages(0, size, PROT_READ | PROT_WRITE, MAP_SHARED);
}

bool pages_alias(uint8_t *reserved, uint8_t *shared, uint64_t size)
{
#ifdef MREMAP_FIXED
    return mremap(shared, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, reserved) != MAP_FAILED;
#else
    (void)reserved, (void)shared, (void)size;
    return false;
#endif
}

void pages_decommit(uint8_t *start, uint64_t size)
{
    map_pages((uintptr_t)start, size, PROT_NONE, MAP_PRIVATE | MAP_FIXED);
}

void pages_release(uint8_t *start, uint64_t size)
{
    if (start)
        munmap(start, size);
}
