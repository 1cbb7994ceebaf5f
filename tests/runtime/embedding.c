/* An application's own device, buffers and command buffers. */
#include "application.h"
#include "fixture.h"

#include <ptx2spv/vulkan.h>

#define STRUCTURE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name
#define VISIBLE (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

static application app;
static ptx2spv_vulkan_setup *setup;

static VkDeviceCreateInfo start(const fixture *self, uint32_t version)
{
    VkDeviceCreateInfo info = application_start(&app, version);
    assert_ok(self, ptx2spv_vulkan_setup_create(self->context, vkGetInstanceProcAddr, app.instance, version,
                                                app.physical, &setup));
    return info;
}

static ptx2spv_status adopt(fixture *self, const VkDeviceCreateInfo *info, uint32_t family)
{
    return ptx2spv_vulkan_adopt(setup, info, app.device, family, app.queue, &self->device);
}

static void fill_and_adopt(fixture *self, VkDeviceCreateInfo *info)
{
    assert_ok(self, ptx2spv_vulkan_setup_fill(setup, info));
    application_create_device(&app, info);
    assert_ok(self, adopt(self, info, app.queue_info.queueFamilyIndex));
}

static int end(void **state)
{
    ptx2spv_vulkan_setup_destroy(setup);
    close_fixture(state);
    application_end(&app);
    return 0;
}

static bool lists(const char *(*name_at)(const ptx2spv_vulkan_setup *, size_t), const char *name)
{
    for (size_t i = 0; name_at(setup, i); i++) {
        if (strcmp(name_at(setup, i), name) == 0)
            return true;
    }
    return false;
}

/* A flag that was set in the wrong place, or is looked for there, makes the two differ. */
static void check_as_capable_as_our_own(const fixture *self)
{
    ptx2spv_device *own;
    const char *descriptions[2];
    assert_ok(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_VULKAN, 0, &own));
    assert_ok(self, ptx2spv_device_describe(own, &descriptions[0]));
    assert_ok(self, ptx2spv_device_describe(self->device, &descriptions[1]));
    /* We choose addresses only on a device of our own, so the line about memory may differ. */
    const char *lines[] = {strstr(descriptions[0], "  memory:"), strstr(descriptions[1], "  memory:")};
    assert_memory_equal(descriptions[0], descriptions[1], (size_t)(lines[0] - descriptions[0]));
    assert_string_equal(strchr(lines[0], '\n'), strchr(lines[1], '\n'));
    ptx2spv_device_destroy(own);
}

static void a_chain_of_the_versions_structures_is_filled(void **state)
{
    fixture *self = *state;
    VkDeviceCreateInfo info = start(self, VK_API_VERSION_1_3);
    VkPhysicalDeviceVulkan13Features v13 = {STRUCTURE(VULKAN_1_3_FEATURES), .synchronization2 = VK_TRUE};
    VkPhysicalDeviceVulkan12Features v12 = {STRUCTURE(VULKAN_1_2_FEATURES), &v13, .hostQueryReset = VK_TRUE};
    VkPhysicalDeviceVulkan11Features v11 = {STRUCTURE(VULKAN_1_1_FEATURES), &v12};
    VkPhysicalDeviceFeatures2 v10 = {STRUCTURE(FEATURES_2), &v11};
    info.pNext = &v10;
    fill_and_adopt(self, &info);
    assert_true(v10.features.shaderInt64 && v11.storageBuffer16BitAccess && v12.bufferDeviceAddress && v12.shaderInt8 &&
                v12.timelineSemaphore && v13.computeFullSubgroups && v13.maintenance4);
    VkPhysicalDeviceVulkan12Features offered = {STRUCTURE(VULKAN_1_2_FEATURES)};
    vkGetPhysicalDeviceFeatures2(app.physical, &(VkPhysicalDeviceFeatures2){STRUCTURE(FEATURES_2), &offered});
    assert_int_equal(v12.runtimeDescriptorArray, offered.runtimeDescriptorArray);
    assert_true(v12.hostQueryReset && v13.synchronization2);
    assert_false(v10.features.robustBufferAccess || v12.bufferDeviceAddressCaptureReplay || v13.dynamicRendering);
    check_as_capable_as_our_own(self);
}

