/* What ptx2spv_device_get() tells of a Vulkan device, and the limits that only the runtime needs. */
#include "runtime/vulkan/state.h"
#include "support/bits.h"

#include <string.h>

void vulkan_query_properties(const vulkan_device *gpu, void *properties)
{
    VkPhysicalDeviceProperties2 chain = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, properties};
    gpu->vk.GetPhysicalDeviceProperties2(gpu->physical, &chain);
}

static uint32_t largest_local_heap(const VkPhysicalDeviceMemoryProperties *memory)
{
    uint32_t largest = 0;
    uint64_t size = 0;
    for (uint32_t heap = 0; heap < memory->memoryHeapCount; heap++) {
        if (memory->memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT && memory->memoryHeaps[heap].size > size)
            size = memory->memoryHeaps[largest = heap].size;
    }
    return largest;
}

static uint64_t max_buffer_bytes(const vulkan_device *gpu)
{
    VkPhysicalDeviceMaintenance4Properties buffers = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
                                                      .maxBufferSize = UINT64_MAX};
    if (gpu->properties.core.apiVersion >= VK_API_VERSION_1_3 || vulkan_has_extension(gpu, "VK_KHR_maintenance4"))
        vulkan_query_properties(gpu, &buffers);
    return buffers.maxBufferSize;
}

/* Whether device addresses are also host pointers. Vulkan does not say, so this allocates a buffer and compares the
 * two. Only a CPU device is tried, since on any other they could be equal only by chance. */
static bool has_host_addresses(vulkan_device *gpu)
{
    vulkan_buffer trial = {BUFFER_HOST};
    if (gpu->properties.core.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
        return false;
    vulkan_try(gpu, vulkan_create_buffer(gpu, &trial, ALLOCATION_ALIGNMENT, NULL), "allocate a buffer");
    bool is_unified = trial.address == (uintptr_t)trial.mapped;
    vulkan_destroy_buffer(gpu, &trial);
    return is_unified;
}

static uint64_t import_alignment(const vulkan_device *gpu)
{
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT imports = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    if (vulkan_has_extension(gpu, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
        vulkan_query_properties(gpu, &imports);
    return imports.minImportedHostPointerAlignment;
}

static bool can_read_clock(const vulkan_device *gpu)
{
    if (!vulkan_has_extension(gpu, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME))
        return false;
    uint32_t count = 0;
    gpu->vk.GetPhysicalDeviceCalibrateableTimeDomainsEXT(gpu->physical, &count, NULL);
    VkTimeDomainEXT *domains = arena_new_array(device_scratch(gpu->common), VkTimeDomainEXT, count);
    if (gpu->vk.GetPhysicalDeviceCalibrateableTimeDomainsEXT(gpu->physical, &count, domains) < VK_SUCCESS)
        return false;
    while (count && domains[count - 1] != VK_TIME_DOMAIN_DEVICE_EXT)
        count--;
    return count;
}

void vulkan_read_properties(vulkan_device *gpu)
{
    const vulkan_properties *all = &gpu->properties;
    const VkPhysicalDeviceLimits *limits = &all->core.limits;
    gpu->memory.import_alignment = import_alignment(gpu);
    gpu->memory.max_buffer_bytes = max_buffer_bytes(gpu);
    gpu->queue.timestamp_bits = vulkan_queue_family(gpu, gpu->queue_family).timestampValidBits;
    gpu->has_clock = can_read_clock(gpu);
    uint64_t *out = gpu->common->properties;
    out[PTX2SPV_PROPERTY_MEMORY_BYTES] = all->memory.memoryHeaps[largest_local_heap(&all->memory)].size;
    out[PTX2SPV_PROPERTY_MAX_ALLOCATION_BYTES] = vulkan_max_ordinary_bytes(gpu);
    out[PTX2SPV_PROPERTY_MAX_BLOCK_THREADS] = min_u64(limits->maxComputeWorkGroupInvocations, MAX_BLOCK_THREADS);
    out[PTX2SPV_PROPERTY_SHARED_BYTES] = limits->maxComputeSharedMemorySize;
    vulkan_read_multiprocessors(gpu);
    out[PTX2SPV_PROPERTY_IS_CPU] = gpu->properties.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    out[PTX2SPV_PROPERTY_IS_INTEGRATED] = all->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
                                          all->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    out[PTX2SPV_PROPERTY_UNIFIED_ADDRESSES] = gpu->memory.has_host_addresses = has_host_addresses(gpu);
    out[PTX2SPV_PROPERTY_MAPS_HOST_MEMORY] = gpu->memory.import_alignment != 0;
    out[PTX2SPV_PROPERTY_TIMES_EVENTS] = gpu->queue.timestamp_bits != 0;
    out[PTX2SPV_PROPERTY_VENDOR_ID] = all->core.vendorID;
    out[PTX2SPV_PROPERTY_DEVICE_ID] = all->core.deviceID;
    memcpy(&out[PTX2SPV_PROPERTY_UUID_LOW], all->core11.deviceUUID, VK_UUID_SIZE);
}

/* A CPU driver's memory budget is not used. It counts the memory of other processes, and does not count our allocations
 * until they are touched. */
uint64_t vulkan_free_bytes(ptx2spv_device *device)
{
    const vulkan_device *gpu = vulkan_of(device);
    uint64_t left = device_unallocated_bytes(device);
    if (!vulkan_has_extension(gpu, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME) ||
        gpu->properties.core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        return left;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 chain = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budget};
    gpu->vk.GetPhysicalDeviceMemoryProperties2(gpu->physical, &chain);
    uint32_t heap = largest_local_heap(&gpu->properties.memory);
    uint64_t untaken = budget.heapBudget[heap] - min_u64(budget.heapUsage[heap], budget.heapBudget[heap]);
    return min_u64(left, untaken + gpu->memory.pools[POOL_DEVICE].gap_bytes);
}
