/* Open addressing with linear probing. The capacity is a power of two, and entries are never removed. */
#include "support/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 32
};

static map_entry *probe(const map *table, const void *key, size_t key_size, uint32_t hash)
{
    uint32_t mask = table->capacity - 1;
    for (uint32_t index = hash & mask;; index = (index + 1) & mask) {
        map_entry *entry = &table->entries[index];
        if (!entry->key || (entry->hash == hash && entry->key_size == key_size && !memcmp(entry->key, key, key_size)))
            return entry;
    }
}

static void grow(arena *memory, map *table)
{
    map grown = {.count = table->count, .capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY};
    grown.entries = arena_new_array(memory, map_entry, grown.capacity);
    for (uint32_t i = 0; i < table->capacity; i++) {
        const map_entry *entry = &table->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->key_size, entry->hash) = *entry;
    }
    *table = grown;
}

uint32_t map_get(const map *table, const void *key, size_t key_size)
{
    return table->count ? probe(table, key, key_size, (uint32_t)XXH3_64bits(key, key_size))->value : 0;
}

uint32_t *map_slot(arena *memory, map *table, const void *key, size_t key_size)
{
    if (table->count >= table->capacity / 4 * 3)
        grow(memory, table);
    uint32_t hash = (uint32_t)XXH3_64bits(key, key_size);
    map_entry *entry = probe(table, key, key_size, hash);
    if (!entry->key) {
        *entry = (map_entry){arena_copy(memory, key, key_size), (uint32_t)key_size, hash, 0};
        table->count++;
    }
    return &entry->value;
}
