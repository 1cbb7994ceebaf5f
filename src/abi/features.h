/* The Vulkan features that a module may need, which its reflection lists by name. */
#ifndef ABI_FEATURES_H
#define ABI_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

typedef enum feature {
#define FEATURE(constant, name, extension, baseline) FEATURE_##constant,
#include "abi/features.def"
#undef FEATURE
    FEATURE_COUNT
} feature;

typedef uint64_t feature_set;

#define FEATURE_BIT(which) ((feature_set)1 << (which))

/* A device needs all of the first set to hold textures in Vulkan images, and all of the second to hold surfaces
 * there. */
#define SAMPLED_IMAGE_FEATURES                                                             \
    (FEATURE_BIT(FEATURE_RUNTIME_DESCRIPTORS) | FEATURE_BIT(FEATURE_UNBOUND_DESCRIPTORS) | \
     FEATURE_BIT(FEATURE_PENDING_UPDATES) | FEATURE_BIT(FEATURE_TEXTURE_UPDATES) |         \
     FEATURE_BIT(FEATURE_TEXTURE_INDEXING) | FEATURE_BIT(FEATURE_TEXTURE_ANY_INDEXING))
#define STORAGE_IMAGE_FEATURES                                                                               \
    (SAMPLED_IMAGE_FEATURES | FEATURE_BIT(FEATURE_SURFACE_UPDATES) | FEATURE_BIT(FEATURE_SURFACE_INDEXING) | \
     FEATURE_BIT(FEATURE_SURFACE_ANY_INDEXING) | FEATURE_BIT(FEATURE_SURFACE_READS) |                        \
     FEATURE_BIT(FEATURE_SURFACE_WRITES))

/* Each float control is three features in a row, for 16, 32 and 64 bits. */
static inline bool feature_is_float_control(feature which)
{
    return which >= FEATURE_DENORM_PRESERVE16 && which <= FEATURE_ROUND_NEAREST64;
}

typedef struct feature_info {
    const char *name;
    const char *extension;
    bool baseline;
} feature_info;

extern const feature_info feature_table[FEATURE_COUNT];

#endif
