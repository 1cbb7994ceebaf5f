/* Which SPIR-V a launch runs. Each block size gets a translation: the driver must compile for each anyway, which costs
 * far more, and warps lower better when the size is known. So does a grid or shared memory past the device's limit, so
 * that other launches pay nothing for it. */
#include "abi/texture_record.h"
#include "runtime/vulkan/state.h"

#include <inttypes.h>
#include <string.h>

static bool needs_splitting(const vulkan_device *gpu, const ptx2spv_shape *shape)
{
    const uint32_t *limit = gpu->properties.core.limits.maxComputeWorkGroupCount;
    return shape->grid[0] > limit[0] || shape->grid[1] > limit[1] || shape->grid[2] > limit[2];
}

static uint64_t shared_bytes(const reflection *module, const ptx2spv_shape *shape)
{
    return (uint64_t)module->static_shared_bytes + shape->dynamic_shared_bytes;
}

static bool suits(const vulkan_device *gpu, const kernel_variant *variant, const ptx2spv_shape *shape)
{
    if (!variant->shader.layout || variant->splits_grid != needs_splitting(gpu, shape))
        return false;
    if (memcmp(variant->block, shape->block, sizeof variant->block) != 0)
        return false;
    if (variant->dynamic_shared_bytes == shape->dynamic_shared_bytes)
        return true;
    bool fits = shared_bytes(&variant->reflection, shape) <= gpu->common->target.max_shared_bytes;
    return fits != variant_passes(variant, HIDDEN_SHARED_SLICES);
}

#define lacks(device, ...) device_fail(device, PTX2SPV_ERROR_MISSING_FEATURE, __VA_ARGS__)

static void check_requirements(const ptx2spv_device *device, const reflection *module)
{
    const target *offer = &device->target;
    const char *name = module->signature->name;
    feature_set needed = module->features;
    if (module->bindings)
        needed |= module->bindings >> SURFACE_BINDING & 1 ? STORAGE_IMAGE_FEATURES : SAMPLED_IMAGE_FEATURES;
    for (unsigned which = 0; which < FEATURE_COUNT; which++) {
        if (needed & FEATURE_BIT(which) && !target_has(offer, which))
            lacks(device, "'%s' needs the feature %s, which %s lacks", name, feature_table[which].name, offer->name);
    }
    if (module->push_constant_bytes > offer->max_push_constant_bytes)
        lacks(device, "'%s' needs %" PRIu32 " bytes of push constants, and %s has %" PRIu32, name,
              module->push_constant_bytes, offer->name, offer->max_push_constant_bytes);
    uint32_t lanes = module->subgroup_size;
    if (lanes && (lanes < offer->min_subgroup_size || lanes > offer->max_subgroup_size || (lanes & (lanes - 1))))
        lacks(device, "'%s' needs subgroups of %" PRIu32 " lanes, which %s lacks", name, lanes, offer->name);
}

static void complete(ptx2spv_kernel *kernel, kernel_variant *variant, const reflection *module, const u32_array *spirv)
{
    ptx2spv_device *device = kernel->module->device;
    check_requirements(device, module);
    variant->reflection = *module;
    variant->reflection.signature = kernel->signature;
    variant->reflection.variables = NULL; /* The module has a copy that lasts. */
    variant->common.needs_variables = variant_passes(variant, HIDDEN_VARIABLES);
    variant->common.needs_services = variant_passes(variant, HIDDEN_SERVICES);
    variant->common.services = module->services;
    if (module->specializations & (1U << SPEC_FUSES_FMA16 | 1U << SPEC_FUSES_FMA32 | 1U << SPEC_FUSES_FMA64))
        vulkan_probe_floats(device);
    variant->next = kernel->state;
    kernel->state = variant;
    variant->shader.has_bindings = module->bindings;
    vulkan_create_shader(vulkan_of(device), spirv, module->push_constant_bytes, &variant->shader);
}

static kernel_variant *find_translated(const ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    kernel_variant *variant = kernel->state;
    while (variant && !suits(vulkan_of(kernel->module->device), variant, shape))
        variant = variant->next;
    return variant;
}

static kernel_variant *translate(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    ptx2spv_module *module = kernel->module;
    kernel_variant *variant = arena_new(module->memory, kernel_variant);
    ptx2spv_options options = module->options;
    options.passes.passes_grid_size = true;
    variant->splits_grid = options.passes.splits_grid = needs_splitting(vulkan_of(module->device), shape);
    variant->dynamic_shared_bytes = options.passes.dynamic_shared_bytes = shape->dynamic_shared_bytes;
    memcpy(variant->block, shape->block, sizeof variant->block);
    memcpy(options.passes.block, shape->block, sizeof options.passes.block);
    translated_kernel result = kernel_translate(kernel, options, &variant->common);
    kernel_variant *other_threads = find_translated(kernel, shape);
    if (other_threads)
        return other_threads;
    complete(kernel, variant, result.reflection, &result.spirv);
    return variant;
}

/* A stored module cannot be translated again, so a launch that it does not suit is refused. */
static kernel_variant *stored_variant(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    ptx2spv_module *module = kernel->module;
    const ptx2spv_device *device = module->device;
    kernel_variant *variant = kernel->state;
    if (!variant || !variant->shader.layout) {
        variant = arena_new(module->memory, kernel_variant);
        u32_array spirv = vulkan_keep_subnormals(module->memory, &device->target, &module->stored_spirv);
        complete(kernel, variant, module->stored, &spirv);
    }
    if (needs_splitting(vulkan_of(device), shape) && !variant_passes(variant, HIDDEN_GRID_OFFSET))
        lacks(device, "the grid is too large for one dispatch on %s, and this module cannot be split; load the PTX",
              device->target.name);
    uint64_t needed = shared_bytes(module->stored, shape);
    if (needed > device->target.max_shared_bytes && !variant_passes(variant, HIDDEN_SHARED_SLICES))
        lacks(device, "the launch needs %" PRIu64 " bytes of shared memory, and %s has %" PRIu32 "; load the PTX",
              needed, device->target.name, device->target.max_shared_bytes);
    return variant;
}

kernel_variant *vulkan_find_variant(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    if (kernel->module->stored)
        return stored_variant(kernel, shape);
    kernel_variant *variant = find_translated(kernel, shape);
    return variant ? variant : translate(kernel, shape);
}

void vulkan_release(ptx2spv_kernel *idle)
{
    vulkan_device *gpu = vulkan_of(idle->module->device);
    for (const kernel_variant *variant = idle->state; variant; variant = variant->next) {
        array_for_each (&variant->pipelines, pipeline)
            gpu->vk.DestroyPipeline(gpu->device, *pipeline, NULL);
        vulkan_destroy_shader(gpu, &variant->shader);
    }
}
