/* An application's own image as a surface and as a texture, in its own command buffer. */
#include "tests/runtime/application.h"
#include "tests/runtime/fixture.h"

#include <ptx2spv/vulkan.h>

static const char ptx[] = PTX_HEADER ".entry store(.param .surfref to) {\n"
                                     "    sust.p.2d.v4.b32.trap [to, {1, 0}], {0, 0f3F800000, 0, 0}; }\n"
                                     ".entry sample(.param .texref plain, .param .texref bordered, .param .b64 out) {\n"
                                     "    .reg .b64 to; .reg .f32 a, b; ld.param.b64 to, [out];\n"
                                     "    tex.2d.v4.f32.f32 {_, a, _, _}, [plain, {1.0, 0.0}];\n"
                                     "    tex.2d.v4.f32.f32 {_, b, _, _}, [bordered, {2.0, 0.5}];\n"
                                     "    st.global.v2.f32 [to], {a, b}; }\n";

static application app;

static void adopt_device(fixture *self)
{
    ptx2spv_vulkan_setup *setup;
    VkDeviceCreateInfo info = application_start(&app, VK_API_VERSION_1_2);
    assert_ok(self, ptx2spv_vulkan_setup_create(self->context, vkGetInstanceProcAddr, app.instance, VK_API_VERSION_1_2,
                                                app.physical, &setup));
    assert_ok(self, ptx2spv_vulkan_setup_fill(setup, &info));
    application_create_device(&app, &info);
    assert_ok(self, ptx2spv_vulkan_adopt(setup, &info, app.device, app.queue_info.queueFamilyIndex, app.queue,
                                         &self->device));
    ptx2spv_vulkan_setup_destroy(setup);
}

static VkDeviceMemory create_image(const VkImageCreateInfo *info, VkImage *image)
{
    require_vulkan(vkCreateImage(app.device, info, NULL, image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(app.device, *image, &needs);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                       (uint32_t)__builtin_ctz(needs.memoryTypeBits)};
    VkDeviceMemory memory;
    require_vulkan(vkAllocateMemory(app.device, &allocation, NULL, &memory));
    require_vulkan(vkBindImageMemory(app.device, *image, memory, 0));
    return memory;
}

static void record_frame(const fixture *self, VkImage own, ptx2spv_image *image, ptx2spv_address out)
{
    ptx2spv_handle surface;
    ptx2spv_handle plain;
    ptx2spv_handle bordered;
    const ptx2spv_texture_description with_border = {image, .flags = PTX2SPV_TEXTURE_LINEAR_FILTER,
                                                     .address_modes = {PTX2SPV_ADDRESS_BORDER},
                                                     .border.floats = {0, 0.5F}};
    assert_ok(self, ptx2spv_surface_create(image, 0, &surface));
    assert_ok(self, ptx2spv_texture_create(self->device, &(ptx2spv_texture_description){image}, &plain));
    assert_ok(self, ptx2spv_texture_create(self->device, &with_border, &bordered));
    application_begin(&app);
    VkImageMemoryBarrier transition = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                       .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = own,
                                       .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(app.commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0,
                         NULL, 0, NULL, 1, &transition);
    assert_ok(self, ptx2spv_vulkan_record(app.commands, kernel_named(self, "store"), &one_thread,
                                          (ptx2spv_argument[]){ARGUMENT(surface)}, 1));
    application_barrier(&app, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    assert_ok(self, ptx2spv_vulkan_record(app.commands, kernel_named(self, "sample"), &one_thread,
                                          (ptx2spv_argument[]){ARGUMENT(plain), ARGUMENT(bordered), ARGUMENT(out)}, 3));
    application_barrier(&app, VK_PIPELINE_STAGE_HOST_BIT);
    require_vulkan(vkEndCommandBuffer(app.commands));
}

/* What is only described differently is refused before the image is used. */
static void check_refusals(const fixture *self, VkImage own, VkImageCreateInfo info)
{
    ptx2spv_image *image;
    ptx2spv_handle handle;
    info.flags = 0;
    info.usage = VK_IMAGE_USAGE_STORAGE_BIT;
    assert_ok(self, ptx2spv_vulkan_adopt_image(self->device, own, &info, &image));
    assert_fails(self, ptx2spv_surface_create(image, 0, &handle), USAGE, "MUTABLE_FORMAT");
    assert_fails(self, ptx2spv_texture_create(self->device, &(ptx2spv_texture_description){image}, &handle), USAGE,
                 "TRANSFER_SRC");
    assert_fails(
        self,
        ptx2spv_copy_box(self->device, &(ptx2spv_place){image}, &(ptx2spv_place){.host = &handle}, (size_t[]){4, 1, 1}),
        USAGE, "TRANSFER_DST");
    info.format = VK_FORMAT_B8G8R8A8_UNORM;
    assert_fails(self, ptx2spv_vulkan_adopt_image(self->device, own, &info, &image), UNSUPPORTED, "RGBA");
}

static void stores_and_samples(void **state)
{
    fixture *self = *state;
    adopt_device(self);
    load_ptx(self, ptx);
    const VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    NULL,
                                    VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                                    VK_IMAGE_TYPE_2D,
                                    VK_FORMAT_R8G8B8A8_UNORM,
                                    {2, 1, 1},
                                    1,
                                    1,
                                    VK_SAMPLE_COUNT_1_BIT,
                                    .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                                             VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    VkImage own;
    VkDeviceMemory memory = create_image(&info, &own);
    application_buffer out = application_create_buffer(
        &app, 2 * sizeof(float), VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    ptx2spv_image *image;
    assert_ok(self, ptx2spv_vulkan_adopt_image(self->device, own, &info, &image));
    record_frame(self, own, image, out.address);
    application_run(&app);
    assert_memory_equal(out.mapped, ((float[]){1, 0.75F}), 2 * sizeof(float));
    check_refusals(self, own, info);
    ptx2spv_image_destroy(image);
    application_destroy_buffer(&app, &out);
    vkDestroyImage(app.device, own, NULL);
    vkFreeMemory(app.device, memory, NULL);
}

static int end(void **state)
{
    close_fixture(state);
    application_end(&app);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(stores_and_samples, open_context, end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
