/* Chooses the translation that a launch runs. The back end says what it wants fixed, such as the block's size. The
 * size of dynamic shared memory is never fixed, because a kernel depends on it only through a few thresholds, and most
 * kernels not at all. The first variant is translated for no dynamic shared memory, and tells how much it can take.
 * A launch that asks for more goes on to a variant for one byte above that, and so on:
 *
 *     no shared memory              0 ......................................... any
 *     1 KiB static, and dynamic     0 ... 63 KiB  |  above: moved to global ... any
 *
 * So the keys, in memory and in the disk cache, are the same whichever sizes a program launches with. */
#include "runtime/device.h"

#include <string.h>

static bool suits_block(const kernel_variant *variant, const ptx2spv_shape *shape)
{
    uint32_t multiple = variant->reflection.block_width_multiple;
    return !multiple || shape->block[0] % multiple == 0;
}

/* A stored module is the only variant there can be. Launches that it does not suit were refused earlier. */
static bool suits(const ptx2spv_kernel *kernel, const kernel_variant *variant, const ptx2spv_shape *shape)
{
    return kernel->module->stored ||
           (suits_block(variant, shape) && shape->dynamic_shared_bytes <= variant->max_dynamic_shared_bytes);
}

/* A variant with this key that is loaded, or that shows that the launch needs another key. */
static kernel_variant *find(const ptx2spv_kernel *kernel, const variant_key *key, const ptx2spv_shape *shape)
{
    for (kernel_variant *variant = kernel->variants; variant; variant = variant->next) {
        if (memcmp(&variant->key, key, sizeof *key) == 0 && (variant->is_loaded || !suits(kernel, variant, shape)))
            return variant;
    }
    return NULL;
}

static kernel_variant *add(ptx2spv_kernel *kernel, const variant_key *key, const ptx2spv_shape *shape)
{
    ptx2spv_module *module = kernel->module;
    const backend *calls = module->device->backend;
    translated_kernel translated = kernel_translate(kernel, key);
    kernel_variant *variant = find(kernel, key, shape); /* Another thread may have been quicker. */
    if (variant)
        return variant;
    variant = arena_allocate(module->memory, 1, calls->variant_size);
    *variant = translated.facts;
    variant->key = *key;
    variant->reflection.signature = kernel->signature;
    variant->reflection.variables = NULL;
    location_array *traps = &variant->traps;
    traps->items = arena_copy(module->memory, traps->items, traps->count * sizeof *traps->items);
    traps->capacity = traps->count;
    variant->next = kernel->variants;
    kernel->variants = variant;
    if (suits(kernel, variant, shape)) {
        calls->load(kernel, variant, &translated);
        variant->is_loaded = true;
    }
    return variant;
}

kernel_variant *kernel_find_variant(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    variant_key key = kernel->module->device->backend->key_for(kernel, shape);
    for (;;) {
        kernel_variant *variant = find(kernel, &key, shape);
        if (!variant)
            variant = add(kernel, &key, shape);
        if (suits(kernel, variant, shape))
            return variant;
        if (suits_block(variant, shape))
            key.dynamic_shared_bytes = variant->max_dynamic_shared_bytes + 1;
        else
            memcpy(key.block, shape->block, sizeof key.block);
    }
}

void kernel_release_variants(ptx2spv_kernel *kernel)
{
    ptx2spv_device *device = kernel->module->device;
    for (const kernel_variant *variant = kernel->variants; variant && device->backend->unload; variant = variant->next)
        device->backend->unload(device, variant);
    kernel->variants = NULL;
}
