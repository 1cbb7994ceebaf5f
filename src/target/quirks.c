/* Which quirks a driver has, and the cures that only change a number of the target. */
#include "target/target.h"

#include "support/os.h"

enum {
    LAVAPIPE_MAX_NESTING = 72,
    LAVAPIPE_MAX_LOCAL_BYTES = 2048,
    LAVAPIPE_MAX_SUBGROUP_SIZE = 16,
    LAVAPIPE_CLOCK_BITS = 32,
    RDNA_SUBGROUP_CLOCK_BITS = 20
};

static const struct {
    const char *name;
    unsigned drivers;
    uint32_t first;
    uint32_t fixed;
} rows[QUIRK_COUNT] = {
#define QUIRK(constant, drivers, first, fixed, ...) {#constant, drivers, first, fixed},
#include "target/quirks.def"
#undef QUIRK
};

quirk_set quirks_of(unsigned drivers, uint32_t version)
{
    quirk_set found = 0;
    for (quirk which = 0; which < QUIRK_COUNT; which++) {
        bool is_in_range = version == ANY_VERSION || (version >= rows[which].first && version < rows[which].fixed);
        if (rows[which].drivers & drivers && is_in_range)
            found |= QUIRK_BIT(which);
    }
    return found;
}

quirk_set quirks_hidden(void)
{
    quirk_set hidden = 0;
    for (quirk which = 0; which < QUIRK_COUNT; which++)
        hidden |= os_environment_lists("PTX2SPV_HIDE_QUIRKS", rows[which].name) ? QUIRK_BIT(which) : 0;
    return hidden;
}

void target_set_quirks(target *device, quirk_set quirks)
{
    device->quirks = quirks;
    if (target_has_quirk(device, QUIRK_DEEP_NESTING))
        device->max_nesting = LAVAPIPE_MAX_NESTING;
    if (target_has_quirk(device, QUIRK_SLOW_PRIVATE_ARRAYS))
        device->max_local_bytes = LAVAPIPE_MAX_LOCAL_BYTES;
    if (target_has_quirk(device, QUIRK_FALSE_SUBGROUP_SIZE) && device->max_subgroup_size > LAVAPIPE_MAX_SUBGROUP_SIZE)
        device->min_subgroup_size = device->max_subgroup_size = 0;
    if (target_has_quirk(device, QUIRK_NARROW_SUBGROUP_CLOCK) && !target_has(device, FEATURE_DEVICE_CLOCK))
        device->clock.bits = RDNA_SUBGROUP_CLOCK_BITS;
    if (target_has_quirk(device, QUIRK_NARROW_DEVICE_CLOCK)) {
        device->clock.bits = LAVAPIPE_CLOCK_BITS;
        device->clock.is_host_time = device->is_device;
    }
}
