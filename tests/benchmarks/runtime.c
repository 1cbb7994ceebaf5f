/* The runtime beside hand-written Vulkan, and the time to load one kernel. docs/benchmarks.md gives the method. */
#define _POSIX_C_SOURCE 200809L
#include "tests/runtime/application.h"

#include <math.h>
#include <ptx2spv/ptx2spv.h>
#include <ptx2spv/vulkan.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define VISIBLE (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define FAST_ON_HOST (VISIBLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)

enum {
    LAUNCHES = 10000,
    THREADS = 32,
    COPY_BYTES = 64 << 20,
    ROUNDS = 21
};

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry mix(.param .u64 words, .param .u32 term) {\n"
                          "  .reg .b32 %word, %term, %thread; .reg .b64 %at;\n"
                          "  ld.param.u64 %at, [words]; ld.param.u32 %term, [term]; mov.u32 %thread, %tid.x;\n"
                          "  mad.wide.u32 %at, %thread, 4, %at; ld.global.u32 %word, [%at];\n"
                          "  mad.lo.u32 %word, %word, 3, %term; st.global.u32 [%at], %word; ret; }\n";

typedef struct mix_parameters {
    uint64_t words;
    uint32_t term;
} mix_parameters;

static ptx2spv_context *context;

/* Ours. */
static ptx2spv_device *device;
static ptx2spv_kernel *kernel;
static ptx2spv_address addresses[2];

/* The baseline's. */
static application app;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static application_buffer buffers[2];
static application_buffer staging;

static uint8_t *host;

static void check(ptx2spv_status status)
{
    if (status) {
        fputs(ptx2spv_context_error(context), stderr);
        exit(1);
    }
}

static void require(bool holds, const char *cause)
{
    if (!holds) {
        fprintf(stderr, "error: %s\n", cause);
        exit(1);
    }
}

static double milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static void run_commands(void)
{
    application_barrier(&app, VK_PIPELINE_STAGE_HOST_BIT);
    require_vulkan(vkEndCommandBuffer(app.commands));
    application_run(&app);
}

static void our_launches(void)
{
    const ptx2spv_shape shape = {{1, 1, 1}, {THREADS, 1, 1}};
    for (uint32_t term = 0; term < LAUNCHES; term++)
        check(ptx2spv_launch(kernel, &shape, (ptx2spv_argument[]){{addresses, 8}, {&term, 4}}, 2));
    check(ptx2spv_wait(device));
}

static void plain_launches(void)
{
    const VkMemoryBarrier between = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    application_begin(&app);
    vkCmdBindPipeline(app.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    for (uint32_t term = 0; term < LAUNCHES; term++) {
        vkCmdPipelineBarrier(app.commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                             0, 1, &between, 0, NULL, 0, NULL);
        vkCmdPushConstants(app.commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, 12,
                           &(mix_parameters){buffers[0].address, term});
        vkCmdDispatch(app.commands, 1, 1, 1);
    }
    run_commands();
}

static void plain_copy(const application_buffer *to, const application_buffer *from)
{
    application_begin(&app);
    vkCmdCopyBuffer(app.commands, from->buffer, to->buffer, 1, &(VkBufferCopy){.size = COPY_BYTES});
    run_commands();
}

static void our_upload(void)
{
    check(ptx2spv_copy_to_device(device, addresses[0], host, COPY_BYTES));
    check(ptx2spv_wait(device));
}

static void plain_upload(void)
{
    memcpy(buffers[0].mapped ? buffers[0].mapped : staging.mapped, host, COPY_BYTES);
    if (!buffers[0].mapped)
        plain_copy(&buffers[0], &staging);
}

static void our_download(void)
{
    check(ptx2spv_copy_to_host(device, host, addresses[0], COPY_BYTES));
}

static void plain_download(void)
{
    if (!buffers[0].mapped)
        plain_copy(&staging, &buffers[0]);
    memcpy(host, buffers[0].mapped ? buffers[0].mapped : staging.mapped, COPY_BYTES);
}

static void our_copy_on_device(void)
{
    check(ptx2spv_copy_on_device(device, addresses[1], addresses[0], COPY_BYTES));
    check(ptx2spv_wait(device));
}

static void plain_copy_on_device(void)
{
    plain_copy(&buffers[1], &buffers[0]);
}

/* The best of interleaved rounds. A copy's ratio is of bandwidths. */
static void compare(const char *name, void (*ours)(void), void (*plain)(void), bool is_copy)
{
    double processor[2] = {INFINITY, INFINITY};
    double wall[2] = {INFINITY, INFINITY};
    for (unsigned run = 0; run < 2 * ROUNDS; run++) {
        double processor_start = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
        double wall_start = milliseconds(CLOCK_MONOTONIC);
        (run % 2 ? plain : ours)();
        wall[run % 2] = fmin(wall[run % 2], milliseconds(CLOCK_MONOTONIC) - wall_start);
        processor[run % 2] = fmin(processor[run % 2], milliseconds(CLOCK_PROCESS_CPUTIME_ID) - processor_start);
    }
    printf("%-34s %8.1f %8.1f %7.2f %8.1f %8.1f %7.2f\n", name, processor[0], processor[1],
           processor[is_copy] / processor[!is_copy], wall[0], wall[1], wall[is_copy] / wall[!is_copy]);
}

/* The baseline runs the same SPIR-V. */
static void create_pipeline(const ptx2spv_program *program)
{
    ptx2spv_options *options;
    ptx2spv_translation *translation;
    const void *spirv;
    size_t size;
    check(ptx2spv_options_create(context, &options));
    check(ptx2spv_options_set_device(options, device));
    check(ptx2spv_options_set_block(options, THREADS, 1, 1));
    check(ptx2spv_translate(program, 0, options, &translation));
    check(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_SPIRV, &spirv, &size));
    VkPipelineLayoutCreateInfo ranges = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .pushConstantRangeCount = 1,
                                         .pPushConstantRanges =
                                             &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 12}};
    require_vulkan(vkCreatePipelineLayout(app.device, &ranges, NULL, &layout));
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    VkShaderModuleCreateInfo module = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = spirv};
    require_vulkan(vkCreateShaderModule(app.device, &module, NULL, &info.stage.module));
    require_vulkan(vkCreateComputePipelines(app.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    ptx2spv_translation_destroy(translation);
    ptx2spv_options_destroy(options);
}

static void allocate_ours(void)
{
    for (size_t i = 0; i < 2; i++)
        check(ptx2spv_allocate(device, COPY_BYTES, &addresses[i]));
}

static void compare_launches(void)
{
    memset(host, 0, COPY_BYTES);
    our_upload();
    plain_upload();
    compare("10,000 launches (time)", our_launches, plain_launches, false);
    uint32_t words[THREADS];
    check(ptx2spv_copy_to_host(device, words, addresses[0], sizeof words));
    plain_download();
    require(words[0] && memcmp(words, host, sizeof words) == 0, "the two computed different results");
}

static void compare_with_vulkan(void)
{
    ptx2spv_program *program;
    ptx2spv_module *module;
    ptx2spv_vulkan_setup *setup;
    uint64_t is_integrated;
    check(ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, 0, &device));
    check(ptx2spv_device_get(device, PTX2SPV_PROPERTY_IS_INTEGRATED, &is_integrated));
    check(ptx2spv_program_create(context, &program));
    check(ptx2spv_program_add(program, "mix.ptx", ptx, sizeof ptx - 1));
    check(ptx2spv_module_load(device, program, NULL, &module));
    check(ptx2spv_module_find_kernel(module, "mix", &kernel));
    allocate_ours();

    VkDeviceCreateInfo info = application_start(&app, VK_API_VERSION_1_3);
    check(ptx2spv_vulkan_setup_create(context, vkGetInstanceProcAddr, app.instance, VK_API_VERSION_1_3, app.physical,
                                      &setup));
    check(ptx2spv_vulkan_setup_fill(setup, &info));
    application_create_device(&app, &info);
    create_pipeline(program);
    for (size_t i = 0; i < 2; i++)
        buffers[i] = application_create_buffer(&app, COPY_BYTES,
                                               is_integrated ? FAST_ON_HOST : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    staging = application_create_buffer(&app, COPY_BYTES, FAST_ON_HOST);
    host = malloc(COPY_BYTES);
    require(host, "out of memory");

    printf("%s\n%-34s %25s %25s\n%-34s %8s %8s %7s %8s %8s %7s\n", ptx2spv_device_name(device), "", "CPU ms",
           "elapsed ms", "", "ours", "Vulkan", "ratio", "ours", "Vulkan", "ratio");
    compare_launches();
    compare("64 MiB on the device (bandwidth)", our_copy_on_device, plain_copy_on_device, true);
    if (is_integrated) {
        compare("64 MiB up, mapped (bandwidth)", our_upload, plain_upload, true);
        compare("64 MiB down, mapped (bandwidth)", our_download, plain_download, true);
        /* An adopted device stages every copy, as one with its own memory does. */
        check(ptx2spv_vulkan_adopt(setup, &info, app.device, app.queue_info.queueFamilyIndex, app.queue, &device));
        allocate_ours();
        buffers[0].mapped = NULL;
    }
    compare("64 MiB up, staged (bandwidth)", our_upload, plain_upload, true);
    compare("64 MiB down, staged (bandwidth)", our_download, plain_download, true);
}

/* Prints the CPU milliseconds from PTX in memory to a kernel that is ready, and how many went to reading the PTX.
 * Lavapipe leaves most of its compiling to the first dispatch, so a kernel that takes a buffer and a count can be
 * launched too. */
static void time_loading(const char *path, const char *name, uint32_t threads, bool launches)
{
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot read the module");
    size_t size = (size_t)ftell(file);
    char *text = malloc(size);
    require(text && fseek(file, 0, SEEK_SET) == 0 && fread(text, 1, size, file) == size, "cannot read the module");
    fclose(file);
    check(ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, 0, &device));
    ptx2spv_program *program;
    ptx2spv_module *module;
    double start = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
    check(ptx2spv_program_create(context, &program));
    check(ptx2spv_program_use_cache(program, device));
    check(ptx2spv_program_add(program, path, text, size));
    double read = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
    check(ptx2spv_module_load(device, program, NULL, &module));
    check(ptx2spv_module_find_kernel(module, name, &kernel));
    const ptx2spv_shape shape = {{1, 1, 1}, {threads, 1, 1}};
    check(ptx2spv_kernel_prepare(kernel, &shape));
    if (launches) {
        check(ptx2spv_allocate(device, sizeof(uint32_t), addresses));
        check(ptx2spv_launch(kernel, &shape, (ptx2spv_argument[]){{addresses, 8}, {&(uint32_t){0}, 4}}, 2));
        check(ptx2spv_wait(device));
    }
    printf("%.1f %.1f\n", milliseconds(CLOCK_PROCESS_CPUTIME_ID) - start, read - start);
    ptx2spv_module_destroy(module);
    ptx2spv_program_destroy(program);
    ptx2spv_device_destroy(device);
    free(text);
}

int main(int argc, char **argv)
{
    context = ptx2spv_context_create();
    require(context && (argc == 1 || argc == 4 || argc == 5),
            "usage: runtime-benchmark [MODULE KERNEL BLOCK_THREADS [launch]]");
    if (argc == 1)
        compare_with_vulkan();
    else
        time_loading(argv[1], argv[2], (uint32_t)strtoul(argv[3], NULL, 10), argc == 5);
    return 0;
}
