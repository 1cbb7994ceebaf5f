/* A discrete card's memory, as the Vulkan specification and RADV have it. The virtual Radeon and the strict driver both
 * offer the functions of MEMORY_FUNCTIONS as their own, so a VkBuffer or VkDeviceMemory of theirs is this model's.
 * Breaking a rule of valid usage ends the process. docs/internals/modelled-memory.md lists what is modelled. */
#ifndef MODEL_CARD_H
#define MODEL_CARD_H

#include "addresses.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define MEMORY_FUNCTIONS(X)                      \
    X(AllocateMemory)                            \
    X(BindBufferMemory)                          \
    X(CreateBuffer)                              \
    X(DestroyBuffer)                             \
    X(FlushMappedMemoryRanges)                   \
    X(FreeMemory)                                \
    X(GetBufferDeviceAddress)                    \
    X(GetBufferMemoryRequirements)               \
    X(GetBufferMemoryRequirements2)              \
    X(GetBufferOpaqueCaptureAddress)             \
    X(GetDeviceMemoryOpaqueCaptureAddress)       \
    X(GetMemoryHostPointerPropertiesEXT)         \
    X(GetPhysicalDeviceExternalBufferProperties) \
    X(GetPhysicalDeviceMemoryProperties)         \
    X(GetPhysicalDeviceMemoryProperties2)        \
    X(InvalidateMappedMemoryRanges)              \
    X(MapMemory)                                 \
    X(UnmapMemory)

#define DECLARE(name) __typeof__(*(PFN_vk##name)0) model##name;
MEMORY_FUNCTIONS(DECLARE)
#undef DECLARE

#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define RADV_MAX_BYTES UINT64_C(0xfffffffc) /* Of one allocation or buffer, and of Mesa 25's sparse address space. */

enum {
    MAX_CARDS = 2
};

/* What each driver defines */

typedef struct card_design {
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t buffer_types;
    uint32_t import_types;
    uint32_t max_allocations;
    uint64_t max_allocation_bytes;
    uint32_t atom_bytes;
    uint32_t skew; /* How far off its page an allocation starts, unless it is imported or replayable. */
    bool is_gfx9;
    _Atomic uint32_t *allocation_tally; /* If it is set, it counts the allocations of all devices. */
} card_design;

const card_design *design(void);

typedef struct card card;
card *card_of(VkPhysicalDevice physical);

/* card.c */

/* The words of the environment variable SWITCH_PREFIX "_MEMORY". The build defines the prefix. */
typedef enum memory_switch {
    SWITCH_MESA25,
    SWITCH_MESA26_1,
    SWITCH_PLAIN,
    SWITCH_UNSEEN_IMPORTS,
    SWITCH_FATAL_BINDING
} memory_switch;

bool has_switch(memory_switch wanted);

/* All the devices that a process opens on a card share its addresses and heaps, as on RADV. */
struct card {
    address_map addresses;
    address_range ordinary;
    _Atomic uint64_t heap_usage[VK_MAX_MEMORY_HEAPS];
};

extern card cards[MAX_CARDS];
unsigned card_count(void);

typedef struct opened_device {
    VkDevice handle;
    card *card;
    VkPhysicalDeviceFeatures features;
    bool has_addresses;
    bool has_capture_replay;
    bool has_device_coherence;
    bool has_imports;
    bool has_placed_maps;
    _Atomic bool is_lost; /* It will apply no more bindings. */
    _Atomic uint32_t allocation_count;
    _Atomic uint64_t sparse_bytes;
    struct opened_device *next;
} opened_device;

/* A driver checks a request before it creates a device, and says when it has created or will destroy one. */
bool has_features(const VkDeviceCreateInfo *info);
void open_device(VkDevice handle, VkPhysicalDevice physical, const VkDeviceCreateInfo *info);
void close_device(VkDevice handle);
opened_device *device_of(VkDevice handle);

/* These put the model's answers in place of the driver's own. `chain` may be NULL. */
void amend_features(VkPhysicalDeviceFeatures *features, void *chain);
void amend_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties, void *chain);

/* The bit that a queue family gets if RADV's has it. */
VkQueueFlags sparse_queue_flag(void);
uint64_t sparse_address_space(void);

/* The structure of that type in a pNext chain, or NULL. */
void *find_structure(const void *chain, VkStructureType type);

/* Unless `holds`, ends the process with the fault and the end of the rule's VUID. */
void require(bool holds, const char *rule, const char *fault);

/* Reserves addresses as RADV does. `chosen` is 0 for any. Returns 0 if it cannot be had. */
uint64_t place(card *owner, uint64_t size, bool is_replayable, uint64_t chosen, VkBuffer sparse);
void unplace(card *owner, uint64_t address);

/* memory.c */

struct VkDeviceMemory_T {
    opened_device *device;
    region pages;
    uint32_t type;
    VkMemoryAllocateFlags flags;
    bool is_imported;
    bool is_mapped;
    uint8_t *host_view; /* A copy of the pages, where the type is not coherent. */
    uint8_t *decoy;     /* What a sparse buffer gets for an import, under SWITCH_UNSEEN_IMPORTS. */
    _Atomic uint32_t pending_binds;
};

/* vkMapMemory2KHR with VK_EXT_map_memory_placed, which are newer than the oldest supported headers. */
#define PLACED_MAP_FEATURES ((VkStructureType)1000272000)
struct memory_map_info;
VkResult map_memory_placed(VkDevice device, const struct memory_map_info *info, void **pointer);

/* buffers.c */

struct VkBuffer_T {
    opened_device *device;
    uint64_t address; /* 0 until it is bound, unless it is sparse. */
    uint64_t size;
    VkBufferCreateFlags flags;
    VkBufferUsageFlags usage;
    VkExternalMemoryHandleTypeFlags handle_types;
    _Atomic uint32_t pending_binds;
};

VkMemoryRequirements requirements_of(VkBuffer buffer);

/* The rules that ordinary and sparse binding share. */
void check_binding(VkBuffer buffer, VkDeviceMemory memory, uint64_t offset, uint64_t size);

/* The address of bytes that a command reads or writes, for which the buffer needs that usage. */
uint64_t transfer_address(VkBuffer buffer, uint64_t offset, uint64_t size, VkBufferUsageFlags usage);

/* These check a command's rules. The second gives the size, of which VK_WHOLE_SIZE is one. */
void check_copy(VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *pieces);
uint64_t check_words(VkBuffer to, uint64_t offset, uint64_t size);

/* As much of a transfer's range as is contiguous on the host. Reports a fault, and has size 0, if none is mapped. */
region transfer_piece(const card *owner, uint64_t address, uint64_t size);

/* sparse.c: a driver checks a batch when it is submitted, and applies it once its waits are over, which frees it. */

typedef struct sparse_batch sparse_batch;
sparse_batch *check_sparse_batch(VkDevice device, VkQueueFlags family, const VkBindSparseInfo *info);
void apply_sparse_batch(sparse_batch *batch);

#endif
