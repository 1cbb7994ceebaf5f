/* A HIP device's compute units, and what they hold. HIP's own calls for occupancy are not used. They overlook the limit
 * on barriers and the granule of shared memory, and on RDNA they count workgroup processors, in a way that differs
 * between versions. */
#include "runtime/hip/state.h"

#include <string.h>

enum {
    GCN_SIMD_WAVES = 8,
    GCN_SIMD_SCALAR_WORDS = 800,
    RDNA_SIMD_WAVES = 16,
    WORKGROUP_PROCESSOR_THREADS = 2048, /* No compute unit of RDNA holds so many. */
    /* HIP does not report a kernel's scalar registers. This is the most that a wave has, with ROCm's trap handler. */
    MAX_SCALAR_REGISTERS = 128
};

/* A processor that is not listed has the smallest file of its kind, or is taken to. */
static uint32_t simd_vector_words(const char *processor, bool is_rdna)
{
    static const struct {
        const char *processor;
        uint32_t kibibytes;
    } larger[] = {{"gfx90a", 128},  {"gfx942", 128},  {"gfx950", 128},  {"gfx1100", 192},
                  {"gfx1101", 192}, {"gfx1151", 192}, {"gfx1200", 192}, {"gfx1201", 192}};
    uint32_t kibibytes = is_rdna ? 128 : 64;
    for (size_t i = 0; i < COUNT_OF(larger); i++) {
        if (strcmp(processor, larger[i].processor) == 0)
            kibibytes = larger[i].kibibytes;
    }
    return (kibibytes << 10) / sizeof(uint32_t);
}

/* On RDNA, HIP counts workgroup processors unless GPU_ENABLE_WGP_MODE is 0. The threads of one tell which it did. */
void hip_read_multiprocessors(ptx2spv_device *device)
{
    const hip_device *gpu = hip_of(device);
    int threads = 0;
    HIP_CALL(device, DeviceGetAttribute, &threads, ROCM_MULTIPROCESSOR_THREADS, gpu->ordinal);
    bool is_rdna = gpu->properties.warpSize == WARP_SIZE;
    uint64_t units_in_each = is_rdna && threads >= WORKGROUP_PROCESSOR_THREADS ? 2 : 1;
    device->properties[PTX2SPV_PROPERTY_PROCESSORS] = units_in_each * (uint64_t)gpu->properties.multiProcessorCount;
    device->properties[PTX2SPV_PROPERTY_COOPERATIVE_LAUNCH] = gpu->properties.multiProcessorCount > 0;
    device->compute_unit = (compute_unit){is_rdna ? RDNA_SIMDS : GCN_SIMDS, is_rdna ? RDNA_SIMD_WAVES : GCN_SIMD_WAVES,
                                          simd_vector_words(device->target.processor, is_rdna), GCN_SIMD_SCALAR_WORDS,
                                          (uint32_t)gpu->properties.sharedMemPerBlock};
}

uint32_t hip_count_resident(ptx2spv_kernel *kernel, const ptx2spv_shape *shape)
{
    ptx2spv_device *device = kernel->module->device;
    const hip_variant *variant = (const hip_variant *)kernel_find_variant(kernel, shape);
    int registers = 0;
    int static_bytes = 0;
    HIP_CALL(device, FuncGetAttribute, &registers, ROCM_FUNCTION_REGISTERS, variant->function);
    HIP_CALL(device, FuncGetAttribute, &static_bytes, ROCM_FUNCTION_SHARED_BYTES, variant->function);
    block_usage usage = {shape_threads(shape), device->target.min_subgroup_size, (uint32_t)registers,
                         MAX_SCALAR_REGISTERS, (uint32_t)static_bytes + hip_dynamic_shared_bytes(variant, shape)};
    return compute_unit_blocks(&device->compute_unit, &usage);
}
