/* The disk cache. Each entry is a file that is named for its key, in one of 16 folders. Each folder gets an equal share
 * of the size limit, and its least recently used entries are removed to stay within that.
 *
 * An entry is written under a temporary name and then renamed, so processes need no lock. It starts with a hash of its
 * key and contents, so a file that is truncated, damaged or misnamed is detected. */
#include "runtime/cache.h"

#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    DEFAULT_CACHE_BYTES = 1 << 30,
    FOLDER_COUNT = 16,
    NAME_DIGITS = 32
};

extern const char source_digest[];

const char *cache_default_directory(arena *memory)
{
    const char *own = os_environment("PTX2SPV_CACHE");
    const char *xdg = os_environment("XDG_CACHE_HOME");
    const char *home = os_environment("HOME");
    text path = {memory};
    if (strcmp(own, "off") == 0)
        return NULL;
    if (*own)
        text_printf(&path, "%s", own);
    else if (*xdg == '/') /* The XDG specification says to ignore a relative path. */
        text_printf(&path, "%s/ptx2spv", xdg);
    else if (*home)
        text_printf(&path, "%s/.cache/ptx2spv", home);
    return path.bytes.count ? text_string(&path) : NULL;
}

disk_cache cache_default(arena *memory)
{
    uint64_t max_bytes = DEFAULT_CACHE_BYTES;
    const char *limit = os_environment("PTX2SPV_CACHE_BYTES");
    if (limit[strspn(limit, "0123456789")])
        context_message(arena_context(memory), PTX2SPV_MESSAGE_WARNING, NO_LOCATION,
                        "PTX2SPV_CACHE_BYTES is not a whole number, so the cache keeps its usual size");
    else if (*limit)
        max_bytes = strtoull(limit, NULL, 10);
    return (disk_cache){max_bytes ? cache_default_directory(memory) : NULL, max_bytes};
}

void cache_mix(cache_key *key, const void *bytes, size_t size)
{
    XXH128_hash_t added = XXH3_128bits(bytes, size);
    const uint64_t both[] = {key->halves[0], key->halves[1], added.low64, added.high64};
    XXH128_hash_t mixed = XXH3_128bits(both, sizeof both);
    *key = (cache_key){{mixed.low64, mixed.high64}};
}

cache_key cache_new_key(const char *kind)
{
    cache_key key = {{sizeof(void *)}};
    cache_mix(&key, ptx2spv_version(), strlen(ptx2spv_version()));
    cache_mix(&key, source_digest, strlen(source_digest));
    cache_mix(&key, kind, strlen(kind));
    return key;
}

static char *folder_of(arena *memory, const disk_cache *cache, cache_key key)
{
    text path = {memory};
    text_printf(&path, "%s/%x", cache->directory, (unsigned)(key.halves[0] % FOLDER_COUNT));
    return path.bytes.items;
}

static const char *path_of(arena *memory, const char *folder, cache_key key, const char *suffix)
{
    text path = {memory};
    text_printf(&path, "%s/%016" PRIx64 "%016" PRIx64 "%s", folder, key.halves[0], key.halves[1], suffix);
    return text_string(&path);
}

const void *cache_find(arena *memory, const disk_cache *cache, cache_key key, size_t *size)
{
    if (!cache->directory)
        return NULL;
    const char *path = path_of(memory, folder_of(memory, cache, key), key, "");
    os_file file;
    if (!os_describe_file(path, &file) || file.size < sizeof key || file.size > cache->max_bytes / FOLDER_COUNT)
        return NULL;
    uint8_t *bytes = arena_new_array(memory, uint8_t, file.size + 1);
    if (!os_read_file(path, bytes, file.size))
        return NULL;
    *size = file.size - sizeof key;
    cache_mix(&key, bytes + sizeof key, *size);
    if (memcmp(bytes, &key, sizeof key) != 0)
        return NULL;
    os_touch_file(path);
    return bytes + sizeof key;
}

typedef struct stored_file {
    const char *path;
    os_file facts;
} stored_file;

typedef struct listing {
    arena *memory;
    const char *folder;
    os_directory *open;
    ARRAY(stored_file) files;
    uint64_t bytes;
} listing;

/* Only files that are named like entries are ever counted or removed. That includes the temporary files of a writer
 * that was killed. */
static void list_entries(void *data)
{
    listing *job = data;
    for (const char *name; (name = os_next_name(job->open));) {
        if (strspn(name, "0123456789abcdef") != NAME_DIGITS || (name[NAME_DIGITS] && name[NAME_DIGITS] != '~'))
            continue;
        text path = {job->memory};
        text_printf(&path, "%s/%s", job->folder, name);
        stored_file found = {text_string(&path)};
        if (os_describe_file(found.path, &found.facts)) {
            array_push(job->memory, &job->files, found);
            job->bytes += found.facts.size;
        }
    }
}

static int oldest_first(const void *a, const void *b)
{
    int64_t first = ((const stored_file *)a)->facts.changed;
    int64_t second = ((const stored_file *)b)->facts.changed;
    return (first > second) - (first < second);
}

/* Removes the entries that were used longest ago. */
static void shrink(arena *scratch, const char *folder, uint64_t max_bytes)
{
    listing job = {scratch, folder, os_open_directory(folder)};
    if (!job.open)
        return;
    ptx2spv_status status = context_try(arena_context(scratch), list_entries, &job);
    os_close_directory(job.open);
    if (status)
        context_rethrow(arena_context(scratch));
    if (job.bytes <= max_bytes || !job.files.count)
        return;
    qsort(job.files.items, job.files.count, sizeof *job.files.items, oldest_first);
    for (const stored_file *file = job.files.items; job.bytes > max_bytes; job.bytes -= file++->facts.size)
        os_remove_file(file->path);
}

void cache_store(arena *scratch, const disk_cache *cache, cache_key key, const void *bytes, size_t size)
{
    uint64_t share = cache->max_bytes / FOLDER_COUNT;
    if (!cache->directory || sizeof key + size > share)
        return;
    cache_key digest = key;
    cache_mix(&digest, bytes, size);
    uint8_t *entry = arena_new_array(scratch, uint8_t, sizeof digest + size);
    memcpy(entry, &digest, sizeof digest);
    memcpy(entry + sizeof digest, bytes, size);
    char *folder = folder_of(scratch, cache, key);
    text unique = {scratch};
    text_printf(&unique, "~%" PRIxPTR "-%" PRIx64, os_thread_id(), os_nanoseconds());
    os_create_directories(folder);
    if (os_replace_file(path_of(scratch, folder, key, ""), path_of(scratch, folder, key, text_string(&unique)), entry,
                        sizeof digest + size))
        shrink(scratch, folder, share);
}
