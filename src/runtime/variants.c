/* Chooses the variant of a kernel that a launch runs. The back end's `key_for` says what to specialise for, such as the
 * block size.
 *
 * The size of dynamic shared memory is never specialised for, because the code changes only at a few thresholds, and in
 * most kernels at none. The first variant is translated for no dynamic shared memory, and reports the most that it can
 * take. A launch that asks for more uses the variant for one byte above that limit, and so on. With 64 KiB on the
 * device:
 *
 *     the kernel's shared memory    first variant    second variant
 *     none                          any size
 *     1 KiB static, and dynamic     up to 63 KiB     more, with shared memory moved to global memory
 *     1 KiB static only (SPIR-V)    0 bytes          up to 63 KiB, since a kernel may index past its static memory
 *
 * So the keys, in memory and in the disk cache, do not depend on the sizes that a program happens to launch with. */
#include "runtime/device.h"

#include <string.h>

/* A stored module cannot be translated again, so it has one variant. `key_for` refuses launches that it does not
 * suit. */
bool variant_suits(const ptx2spv_kernel *kernel, const kernel_variant *variant, const ptx2spv_shape *shape)
{
    return kernel->module->stored || shape->dynamic_shared_bytes <= variant->max_dynamic_shared_bytes;
}

/* Finds a variant with this key that is either loaded, or shows that the launch needs another key. One that suits the
 * launch but is not loaded is passed over, since its code was not kept. */
static kernel_variant *find(const ptx2spv_kernel *kernel, const variant_key *key, const ptx2spv_shape *shape)
{
    for (kernel_variant *variant = kernel->variants; variant; variant = variant->next) {
        if (memcmp(&variant->key, key, sizeof *key) == 0 &&
            (variant->is_loaded || !variant_suits(kernel, variant, shape)))
            return variant;
    }
    return NULL;
}

static kernel_variant *add(ptx2spv_kernel *kernel, const variant_key *key, const ptx2spv_shape *shape)
{
    ptx2spv_module *module = kernel->module;
    const backend *calls = module->device->backend;
    translated_kernel translated = kernel_translate(kernel, key, shape);
    kernel_variant *variant = find(kernel, key, shape); /* Another thread may have added it meanwhile. */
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
    if (variant_suits(kernel, variant, shape)) {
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
        if (variant_suits(kernel, variant, shape))
            return variant;
        key.dynamic_shared_bytes = variant->max_dynamic_shared_bytes + 1;
    }
}

void kernel_release_variants(ptx2spv_kernel *kernel)
{
    ptx2spv_device *device = kernel->module->device;
    for (const kernel_variant *variant = kernel->variants; variant && device->backend->unload; variant = variant->next)
        device->backend->unload(device, variant);
    kernel->variants = NULL;
}
