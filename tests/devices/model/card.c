/* The cards, the devices that are open on them, and what they say of themselves. */
#include "card.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define STRUCTURE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

/* RADV aligns addresses to these: the first from that size up, and the second for other allocations. */
enum {
    FRAGMENT_BYTES = 2 << 20,
    ALLOCATION_ALIGNMENT = 256 << 10
};

card cards[MAX_CARDS] = {{.ordinary = {FAR_WINDOW_START, FAR_WINDOW_BYTES}},
                         {.ordinary = {FAR_WINDOW_START, FAR_WINDOW_BYTES}}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static opened_device *devices;

bool has_switch(memory_switch wanted)
{
    static const char *const names[] = {[SWITCH_MESA25] = "mesa25",
                                        [SWITCH_MESA26_1] = "mesa26.1",
                                        [SWITCH_PLAIN] = "plain",
                                        [SWITCH_UNSEEN_IMPORTS] = "unseen-imports",
                                        [SWITCH_FATAL_BINDING] = "fatal-binding"};
    bool is_found = false;
    const char *word = getenv(SWITCH_PREFIX "_MEMORY");
    for (size_t length; word && *word; word += length + (word[length] == ',')) {
        length = strcspn(word, ",");
        size_t known = 0;
        while (known < COUNT_OF(names) && (strlen(names[known]) != length || strncmp(word, names[known], length) != 0))
            known++;
        if (known == COUNT_OF(names))
            give_up(SWITCH_PREFIX "_MEMORY takes mesa25, mesa26.1, plain, unseen-imports and fatal-binding, not '%.*s'",
                    (int)length, word);
        is_found |= known == wanted;
    }
    return is_found;
}

unsigned card_count(void)
{
    const char *count = getenv(SWITCH_PREFIX "_DEVICES");
    if (count && strcmp(count, "1") != 0 && strcmp(count, "2") != 0)
        give_up(SWITCH_PREFIX "_DEVICES is 1 or 2, not '%s'", count);
    return count ? (unsigned)(*count - '0') : 1;
}

void *find_structure(const void *chain, VkStructureType type)
{
    VkBaseOutStructure *link = (VkBaseOutStructure *)chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

void require(bool holds, const char *rule, const char *fault)
{
    if (!holds)
        give_up("%s (%s)", fault, rule);
}

static uint64_t reserve(card *owner, uint64_t size, bool is_replayable, uint64_t chosen, VkBuffer sparse)
{
    uint64_t alignment = size >= FRAGMENT_BYTES ? FRAGMENT_BYTES : sparse ? DEVICE_PAGE_BYTES : ALLOCATION_ALIGNMENT;
    uint64_t end = ADDRESSES_END & ~owner->addresses.residency_bit;
    if (!is_replayable)
        return reserve_next(&owner->addresses, &owner->ordinary, size, sparse);
    if (!chosen)
        return reserve_from_top(&owner->addresses, size, alignment, sparse);
    if (chosen < FAR_WINDOW_START || chosen > end - size || chosen % alignment)
        return 0;
    return reserve_at(&owner->addresses, chosen, size, sparse) ? chosen : 0;
}

uint64_t place(card *owner, uint64_t size, bool is_replayable, uint64_t chosen, VkBuffer sparse)
{
    /* Mesa 26 keeps a page after each allocation on gfx9, so that two cannot be adjacent. */
    if (!sparse && design()->is_gfx9 && !has_switch(SWITCH_MESA25))
        size += HOST_PAGE_BYTES;
    uint64_t bit = sparse && sparse->flags & VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT ? owner->addresses.residency_bit : 0;
    uint64_t address = reserve(owner, size, is_replayable, chosen & ~bit, sparse);
    if (address && bit)
        reserve_at(&owner->addresses, address |= bit, size, sparse);
    return address;
}

void unplace(card *owner, uint64_t address)
{
    release_addresses(&owner->addresses, address);
    if (address & owner->addresses.residency_bit)
        release_addresses(&owner->addresses, address & ~owner->addresses.residency_bit);
}

static opened_device read_request(const VkDeviceCreateInfo *info)
{
    const VkPhysicalDeviceFeatures2 *core = find_structure(info, STRUCTURE(FEATURES_2));
    const VkPhysicalDeviceVulkan12Features *core12 = find_structure(info, STRUCTURE(VULKAN_1_2_FEATURES));
    const VkPhysicalDeviceBufferDeviceAddressFeatures *own =
        find_structure(info, STRUCTURE(BUFFER_DEVICE_ADDRESS_FEATURES));
    const VkPhysicalDeviceCoherentMemoryFeaturesAMD *coherence =
        find_structure(info, STRUCTURE(COHERENT_MEMORY_FEATURES_AMD));
    opened_device device = {.has_addresses =
                                (core12 && core12->bufferDeviceAddress) || (own && own->bufferDeviceAddress),
                            .has_capture_replay = (core12 && core12->bufferDeviceAddressCaptureReplay) ||
                                                  (own && own->bufferDeviceAddressCaptureReplay),
                            .has_device_coherence = coherence && coherence->deviceCoherentMemory};
    const VkBaseOutStructure *placed = find_structure(info, PLACED_MAP_FEATURES);
    device.has_placed_maps = placed && *(const VkBool32 *)(placed + 1);
    if (core || info->pEnabledFeatures)
        device.features = core ? core->features : *info->pEnabledFeatures;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        device.has_imports |= !strcmp(info->ppEnabledExtensionNames[i], "VK_EXT_external_memory_host");
    return device;
}

bool has_features(const VkDeviceCreateInfo *info)
{
    opened_device wanted = read_request(info);
    bool is_plain = !wanted.has_capture_replay && !wanted.features.sparseBinding &&
                    !wanted.features.sparseResidencyBuffer && !wanted.features.sparseResidencyAliased;
    return is_plain || !has_switch(SWITCH_PLAIN);
}

void open_device(VkDevice handle, VkPhysicalDevice physical, const VkDeviceCreateInfo *info)
{
    opened_device *device = allocate(sizeof *device);
    *device = read_request(info);
    device->handle = handle;
    device->card = card_of(physical);
    if (!design()->is_gfx9 && !has_switch(SWITCH_MESA25) && !has_switch(SWITCH_MESA26_1))
        device->card->addresses.residency_bit = RESIDENCY_BIT;
    pthread_mutex_lock(&lock);
    device->next = devices;
    devices = device;
    pthread_mutex_unlock(&lock);
}

/* The lock is held. */
static opened_device **link_to(VkDevice handle)
{
    opened_device **link = &devices;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    if (!*link)
        give_up("there is no such device");
    return link;
}

opened_device *device_of(VkDevice handle)
{
    pthread_mutex_lock(&lock);
    opened_device *device = *link_to(handle);
    pthread_mutex_unlock(&lock);
    return device;
}

void close_device(VkDevice handle)
{
    if (!handle)
        return;
    pthread_mutex_lock(&lock);
    opened_device **link = link_to(handle);
    opened_device *device = *link;
    *link = device->next;
    pthread_mutex_unlock(&lock);
    require(!device->allocation_count && !device->sparse_bytes, "vkDestroyDevice-device-05137",
            "a device is destroyed before its memory or sparse buffers");
    free(device);
}

VkQueueFlags sparse_queue_flag(void)
{
    return has_switch(SWITCH_PLAIN) ? 0 : VK_QUEUE_SPARSE_BINDING_BIT;
}

void amend_features(VkPhysicalDeviceFeatures *features, void *chain)
{
    VkBool32 is_full = !has_switch(SWITCH_PLAIN);
    VkPhysicalDeviceVulkan12Features *core12 = find_structure(chain, STRUCTURE(VULKAN_1_2_FEATURES));
    VkPhysicalDeviceBufferDeviceAddressFeatures *own = find_structure(chain, STRUCTURE(BUFFER_DEVICE_ADDRESS_FEATURES));
    features->sparseBinding = features->sparseResidencyBuffer = features->sparseResidencyAliased = is_full;
    features->sparseResidencyImage2D = features->sparseResidencyImage3D = VK_FALSE;
    if (core12)
        core12->bufferDeviceAddressCaptureReplay = is_full;
    if (own)
        own->bufferDeviceAddressCaptureReplay = is_full;
}

uint64_t sparse_address_space(void)
{
    return has_switch(SWITCH_PLAIN) ? 0 : has_switch(SWITCH_MESA25) ? RADV_MAX_BYTES : -NEAR_WINDOW_START;
}

void amend_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties, void *chain)
{
    uint8_t number = (uint8_t)(card_of(physical) - cards);
    properties->limits.maxMemoryAllocationCount = design()->max_allocations;
    properties->limits.nonCoherentAtomSize = design()->atom_bytes;
    properties->limits.sparseAddressSpaceSize = sparse_address_space();
    for (VkBaseOutStructure *link = chain; link; link = link->pNext) {
        switch (link->sType) {
        case STRUCTURE(VULKAN_1_1_PROPERTIES):
            ((VkPhysicalDeviceVulkan11Properties *)link)->maxMemoryAllocationSize = design()->max_allocation_bytes;
            ((VkPhysicalDeviceVulkan11Properties *)link)->deviceUUID[VK_UUID_SIZE - 1] ^= number;
            break;
        case STRUCTURE(ID_PROPERTIES):
            ((VkPhysicalDeviceIDProperties *)link)->deviceUUID[VK_UUID_SIZE - 1] ^= number;
            break;
        case STRUCTURE(MAINTENANCE_3_PROPERTIES):
            ((VkPhysicalDeviceMaintenance3Properties *)link)->maxMemoryAllocationSize = design()->max_allocation_bytes;
            break;
        case STRUCTURE(VULKAN_1_3_PROPERTIES):
            ((VkPhysicalDeviceVulkan13Properties *)link)->maxBufferSize = RADV_MAX_BYTES;
            break;
        case STRUCTURE(MAINTENANCE_4_PROPERTIES):
            ((VkPhysicalDeviceMaintenance4Properties *)link)->maxBufferSize = RADV_MAX_BYTES;
            break;
        default:
            break;
        }
    }
}

void modelGetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory)
{
    *memory = design()->memory;
}

void modelGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *memory)
{
    memory->memoryProperties = design()->memory;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = find_structure(memory, STRUCTURE(MEMORY_BUDGET_PROPERTIES_EXT));
    for (uint32_t heap = 0; budget && heap < VK_MAX_MEMORY_HEAPS; heap++) {
        budget->heapBudget[heap] = design()->memory.memoryHeaps[heap].size;
        budget->heapUsage[heap] = card_of(physical)->heap_usage[heap];
    }
}

void modelGetPhysicalDeviceExternalBufferProperties(VkPhysicalDevice physical,
                                                    const VkPhysicalDeviceExternalBufferInfo *info,
                                                    VkExternalBufferProperties *properties)
{
    properties->externalMemoryProperties = (VkExternalMemoryProperties){
        info->handleType == HOST_HANDLE ? VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT : 0, 0, info->handleType};
}
