/* The interpreter's global memory. The high bits of an address hold the number of its allocation, so checking an access
 * needs no search. Only what was mapped at an address of the caller's choice is searched for. */
#include "interp/interp.h"
#include "support/tree.h"

#include <inttypes.h>

enum {
    OFFSET_BITS = 38,
    NUMBER_BITS = 20,
    HOST_ALIGNMENT = 256,
    NANOSECONDS_BETWEEN_CLOCKS = 1024
};

#define FIRST_BASE (UINT64_C(0xf) << 60)
/* Each allocation starts just below a multiple of 2^32. Address arithmetic that loses the carry into the high word then
 * goes out of bounds, and is caught. */
#define FIRST_OFFSET UINT64_C(0xfffff000)
#define MAX_SIZE ((UINT64_C(1) << (OFFSET_BITS - 1)))

typedef struct allocation {
    arena *memory;
    uint8_t *bytes; /* NULL once it is freed. */
    uint64_t size;
} allocation;

typedef struct mapping {
    tree_node node;
    allocation mapped;
} mapping;

struct interp_memory {
    arena *memory;
    uint64_t base;
    tree mappings;
    ARRAY(allocation) allocations;
    u32_array freed;
    uint64_t clock; /* It is kept here so that it keeps running from one launch to the next. */
};

interp_memory *interp_memory_create(arena *memory)
{
    interp_memory *created = arena_new(memory, interp_memory);
    created->memory = memory;
    created->base = FIRST_BASE;
    return created;
}

void interp_number_memory(interp_memory *memory, unsigned number)
{
    memory->base = FIRST_BASE - ((uint64_t)number << (OFFSET_BITS + NUMBER_BITS));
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
    uint8_t *bytes = arena_allocate(own, size + HOST_ALIGNMENT, 1);
    allocation added = {own, bytes + -(uintptr_t)bytes % HOST_ALIGNMENT, size};
    uint64_t number = memory->freed.count ? array_pop(&memory->freed) : memory->allocations.count++;
    memory->allocations.items[number] = added;
    return memory->base + (number << OFFSET_BITS) + FIRST_OFFSET;
}

void interp_free(interp_memory *memory, uint64_t address)
{
    uint32_t number = (uint32_t)((address - memory->base) >> OFFSET_BITS);
    arena_destroy(memory->allocations.items[number].memory);
    memory->allocations.items[number] = (allocation){0};
    memory->freed.items[memory->freed.count++] = number;
}

void interp_map(interp_memory *memory, uint64_t address, uint64_t size, void *bytes)
{
    arena *own = arena_create_child(memory->memory);
    mapping *added = arena_new(own, mapping);
    *added = (mapping){{address}, {own, bytes, size}};
    tree_insert(&memory->mappings, &added->node);
}

void interp_unmap(interp_memory *memory, uint64_t address)
{
    mapping *found = (mapping *)tree_floor(&memory->mappings, address);
    tree_remove(&memory->mappings, &found->node);
    arena_destroy(found->mapped.memory);
}

static void *bytes_within(const allocation *found, uint64_t offset, uint64_t size)
{
    return found->bytes && offset <= found->size && size <= found->size - offset ? found->bytes + offset : NULL;
}

void *interp_host_bytes(const interp_memory *memory, uint64_t address, uint64_t size)
{
    uint64_t number = (address - memory->base) >> OFFSET_BITS;
    if (number < memory->allocations.count)
        return bytes_within(&memory->allocations.items[number],
                            (address & ((UINT64_C(1) << OFFSET_BITS) - 1)) - FIRST_OFFSET, size);
    const mapping *last = (const mapping *)tree_floor(&memory->mappings, address);
    return last ? bytes_within(&last->mapped, address - last->node.key, size) : NULL;
}

uint64_t interp_read_clock(interp_memory *memory)
{
    return memory->clock += NANOSECONDS_BETWEEN_CLOCKS;
}
