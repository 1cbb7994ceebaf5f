/* Variants: the translations of one kernel that its launches need. Every back end chooses them in the same way. */
#ifndef RUNTIME_VARIANTS_H
#define RUNTIME_VARIANTS_H

#include "compiler/compile.h"

#include <ptx2spv/runtime.h>

/* All that a translation knows of its launches. It has no padding, so it compares as bytes. */
typedef struct variant_key {
    uint32_t block[3]; /* Zeros leave the block's size open. */
    uint32_t splits_grid;
    uint32_t passes_grid_size;
    uint32_t dynamic_shared_bytes; /* The least that its launches ask for. See kernel_find_variant(). */
} variant_key;

/* A back end's own structure starts with this one. */
typedef struct kernel_variant {
    struct kernel_variant *next;
    variant_key key;
    reflection reflection;             /* Without its variables, which the module has. */
    uint32_t max_dynamic_shared_bytes; /* Of the launches that it suits. */
    bool has_dynamic_shared;
    bool needs_variables;
    bool needs_services;
    bool is_loaded;       /* If not, it only tells which launches its key does not suit. */
    location_array traps; /* A device reports a trap's line alone; these give the rest of its place. */
} kernel_variant;

/* A translation, before it is loaded. It lies in scratch memory, unless the back end runs the IR. */
typedef struct translated_kernel {
    kernel_variant facts;
    u32_array spirv;
    const compilation *compilation; /* NULL where the SPIR-V came from the cache, or was stored. */
} translated_kernel;

static inline bool variant_passes(const kernel_variant *variant, hidden_kind which)
{
    return variant->reflection.hidden_offsets[which] != NOT_PASSED;
}

/* The loaded variant for a launch. Other threads may use the device meanwhile. */
kernel_variant *kernel_find_variant(ptx2spv_kernel *kernel, const ptx2spv_shape *shape);

/* Unloads all variants of an idle kernel. */
void kernel_release_variants(ptx2spv_kernel *kernel);

/* translate.c */

/* From the cache if it is there. Other threads may use the device meanwhile. */
translated_kernel kernel_translate(const ptx2spv_kernel *kernel, const variant_key *key);

/* Whether the device's cache may be used for the kernel. */
bool kernel_is_cached(const ptx2spv_kernel *kernel);

#endif
