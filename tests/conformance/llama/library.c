/* Finds kernels in the library, and launches them. */
#include "llama.h"

#include "support/os.h"

#include <ptx2spv/container.h>
#include <stdio.h>
#include <stdlib.h>

library library_open(const char *path, const char *runner_name)
{
    library llama = {runner_open(runner_name)};
    ptx2spv_context *context = llama.where.context;
    if (!llama.where.device) {
        fprintf(stderr, "error: %s is not a device\n", runner_name);
        exit(EXIT_FAILURE);
    }
    llama.memory = arena_create(context);

    const source_file *file = read_file(llama.memory, path);
    if (!file) {
        fprintf(stderr, "error: there is no file %s\n", path);
        exit(EXIT_FAILURE);
    }
    ptx2spv_container *container = NULL;
    runner_require(&llama.where, ptx2spv_container_read(context, path, file->text, file->size, &container));
    llama.unit_count = ptx2spv_container_unit_count(container);
    llama.units = arena_new_array(llama.memory, ptx2spv_program *, llama.unit_count);
    for (size_t unit = 0; unit < llama.unit_count; unit++) {
        runner_require(&llama.where, ptx2spv_program_create(context, &llama.units[unit]));
        runner_require(&llama.where, ptx2spv_program_add_unit(llama.units[unit], container, unit));
    }
    ptx2spv_container_destroy(container);
    return llama;
}

void library_close(library *llama)
{
    for (size_t unit = 0; unit < llama->unit_count; unit++)
        ptx2spv_program_destroy(llama->units[unit]);
    arena_destroy(llama->memory);
    runner_close(&llama->where);
}

ptx2spv_address upload(library *llama, const void *bytes, size_t size)
{
    ptx2spv_address address = 0;
    runner_require(&llama->where, create_buffer(llama->where.device, bytes, size, &address));
    return address;
}

ptx2spv_address allocate_floats(library *llama, size_t count)
{
    ptx2spv_address address = 0;
    runner_require(&llama->where, ptx2spv_allocate(llama->where.device, count * sizeof(float), &address));
    runner_require(&llama->where, ptx2spv_fill(llama->where.device, address, UINT8_MAX, count * sizeof(float)));
    return address;
}

const float *download_floats(library *llama, ptx2spv_address address, size_t count)
{
    float *values = arena_new_array(llama->memory, float, count);
    runner_require(&llama->where, ptx2spv_copy_to_host(llama->where.device, values, address, count * sizeof(float)));
    return values;
}

static const ptx2spv_program *unit_with_kernel(const library *llama, const char *name)
{
    for (size_t unit = 0; unit < llama->unit_count; unit++) {
        size_t kernel = 0;
        if (ptx2spv_program_find_kernel(llama->units[unit], name, &kernel) == PTX2SPV_OK)
            return llama->units[unit];
    }
    fprintf(stderr, "error: the library has no kernel %s\n", name);
    exit(EXIT_FAILURE);
}

void launch(library *llama, const char *name, const ptx2spv_shape *shape, const ptx2spv_argument *arguments)
{
    size_t count = 0;
    while (arguments[count].size)
        count++;
    ptx2spv_device *device = llama->where.device;
    ptx2spv_module *module = NULL;
    uint64_t start = os_nanoseconds();
    runner_require(&llama->where,
                   ptx2spv_module_load(device, unit_with_kernel(llama, name), llama->where.options, &module));
    runner_require(&llama->where, launch_and_wait(device, module, name, shape, arguments, count));
    ptx2spv_module_destroy(module);
    llama->launch_seconds += (double)(os_nanoseconds() - start) * 1e-9;
}

/* Granlund and Montgomery, "Division by Invariant Integers using Multiplication". */
divisor make_divisor(uint32_t value)
{
    uint32_t shift = 0;
    while (UINT64_C(1) << shift < value)
        shift++;
    uint64_t excess = (UINT64_C(1) << shift) - value;
    return (divisor){(uint32_t)((excess << 32) / value + 1), shift, value};
}
