/* What runs kernels behind the test-only libamdhip64 of tests/devices/hip: the interpreter, on real code objects. */
#include "engine.h"
#include "hip/code_object.h"
#include "support/pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LDS_BYTES = 64 << 10,
    LDS_BLOCK_BYTES = 512,
    WAVE_SCRATCH_BLOCK_BYTES = 1024,
    GARBAGE = 0xbd,
    GARBAGE_LIMIT = 16 << 20, /* Of one allocation, so that a large one costs no pages. */
    HUGE_PAGE_BYTES = 2 << 20,
    MAX_DEVICES = 8,
    MAX_ARGUMENT_BYTES = 4096
};

#define MEMORY_BYTES (UINT64_C(16) << 30)

/* What follows a kernel's own arguments, where it asks for it. */
typedef struct hidden_arguments {
    uint32_t group_count[3];
    uint16_t block[3];
    uint16_t remainder[3];
    uint8_t reserved[16];
    uint64_t first_thread[3];
    uint16_t axes;
    uint8_t unused[54];
    uint32_t dynamic_lds_bytes;
    uint8_t unused_too[132];
} hidden_arguments;

/* The start of HSA's kernel dispatch packet. */
typedef struct dispatch_packet {
    uint16_t header;
    uint16_t axes;
    uint16_t block[4];
    uint32_t threads[3];
    uint32_t scratch_bytes;
    uint32_t lds_bytes;
} dispatch_packet;

typedef struct launch_memory {
    _Alignas(64) dispatch_packet packet;
    _Alignas(64) uint8_t arguments[MAX_ARGUMENT_BYTES + sizeof(hidden_arguments)];
} launch_memory;

static failure latest_failure;
static address_map cards[MAX_DEVICES]; /* The memory that only that device's kernels reach. */

int engine_start(void)
{
    const char *count = getenv("MOCK_HIP_DEVICES");
    return count ? (int)min_u64(strtoul(count, NULL, 10), MAX_DEVICES) : 1;
}

/* On RDNA, ROCm counts workgroup processors unless it is told not to. */
static unsigned units_in_multiprocessor(const processor *chip)
{
    const char *setting = getenv("GPU_ENABLE_WGP_MODE");
    return chip->generation >= 10 && !(setting && strcmp(setting, "0") == 0) ? 2 : 1;
}

int engine_multiprocessor_threads(void)
{
    const processor *chip = chosen_processor();
    return (int)(units_in_multiprocessor(chip) * chip->simds * chip->simd_waves * (chip->generation >= 10 ? 32 : 64));
}

void engine_describe(int device, hip_properties *properties)
{
    const processor *chip = chosen_processor();
    (void)device;
    snprintf(properties->name, sizeof properties->name, "virtual Radeon, emulated");
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s%s", chip->name,
             chip->traits & CLEARS_OTHER_HALF ? ":sramecc+:xnack-" : "");
    properties->warpSize = chip->generation >= 10 ? 32 : 64;
    properties->multiProcessorCount = (int)(chip->compute_units / units_in_multiprocessor(chip));
    properties->sharedMemPerBlock = LDS_BYTES;
    properties->totalGlobalMem = MEMORY_BYTES;
    properties->canMapHostMemory = true;
}

int engine_clock_kilohertz(void)
{
    return (int)chosen_processor()->crystal_kilohertz;
}

void *engine_create_pages(size_t size)
{
    uint8_t *pages = size > MEMORY_BYTES ? NULL : allocate_pages(size);
    return pages ? memset(pages, GARBAGE, min_u64(size, GARBAGE_LIMIT)) : NULL;
}

void engine_destroy_pages(void *pages, size_t size)
{
    munmap(pages, size);
}

void engine_map(int device, void *address, size_t size, void *pages)
{
    map_addresses(&cards[device], (region){(uintptr_t)address, size, pages});
}

/* As on ROCm, device memory has addresses that the process has reserved, and that the host cannot read. A gap follows
 * each allocation. */
static uint64_t reserved_bytes(uint64_t size)
{
    return align_up(size + 1, HUGE_PAGE_BYTES);
}

void *engine_allocate(int device, size_t size, void **pointer)
{
    void *pages = engine_create_pages(size);
    if (!pages)
        return NULL;
    if (pointer) {
        *pointer = pages;
        return as_pointer(map_region(has_fault("pinned_elsewhere") ? WINDOW_FAR : WINDOW_HOST, pages, size));
    }
    uint8_t *address = pages_reserve(reserved_bytes(size), HUGE_PAGE_BYTES, 0);
    if (!address)
        give_up("the process's addresses are used up");
    engine_map(device, address, size, pages);
    if (has_fault("unreserved"))
        pages_release(address, reserved_bytes(size));
    return address;
}

void engine_free(int device, void *address, void *pointer)
{
    if (pointer) {
        free_region((uintptr_t)address);
        return;
    }
    region memory = find_mapping(&cards[device], (uintptr_t)address);
    engine_map(device, address, memory.size, NULL);
    engine_destroy_pages(memory.host, memory.size);
    if (!has_fault("unreserved"))
        pages_release(address, reserved_bytes(memory.size));
}

void *engine_register(void *host, size_t size)
{
    return as_pointer(map_region(WINDOW_FAR, host, size));
}

void engine_unregister(void *address)
{
    unmap_region((uintptr_t)address);
}

