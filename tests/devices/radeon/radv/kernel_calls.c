/* Watches the driver's calls to the kernel on their way to the DRM shim: where it maps its memory for the GPU, and
 * which commands it submits. */
#include "radv/server.h"

#include <amdgpu_drm.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/types.h>

enum {
    ADDRESS_BITS = 48,
    LARGEST_READ = 64 << 20 /* Larger allocations are the scratch ring. */
};

typedef struct mapping {
    struct drm_amdgpu_gem_va place;
    int file;
    uint8_t *host; /* Once it has been needed. */
} mapping;

static mapping *mappings;
static size_t mapping_count;

static int pass_on(int file, unsigned long request, void *argument)
{
    return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
}

static size_t host_bytes(const mapping *memory)
{
    return memory->place.offset_in_bo + memory->place.map_size;
}

const void *driver_memory(uint64_t address, size_t *size)
{
    for (mapping *memory = mappings; memory < mappings + mapping_count; memory++) {
        uint64_t offset = (address - memory->place.va_address) & low_mask(ADDRESS_BITS);
        if (offset >= memory->place.map_size)
            continue;
        union drm_amdgpu_gem_mmap object = {.in.handle = memory->place.handle};
        if (!memory->host && !pass_on(memory->file, DRM_IOCTL_AMDGPU_GEM_MMAP, &object))
            memory->host =
                mmap64(NULL, host_bytes(memory), PROT_READ, MAP_SHARED, memory->file, (off64_t)object.out.addr_ptr);
        if (!memory->host || memory->host == MAP_FAILED)
            give_up("cannot map RADV's memory");
        *size = memory->place.map_size - offset;
        return memory->host + memory->place.offset_in_bo + offset;
    }
    return NULL;
}

static void note_mapping(int file, const struct drm_amdgpu_gem_va *place)
{
    for (size_t i = mapping_count; i--;) {
        if (mappings[i].place.va_address != place->va_address)
            continue;
        if (mappings[i].host)
            munmap(mappings[i].host, host_bytes(&mappings[i]));
        mappings[i] = mappings[--mapping_count];
    }
    if (place->operation == AMDGPU_VA_OP_MAP && place->handle && place->map_size <= LARGEST_READ)
        *APPEND(mappings, mapping_count) = (mapping){*place, file};
}

static void note_submission(const struct drm_amdgpu_cs_in *submission)
{
    const uint64_t *chunks = as_pointer(submission->chunks);
    for (uint32_t i = 0; i < submission->num_chunks; i++) {
        const struct drm_amdgpu_cs_chunk *chunk = as_pointer(chunks[i]);
        const struct drm_amdgpu_cs_chunk_ib *buffer = as_pointer(chunk->chunk_data);
        if (chunk->chunk_id == AMDGPU_CHUNK_ID_IB)
            read_commands(buffer->va_start, buffer->ib_bytes);
    }
}

/* The shim has 4 GiB in all, and RADV's scratch ring alone can take that. */
static void shrink(struct drm_amdgpu_gem_create_in *wanted)
{
    wanted->bo_size = min_u64(wanted->bo_size, LARGEST_READ);
}

EXPORTED int ioctl(int file, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    /* Mesa 25's shim complains of this question, which concerns displays. */
    if ((uint32_t)request == DRM_IOCTL_GET_CAP &&
        ((struct drm_get_cap *)argument)->capability == DRM_CAP_ADDFB2_MODIFIERS)
        return -1;
    unsigned command = _IOC_TYPE(request) == DRM_IOCTL_BASE ? _IOC_NR(request) : 0;
    if (command == DRM_COMMAND_BASE + DRM_AMDGPU_GEM_CREATE)
        shrink(&((union drm_amdgpu_gem_create *)argument)->in);
    if (command == DRM_COMMAND_BASE + DRM_AMDGPU_GEM_VA)
        note_mapping(file, argument);
    if (command == DRM_COMMAND_BASE + DRM_AMDGPU_CS)
        note_submission(argument);
    return pass_on(file, request, argument);
}
