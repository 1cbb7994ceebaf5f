/* Binds memory at chosen addresses. A buffer must be smaller than 4 GiB on most drivers, so the addresses are covered
 * by adjacent sparse buffers, the spans. Each is created at its capture-replay address when something is first bound in
 * it, and destroyed when nothing is. The last to empty is kept, since making one takes RADV hundreds of system calls.
 */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#define SPAN_BYTES (UINT64_C(2) << 30)
/* With less, as Mesa 25's RADV has, a program's memory would not fit. */
#define MIN_SPARSE_SPACE_BYTES (UINT64_C(256) << 30)
#define SPAN_FLAGS                                                                 \
    (VK_BUFFER_CREATE_SPARSE_BINDING_BIT | VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT | \
     VK_BUFFER_CREATE_SPARSE_ALIASED_BIT | VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT)

static bool can_import_into_spans(const vulkan_device *gpu)
{
    VkPhysicalDeviceExternalBufferInfo asked = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO, NULL,
                                                SPAN_FLAGS, KERNEL_USAGE, IMPORT_TYPE};
    VkExternalBufferProperties answer = {VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    if (!gpu->memory.import_alignment || GRANULE_BYTES % gpu->memory.import_alignment)
        return false;
    gpu->vk.GetPhysicalDeviceExternalBufferProperties(gpu->physical, &asked, &answer);
    VkExternalMemoryFeatureFlags features = answer.externalMemoryProperties.externalMemoryFeatures;
    return features & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT &&
           !(features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT);
}

static VkResult create_span(const vulkan_device *gpu, uint64_t opaque, uint64_t size, VkBuffer *span)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 IMPORT_TYPE};
    VkBufferOpaqueCaptureAddressCreateInfo chosen = {VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO,
                                                     gpu->memory.spans_take_imports ? &external : NULL, opaque};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &chosen, SPAN_FLAGS, size, KERNEL_USAGE};
    return gpu->vk.CreateBuffer(gpu->device, &info, NULL, span);
}

const char *vulkan_check_sparse(vulkan_device *gpu, uint64_t *anchor)
{
    vulkan_memory *memory = &gpu->memory;
    if (!gpu->sparse_queue || !vulkan_uses_feature(gpu, "sparseBinding") ||
        !vulkan_uses_feature(gpu, "sparseResidencyBuffer") || !vulkan_uses_feature(gpu, "sparseResidencyAliased"))
        return "the driver has no sparse buffers";
    if (gpu->properties.core.limits.sparseAddressSpaceSize < MIN_SPARSE_SPACE_BYTES)
        return "the driver has too few sparse addresses (RADV has enough from Mesa 26)";
    memory->spans_take_imports = can_import_into_spans(gpu);
    VkBuffer trial;
    if (memory->max_buffer_bytes < SPAN_BYTES || create_span(gpu, 0, SPAN_BYTES, &trial) != VK_SUCCESS)
        return "the driver refused a sparse buffer of 2 GiB";
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = trial};
    *anchor = gpu->vk.GetBufferDeviceAddress(gpu->device, &info);
    bool is_plain = gpu->vk.GetBufferOpaqueCaptureAddress(gpu->device, &info) == *anchor;
    gpu->vk.GetBufferMemoryRequirements(gpu->device, trial, &memory->sparse_needs);
    gpu->vk.DestroyBuffer(gpu->device, trial, NULL);
    if (!is_plain)
        return "the driver does not let us choose a sparse buffer's address";
    return GRANULE_BYTES % memory->sparse_needs.alignment ? "the driver's sparse blocks are too large" : NULL;
}

bool vulkan_claim_address(vulkan_device *gpu, uint64_t address)
{
    VkBuffer created;
    if (create_span(gpu, address, GRANULE_BYTES, &created) != VK_SUCCESS)
        return false;
    gpu->memory.claim = created;
    return true;
}