static uint8_t *host_bytes(const void *address)
{
    region memory = find_region((uintptr_t)address);
    for (int device = 0; device < MAX_DEVICES && !memory.size; device++)
        memory = find_mapping(&cards[device], (uintptr_t)address);
    return memory.host + ((uintptr_t)address - memory.address);
}

const char *engine_write(void *to, const void *from, size_t size)
{
    memcpy(host_bytes(to), from, size);
    return NULL;
}

const char *engine_read(void *to, const void *from, size_t size)
{
    memcpy(to, host_bytes(from), size);
    return NULL;
}

const char *engine_load(const void *image, void **module)
{
    *module = code_object_load(image, &latest_failure);
    return *module ? NULL : latest_failure.text;
}

const char *engine_find(void *module, const char *name, void **function)
{
    const code_object *loaded = module;
    for (loaded_kernel *kernel = loaded->kernels; kernel < loaded->kernels + loaded->kernel_count; kernel++) {
        if (!strcmp(kernel->name, name)) {
            *function = kernel;
            return NULL;
        }
    }
    return "the code object has no kernel of that name";
}

/* The registers are those that are allocated, which ROCm reports before they are rounded up. */
int engine_function_attribute(void *function, int attribute)
{
    const loaded_kernel *kernel = function;
    const kernel_descriptor *descriptor = &kernel->descriptor;
    if (attribute == ROCM_FUNCTION_REGISTERS)
        return (int)allocated_vectors(
            &(dispatch){.code = kernel->owner->code, .resources = {descriptor->resources[0]}});
    return (int)(attribute == ROCM_FUNCTION_SHARED_BYTES ? descriptor->lds_bytes : descriptor->scratch_bytes);
}

void engine_unload(void *module)
{
    code_object_unload(module);
}

static bool fill_memory(const kernel_descriptor *descriptor, const engine_launch *launch, const dispatch *work,
                        launch_memory *memory)
{
    hidden_arguments hidden = {.axes = 3, .dynamic_lds_bytes = launch->shared_bytes};
    memory->packet = (dispatch_packet){.axes = 3, .scratch_bytes = descriptor->scratch_bytes, work->lds_bytes};
    for (unsigned axis = 0; axis < 3; axis++) {
        hidden.group_count[axis] = launch->grid[axis];
        hidden.block[axis] = memory->packet.block[axis] = (uint16_t)launch->block[axis];
        memory->packet.threads[axis] = launch->grid[axis] * launch->block[axis];
    }
    uint64_t own_end = align_up(launch->argument_bytes, sizeof(uint64_t));
    if (launch->argument_bytes)
        memcpy(memory->arguments, launch->arguments, launch->argument_bytes);
    memcpy(memory->arguments + own_end, &hidden, sizeof hidden);
    return descriptor->argument_bytes == own_end + sizeof hidden ||
           align_up(descriptor->argument_bytes, sizeof(uint64_t)) == own_end;
}

/* In the order of the descriptor's bits that ask for them. */
static void set_user_sgprs(const kernel_descriptor *descriptor, uint64_t memory, dispatch *work)
{
    const uint64_t swizzled = UINT64_C(1) << 63;
    const uint64_t adds_lane_number = UINT64_C(1) << 55;
    const struct {
        unsigned words;
        uint64_t values[2];
    } offers[] = {
        {4, {(SCRATCH_RING & low_mask(48)) | swizzled, UINT32_MAX | adds_lane_number}},
        {2, {memory + offsetof(launch_memory, packet)}},
        {2}, /* The queue. */
        {2, {memory + offsetof(launch_memory, arguments)}},
        {2}, /* The dispatch's number. */
        {2, {SCRATCH_RING}},
        {1, {descriptor->scratch_bytes}},
    };
    uint32_t *next = work->user_sgprs;
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        if (descriptor->properties >> i & 1)
            next = mempcpy(next, offers[i].values, offers[i].words * sizeof *next);
    }
}

const char *engine_run(void *function, const engine_launch *launch)
{
    const loaded_kernel *kernel = function;
    const kernel_descriptor *descriptor = &kernel->descriptor;
    const code_object *loaded = kernel->owner;
    dispatch work = {kernel->name,
                     loaded->code,
                     loaded->code_address,
                     (uint32_t)(kernel->entry - loaded->code_address),
                     .lds_bytes = (uint32_t)align_up(descriptor->lds_bytes + launch->shared_bytes, LDS_BLOCK_BYTES),
                     .wave_scratch_bytes = (uint32_t)align_up((uint64_t)descriptor->scratch_bytes * kernel->lanes,
                                                              WAVE_SCRATCH_BLOCK_BYTES),
                     .card_addresses = &cards[launch->device],
                     .tick_nanoseconds = 1e6 / engine_clock_kilohertz()};
    memcpy(work.resources, descriptor->resources, sizeof work.resources);
    memcpy(work.block, launch->block, sizeof work.block);
    memcpy(work.group_count, launch->grid, sizeof work.group_count);
    launch_memory memory = {0};
    if (work.lds_bytes > LDS_BYTES)
        return "the kernel has too much shared memory";
    if (!fill_memory(descriptor, launch, &work, &memory))
        return "the kernel takes arguments of another size";
    uint64_t address = map_region(WINDOW_FAR, &memory, sizeof memory);
    set_user_sgprs(descriptor, address, &work);
    bool has_finished = dispatch_run(&work, &latest_failure);
    unmap_region(address);
    return has_finished ? NULL : latest_failure.text;
}
