/* Caches the outline of a large PTX module: where each function body ends. Once a kernel's translation is in the disk
 * cache, most of the time to load it goes into scanning the other bodies for their ends, and the outline saves that. */
#include "ptx/program.h"
#include "runtime/device.h"

#include <string.h>

enum {
    MIN_MODULE_BYTES = 1 << 20
};

static void add_by_outline(ptx2spv_program *program, source_file source)
{
    const disk_cache *cache = program->cache;
    if (source.size < MIN_MODULE_BYTES) {
        ptx_program_add(program->parsed, source);
        return;
    }
    arena *scratch = arena_create_child(program->memory);
    cache_key key = cache_new_key("outline");
    cache_mix(&key, source.text, source.size);
    size_t size = 0;
    const ptx_body_extent *known = cache_find(scratch, cache, key, &size);
    ptx_outline outline = {scratch, known, known ? size / sizeof *known : 0};
    program->parsed->outline = &outline;
    ptx_program_add(program->parsed, source);
    program->parsed->outline = NULL;
    if (outline.found.count)
        cache_store(scratch, cache, key, outline.found.items, outline.found.count * sizeof *outline.found.items);
    arena_destroy(scratch);
}

typedef struct call {
    ptx2spv_program *program;
    disk_cache cache;
    bool is_default;
} call;

static void use_cache(void *data)
{
    call *job = data;
    ptx2spv_program *program = job->program;
    disk_cache cache = job->is_default ? cache_default(program->memory) : job->cache;
    if (!cache.directory || program->context->verifies_passes)
        return;
    cache.directory = arena_string(program->memory, cache.directory, strlen(cache.directory));
    program->cache = arena_copy(program->memory, &cache, sizeof cache);
    program->add_by_cache = add_by_outline;
}

ptx2spv_status ptx2spv_program_use_cache(ptx2spv_program *program, ptx2spv_device *device)
{
    call job = {program, .is_default = !device};
    if (device) {
        os_lock(&device->lock);
        job.cache = device->cache;
        os_unlock(&device->lock);
    }
    return context_try(program->context, use_cache, &job);
}
