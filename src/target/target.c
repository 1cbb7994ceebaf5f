/* The targets that have a name. */
#include "target/target.h"

#include <stdio.h>
#include <string.h>

#include "abi/hidden.h"
#include "abi/limits.h"
#include "cfg/structurize.h"
#include "support/context.h"

enum {
    PORTABLE_PUSH_CONSTANT_BYTES = 128, /* What Vulkan guarantees, and what AMD's own driver has offered. */
    PORTABLE_SHARED_BYTES = 32 * 1024,
    PORTABLE_NESTING = 72, /* Lavapipe ignores conditions past 80, and inlines builtins that have some. */
    AMD_SHARED_BYTES = 64 * 1024,
    AMD_CLOCK_PERIOD = 10 * CLOCK_NANOSECOND, /* The real-time counter runs at 100 MHz on all but some of gfx9. */
    HIP_PARAMETER_BYTES = 4096,
    HIP_LOCAL_BYTES = 120 * 1024, /* A lane has 128 KiB of scratch, for spills too. */
    HIP_NESTING = 120,            /* clang allows 256 open brackets, and a switch opens two. */
};

typedef struct named_target {
    const char *name;
    uint32_t vulkan_minor;
    uint32_t generation; /* Of an AMD processor: 90 for gfx9.0, 103 for gfx10.3. */
} named_target;

static const named_target named_targets[] = {
    {"vulkan1.2", 2},    {"vulkan1.3", 3},    {"gfx900", 3, 90},   {"gfx902", 3, 90},   {"gfx906", 3, 90},
    {"gfx908", 3, 90},   {"gfx90a", 3, 90},   {"gfx90c", 3, 90},   {"gfx942", 3, 94},   {"gfx950", 3, 95},
    {"gfx1010", 3, 101}, {"gfx1011", 3, 101}, {"gfx1012", 3, 101}, {"gfx1030", 3, 103}, {"gfx1031", 3, 103},
    {"gfx1032", 3, 103}, {"gfx1033", 3, 103}, {"gfx1034", 3, 103}, {"gfx1035", 3, 103}, {"gfx1036", 3, 103},
    {"gfx1100", 3, 110}, {"gfx1101", 3, 110}, {"gfx1102", 3, 110}, {"gfx1103", 3, 110}, {"gfx1150", 3, 115},
    {"gfx1151", 3, 115}, {"gfx1152", 3, 115}, {"gfx1153", 3, 115}, {"gfx1200", 3, 120}, {"gfx1201", 3, 120},
};

const char *target_name_at(unsigned index)
{
    return index < COUNT_OF(named_targets) ? named_targets[index].name : NULL;
}

/* As RADV drives them. */
static void describe_amd(target *device, uint32_t generation)
{
    device->features |= FEATURE_BIT(FEATURE_SHARED_LAYOUT) | FEATURE_BIT(FEATURE_SHARED_LAYOUT8) |
                        FEATURE_BIT(FEATURE_SHARED_LAYOUT16) | FEATURE_BIT(FEATURE_SHARED_FLOAT32_ATOMIC_ADD) |
                        FEATURE_BIT(FEATURE_DENORM_PRESERVE16) | FEATURE_BIT(FEATURE_DENORM_PRESERVE32) |
                        FEATURE_BIT(FEATURE_DENORM_PRESERVE64);
    if (generation >= 110)
        device->features |= FEATURE_BIT(FEATURE_BUFFER_FLOAT32_ATOMIC_ADD);
    device->features |= FEATURE_BIT(FEATURE_SUBGROUP_SIZE_CONTROL) | FEATURE_BIT(FEATURE_FULL_SUBGROUPS) |
                        FEATURE_BIT(FEATURE_MAXIMAL_RECONVERGENCE) | FEATURE_BIT(FEATURE_INTEGER_DOT_PRODUCT);
    if (generation >= 110 && generation < 120) {
        device->features |= FEATURE_BIT(FEATURE_COOPERATIVE_MATRIX);
        device->coopmats = GFX11_COOPMATS;
    }
    device->min_subgroup_size = generation >= 100 ? 32 : 64;
    device->max_subgroup_size = 64;
    device->max_shared_bytes = AMD_SHARED_BYTES;
    device->max_nesting = CFG_SPIRV_MAX_DEPTH;
    device->clock = (clock_traits){AMD_CLOCK_PERIOD};
    float_traits exact = {.fuses_fma = TRAIT_YES, .keeps_denormals = TRAIT_YES, .orders_zeros = true};
    device->floats[FLOAT_16] = device->floats[FLOAT_32] = device->floats[FLOAT_64] = exact;
    device->floats[FLOAT_32].fuses_fma = generation >= 103 ? TRAIT_YES : TRAIT_NO;
    device->floats[FLOAT_32].precise_functions = true;
    device->floats[FLOAT_32].flushes_on_request = true;
}

