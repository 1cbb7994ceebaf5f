/* Finds out whether a device lets us choose its addresses, and unifies them with the host's.
 *
 * Vulkan will not put device memory at a host address, but a constant distance serves, since kernels can add it. It
 * promises only that an address that it once gave can be asked for again, so a driver may refuse ours, or accept them
 * and do something else. Hence nothing is used until a kernel has read and written such memory on this device. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"
#include "support/pages.h"

#include <string.h>

#define WINDOW_STEP_BYTES (UINT64_C(1) << 40)
#define MAX_PIECE_BYTES (UINT64_C(2) << 30)
#define CANNOT_FOLLOW "the driver's addresses cannot follow the host's"
#define REFUSED "the driver refused the addresses that we chose"

enum {
    SEPARATION_SHIFT = 48,
    MAX_WINDOWS = 8,
    EMPTY_ZONE = 2,
    /* The probe touches the last word of one piece and the first of the next, in device memory and then in pinned. */
    WORDS_IN_RANGE = 2,
    RANGE_COUNT = 2,
    MAX_PROBED_WORDS = WORDS_IN_RANGE * RANGE_COUNT
};

static const uint32_t seeds[WORDS_IN_RANGE] = {0x600df00d, 0x7ea11eaf};

typedef struct trial {
    vulkan_device *gpu;
    placed_range ranges[RANGE_COUNT];
    unsigned placed_count;
    bool is_listed;
    bool works[RANGE_COUNT];
} trial;

static bool are_inverted(const uint32_t *words)
{
    return words[0] == ~seeds[0] && words[1] == ~seeds[1];
}

static void run_trial(void *data)
{
    trial *job = data;
    ptx2spv_device *device = job->gpu->common;
    const uint64_t seam = GRANULE_BYTES - sizeof(uint32_t);
    index_add(device, (allocation){job->ranges[0].address, job->ranges[0].size, .kind = PTX2SPV_MEMORY_INTERNAL});
    job->is_listed = true;
    device_write(device, job->ranges[0].address + seam, seeds, sizeof seeds);
    uint32_t *pinned = job->placed_count > 1 ? memcpy(job->ranges[1].host + seam, seeds, sizeof seeds) : NULL;
    uint64_t addresses[MAX_PROBED_WORDS] = {0};
    unsigned word_count = job->placed_count * WORDS_IN_RANGE;
    for (unsigned i = 0; i < word_count; i++)
        addresses[i] = job->ranges[i / WORDS_IN_RANGE].address + seam + i % WORDS_IN_RANGE * sizeof(uint32_t) +
                       device->target.address_offset;
    u32_array spirv = vulkan_write_inverter(device_scratch(device), word_count, false);
    vulkan_run_uncached_probe(job->gpu, &spirv, 0, addresses, sizeof addresses);
    uint32_t words[WORDS_IN_RANGE];
    device_read(device, words, job->ranges[0].address + seam, sizeof words);
    job->works[0] = are_inverted(words);
    job->works[1] = pinned && are_inverted(pinned);
}

static void finish_trial(void *data)
{
    ptx2spv_device *device = data;
    device->backend->finish(device);
}

static uint64_t largest_piece(const vulkan_device *gpu)
{
    uint64_t bytes = MAX_PIECE_BYTES;
    while (bytes > min_u64(gpu->memory.max_buffer_bytes, gpu->properties.core11.maxMemoryAllocationSize))
        bytes /= 2;
    return bytes;
}

/* The driver's own choice of a replayable address, the anchor, shows which addresses it has for those. RADV gives its
 * highest. The zone of the host's mappings goes two zones below that, which leaves a free one on each side. Each
 * placement has its own anchor, because from Mesa 26.2 RADV keeps sparse buffers in the upper half of its addresses,
 * and all else in the lower. */
static uint64_t window_below(uint64_t anchor)
{
    uint8_t *sample = pages_reserve(GRANULE_BYTES, GRANULE_BYTES, 0);
    uint64_t window = (anchor / ZONE_BYTES - 2 - (uintptr_t)sample / ZONE_BYTES) * ZONE_BYTES;
    pages_release(sample, GRANULE_BYTES);
    return window;
}