static void a_chain_of_the_extensions_structures_is_filled(void **state)
{
    fixture *self = *state;
    VkDeviceCreateInfo info = start(self, VK_API_VERSION_1_3);
    assert_true(lists(ptx2spv_vulkan_setup_feature, "bufferDeviceAddress"));
    assert_true(lists(ptx2spv_vulkan_setup_extension, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME));
    static const VkPhysicalDeviceFeatures core = {.robustBufferAccess = VK_TRUE};
    static const char *const extensions[] = {VK_KHR_MAINTENANCE_1_EXTENSION_NAME,
                                             VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};
    VkPhysicalDeviceShaderFloat16Int8Features narrow = {STRUCTURE(SHADER_FLOAT16_INT8_FEATURES)};
    VkPhysicalDeviceHostQueryResetFeatures foreign = {STRUCTURE(HOST_QUERY_RESET_FEATURES), &narrow, VK_TRUE};
    info.pNext = &foreign;
    info.pEnabledFeatures = &core;
    info.enabledExtensionCount = 2;
    info.ppEnabledExtensionNames = extensions;
    fill_and_adopt(self, &info);
    assert_true(narrow.shaderInt8);
    const VkPhysicalDeviceFeatures2 *link = info.pNext;
    while (link->sType != STRUCTURE(FEATURES_2))
        link = link->pNext;
    assert_true(link->features.robustBufferAccess && link->features.shaderInt64);
    assert_string_equal(info.ppEnabledExtensionNames[0], extensions[0]);
    for (uint32_t i = 2; i < info.enabledExtensionCount; i++)
        assert_string_not_equal(info.ppEnabledExtensionNames[i], extensions[1]);
    check_as_capable_as_our_own(self);
}

static void what_the_application_left_out_is_named(void **state)
{
    fixture *self = *state;
    VkDeviceCreateInfo info = start(self, VK_API_VERSION_1_2);
    ptx2spv_vulkan_setup *old;
    assert_fails(self,
                 ptx2spv_vulkan_setup_create(self->context, vkGetInstanceProcAddr, app.instance, VK_API_VERSION_1_1,
                                             app.physical, &old),
                 MISSING_FEATURE, "Vulkan 1.2");
    VkPhysicalDeviceVulkan12Features v12 = {STRUCTURE(VULKAN_1_2_FEATURES), .timelineSemaphore = VK_TRUE,
                                            .bufferDeviceAddress = VK_TRUE, .vulkanMemoryModel = VK_TRUE};
    info.pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = VK_TRUE};
    VkDeviceCreateInfo bare = info;
    info.pNext = &v12;
    application_create_device(&app, &info);
    uint32_t family = app.queue_info.queueFamilyIndex;
    assert_fails(self, adopt(self, &bare, family), MISSING_FEATURE, "was created without bufferDeviceAddress");
    assert_fails(self, adopt(self, &info, 99), USAGE, "queue family 99");
    assert_ok(self, adopt(self, &info, family));
    load_ptx(self, PTX_HEADER ".visible .entry wide(.param .u64 p) { .reg .b64 %a; ld.param.u64 %a, [p];\n"
                              "  red.global.add.u64 [%a], 7; }\n"
                              ".visible .entry plain(.param .u64 p) { .reg .b64 %a; ld.param.u64 %a, [p];\n"
                              "  red.global.add.u32 [%a], 7; }\n");
    assert_fails(self, ptx2spv_kernel_prepare(kernel_named(self, "wide"), &one_thread), MISSING_FEATURE,
                 "shaderBufferInt64Atomics");
    assert_non_null(strstr(ptx2spv_context_error(self->context), "as the application created it"));
    ptx2spv_address word = zeroed_buffer(self, 4);
    assert_ok(self, ptx2spv_launch(kernel_named(self, "plain"), &one_thread, &(ptx2spv_argument)ARGUMENT(word), 1));
    assert_int_equal(word_at(self, word), 7);
}