static VkResult find_span(vulkan_device *gpu, ptx2spv_address address, placed_buffer **span)
{
    *span = vulkan_find_placed_buffer(gpu, address);
    if (*span)
        return VK_SUCCESS;
    if (gpu->properties.core.limits.sparseAddressSpaceSize - gpu->memory.sparse_bytes < SPAN_BYTES)
        return VK_ERROR_TOO_MANY_OBJECTS;
    ptx2spv_address start = address - address % SPAN_BYTES;
    *span = vulkan_next_placed_buffer(gpu, BUFFER_SPARSE, SPAN_BYTES);
    VkBuffer created;
    VkResult result = create_span(gpu, start + gpu->common->target.address_offset, SPAN_BYTES, &created);
    if (result != VK_SUCCESS)
        return result;
    (*span)->buffer = (vulkan_buffer){BUFFER_SPARSE, created, .address = vulkan_buffer_address(gpu, created)};
    result = vulkan_list_placed_buffer(gpu, start);
    gpu->memory.sparse_bytes += result == VK_SUCCESS ? SPAN_BYTES : 0;
    return result;
}

void vulkan_drop_empty_span(vulkan_device *gpu)
{
    placed_buffer *span = gpu->memory.emptied_span;
    gpu->memory.emptied_span = NULL;
    if (!span || span->bound_bytes)
        return;
    gpu->memory.sparse_bytes -= SPAN_BYTES;
    vulkan_drop_placed_buffer(gpu, span);
}

/* Waiting for the fence orders the binding before everything that the host submits later, on any queue. */
static VkResult change_binding(vulkan_device *gpu, const placed_buffer *span, VkSparseMemoryBind binding)
{
    VkSparseBufferMemoryBindInfo buffer = {span->buffer.buffer, 1, &binding};
    VkBindSparseInfo info = {VK_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1, .pBufferBinds = &buffer};
    VkFence done;
    VkResult result =
        gpu->vk.CreateFence(gpu->device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &done);
    if (result != VK_SUCCESS)
        return result;
    result = gpu->vk.QueueBindSparse(gpu->sparse_queue, 1, &info, done);
    if (result == VK_SUCCESS)
        result = gpu->vk.WaitForFences(gpu->device, 1, &done, VK_TRUE, UINT64_MAX);
    gpu->vk.DestroyFence(gpu->device, done, NULL);
    if (result == VK_ERROR_DEVICE_LOST)
        vulkan_break_queue(gpu, result);
    return result;
}

VkResult vulkan_bind(vulkan_device *gpu, ptx2spv_address address, uint64_t size, const physical_memory *memory)
{
    uint64_t piece_bytes = gpu->memory.piece_bytes;
    for (uint64_t done = 0; done < size;) {
        VkSparseMemoryBind binding = {(address + done) % SPAN_BYTES, 0, memory->pieces.items[done / piece_bytes],
                                      done % piece_bytes};
        binding.size =
            min_u64(size - done, min_u64(SPAN_BYTES - binding.resourceOffset, piece_bytes - binding.memoryOffset));
        placed_buffer *span;
        VkResult result = find_span(gpu, address + done, &span);
        if (result == VK_SUCCESS) {
            span->bound_bytes += binding.size;
            done += binding.size;
            result = change_binding(gpu, span, binding);
        }
        if (result != VK_SUCCESS) {
            vulkan_unbind(gpu, address, done);
            return result;
        }
    }
    return VK_SUCCESS;
}

/* If the driver fails to unbind, the range keeps a stale binding that no valid program uses, until the next replaces
 * it. */
void vulkan_unbind(vulkan_device *gpu, ptx2spv_address address, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        placed_buffer *span = vulkan_find_placed_buffer(gpu, address + done);
        VkSparseMemoryBind binding = {(address + done) % SPAN_BYTES};
        binding.size = min_u64(size - done, SPAN_BYTES - binding.resourceOffset);
        span->bound_bytes -= binding.size;
        change_binding(gpu, span, binding);
        if (!span->bound_bytes && span != gpu->memory.emptied_span) {
            vulkan_drop_empty_span(gpu);
            gpu->memory.emptied_span = span;
        }
        done += binding.size;
    }
}
