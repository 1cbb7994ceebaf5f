/* Squares four numbers on the best Vulkan device. */
#include <ptx2spv/ptx2spv.h>
#include <stdio.h>

static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry square(.param .u64 data)\n"
                          "{\n"
                          "    .reg .b32 %thread, %value;\n"
                          "    .reg .b64 %address;\n"
                          "    ld.param.u64 %address, [data];\n"
                          "    mov.u32 %thread, %tid.x;\n"
                          "    mad.wide.u32 %address, %thread, 4, %address;\n"
                          "    ld.global.u32 %value, [%address];\n"
                          "    mul.lo.u32 %value, %value, %value;\n"
                          "    st.global.u32 [%address], %value;\n"
                          "    ret;\n"
                          "}\n";

int main(void)
{
    uint32_t numbers[] = {1, 2, 3, 4};
    const ptx2spv_shape shape = {.grid = {1, 1, 1}, .block = {4, 1, 1}};
    ptx2spv_context *context = ptx2spv_context_create();
    if (!context)
        return 1;
    ptx2spv_program *program = NULL;
    ptx2spv_device *device = NULL;
    ptx2spv_module *module = NULL;
    ptx2spv_kernel *kernel;
    ptx2spv_address data;

    int failed =
        ptx2spv_program_create(context, &program) || ptx2spv_program_add(program, "square.ptx", ptx, sizeof ptx - 1) ||
        ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, 0, &device) ||
        ptx2spv_module_load(device, program, NULL, &module) || ptx2spv_module_find_kernel(module, "square", &kernel) ||
        ptx2spv_allocate(device, sizeof numbers, &data) ||
        ptx2spv_copy_to_device(device, data, numbers, sizeof numbers) ||
        ptx2spv_launch(kernel, &shape, &(ptx2spv_argument){&data, sizeof data}, 1) ||
        ptx2spv_copy_to_host(device, numbers, data, sizeof numbers);
    if (failed)
        fputs(ptx2spv_context_error(context), stderr);
    else
        printf("squares: %u %u %u %u\n", numbers[0], numbers[1], numbers[2], numbers[3]);

    ptx2spv_module_destroy(module);
    ptx2spv_device_destroy(device);
    ptx2spv_program_destroy(program);
    ptx2spv_context_destroy(context);
    return failed;
}
