/* The interpreter's global memory. The high bits of an address hold the number of its allocation, so checking an access
 * needs no search. */
#include "interp/interp.h"

#include <inttypes.h>

enum {
    OFFSET_BITS = 38,
    NUMBER_BITS = 22,
    NANOSECONDS_BETWEEN_CLOCKS = 1024
};

#define TOP_BITS (UINT64_MAX << (OFFSET_BITS + NUMBER_BITS))
/* Each allocation starts just below a multiple of 2^32. Address arithmetic that loses the carry into the high word then
 * goes out of bounds, and is caught. */
#define FIRST_OFFSET UINT64_C(0xfffff000)
#define MAX_SIZE ((UINT64_C(1) << (OFFSET_BITS - 1)))

typedef struct allocation {
    arena *memory;
    uint8_t *bytes; /* NULL once it is freed. */
    uint64_t size;
} allocation;

struct interp_memory {
    arena *memory;
    ARRAY(allocation) allocations;
    u32_array freed;
    uint64_t clock; /* It is kept here so that it keeps running from one launch to the next. */
};

interp_memory *interp_memory_create(arena *memory)
{
    interp_memory *created = arena_new(memory, interp_memory);
    created->memory = memory;
    return created;
}

uint64_t interp_allocate(interp_memory *memory, uint64_t size)
{
    if (size > MAX_SIZE || (memory->allocations.count == 1U << NUMBER_BITS && !memory->freed.count))
        context_fail(arena_context(memory->memory), PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION,
                     "the interpreter has no room for %" PRIu64 " more bytes", size);
    /* Reserving this room now means that freeing cannot fail. */
    array_reserve(memory->memory, &memory->freed, (size_t)memory->allocations.count + 1);
    array_reserve(memory->memory, &memory->allocations, (size_t)memory->allocations.count + 1);
    arena *own = arena_create_child(memory->memory);
    allocation added = {own, arena_allocate(own, size ? size : 1, 1), size};
    uint64_t number = memory->freed.count ? array_pop(&memory->freed) : memory->allocations.count++;
    memory->allocations.items[number] = added;
    return TOP_BITS + (number << OFFSET_BITS) + FIRST_OFFSET;
}

void interp_free(interp_memory *memory, uint64_t address)
{
    uint32_t number = (uint32_t)((address - TOP_BITS) >> OFFSET_BITS);
    arena_destroy(memory->allocations.items[number].memory);
    memory->allocations.items[number] = (allocation){0};
    memory->freed.items[memory->freed.count++] = number;
}

void *interp_host_bytes(const interp_memory *memory, uint64_t address, uint64_t size)
{
    uint64_t number = (address - TOP_BITS) >> OFFSET_BITS;
    if (number >= memory->allocations.count)
        return NULL;
    const allocation *found = &memory->allocations.items[number];
    uint64_t offset = (address & ((UINT64_C(1) << OFFSET_BITS) - 1)) - FIRST_OFFSET;
    return found->bytes && offset <= found->size && size <= found->size - offset ? found->bytes + offset : NULL;
}

uint64_t interp_read_clock(interp_memory *memory)
{
    return memory->clock += NANOSECONDS_BETWEEN_CLOCKS;
}
