/* usage: image-pipeline OUTPUT.png
 * Paints a small sunset in floats, has tone_map.cu enlarge it through a texture into a surface, and saves that. */
#include "tone_map.h"

#include <math.h>
#include <png.h>
#include <ptx2spv/ptx2spv.h>
#include <stdio.h>

enum {
    SCENE_WIDTH = 160,
    SCENE_HEIGHT = 90,
    WIDTH = 4 * SCENE_WIDTH,
    HEIGHT = 4 * SCENE_HEIGHT,
    BLOCK = 8
};

static float scene[SCENE_HEIGHT][SCENE_WIDTH][4];
static uint8_t picture[HEIGHT][WIDTH][4];

/* The sun is thousands of times brighter than the hills, and the sea mirrors both. */
static void paint(float x, float y, float colour[4])
{
    const float horizon = 58;
    const float sun[] = {1, 0.42F, 0.1F};
    const float sky[] = {0.04F, 0.08F, 0.3F};
    int is_sea = y > horizon;
    float height = fabsf(horizon - y);
    x += is_sea ? 0.2F * height * sinf(1.7F * y) : 0;
    float distance = hypotf(x - 104, height - 20);
    float glow = distance < 7 ? 60 : 90 / (distance * distance) + 1.2F * expf(-height / 10);
    int is_hill = height < (70 - x) / 4 + 3 * sinf(x / 7);
    for (int channel = 0; channel < 3; channel++)
        colour[channel] = (is_hill ? 0.05F * sky[channel] : sky[channel] + glow * sun[channel]) * (is_sea ? 0.3F : 1);
    colour[3] = 1;
}

/* Destroying the device destroys the images, the texture and the surface. */
static int develop(ptx2spv_device *device, ptx2spv_module **module)
{
    const ptx2spv_image_description floats = {{PTX2SPV_CHANNEL_F32, 4}, SCENE_WIDTH, SCENE_HEIGHT};
    const ptx2spv_image_description bytes = {{PTX2SPV_CHANNEL_U8, 4}, WIDTH, HEIGHT, .flags = PTX2SPV_IMAGE_SURFACE};
    ptx2spv_texture_description sampled = {
        .flags = PTX2SPV_TEXTURE_NORMALIZED_COORDINATES | PTX2SPV_TEXTURE_LINEAR_FILTER,
        .address_modes = {PTX2SPV_ADDRESS_CLAMP, PTX2SPV_ADDRESS_CLAMP},
    };
    ptx2spv_image *target;
    ptx2spv_handle texture;
    ptx2spv_handle surface;
    ptx2spv_kernel *kernel;
    const ptx2spv_shape shape = {{WIDTH / BLOCK, HEIGHT / BLOCK, 1}, {BLOCK, BLOCK, 1}};
    const ptx2spv_argument arguments[] = {{&texture, sizeof texture},
                                          {&surface, sizeof surface},
                                          {&(int){WIDTH}, sizeof(int)},
                                          {&(int){HEIGHT}, sizeof(int)},
                                          {&(float){0.8F}, sizeof(float)}};
    return ptx2spv_image_create(device, &floats, &sampled.image) || ptx2spv_image_create(device, &bytes, &target) ||
           ptx2spv_copy_box(device, &(ptx2spv_place){sampled.image}, &(ptx2spv_place){.host = scene},
                            (size_t[]){sizeof scene[0], SCENE_HEIGHT, 1}) ||
           ptx2spv_texture_create(device, &sampled, &texture) || ptx2spv_surface_create(target, 0, &surface) ||
           ptx2spv_module_load_spirv(device, tone_map_spirv, sizeof tone_map_spirv, tone_map_reflection, module) ||
           ptx2spv_module_find_kernel(*module, NULL, &kernel) || ptx2spv_launch(kernel, &shape, arguments, 5) ||
           ptx2spv_copy_box(device, &(ptx2spv_place){.host = picture}, &(ptx2spv_place){target},
                            (size_t[]){sizeof picture[0], HEIGHT, 1});
}

int main(int count, char **arguments)
{
    if (count != 2) {
        fputs("usage: image-pipeline OUTPUT.png\n", stderr);
        return 2;
    }
    for (int y = 0; y < SCENE_HEIGHT; y++) {
        for (int x = 0; x < SCENE_WIDTH; x++)
            paint((float)x, (float)y, scene[y][x]);
    }
    ptx2spv_context *context = ptx2spv_context_create();
    if (!context)
        return 1;
    ptx2spv_device *device = NULL;
    ptx2spv_module *module = NULL;
    int failed = ptx2spv_device_open(context, PTX2SPV_BACKEND_VULKAN, 0, &device) || develop(device, &module);
    if (failed)
        fputs(ptx2spv_context_error(context), stderr);
    ptx2spv_module_destroy(module);
    ptx2spv_device_destroy(device);
    ptx2spv_context_destroy(context);
    if (failed)
        return 1;

    png_image png = {NULL, PNG_IMAGE_VERSION, WIDTH, HEIGHT, PNG_FORMAT_RGBA};
    if (!png_image_write_to_file(&png, arguments[1], 0, picture, 0, NULL)) {
        fprintf(stderr, "cannot write %s: %s\n", arguments[1], png.message);
        return 1;
    }
    const uint8_t *sun = picture[152][416];
    const uint8_t *hill = picture[220][20];
    printf("the sun is %d,%d,%d and the hill %d,%d,%d\n", sun[0], sun[1], sun[2], hill[0], hill[1], hill[2]);
    return 0;
}
