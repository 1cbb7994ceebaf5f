/* The disk cache: bytes by a digest of all that decides them. It is only ever a shortcut, so an entry that cannot be
 * read, trusted or written is a miss, and never an error. */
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

/* As the environment asks. The directory is NULL if there is to be none. */
const char *cache_default_directory(arena *memory);
disk_cache cache_default(arena *memory);

/* A key for entries of this kind, from this build. */
cache_key cache_new_key(const char *kind);
void cache_mix(cache_key *key, const void *bytes, size_t size);

/* NULL for a miss. The bytes are aligned to 8, and a NUL follows them. */
const void *cache_find(arena *memory, const disk_cache *cache, cache_key key, size_t *size);
void cache_store(arena *scratch, const disk_cache *cache, cache_key key, const void *bytes, size_t size);

#endif