/* It needs a variable, printf, the heap, floats, and a buffer each for its parameters and its shared memory. */
static const char demanding_ptx[] = PTX_HEADER
    ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);\n"
    ".extern .func (.param .b64 block) malloc(.param .b64 size);\n"
    ".global .b8 greeting[4] = {104, 105, 10, 0};\n"
    ".visible .entry demanding(.param .u64 word, .param .align 4 .b8 large[5000]) {\n"
    "  .shared .align 4 .b8 tile[40000]; .reg .pred %p; .reg .b32 %r, %term; .reg .b64 %at, %a; .reg .f32 %f;\n"
    "  .param .b64 first, second, block; .param .b32 count; cvta.global.u64 %a, greeting;\n"
    "  st.param.b64 [first], %a; st.param.b64 [second], 0; call (count), vprintf, (first, second);\n"
    "  st.param.b64 [first], 4; call (block), malloc, (first); ld.param.b64 %a, [block];\n"
    "  ld.param.f32 %f, [large+4996]; fma.rn.f32 %f, %f, %f, %f; cvt.rzi.u32.f32 %term, %f;\n"
    "  st.volatile.u32 [%a], %term; ld.volatile.u32 %term, [%a];\n"
    "  st.volatile.shared.u32 [tile+39996], %term; ld.volatile.shared.u32 %term, [tile+39996];\n"
    "  ld.param.u64 %at, [word]; ld.global.u32 %r, [%at]; mad.lo.u32 %r, %r, 3, %term; st.global.u32 [%at], %r;\n"
    "  setp.gt.u32 %p, %r, 1000; @%p trap; ret; }\n";

static void recorded_launches_use_no_queue_and_run_again(void **state)
{
    fixture *self = *state;
    VkDeviceCreateInfo info = start(self, VK_API_VERSION_1_2);
    fill_and_adopt(self, &info);
    load_ptx(self, demanding_ptx);
    application_buffer buffer = application_create_buffer(&app, 4, VISIBLE);
    uint32_t *word = memset(buffer.mapped, 0, 4);
    const strict_controls *driver = find_strict_controls();
    uint32_t queue_uses = driver ? driver->submissions + driver->waits : 0;
    application_begin(&app);
    static struct {
        uint64_t word;
        float large[1250];
    } packed;
    packed.word = buffer.address;
    packed.large[1249] = 1;
    assert_ok(self, ptx2spv_vulkan_record(app.commands, kernel_named(self, NULL), &one_thread,
                                          (ptx2spv_argument[]){ARGUMENT(packed.word), ARGUMENT(packed.large)}, 2));
    packed.large[1249] = 2;
    ptx2spv_launch_description launch = {sizeof launch, PTX2SPV_LAUNCH_PACKED, one_thread,
                                         (ptx2spv_argument[]){ARGUMENT(packed)}, 1};
    assert_ok(self, ptx2spv_vulkan_record_described(app.commands, kernel_named(self, NULL), &launch));
    application_barrier(&app, VK_PIPELINE_STAGE_HOST_BIT);
    require_vulkan(vkEndCommandBuffer(app.commands));
    assert_int_equal(driver ? driver->submissions + driver->waits : 0, queue_uses);
    for (uint32_t run = 1, expected = 0; run <= 4; run++) {
        assert_int_equal(*word, expected);
        self->printed[0] = '\0';
        application_run(&app);
        expected = mixed(mixed(expected, 2), 6);
        if (expected > 1000)
            assert_fails(self, ptx2spv_wait(self->device), KERNEL, "test.ptx:16");
        assert_ok(self, ptx2spv_wait(self->device));
        assert_string_equal(self->printed, "hi\nhi\n");
    }
    application_destroy_buffer(&app, &buffer);
}

