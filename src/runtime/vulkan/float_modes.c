/* Adds to a stored module the execution modes for floats that only the device can decide.
 *
 * A portable module cannot declare DenormPreserve, because a device without it could not load the module. But RADV
 * flushes f32 subnormals unless it is declared. And a module declares its modes only for its own types, whereas a
 * device may tie other widths to those. */
#include "runtime/vulkan/state.h"
#include "spirv/words.h"

typedef struct declared_modes {
    const uint32_t *last; /* The last instruction that declares one of these. */
    width_set exact;      /* SignedZeroInfNanPreserve, which shows that the module wants exact arithmetic. */
    width_set preserving;
    width_set flushing;
    width_set nearest;
    width_set truncating;
} declared_modes;

static width_set *widths_with(declared_modes *found, SpvExecutionMode mode)
{
    switch (mode) {
    case SpvExecutionModeSignedZeroInfNanPreserve:
        return &found->exact;
    case SpvExecutionModeDenormPreserve:
        return &found->preserving;
    case SpvExecutionModeDenormFlushToZero:
        return &found->flushing;
    case SpvExecutionModeRoundingModeRTE:
        return &found->nearest;
    case SpvExecutionModeRoundingModeRTZ:
        return &found->truncating;
    default:
        return NULL;
    }
}

static declared_modes find_modes(const u32_array *spirv)
{
    declared_modes found = {0};
    for (const uint32_t *at = spirv->items + SPIRV_HEADER_WORDS; at < spirv->items + spirv->count;
         at += *at >> SpvWordCountShift) {
        width_set *widths = (*at & SpvOpCodeMask) == SpvOpExecutionMode ? widths_with(&found, at[2]) : NULL;
        if (!widths)
            continue;
        found.last = at;
        for (float_width width = 0; width < FLOAT_WIDTH_COUNT; width++)
            *widths |= at[3] == 16U << width ? WIDTH_BIT(width) : 0;
    }
    return found;
}

/* The features of one control lie in the order of the widths. */
static width_set offered_widths(const target *device, feature at_16_bits)
{
    return device->features >> at_16_bits & widths_of_features(device->features);
}

static void declare(arena *memory, u32_array *modes, uint32_t entry, SpvExecutionMode mode, width_set widths)
{
    for (float_width width = 0; width < FLOAT_WIDTH_COUNT; width++) {
        if (widths & WIDTH_BIT(width))
            spirv_write(memory, modes, SpvOpExecutionMode, SPIRV_WORDS(entry, mode, 16U << width));
    }
}

u32_array vulkan_complete_float_modes(arena *memory, const target *device, const u32_array *spirv)
{
    declared_modes found = find_modes(spirv);
    bool leaves_subnormals_open = found.exact && !found.preserving && !found.flushing;
    width_set preserving =
        leaves_subnormals_open ? ALL_WIDTHS : widths_with_ties(found.preserving, device->tied_denormals);
    preserving &= offered_widths(device, FEATURE_DENORM_PRESERVE16) & ~(found.preserving | found.flushing);
    width_set nearest = widths_with_ties(found.nearest, device->tied_roundings);
    nearest &= offered_widths(device, FEATURE_ROUND_NEAREST16) & ~(found.nearest | found.truncating);
    if (!preserving && !nearest)
        return *spirv;

    u32_array changed = {0};
    const uint32_t *first = spirv->items + SPIRV_HEADER_WORDS;
    spirv_append(memory, &changed, spirv->items, SPIRV_HEADER_WORDS);
    if (preserving && !found.preserving)
        spirv_write(memory, &changed, SpvOpCapability, SPIRV_WORDS(SpvCapabilityDenormPreserve));
    spirv_append(memory, &changed, first, (size_t)(found.last - first));
    declare(memory, &changed, found.last[1], SpvExecutionModeDenormPreserve, preserving);
    declare(memory, &changed, found.last[1], SpvExecutionModeRoundingModeRTE, nearest);
    spirv_append(memory, &changed, found.last, (size_t)(spirv->items + spirv->count - found.last));
    return changed;
}
