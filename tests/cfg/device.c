#include "device.h"

ptx2spv_status load_shader(ptx2spv_device *device, const uint32_t *words, size_t count, ptx2spv_module **module)
{
    static const char reflection[] =
        "{\"format\": 1, \"name\": \"shader\", \"parameters\": [{\"offset\": 0, \"size\": 8}]}";
    return ptx2spv_module_load_spirv(device, words, count * sizeof *words, reflection, module);
}

ptx2spv_status run_on_device(ptx2spv_device *device, ptx2spv_module *module, const uint32_t *before, uint32_t *after,
                             uint32_t threads)
{
    size_t size = threads * sizeof *before;
    ptx2spv_kernel *kernel;
    ptx2spv_address buffer = 0;
    ptx2spv_status status = ptx2spv_module_find_kernel(module, NULL, &kernel);
    if (!status)
        status = ptx2spv_allocate(device, size, &buffer);
    if (!status)
        status = ptx2spv_copy_to_device(device, buffer, before, size);
    if (!status)
        status = ptx2spv_launch(kernel, &(ptx2spv_shape){{1, 1, 1}, {threads, 1, 1}},
                                &(ptx2spv_argument){&buffer, sizeof buffer}, 1);
    if (!status)
        status = ptx2spv_copy_to_host(device, after, buffer, size);
    ptx2spv_status freed = ptx2spv_free(device, buffer);
    ptx2spv_module_destroy(module);
    return status ? status : freed;
}
