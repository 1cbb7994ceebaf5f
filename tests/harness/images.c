#include "images.h"

#include "launch.h"
#include "support/bits.h"

#include <string.h>

static const char *const channel_names[] = {"u8",  "u16", "u32",    "s8",      "s16",    "s32",
                                            "f16", "f32", "unorm8", "unorm16", "snorm8", "snorm16"};
static const char *const address_names[] = {"wrap", "clamp", "mirror", "border"};
static const char *const flag_names[] = {"normalized", "read-normalized", "linear", "linear-levels",
                                         "srgb",       "seamless"};
static const char *const image_flag_names[] = {"cube", "surface", "in-memory"};

static bool find(const char *word, const char *const *names, unsigned count, unsigned *index)
{
    for (*index = 0; *index < count; ++*index) {
        if (strcmp(names[*index], word) == 0)
            return true;
    }
    return false;
}

static ptx2spv_texel_format read_format(reader *in)
{
    char *word = reader_word(in);
    char *channels = strchr(word, 'x');
    unsigned type;
    if (channels)
        *channels++ = '\0';
    if (!channels || !find(word, channel_names, COUNT_OF(channel_names), &type))
        reader_fail(in, "expected a format, such as u8x4");
    return (ptx2spv_texel_format){type, (uint32_t)(*channels - '0')};
}

static void read_option(reader *in, test_image *image)
{
    const char *word = reader_word(in);
    unsigned index;
    if (find(word, flag_names, COUNT_OF(flag_names), &index))
        image->texture.flags |= 1U << index;
    else if (find(word, image_flag_names, COUNT_OF(image_flag_names), &index))
        image->description.flags |= 1U << index;
    else if (find(word, address_names, COUNT_OF(address_names), &index))
        image->texture.address_modes[0] = image->texture.address_modes[1] = image->texture.address_modes[2] = index;
    else if (strcmp(word, "linear-memory") == 0)
        image->is_linear_memory = true;
    else
        reader_fail(in, "'%s' is no option of an image", word);
}

test_image *read_image(reader *in, bool is_surface)
{
    test_image *image = arena_new(in->memory, test_image);
    ptx2spv_image_description *whole = &image->description;
    *whole = (ptx2spv_image_description){read_format(in), .flags = is_surface ? PTX2SPV_IMAGE_SURFACE : 0};
    whole->width = (uint32_t)reader_count(in);
    whole->height = reader_accept(in, ",") ? (uint32_t)reader_count(in) : 0;
    whole->depth = reader_accept(in, ",") ? (uint32_t)reader_count(in) : 0;
    while (!reader_accept(in, ")")) {
        if (reader_accept(in, "layers="))
            whole->layers = (uint32_t)reader_count(in);
        else if (reader_accept(in, "levels="))
            whole->levels = (uint32_t)reader_count(in);
        else
            read_option(in, image);
    }
    image->texture.max_level = (float)whole->levels;
    return image;
}

/* Gives the level's bytes. */
static size_t measure_level(const ptx2spv_image_description *whole, uint32_t level, size_t size[3])
{
    size[0] = max_u64(whole->width >> level, 1) * ptx2spv_texel_bytes(whole->format);
    size[1] = max_u64(whole->height >> level, 1);
    size[2] = max_u64((whole->depth >> level) + whole->layers, 1);
    return size[0] * size[1] * size[2];
}

size_t image_bytes(const test_image *image)
{
    size_t bytes = 0;
    size_t size[3];
    for (uint32_t level = 0; level < max_u64(image->description.levels, 1); level++)
        bytes += measure_level(&image->description, level, size);
    return bytes;
}

static ptx2spv_status copy_levels(ptx2spv_device *device, const test_image *image, uint8_t *bytes, bool to_image)
{
    for (uint32_t level = 0; level < max_u64(image->description.levels, 1); level++) {
        const ptx2spv_place places[] = {{.host = bytes}, {image->created, level, .address = image->texture.address}};
        size_t size[3];
        bytes += measure_level(&image->description, level, size);
        TRY(ptx2spv_copy_box(device, &places[to_image], &places[!to_image], size));
    }
    return PTX2SPV_OK;
}

ptx2spv_status create_test_image(ptx2spv_device *device, buffer *block)
{
    test_image *image = block->image;
    ptx2spv_texture_description *texture = &image->texture;
    texture->format = image->description.format;
    texture->width = image->description.width;
    texture->height = image->description.height;
    if (image->is_linear_memory)
        TRY(ptx2spv_allocate(device, image_bytes(image), &texture->address));
    else
        TRY(ptx2spv_image_create(device, &image->description, &image->created));
    texture->image = image->created;
    TRY(copy_levels(device, image, block->initial.bytes.items, true));
    if (image->description.flags & PTX2SPV_IMAGE_SURFACE)
        return ptx2spv_surface_create(image->created, 0, &block->address);
    return ptx2spv_texture_create(device, texture, &block->address);
}

ptx2spv_status read_test_image(ptx2spv_device *device, const buffer *block, uint8_t *bytes)
{
    return copy_levels(device, block->image, bytes, false);
}

void destroy_test_image(ptx2spv_device *device, buffer *block)
{
    ptx2spv_handle_destroy(device, block->address);
    ptx2spv_image_destroy(block->image->created);
    ptx2spv_free(device, block->image->texture.address);
    block->image->created = NULL;
    block->image->texture.address = 0;
}