/* Each launch must find its workspace zeroed, and leaves it otherwise. */
static void a_cooperative_launch_can_be_recorded(void **state)
{
    fixture *self = *state;
    VkDeviceCreateInfo info = start(self, VK_API_VERSION_1_2);
    fill_and_adopt(self, &info);
    load_ptx(self, PTX_HEADER ".entry arrive(.param .u64 sum) {\n"
                              "    .reg .u32 high, low, before;\n"
                              "    .reg .b64 address;\n"
                              "    mov.u32 high, %envreg1;\n"
                              "    mov.u32 low, %envreg2;\n"
                              "    mov.b64 address, {low, high};\n"
                              "    atom.add.u32 before, [address + 4], 100;\n"
                              "    add.u32 before, before, 1;\n"
                              "    ld.param.u64 address, [sum];\n"
                              "    red.add.u32 [address], before;\n"
                              "}\n");
    application_buffer buffer = application_create_buffer(&app, 4, VISIBLE);
    const uint32_t *sum = memset(buffer.mapped, 0, 4);
    ptx2spv_launch_description launch = {sizeof launch, PTX2SPV_LAUNCH_COOPERATIVE, one_thread,
                                         (ptx2spv_argument[]){ARGUMENT(buffer.address)}, 1};
    application_begin(&app);
    for (unsigned i = 0; i < 2; i++)
        assert_ok(self, ptx2spv_vulkan_record_described(app.commands, kernel_named(self, NULL), &launch));
    application_barrier(&app, VK_PIPELINE_STAGE_HOST_BIT);
    require_vulkan(vkEndCommandBuffer(app.commands));
    application_run(&app);
    application_run(&app);
    assert_int_equal(*sum, 4);
    application_destroy_buffer(&app, &buffer);
}

static void copies_reach_an_adopted_buffer(void **state)
{
    fixture *self = *state;
    VkDeviceCreateInfo info = start(self, VK_API_VERSION_1_2);
    fill_and_adopt(self, &info);
    application_buffer buffer = application_create_buffer(&app, 16, VISIBLE);
    memset(buffer.mapped, '.', 16);
    ptx2spv_address address;
    ptx2spv_address refused;
    assert_ok(self, ptx2spv_vulkan_adopt_buffer(self->device, buffer.buffer, 4, 8, &address));
    assert_int_equal(address, buffer.address + 4);
    assert_int_equal(ptx2spv_find_address(self->device, address, NULL), PTX2SPV_MEMORY_ADOPTED);
    assert_fails(self, ptx2spv_vulkan_adopt_buffer(self->device, buffer.buffer, 0, 5, &refused), USAGE, "already");
    assert_fails(self, ptx2spv_vulkan_adopt_buffer(self->device, buffer.buffer, 0, VK_WHOLE_SIZE, &refused), USAGE,
                 "real size");
    assert_ok(self, ptx2spv_fill(self->device, address, '-', 7));
    assert_ok(self, ptx2spv_copy_to_device(self->device, address + 2, "abc", 3));
    assert_ok(self, ptx2spv_free(self->device, address));
    assert_memory_equal(buffer.mapped, "....--abc--.....", 16);

    ptx2spv_device *own;
    assert_ok(self, ptx2spv_device_open(self->context, PTX2SPV_BACKEND_INTERPRETER, 0, &own));
    assert_fails(self, ptx2spv_vulkan_adopt_buffer(own, buffer.buffer, 0, 4, &refused), USAGE, "ptx2spv_vulkan_adopt");
    ptx2spv_device_destroy(own);
    application_destroy_buffer(&app, &buffer);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_context, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_chain_of_the_versions_structures_is_filled), TEST(a_chain_of_the_extensions_structures_is_filled),
        TEST(what_the_application_left_out_is_named),       TEST(recorded_launches_use_no_queue_and_run_again),
        TEST(a_cooperative_launch_can_be_recorded),         TEST(copies_reach_an_adopted_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
