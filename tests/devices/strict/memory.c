/* What the shared model of memory needs to know of the strict driver, and how lavapipe reaches the model's pages.
 * Lavapipe sees no buffer of the program's. It imports windows of the host's addresses, and transfers go through those.
 */
#include "driver.h"

#include <stdlib.h>

enum {
    TYPE_LOCAL,
    TYPE_COHERENT,
    TYPE_CACHED,
    SMALL_TYPE_COUNT,
    TYPE_COHERENT_AND_CACHED = SMALL_TYPE_COUNT,
    TYPE_LOCAL_AND_VISIBLE,
    TYPE_COUNT
};

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    ATOM_BYTES = 256,
    SKEW = 64,
    BAR_BYTES = 256 << 20,
    LEAST_MAX_ALLOCATIONS = 4096 /* That the specification allows. */
};

#define CARD_HEAP_BYTES (UINT64_C(8) << 30)

static card_design strict_card = {
    {TYPE_COUNT,
     {
         [TYPE_LOCAL] = {LOCAL, 0},
         [TYPE_COHERENT] = {COHERENT, 1},
         [TYPE_CACHED] = {CACHED, 1},
         [TYPE_COHERENT_AND_CACHED] = {COHERENT | CACHED, 1},
         [TYPE_LOCAL_AND_VISIBLE] = {LOCAL | COHERENT, 2},
     },
     3,
     {{CARD_HEAP_BYTES, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
      {CARD_HEAP_BYTES},
      {BAR_BYTES, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}},
    .buffer_types = (1 << TYPE_COUNT) - 1,
    .import_types = 1 << TYPE_COHERENT_AND_CACHED,
    .max_allocations = LEAST_MAX_ALLOCATIONS,
    .max_allocation_bytes = RADV_MAX_BYTES,
    .atom_bytes = ATOM_BYTES,
    .skew = SKEW,
    .allocation_tally = &strict_driver_controls.allocations,
};

static void shrink_if_asked(void)
{
    if (!getenv(STRICT_SMALL))
        return;
    VkPhysicalDeviceMemoryProperties *memory = &strict_card.memory;
    memory->memoryTypeCount = SMALL_TYPE_COUNT;
    memory->memoryHeapCount = 2;
    memory->memoryHeaps[0].size = memory->memoryHeaps[1].size = STRICT_HEAP_BYTES;
    memory->memoryHeaps[2].size = 0;
    strict_card.buffer_types = (1 << SMALL_TYPE_COUNT) - 1;
    strict_card.import_types = 1 << TYPE_COHERENT;
    strict_card.max_allocations = STRICT_MAX_ALLOCATIONS;
    strict_card.max_allocation_bytes = STRICT_MAX_ALLOCATION_BYTES;
}

const card_design *design(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, shrink_if_asked);
    return &strict_card;
}

typedef struct host_window {
    VkDevice device;
    uintptr_t start;
    VkDeviceMemory memory;
    VkBuffer buffer;
} host_window;

static host_window *windows;
static size_t window_count;

/* Lavapipe does not look at what it imports, so most of a window need not exist. */
static host_window open_window(VkDevice device, uintptr_t start)
{
    host_window window = {device, start};
    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL, HOST_HANDLE,
                                               as_pointer(start)};
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &import, 2 * WINDOW_STEP};
    VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 2 * WINDOW_STEP,
                                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (wrapped.AllocateMemory(device, &memory, NULL, &window.memory) != VK_SUCCESS ||
        wrapped.CreateBuffer(device, &buffer, NULL, &window.buffer) != VK_SUCCESS ||
        wrapped.BindBufferMemory(device, window.buffer, window.memory, 0) != VK_SUCCESS)
        give_up("lavapipe cannot import pages");
    return window;
}

window_place find_window(VkDevice device, const uint8_t *host)
{
    /* Lavapipe would take a null pointer for no import. */
    uintptr_t start = max_u64((uintptr_t)host / WINDOW_STEP * WINDOW_STEP, HOST_PAGE_BYTES);
    pthread_mutex_lock(&strict_lock);
    size_t i = 0;
    while (i < window_count && (windows[i].device != device || windows[i].start != start))
        i++;
    if (i == window_count)
        *APPEND(windows, window_count) = open_window(device, start);
    window_place place = {windows[i].memory, windows[i].buffer, (uintptr_t)host - start};
    pthread_mutex_unlock(&strict_lock);
    return place;
}

void close_windows(VkDevice device)
{
    pthread_mutex_lock(&strict_lock);
    for (size_t i = window_count; i--;) {
        if (windows[i].device != device)
            continue;
        wrapped.DestroyBuffer(device, windows[i].buffer, NULL);
        wrapped.FreeMemory(device, windows[i].memory, NULL);
        windows[i] = windows[--window_count];
    }
    pthread_mutex_unlock(&strict_lock);
}

void strictGetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *needs)
{
    wrapped.GetImageMemoryRequirements(device, image, needs);
    needs->memoryTypeBits = 1 << TYPE_LOCAL;
}

VkResult strictBindImageMemory(VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset)
{
    window_place place = find_window(device, memory->pages.host + offset);
    return wrapped.BindImageMemory(device, image, place.memory, place.offset);
}
