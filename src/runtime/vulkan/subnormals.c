/* Adds the DenormPreserve execution mode to a stored module. A portable module cannot declare that mode itself, because
 * a device without it could not load the module. But RADV flushes f32 subnormals unless it is declared. So it is added
 * at load time, when the device is known. */
#include "runtime/vulkan/state.h"
#include "spirv/words.h"

static bool declares(const uint32_t *instruction, SpvExecutionMode mode)
{
    return (*instruction & SpvOpCodeMask) == SpvOpExecutionMode && instruction[2] == mode;
}

/* Finds the instruction that declares SignedZeroInfNanPreserve, which shows that the module wants exact arithmetic.
 * Returns NULL if there is none, or if the module declares its own mode for subnormals. */
static const uint32_t *find_exact_mode(const u32_array *spirv)
{
    const uint32_t *exact = NULL;
    for (const uint32_t *at = spirv->items + SPIRV_HEADER_WORDS; at < spirv->items + spirv->count;
         at += *at >> SpvWordCountShift) {
        if (declares(at, SpvExecutionModeDenormPreserve) || declares(at, SpvExecutionModeDenormFlushToZero))
            return NULL;
        if (declares(at, SpvExecutionModeSignedZeroInfNanPreserve))
            exact = at;
    }
    return exact;
}

u32_array vulkan_keep_subnormals(arena *memory, const target *device, const u32_array *spirv)
{
    const uint32_t *exact = find_exact_mode(spirv);
    u32_array modes = {0};
    for (unsigned bits = 16, which = FEATURE_DENORM_PRESERVE16; exact && bits <= 64; bits *= 2, which++) {
        if (target_has(device, which))
            spirv_write(memory, &modes, SpvOpExecutionMode,
                        SPIRV_WORDS(exact[1], SpvExecutionModeDenormPreserve, bits));
    }
    if (!modes.count)
        return *spirv;
    u32_array changed = {0};
    const uint32_t *first = spirv->items + SPIRV_HEADER_WORDS;
    spirv_append(memory, &changed, spirv->items, SPIRV_HEADER_WORDS);
    spirv_write(memory, &changed, SpvOpCapability, SPIRV_WORDS(SpvCapabilityDenormPreserve));
    spirv_append(memory, &changed, first, (size_t)(exact - first));
    spirv_append(memory, &changed, modes.items, modes.count);
    spirv_append(memory, &changed, exact, (size_t)(spirv->items + spirv->count - exact));
    return changed;
}