bool target_find(const char *name, target *found)
{
    const named_target *row = named_targets;
    while (strcmp(row->name, name) != 0) {
        if (++row == named_targets + COUNT_OF(named_targets))
            return false;
    }
    *found = (target){.vulkan_minor = row->vulkan_minor,
                      .max_push_constant_bytes = PORTABLE_PUSH_CONSTANT_BYTES,
                      .max_shared_bytes = PORTABLE_SHARED_BYTES,
                      .max_nesting = PORTABLE_NESTING,
                      .clock = {CLOCK_NANOSECOND, LAVAPIPE_CLOCK_BITS}};
    snprintf(found->name, sizeof found->name, "%s", name);
    found->floats[FLOAT_64].misrounds_to_integers = !row->generation; /* A portable module may meet lavapipe. */
    for (feature which = 0; which < FEATURE_COUNT; which++)
        found->features |= feature_table[which].baseline ? FEATURE_BIT(which) : 0;
    if (row->generation) {
        snprintf(found->processor, sizeof found->processor, "%s", name);
        describe_amd(found, row->generation);
    }
    return true;
}

void target_use_hip(target *device)
{
    device->is_hip = true;
    device->features = FEATURE_BIT(FEATURE_FLOAT64) | FEATURE_BIT(FEATURE_FULL_SUBGROUPS) |
                       FEATURE_BIT(FEATURE_SHARED_LAYOUT) | FEATURE_BIT(FEATURE_SHARED_LAYOUT8) |
                       FEATURE_BIT(FEATURE_SHARED_LAYOUT16) | FEATURE_BIT(FEATURE_BUFFER_INT64_ATOMICS) |
                       FEATURE_BIT(FEATURE_SHARED_INT64_ATOMICS) | FEATURE_BIT(FEATURE_SHARED_FLOAT32_ATOMIC_ADD) |
                       FEATURE_BIT(FEATURE_BUFFER_FLOAT32_ATOMIC_ADD) | FEATURE_BIT(FEATURE_BUFFER_FLOAT64_ATOMIC_ADD) |
                       FEATURE_BIT(FEATURE_INTEGER_DOT_PRODUCT);
    if (!device->processor[0]) {
        snprintf(device->name, sizeof device->name, "HIP");
        device->min_subgroup_size = 64;
        device->max_shared_bytes = AMD_SHARED_BYTES;
    }
    device->max_subgroup_size = device->min_subgroup_size;
    device->max_push_constant_bytes = HIP_PARAMETER_BYTES;
    device->max_local_bytes = HIP_LOCAL_BYTES;
    device->max_nesting = HIP_NESTING;
    device->runs_untaken_loads = false;
    device->clock = (clock_traits){AMD_CLOCK_PERIOD};
    float_traits exact = {.fuses_fma = TRAIT_YES,
                          .keeps_denormals = TRAIT_YES,
                          .rounds_division = true,
                          .precise_functions = true,
                          .orders_zeros = true,
                          .has_estimates = true};
    device->floats[FLOAT_16] = device->floats[FLOAT_32] = device->floats[FLOAT_64] = exact;
}

warp_mode warp_mode_of(const target *device)
{
    if (!target_has(device, FEATURE_FULL_SUBGROUPS))
        return WARP_IN_MEMORY;
    if (device->min_subgroup_size == 2 * WARP_SIZE)
        return WARP_AS_HALF_SUBGROUP;
    return device->min_subgroup_size <= WARP_SIZE && device->max_subgroup_size >= WARP_SIZE ? WARP_AS_SUBGROUP
                                                                                            : WARP_IN_MEMORY;
}