bool vulkan_is_in_window(const vulkan_device *gpu, uint64_t host)
{
    uint64_t zones_below = gpu->memory.anchor / ZONE_BYTES - (host + gpu->memory.window) / ZONE_BYTES;
    return gpu->memory.placement == PLACEMENT_HOST || zones_below == 2 || zones_below == 3;
}

/* A card's addresses are shared by all the devices that a process opens on it, and two that had one window would want
 * the same spans. So each claims one of a few addresses below the anchor's zone, and moves its window down to match. */
static bool claim_window(vulkan_device *gpu, uint64_t anchor)
{
    for (uint64_t steps = 0; steps < MAX_WINDOWS; steps++) {
        if (vulkan_claim_address(gpu, anchor - anchor % ZONE_BYTES - (steps + 1) * MAX_PIECE_BYTES)) {
            gpu->memory.window -= steps * WINDOW_STEP_BYTES;
            return true;
        }
    }
    return false;
}

/* Adopts the placement if a kernel proves it. Otherwise it returns what went wrong. */
static const char *try_placement(vulkan_device *gpu, placement tried, uint64_t anchor)
{
    if (anchor < 4 * ZONE_BYTES)
        return CANNOT_FOLLOW;
    static const buffer_kind kinds[RANGE_COUNT] = {BUFFER_DEVICE, BUFFER_IMPORTED};
    vulkan_memory *memory = &gpu->memory;
    ptx2spv_device *device = gpu->common;
    trial job = {gpu, {{.size = 2 * GRANULE_BYTES}, {.size = 2 * GRANULE_BYTES}}};
    unsigned wanted = tried == PLACEMENT_SPARSE && memory->spans_take_imports ? RANGE_COUNT : 1;
    memory->anchor = anchor;
    memory->window = window_below(anchor);
    if (tried == PLACEMENT_SPARSE && !claim_window(gpu, anchor))
        return REFUSED;
    memory->placement = tried;
    memory->piece_bytes = GRANULE_BYTES;
    while (job.placed_count < wanted &&
           vulkan_place(gpu, kinds[job.placed_count], &job.ranges[job.placed_count]) == VK_SUCCESS)
        job.placed_count++;
    /* After a failure, queued commands may refer to the buffers that are destroyed below. Waiting for them fails too if
     * the device is lost, and the placement must still be undone. */
    if (job.placed_count && context_try(device->context, run_trial, &job))
        context_try(device->context, finish_trial, device);
    if (job.is_listed)
        index_remove(device, index_find_address(device, job.ranges[0].address, 1));
    for (unsigned i = 0; i < job.placed_count; i++)
        vulkan_unplace(gpu, &job.ranges[i]);
    vulkan_drop_empty_span(gpu);
    memory->placement = job.works[0] ? tried : PLACEMENT_NONE;
    memory->places_host_pages = job.works[0] && job.works[1];
    memory->piece_bytes = largest_piece(gpu);
    if (!job.placed_count)
        return REFUSED;
    return job.works[0] ? NULL : "a kernel did not see memory at the addresses that we chose";
}

/* Gives the device address that the driver chooses for a replayable allocation, or returns why it cannot. */
static const char *find_anchor(vulkan_device *gpu, uint64_t *anchor)
{
    vulkan_buffer buffer = {BUFFER_DEVICE};
    if (!vulkan_uses_feature(gpu, "bufferDeviceAddressCaptureReplay") ||
        vulkan_create_replayed_buffer(gpu, &buffer, GRANULE_BYTES, 0) != VK_SUCCESS)
        return "the driver does not let us choose addresses (bufferDeviceAddressCaptureReplay)";
    VkDeviceMemoryOpaqueCaptureAddressInfo info = {VK_STRUCTURE_TYPE_DEVICE_MEMORY_OPAQUE_CAPTURE_ADDRESS_INFO, NULL,
                                                   buffer.memory};
    *anchor = buffer.address + gpu->common->target.address_offset;
    bool is_plain = gpu->vk.GetDeviceMemoryOpaqueCaptureAddress(gpu->device, &info) == *anchor;
    vulkan_destroy_buffer(gpu, &buffer);
    return is_plain ? NULL : CANNOT_FOLLOW;
}

