/* Hash tables from byte strings to 32-bit values, in an arena. A zeroed map is empty. */
#ifndef SUPPORT_MAP_H
#define SUPPORT_MAP_H

#include "support/arena.h"

typedef struct map_entry {
    const void *key;
    uint32_t key_size;
    uint32_t hash;
    uint32_t value;
} map_entry;

typedef struct map {
    map_entry *entries;
    uint32_t count;
    uint32_t capacity;
} map;

/* Returns the key's value, or 0 if the key is absent. */
uint32_t map_get(const map *table, const void *key, size_t key_size);

/* Returns a pointer to the key's value, which is valid until the next call. An absent key is copied into the table with
 * the value 0. */
uint32_t *map_slot(arena *memory, map *table, const void *key, size_t key_size);

#endif
