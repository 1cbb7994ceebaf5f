/* The Vulkan back end's memory. From the bottom up:
 *
 * - buffers.c creates buffers, and chooses their memory.
 * - sparse.c binds memory into sparse buffers at chosen addresses.
 * - placed.c puts memory of any size at addresses that the host has reserved, and provides virtual memory.
 * - mirrors.c does the opposite, and puts the host's mapping at a fixed distance from the driver's address.
 * - window.c finds out how a device can do that, and unifies its addresses.
 * - blocks.c cuts allocations from all of these.
 *
 * Every address here is the program's. The device's own is that plus the target's `address_offset`. */
#ifndef RUNTIME_VULKAN_BUFFERS_H
#define RUNTIME_VULKAN_BUFFERS_H

#include "runtime/device.h"
#include "runtime/vulkan/loader.h"

#define TRANSFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define KERNEL_USAGE (TRANSFER_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
#define IMPORT_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

/* The system scatters a process's mappings over at most one zone, so the window is nearly always the same from run to
 * run, and cached translations stay valid. */
#define ZONE_BYTES (UINT64_C(1) << 44)

typedef struct vulkan_device vulkan_device;

typedef enum buffer_kind {
    BUFFER_DEVICE,   /* Device-local. */
    BUFFER_SPILLED,  /* Replaces BUFFER_DEVICE when that is full. Any memory will do. */
    BUFFER_HOST,     /* Host-coherent, and accessible to kernels. */
    BUFFER_COHERENT, /* The same, and coherent even while a kernel runs. See coherence.c. */
    BUFFER_STAGING,  /* Host-visible, but perhaps not coherent. */
    BUFFER_IMPORTED, /* Over the host's own pages. */
    BUFFER_SPARSE,   /* It has no memory of its own. */
    BUFFER_ADOPTED   /* The application owns the buffer and its memory. */
} buffer_kind;

typedef struct vulkan_buffer {
    buffer_kind kind;
    VkBuffer buffer;
    VkDeviceMemory memory;
    ptx2spv_address address;
    uint8_t *mapped; /* A device buffer is mapped only if its memory is host-coherent and host-cached. */
} vulkan_buffer;

/* How memory gets to the device address that is `window` above a host address. */
typedef enum placement {
    PLACEMENT_NONE,
    PLACEMENT_ADJACENT, /* Ordinary allocations at chosen capture-replay addresses. Only device memory. */
    PLACEMENT_SPARSE,   /* Sparse buffers at chosen addresses. */
    PLACEMENT_HOST      /* Imports of the host's pages, on a CPU driver whose addresses are their pointers. */
} placement;

/* A buffer that holds some of the placed memory. It is in `vulkan_memory.placed`, under its address. */
typedef struct placed_buffer {
    tree_node node;
    vulkan_buffer buffer;
    uint64_t size;
    uint64_t bound_bytes; /* Of a sparse buffer. */
    struct placed_buffer *next_unused;
} placed_buffer;

/* Memory that is not tied to one buffer. */
typedef struct physical_memory {
    arena *memory;
    uint8_t *shared;              /* For PLACEMENT_HOST. */
    ARRAY(VkDeviceMemory) pieces; /* For PLACEMENT_SPARSE. All but the last have `piece_bytes`. */
} physical_memory;

typedef struct placed_range {
    ptx2spv_address address;
    uint64_t size;    /* Whole granules. */
    uint8_t *host;    /* The host's addresses for it, which have pages only if its kind is BUFFER_IMPORTED. */
    bool is_borrowed; /* Those pages are another device's. */
    physical_memory *bound;
} placed_range;

typedef enum pool_kind {
    POOL_DEVICE,
    POOL_HOST,
    POOL_PINNED,   /* Takes the place of POOL_HOST on a unified device, for memory that the program points to. */
    POOL_COHERENT, /* Takes the place of both where the device has BUFFER_COHERENT, unless that must be imported. */
    POOL_COUNT
} pool_kind;

typedef struct memory_pool {
    tree gaps; /* The free segments, by size and then by address. */
    uint64_t gap_bytes;
    struct memory_block *spare; /* The one empty block that is kept, or NULL. */
} memory_pool;

typedef struct vulkan_memory {
    uint32_t driver_allocation_count;
    uint64_t import_alignment;
    uint64_t max_buffer_bytes;
    bool has_host_addresses; /* A buffer's address is its mapped pointer, as on lavapipe. */

    bool has_probed_coherence;
    bool has_coherence;

    bool has_probed;
    placement placement;
    bool places_host_pages; /* Kernels see imported memory that was placed. */
    uint64_t window;
    uint64_t anchor;      /* The driver's own address that the window lies below. See window.c. */
    VkBuffer claim;       /* Keeps other devices on the same card from taking the same window. */
    uint64_t piece_bytes; /* The most that one allocation of placed memory has. A power of two. */
    tree placed;
    placed_buffer *unused_buffers;
    uint64_t sparse_bytes;
    placed_buffer *emptied_span; /* It may have had bindings since. */
    bool spans_take_imports;
    VkMemoryRequirements sparse_needs;

    bool can_mirror;
    uint64_t mirror_alignment;
    uint64_t first_mirror; /* The host address of the one that was tested. */
    uint8_t *mirror_claim; /* Set if pinned memory is mirrored. It keeps other devices from doing the same. */

    memory_pool pools[POOL_COUNT];
    tree borrowed; /* The blocks that hold other devices' pinned memory, by address. */
    struct memory_block *unused_blocks;
    struct memory_segment *unused_segments;
} vulkan_memory;

