#include "runtime/compute_unit.h"

#include "support/bits.h"

enum {
    /* GCN has slots for 40 waves, but RADV and ROCm provide scratch memory for only 32. */
    MAX_WAVES = 32,
    RDNA_LANES = 32,
    GCN_LANES = 64,
    /* Vector registers are allocated in granules of a 64th of the file, or less. RADV reports smaller ones. */
    VECTOR_GRANULES = 64,
    SCALAR_GRANULE = 16,
    RDNA_SHARED_GRANULE = 1024,
    GCN_SHARED_GRANULES = 128
};

static uint32_t count_granules(uint32_t size, uint32_t granule)
{
    return size ? (size + granule - 1) / granule : 1;
}

static uint32_t most_waves(const compute_unit *unit)
{
    return (uint32_t)min_u64((uint64_t)unit->simds * unit->simd_waves, MAX_WAVES);
}

uint32_t compute_unit_threads(const compute_unit *unit)
{
    return most_waves(unit) * (compute_unit_is_rdna(unit) ? RDNA_LANES : GCN_LANES);
}

static uint32_t waves_by_registers(const compute_unit *unit, const block_usage *usage)
{
    uint32_t vector_granule = unit->simd_vector_words / VECTOR_GRANULES;
    uint32_t by_vectors = VECTOR_GRANULES / count_granules(usage->vector_registers * usage->lanes, vector_granule);
    uint32_t by_scalars =
        unit->simd_scalar_words / SCALAR_GRANULE / count_granules(usage->scalar_registers, SCALAR_GRANULE);
    return unit->simds * (compute_unit_is_rdna(unit) ? by_vectors : (uint32_t)min_u64(by_vectors, by_scalars));
}

uint32_t compute_unit_blocks(const compute_unit *unit, const block_usage *usage)
{
    uint32_t granule = compute_unit_is_rdna(unit) ? RDNA_SHARED_GRANULE : unit->shared_bytes / GCN_SHARED_GRANULES;
    uint32_t by_memory = unit->shared_bytes / granule / count_granules(usage->shared_bytes, granule);
    uint64_t waves = min_u64(most_waves(unit), waves_by_registers(unit, usage));
    uint64_t by_waves = waves / count_granules(usage->threads, usage->lanes);
    return (uint32_t)min_u64(min_u64(by_waves, by_memory), COMPUTE_UNIT_BLOCKS);
}
