#include "support/array.h"

enum {
    FIRST_CAPACITY = 2
};

void *array_grow(arena *memory, void *items, uint32_t *capacity, size_t needed, size_t item_size)
{
    if (needed > UINT32_MAX / 2)
        context_fail(arena_context(memory), PTX2SPV_ERROR_OUT_OF_MEMORY, NO_LOCATION, "out of memory");
    size_t grown = *capacity ? (size_t)*capacity * 2 : FIRST_CAPACITY;
    if (grown < needed)
        grown = needed;
    items = arena_resize(memory, items, *capacity * item_size, grown * item_size);
    *capacity = (uint32_t)grown;
    return items;
}