/* Returns why the device has no virtual memory, or NULL if it has. */
static const char *choose_placement(vulkan_device *gpu)
{
    uint64_t anchor;
    uint64_t sparse_anchor;
    const char *cause = find_anchor(gpu, &anchor);
    if (cause)
        return cause;
    cause = vulkan_check_sparse(gpu, &sparse_anchor);
    cause = cause ? cause : try_placement(gpu, PLACEMENT_SPARSE, sparse_anchor);
    if (cause)
        try_placement(gpu, PLACEMENT_ADJACENT, anchor);
    return cause;
}

/* With no placement, the window need only put the driver's own addresses in a zone that the host leaves empty. */
static void try_mirrors(void *data)
{
    vulkan_device *gpu = data;
    vulkan_buffer sample = {BUFFER_HOST};
    if (!gpu->memory.placement && vulkan_create_buffer(gpu, &sample, ALLOCATION_ALIGNMENT, NULL) == VK_SUCCESS) {
        gpu->memory.window =
            ((sample.address + gpu->common->target.address_offset) / ZONE_BYTES - EMPTY_ZONE) * ZONE_BYTES;
        vulkan_destroy_buffer(gpu, &sample);
    }
    gpu->memory.can_mirror = vulkan_can_mirror(gpu);
}

/* Returns why the device has no virtual memory, or NULL if it has. */
static const char *probe(vulkan_device *gpu)
{
    vulkan_memory *memory = &gpu->memory;
    if (gpu->common->is_adopted)
        return "an application's device keeps the addresses that the application knows";
    if (gpu->common->why_plain)
        return gpu->common->why_plain;
    if (gpu->has_no_hardware || !target_has(&gpu->common->target, FEATURE_INT64))
        return "it cannot run the kernel that would prove its addresses";
    if (memory->has_host_addresses && memory->import_alignment && GRANULE_BYTES % memory->import_alignment == 0) {
        memory->placement = PLACEMENT_HOST;
        memory->places_host_pages = true;
        memory->piece_bytes = largest_piece(gpu);
        return NULL;
    }
    const char *cause = choose_placement(gpu);
    context_try(gpu->common->context, try_mirrors, gpu);
    return cause;
}

void vulkan_probe_addresses(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    if (gpu->memory.has_probed)
        return;
    gpu->memory.has_probed = true;
    device->why_no_virtual_memory = "the host ran out of memory while its addresses were tested";
    device->why_no_virtual_memory = probe(gpu);
    uint64_t *properties = device->properties;
    properties[PTX2SPV_PROPERTY_VIRTUAL_GRANULE_BYTES] = device->why_no_virtual_memory ? 0 : GRANULE_BYTES;
    if (gpu->memory.placement)
        properties[PTX2SPV_PROPERTY_MAX_ALLOCATION_BYTES] =
            max_u64(properties[PTX2SPV_PROPERTY_MAX_ALLOCATION_BYTES], properties[PTX2SPV_PROPERTY_MEMORY_BYTES]);
}

static void set_offset(ptx2spv_device *device, uint64_t offset)
{
    vulkan_drop_spare_blocks(vulkan_of(device));
    device->target.address_offset = offset;
}

/* Addresses that are the host's pointers are different already. */
void vulkan_separate(ptx2spv_device *device, unsigned number)
{
    if (!vulkan_of(device)->memory.has_host_addresses)
        set_offset(device, (uint64_t)number << SEPARATION_SHIFT);
}

const char *vulkan_why_not_unified(const ptx2spv_device *device)
{
    return device->why_no_virtual_memory ? device->why_no_virtual_memory
                                         : "a kernel could not see the host's memory in a sparse buffer";
}

void vulkan_unify(ptx2spv_device *device)
{
    vulkan_device *gpu = vulkan_of(device);
    vulkan_probe_addresses(device);
    vulkan_try(gpu, gpu->queue.broken, "test the addresses that we chose");
    bool mirrors = gpu->memory.can_mirror && !device->is_separated && vulkan_claim_mirrors(gpu);
    if (!mirrors && !gpu->memory.places_host_pages)
        device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, "%s cannot have the host's addresses%s: %s",
                    device->target.name, gpu->memory.can_mirror ? " beside another device" : "",
                    vulkan_why_not_unified(device));
    set_offset(device, gpu->memory.window);
}
