/* The state and functions that the files of the Vulkan back end share. Each Vulkan handle is stored in this state as
 * soon as it is created, so that closing the device destroys it even if a later step fails. */
#ifndef RUNTIME_VULKAN_STATE_H
#define RUNTIME_VULKAN_STATE_H

#include "runtime/vulkan/buffers.h"
#include "runtime/vulkan/chains.h"
#include "runtime/vulkan/queue.h"

enum {
    MAX_PUSH_CONSTANT_BYTES = 4096 /* We use no more, whatever the device offers. */
};

/* Buffers that successive launches reuse: for parameters that do not fit in push constants, and for shared memory that
 * was moved to global memory. */
typedef struct launch_buffers {
    ptx2spv_address parameters;
    ptx2spv_address shared_slices;
    uint64_t shared_slice_bytes;
} launch_buffers;

typedef struct vulkan_properties {
    VkPhysicalDeviceProperties core;
    VkPhysicalDeviceVulkan11Properties core11;
    VkPhysicalDeviceVulkan12Properties core12;
    VkPhysicalDeviceSubgroupSizeControlProperties subgroup_sizes;
    VkPhysicalDeviceMemoryProperties memory;
} vulkan_properties;

struct vulkan_device {
    ptx2spv_device *common;
    vulkan_api vk;
    VkPhysicalDevice physical;
    vulkan_properties properties;
    ARRAY(VkExtensionProperties) extensions; /* Those that the device offers, or that the application enabled. */
    wanted_features wanted;                  /* The extensions and features that we use, of those available. */
    bool controls_subgroup_size;
    bool has_executable_info;
    bool has_no_hardware; /* It is RADV compiling for a GPU that is not present, so it can run nothing. */
    bool has_probed_target;
    bool has_clock; /* The host can read the clock of the device's timestamps. */
    VkDevice device;
    uint32_t queue_family; /* Every command runs in this family, so no buffer needs VK_SHARING_MODE_CONCURRENT. */
    /* For vkQueueBindSparse, under the device's lock. Streams share it only if no other family can bind. It is
     * VK_NULL_HANDLE if none can, or if the device is adopted. */
    VkQueue sparse_queue;
    vulkan_queue queue;
    vulkan_memory memory;
    struct vulkan_descriptors *descriptors; /* NULL until they are needed. */
    launch_buffers queued;                  /* For launches on our streams. */
    launch_buffers recorded;                /* For those in the application's command buffers. */
    ptx2spv_address recorded_workspace;     /* HIDDEN_GRID_WORKSPACE for those, once one needs it. */
    allocation latest_clock;                /* For HIDDEN_LATEST_CLOCK, once a launch needs it. */
};

static inline vulkan_device *vulkan_of(const ptx2spv_device *device)
{
    return device->state;
}

#define vulkan_try(gpu, result, action) vulkan_check((gpu)->common->context, result, action)

typedef struct vulkan_shader {
    VkShaderModule module;
    VkPipelineLayout layout;
    uint32_t push_constant_bytes; /* A multiple of 4. */
    bool has_bindings;
} vulkan_shader;

typedef struct vulkan_variant {
    kernel_variant common;
    vulkan_shader shader;
    ARRAY(VkPipeline) pipelines;
    map pipeline_numbers; /* Maps a pipeline_request to its index, plus 1, in `pipelines`. */
    VkPipeline prepared;  /* The pipeline that was prepared last. The next three members say for what. */
    uint32_t prepared_block[3];
    uint32_t prepared_shared_bytes;
    bool prepared_textures_in_memory;
    kernel_pace pace;
} vulkan_variant;

/* backend.c */

vulkan_device *vulkan_new_state(ptx2spv_device *device);

/* The last step of opening, once the queue's family is known. */
void vulkan_use_device(vulkan_device *gpu, VkDevice device);

/* families.c */

/* The result is zeroed if the device has no such family. */
VkQueueFamilyProperties vulkan_queue_family(const vulkan_device *gpu, uint32_t family);

/* The first sets `queue_family` and the queues of `info`. The second gets those from the device once it is created. */
void vulkan_request_queues(vulkan_device *gpu, VkDeviceCreateInfo *info);
void vulkan_take_queues(vulkan_device *gpu, const VkDeviceCreateInfo *created);

/* features.c */

/* Queries the physical device, and fills in `properties`, `wanted` and the target. If `created` is given, only the
 * features and extensions that it enables count. */
void vulkan_read_device(vulkan_device *gpu, uint32_t api_version, const VkDeviceCreateInfo *created);
bool vulkan_has_extension(const vulkan_device *gpu, const char *name);
bool vulkan_uses_feature(const vulkan_device *gpu, const char *name);

/* target.c */
void vulkan_fill_target(const vulkan_device *gpu, feature_set features, target *out);

/* properties.c */

void vulkan_query_properties(const vulkan_device *gpu, void *properties);
void vulkan_read_properties(vulkan_device *gpu);
uint64_t vulkan_free_bytes(ptx2spv_device *device);

/* multiprocessors.c */