static inline const vulkan_buffer *buffer_of(device_range range)
{
    return range.backing;
}

static inline uint64_t offset_of(device_range range)
{
    return range.address - buffer_of(range)->address;
}

/* buffers.c */

/* Creates a buffer of the `kind` that the caller has set, and binds memory to it. After a failure there is nothing to
 * destroy. `host` is the memory that a BUFFER_IMPORTED imports. */
VkResult vulkan_create_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, void *host);

/* The same, with memory at this capture-replay address, or at one that the driver chooses if it is 0. */
VkResult vulkan_create_replayed_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size, uint64_t opaque);

/* The same, for host-visible memory that vulkan_map_mirror() maps. */
VkResult vulkan_create_mirrored_buffer(vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size);
void vulkan_destroy_buffer(vulkan_device *gpu, vulkan_buffer *buffer);
ptx2spv_address vulkan_buffer_address(const vulkan_device *gpu, VkBuffer buffer);

/* Memory for a buffer of that kind that is bound later. */
VkResult vulkan_allocate_memory(vulkan_device *gpu, buffer_kind kind, VkMemoryRequirements needs, void *host,
                                VkDeviceMemory *memory);

/* Memory for an image, device-local if there is room. */
VkDeviceMemory vulkan_choose_memory(vulkan_device *gpu, VkMemoryRequirements needs);

/* Accepts VK_NULL_HANDLE. */
void vulkan_free_memory(vulkan_device *gpu, VkDeviceMemory memory);

/* A record to fill in. It stays among the unused ones until it is listed, so a failure leaks nothing. */
placed_buffer *vulkan_next_placed_buffer(vulkan_device *gpu, buffer_kind kind, uint64_t size);

/* Lists that record if its buffer has the address that was wanted, and otherwise destroys the buffer. */
VkResult vulkan_list_placed_buffer(vulkan_device *gpu, ptx2spv_address wanted);
void vulkan_drop_placed_buffer(vulkan_device *gpu, placed_buffer *listed);

/* NULL if none holds the address. */
placed_buffer *vulkan_find_placed_buffer(const vulkan_device *gpu, ptx2spv_address address);

/* sparse.c */

/* Why the device cannot have PLACEMENT_SPARSE, or NULL if it may. That also sets `sparse_needs`, and gives the device
 * address that the driver chooses for a replayable sparse buffer. */
const char *vulkan_check_sparse(vulkan_device *gpu, uint64_t *anchor);

/* Takes a granule of the device's own addresses with the buffer `claim`. False if the driver refuses. */
bool vulkan_claim_address(vulkan_device *gpu, uint64_t address);

/* After a failure nothing is bound. */
VkResult vulkan_bind(vulkan_device *gpu, ptx2spv_address address, uint64_t size, const physical_memory *memory);
void vulkan_unbind(vulkan_device *gpu, ptx2spv_address address, uint64_t size);
void vulkan_drop_empty_span(vulkan_device *gpu);

/* placed.c */

/* Places memory of that kind, for a range whose `size` is set, and its `host` too if it is borrowed. A range that is
 * no larger than a piece lies in one buffer. After a failure there is nothing to undo. */
VkResult vulkan_place(vulkan_device *gpu, buffer_kind kind, placed_range *range);
void vulkan_unplace(vulkan_device *gpu, const placed_range *range);

extern const address_backend vulkan_addresses;

/* mirrors.c */

VkResult vulkan_map_mirror(const vulkan_device *gpu, vulkan_buffer *buffer, uint64_t size);

/* Has a kernel prove it, for the present `window`. */
bool vulkan_can_mirror(vulkan_device *gpu);

/* Sets `mirror_claim`, unless another device of the process has those host addresses. */
bool vulkan_claim_mirrors(vulkan_device *gpu);

/* coherence.c: whether a kernel and the host see each other's writes to a mapped buffer, which is then destroyed. */
bool vulkan_try_host_buffer(vulkan_device *gpu, vulkan_buffer *buffer, bool is_atomic);

/* window.c */

void vulkan_probe_addresses(ptx2spv_device *device);

/* Whether a range that starts at this host address can be placed. That is so wherever the system itself maps pages. */
bool vulkan_is_in_window(const vulkan_device *gpu, uint64_t host);

void vulkan_separate(ptx2spv_device *device, unsigned number);
void vulkan_unify(ptx2spv_device *device);

/* For a device that was probed, and does not have `places_host_pages`. */
const char *vulkan_why_not_unified(const ptx2spv_device *device);

/* blocks.c */

allocation vulkan_allocate(ptx2spv_device *device, uint64_t size);
allocation vulkan_allocate_host(ptx2spv_device *device, uint64_t size, bool is_pinned);
allocation vulkan_map_host(ptx2spv_device *device, void *host, uint64_t size);
allocation vulkan_share_host(ptx2spv_device *device, void *host, uint64_t size);
allocation vulkan_adopt_buffer(ptx2spv_device *device, VkBuffer buffer, uint64_t offset, uint64_t size);
void vulkan_free(ptx2spv_device *device, const allocation *idle);
device_range vulkan_first_piece(const ptx2spv_device *device, device_range range);

/* The largest allocation that needs no placement. */
uint64_t vulkan_max_ordinary_bytes(const vulkan_device *gpu);

/* Frees the empty blocks, and the empty span, that were kept for reuse. */
void vulkan_drop_spare_blocks(vulkan_device *gpu);

/* Fails with the cause of the driver's refusal of `size` bytes, and with how much is in use. */
noreturn void vulkan_fail_to_allocate(const vulkan_device *gpu, VkResult result, uint64_t size);

#endif
