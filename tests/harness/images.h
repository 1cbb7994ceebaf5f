/* The texture(...) and surface(...) arguments of kernel tests. Each is kept as a `buffer`, whose `address` holds the
 * handle that the kernel gets. */
#ifndef HARNESS_IMAGES_H
#define HARNESS_IMAGES_H

#include "values.h"

#include <ptx2spv/textures.h>

typedef struct test_image {
    ptx2spv_image_description description;
    ptx2spv_texture_description texture;
    bool is_linear_memory;
    /* While the test is being played. */
    ptx2spv_image *created;
} test_image;

/* Reads up to and including the closing bracket of "texture(" or "surface(". */
test_image *read_image(reader *in, bool is_surface);

/* The bytes of all its levels, one after another. */
size_t image_bytes(const test_image *image);

ptx2spv_status create_test_image(ptx2spv_device *device, buffer *block);
ptx2spv_status read_test_image(ptx2spv_device *device, const buffer *block, uint8_t *bytes);
void destroy_test_image(ptx2spv_device *device, buffer *block);

#endif
