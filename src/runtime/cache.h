/* The disk cache, which stores bytes under a hash of everything that determines them. It only ever saves time, so an
 * entry that cannot be read or verified is a miss, and a failure to write one is ignored. */
#ifndef RUNTIME_CACHE_H
#define RUNTIME_CACHE_H

#include "support/array.h"

typedef struct disk_cache {
    const char *directory; /* NULL turns it off. */
    uint64_t max_bytes;
} disk_cache;

typedef struct cache_key {
    uint64_t halves[2];
} cache_key;

/* The cache that the environment variables ask for. Its directory is NULL if they turn it off. */
const char *cache_default_directory(arena *memory);
disk_cache cache_default(arena *memory);

/* Starts a key for one kind of entry. It includes a digest of the library's source, so builds never share entries. */
cache_key cache_new_key(const char *kind);
void cache_mix(cache_key *key, const void *bytes, size_t size);

/* NULL for a miss. The bytes are aligned to 8, and a NUL follows them. */
const void *cache_find(arena *memory, const disk_cache *cache, cache_key key, size_t *size);
void cache_store(arena *scratch, const disk_cache *cache, cache_key key, const void *bytes, size_t size);

#endif
