/* How many workgroups of a dispatch the processor holds at once. This works from the registers that configure a wave,
 * as the hardware does, and shares nothing with the runtime's count, which it is there to test. */
#include "isa/wave.h"

enum {
    UNIT_LDS_BYTES = 64 << 10,
    UNIT_BARRIERS = 16,      /* A workgroup of several waves takes one. */
    UNIT_SCRATCH_WAVES = 32, /* The drivers size the scratch ring for this many. */
    GCN_LDS_GRANULE = 512,
    RDNA_LDS_GRANULE = 1024,

    /* On gfx9 the waves of a SIMD share its scalar registers. RSRC1 gives a wave's in blocks. */
    SIMD_SCALARS = 800,
    SCALAR_GRANULE = 16,
    SCALAR_BLOCK = 8,
    SCALAR_BLOCKS_SHIFT = 6,
    SCALAR_BLOCKS_BITS = 4
};

static uint64_t waves_in_simd(const dispatch *work)
{
    const processor *chip = work->code->chip;
    uint64_t words = (uint64_t)allocated_vectors(work) * work->code->lanes;
    uint64_t granules = (words + chip->vector_granule - 1) / chip->vector_granule;
    uint64_t waves = min_u64(chip->simd_waves, chip->simd_registers / (granules * chip->vector_granule));
    if (chip->generation >= 10)
        return waves;
    uint64_t scalars = ((work->resources[0] >> SCALAR_BLOCKS_SHIFT & low_mask(SCALAR_BLOCKS_BITS)) + 1) * SCALAR_BLOCK;
    return min_u64(waves, SIMD_SCALARS / align_up(scalars, SCALAR_GRANULE));
}

uint64_t resident_groups(const dispatch *work)
{
    const processor *chip = work->code->chip;
    uint64_t units = spans_two_units(work) ? 2 : 1; /* Those that pool what they have. */
    uint64_t waves = waves_in_group(work);
    uint64_t groups = units * chip->simds * waves_in_simd(work) / waves;
    uint64_t lds_bytes = align_up(work->lds_bytes, chip->generation >= 10 ? RDNA_LDS_GRANULE : GCN_LDS_GRANULE);
    if (lds_bytes)
        groups = min_u64(groups, units * UNIT_LDS_BYTES / lds_bytes);
    if (waves > 1)
        groups = min_u64(groups, units * UNIT_BARRIERS);
    groups *= chip->compute_units / units;
    return work->wave_scratch_bytes ? min_u64(groups, (uint64_t)chip->compute_units * UNIT_SCRATCH_WAVES / waves)
                                    : groups;
}