void vulkan_read_multiprocessors(vulkan_device *gpu);
uint32_t vulkan_count_resident(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);

/* Whether each pipeline captures its statistics, from which its occupancy follows. */
static inline bool vulkan_measures_pipelines(const vulkan_device *gpu)
{
    return gpu->has_executable_info && gpu->common->compute_unit.simds;
}

/* transfers.c */

void vulkan_write(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows);
void vulkan_read(ptx2spv_stream *stream, void *to, device_range from, row_layout rows);
void vulkan_copy(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows);
void vulkan_fill(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows);

/* host_transfers.c: each returns false, and does nothing, if the device should do it. */

bool vulkan_write_on_host(ptx2spv_stream *stream, device_range to, const void *from, row_layout rows);
bool vulkan_read_on_host(ptx2spv_stream *stream, void *to, device_range from, row_layout rows);
bool vulkan_copy_on_host(ptx2spv_stream *stream, device_range to, device_range from, row_layout rows);
bool vulkan_fill_on_host(ptx2spv_stream *stream, device_range to, uint32_t word, row_layout rows);

/* pipelines.c */

typedef struct pipeline_request {
    uint32_t constants[SPEC_COUNT];
    uint32_t listed_constants; /* A bit for each that the reflection lists. */
    uint32_t subgroup_size;    /* Or 0 for any. */
    VkBool32 full_subgroups;
    VkPipelineCreateFlags flags;
} pipeline_request;

/* Returns a stored module with the DenormPreserve execution mode added, if it asks for exact arithmetic and the device
 * offers that mode. */
u32_array vulkan_complete_float_modes(arena *memory, const target *device, const u32_array *spirv);

/* `shader` must start zeroed except for `has_bindings`, and must be destroyed even after a failure. */
void vulkan_create_shader(vulkan_device *gpu, const u32_array *spirv, uint32_t push_constant_bytes,
                          vulkan_shader *shader);
void vulkan_destroy_shader(vulkan_device *gpu, const vulkan_shader *shader);
VkPipeline vulkan_create_pipeline(vulkan_device *gpu, const vulkan_shader *shader, const pipeline_request *request);

/* Returns the variant's pipeline for this shape, and creates it on first use. That releases the device's lock
 * meanwhile. */
VkPipeline vulkan_find_pipeline(const ptx2spv_kernel *kernel, vulkan_variant *variant, const ptx2spv_shape *shape,
                                VkPipelineCreateFlags flags);

/* variants.c */

variant_key vulkan_key_for(const ptx2spv_kernel *kernel, const ptx2spv_shape *shape);
void vulkan_load(ptx2spv_kernel *kernel, kernel_variant *variant, const translated_kernel *translated);
void vulkan_unload(ptx2spv_device *idle, const kernel_variant *variant);

/* dispatch.c */

kernel_variant *vulkan_prepare(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);
void vulkan_dispatch(vulkan_device *gpu, const vulkan_shader *shader, VkPipeline pipeline, const void *constants,
                     const uint32_t groups[3]);
void vulkan_launch(ptx2spv_kernel *kernel, kernel_variant *prepared, const launch *request);

/* Records a launch into the application's command buffer. */
void vulkan_record_launch(VkCommandBuffer commands, ptx2spv_kernel *kernel, kernel_variant *prepared, launch *request);

/* inspect.c */
/* Whether RADV spilled vector registers, and whether it spilled them to shared memory. Each is also true if the driver
 * does not say. The first needs a pipeline that captured its statistics, and the second one that captured its internal
 * representations. */
bool vulkan_may_spill(vulkan_device *gpu, VkPipeline pipeline);
bool vulkan_may_spill_to_shared(vulkan_device *gpu, VkPipeline pipeline);
/* Reads all but `threads` from a pipeline that captured its statistics. Returns false if the driver does not say. */
bool vulkan_read_usage(vulkan_device *gpu, VkPipeline pipeline, block_usage *usage);
void vulkan_inspect(ptx2spv_kernel *kernel, const ptx2spv_shape *shape, ptx2spv_inspection *out);

/* probe.c */
void vulkan_probe_target(ptx2spv_device *device);

/* run_probe.c: runs a shader as one workgroup, and passes it the address of a copy of `data`, which is then read back.
 * Unless `lanes` is 0, the pipeline requires full subgroups of that size. */
void vulkan_run_probe(vulkan_device *gpu, const u32_array *spirv, uint32_t lanes, void *data, size_t size);
void vulkan_run_uncached_probe(vulkan_device *gpu, const u32_array *spirv, uint32_t lanes, void *data, size_t size);

/* inverter.c: the atomic form needs vulkanMemoryModelDeviceScope. */
u32_array vulkan_write_inverter(arena *memory, unsigned word_count, bool is_atomic);

/* coherence.c: whether BUFFER_COHERENT may be used. The first call may run a probe. */
bool vulkan_has_coherent_memory(vulkan_device *gpu);

/* coopmats.c: fills in `target.coopmats`. */
void vulkan_probe_coopmats(vulkan_device *gpu);

/* describe.c */
void vulkan_describe(ptx2spv_device *device, text *out);

#endif
