/* The variants of a kernel. A variant is one translation of the kernel, specialised for some of its launches, such as
 * those with one block size. variants.c chooses among them in the same way for every back end. */
#ifndef RUNTIME_VARIANTS_H
#define RUNTIME_VARIANTS_H

#include "compiler/compile.h"

#include <ptx2spv/runtime.h>

/* Everything that a variant's translation assumes about its launches. It has no padding, so memcmp() can compare it. */
typedef struct variant_key {
    uint32_t block[3];    /* The block size, or zeros if the variant works for any. */
    uint32_t splits_grid; /* This and the next are as in pass_options. */
    uint32_t passes_grid_size;
    uint32_t dynamic_shared_bytes; /* The least that its launches ask for. See variants.c. */
} variant_key;

/* Each back end has its own structure for a variant, whose first member is this one. */
typedef struct kernel_variant {
    struct kernel_variant *next;
    variant_key key;
    reflection reflection;             /* Without its variables, which the module has. */
    uint32_t max_dynamic_shared_bytes; /* A launch that asks for more needs another variant. */
    bool needs_variables;
    bool needs_services;
    bool reads_smid;
    bool is_loaded;       /* A variant that is not loaded only shows which launches need a different key. */
    location_array traps; /* A device reports only a trap's line. These supply its file and column. */
} kernel_variant;

/* A translation that has not been loaded yet. It lies in the device's scratch memory, unless the back end runs the IR
 * and so must keep it. */
typedef struct translated_kernel {
    kernel_variant facts; /* The fields of the variant that come from translating. */
    u32_array spirv;
    const compilation *compilation; /* NULL where the SPIR-V came from the cache, or was stored. */
} translated_kernel;

static inline bool variant_passes(const kernel_variant *variant, hidden_kind which)
{
    return variant->reflection.hidden_offsets[which] != NOT_PASSED;
}

/* Returns the variant for a launch, and translates and loads it if necessary. That releases the device's lock for a
 * time. */
kernel_variant *kernel_find_variant(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);

/* Unloads all variants of an idle kernel. */
void kernel_release_variants(ptx2spv_kernel *kernel);

bool variant_suits(const ptx2spv_kernel *kernel, const kernel_variant *variant, const ptx2spv_shape *shape);

/* translate.c */

/* Translates the kernel, or reads the translation from the disk cache. It releases the device's lock meanwhile. If the
 * result does not suit the launch, it has facts but perhaps no code, and the user gets no remarks about it. */
translated_kernel kernel_translate(const ptx2spv_kernel *kernel, const variant_key *key, const ptx2spv_shape *shape);

/* Whether the device's cache may be used for the kernel. */
bool kernel_is_cached(const ptx2spv_kernel *kernel);

#endif
