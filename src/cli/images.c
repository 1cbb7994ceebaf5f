/* Turns PNG and NumPy files into textures and surfaces, and surfaces back into files. */
#include "cli/images.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_CHANNELS = 4,
    MAX_PNG_MESSAGE = 128
};

typedef enum image_option_kind {
    TEXTURE_FLAG,
    ADDRESS_MODE,
    GEOMETRY,
    READ_AS
} image_option_kind;

static const struct image_option {
    const char *name;
    image_option_kind kind;
    unsigned value;
} options[] = {
    {"linear", TEXTURE_FLAG, PTX2SPV_TEXTURE_LINEAR_FILTER},
    {"normalized", TEXTURE_FLAG, PTX2SPV_TEXTURE_NORMALIZED_COORDINATES},
    {"srgb", TEXTURE_FLAG, PTX2SPV_TEXTURE_SRGB},
    {"seamless", TEXTURE_FLAG, PTX2SPV_TEXTURE_SEAMLESS_CUBE},
    {"clamp", ADDRESS_MODE, PTX2SPV_ADDRESS_CLAMP},
    {"wrap", ADDRESS_MODE, PTX2SPV_ADDRESS_WRAP},
    {"mirror", ADDRESS_MODE, PTX2SPV_ADDRESS_MIRROR},
    {"border", ADDRESS_MODE, PTX2SPV_ADDRESS_BORDER},
    {"1d", GEOMETRY, GEOMETRY_LINE},
    {"2d", GEOMETRY, GEOMETRY_PLANE},
    {"3d", GEOMETRY, GEOMETRY_VOLUME},
    {"layered", GEOMETRY, GEOMETRY_LAYERS},
    {"cube", GEOMETRY, GEOMETRY_CUBE},
    {"integers", READ_AS, READ_INTEGERS},
    {"fractions", READ_AS, READ_FRACTIONS},
};

static const struct channel_row {
    char kind;
    unsigned bytes;
    ptx2spv_channel_type as_integers;
    ptx2spv_channel_type as_fractions;
} channel_types[] = {
    {'u', 1, PTX2SPV_CHANNEL_U8, PTX2SPV_CHANNEL_UNORM8},   {'i', 1, PTX2SPV_CHANNEL_S8, PTX2SPV_CHANNEL_SNORM8},
    {'u', 2, PTX2SPV_CHANNEL_U16, PTX2SPV_CHANNEL_UNORM16}, {'i', 2, PTX2SPV_CHANNEL_S16, PTX2SPV_CHANNEL_SNORM16},
    {'u', 4, PTX2SPV_CHANNEL_U32, PTX2SPV_CHANNEL_U32},     {'i', 4, PTX2SPV_CHANNEL_S32, PTX2SPV_CHANNEL_S32},
    {'f', 2, PTX2SPV_CHANNEL_F16, PTX2SPV_CHANNEL_F16},     {'f', 4, PTX2SPV_CHANNEL_F32, PTX2SPV_CHANNEL_F32},
};

static bool is_png_path(const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && strcasecmp(extension, ".png") == 0;
}

bool is_image_path(const char *path)
{
    return is_png_path(path) || is_npy_path(path);
}

static bool apply_option(const char *word, size_t length, image_argument *out)
{
    for (const struct image_option *option = options; option < options + COUNT_OF(options); option++) {
        if (strlen(option->name) != length || strncmp(option->name, word, length) != 0)
            continue;
        if (option->kind == TEXTURE_FLAG)
            out->texture_flags |= option->value;
        else if (option->kind == ADDRESS_MODE)
            out->address_mode = option->value;
        else if (option->kind == GEOMETRY)
            out->geometry = option->value;
        else
            out->read_as = option->value;
        return true;
    }
    return false;
}

exit_status parse_image_options(const char *whole, byte_buffer *text, image_argument *out)
{
    out->address_mode = PTX2SPV_ADDRESS_CLAMP;
    char *word = strrchr(text->bytes, ':');
    if (!word || strpbrk(word, ".["))
        return EXIT_OK;
    *word = '\0';
    do {
        size_t length = strcspn(++word, ",");
        if (!apply_option(word, length, out))
            return fail(EXIT_USAGE, "in the argument '%s', '%.*s' is no option of an image; see 'ptx2spv run --help'",
                        whole, (int)length, word);
        word += length;
    } while (*word);
    bool repeats = out->address_mode == PTX2SPV_ADDRESS_WRAP || out->address_mode == PTX2SPV_ADDRESS_MIRROR;
    if (repeats && !(out->texture_flags & PTX2SPV_TEXTURE_NORMALIZED_COORDINATES))
        return fail(EXIT_USAGE, "in the argument '%s', 'wrap' and 'mirror' need 'normalized', as they do in CUDA",
                    whole);
    return EXIT_OK;
}

typedef struct png_reading {
    byte_buffer file;
    size_t position;
    char *pixels;
    char message[MAX_PNG_MESSAGE];
} png_reading;

static void give_png_bytes(png_struct *png, png_byte *bytes, size_t size)
{
    png_reading *reading = png_get_io_ptr(png);
    if (size > reading->file.size - reading->position)
        png_error(png, "it is cut short");
    memcpy(bytes, reading->file.bytes + reading->position, size);
    reading->position += size;
}

static void stop_png(png_struct *png, const char *message)
{
    snprintf(((png_reading *)png_get_error_ptr(png))->message, MAX_PNG_MESSAGE, "%s", message);
    png_longjmp(png, 1);
}

static void ignore_png_warning(png_struct *png, const char *message)
{
    (void)png, (void)message;
}

/* A kernel must see the samples exactly as they are stored. libpng's simplified reader would apply the file's gamma, so
 * this uses the full one. */
static bool read_pixels(png_struct *png, png_info *info, png_reading *reading, array_type *array)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, reading, give_png_bytes);
    png_read_info(png, info);
    size_t width = png_get_image_width(png, info);
    size_t height = png_get_image_height(png, info);
    if (width > PTX2SPV_MAX_IMAGE_SIDE || height > PTX2SPV_MAX_IMAGE_SIDE) {
        snprintf(reading->message, MAX_PNG_MESSAGE, "a side has at most %d pixels", PTX2SPV_MAX_IMAGE_SIDE);
        return false;
    }
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT8_MAX, PNG_FILLER_AFTER);
    size_t passes = (size_t)png_set_interlace_handling(png);
    *array = (array_type){'u', 1, {{height, width, MAX_CHANNELS}, 3}};
    reading->pixels = resize(NULL, height * width, MAX_CHANNELS);
    for (size_t row = 0; row < passes * height; row++)
        png_read_row(png, (png_byte *)reading->pixels + row % height * width * MAX_CHANNELS, NULL);
    return true;
}

/* Replaces the file's bytes by its pixels, as 8-bit RGBA. */
static exit_status decode_png(argument *parsed)
{
    png_reading reading = {parsed->input, .message = "out of memory"};
    png_struct *png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reading, stop_png, ignore_png_warning);
    png_info *info = png_create_info_struct(png);
    bool is_read = info && read_pixels(png, info, &reading, &parsed->array);
    png_destroy_read_struct(&png, &info, NULL);
    free(parsed->input.bytes);
    parsed->size = parsed->array.shape.sizes[0] * parsed->array.shape.sizes[1] * MAX_CHANNELS;
    parsed->input = (byte_buffer){reading.pixels, parsed->size};
    return is_read ? EXIT_OK
                   : fail(EXIT_INPUT, "cannot use the image '%s': %s", parsed->input_path.bytes, reading.message);
}

/* Returns what is wrong with the array's type, or NULL. */
static const char *choose_channel_type(argument *parsed)
{
    image_argument *image = &parsed->image;
    bool has_png = is_png_path(parsed->input_path.bytes) || is_png_path(parsed->output_path.bytes);
    bool is_srgb = image->texture_flags & PTX2SPV_TEXTURE_SRGB;
    bool as_fractions = image->read_as ? image->read_as == READ_FRACTIONS : has_png || is_srgb;
    for (const struct channel_row *row = channel_types; row < channel_types + COUNT_OF(channel_types); row++) {
        if (row->kind == parsed->array.kind && row->bytes == parsed->array.element_bytes) {
            image->description.format.type = as_fractions ? row->as_fractions : row->as_integers;
            return is_srgb && image->description.format.type != PTX2SPV_CHANNEL_UNORM8
                       ? "'srgb' is for u8 that are read as fractions"
                       : NULL;
        }
    }
    return "a channel is an integer of 8, 16 or 32 bits, or a float of 16 or 32";
}

/* An array's axes are, in order, slices or layers, rows, columns, and channels. The last may be left out. Returns what
 * is wrong with the shape, or NULL. */
static const char *choose_geometry(const array_shape *shape, image_argument *image)
{
    if (!image->geometry) {
        bool is_plane = shape->count == 2 || (shape->count == 3 && shape->sizes[2] <= MAX_CHANNELS);
        image->geometry = is_plane ? GEOMETRY_PLANE : shape->count < 2 ? GEOMETRY_LINE : GEOMETRY_VOLUME;
    }
    unsigned axes = image->geometry < GEOMETRY_VOLUME ? image->geometry : GEOMETRY_VOLUME;
    if (shape->count != axes && shape->count != axes + 1)
        return "it has the wrong number of axes";
    uint32_t sizes[GEOMETRY_VOLUME + 1] = {0};
    for (unsigned i = 0; i < shape->count; i++) {
        if (!shape->sizes[i] || shape->sizes[i] > PTX2SPV_MAX_LINEAR_TEXELS)
            return "an axis is empty, or too long";
        sizes[i < axes ? axes - i : 0] = (uint32_t)shape->sizes[i];
    }
    ptx2spv_image_description *description = &image->description;
    description->format.channels = sizes[0] ? sizes[0] : 1;
    description->width = sizes[1];
    description->height = sizes[2];
    *(image->geometry == GEOMETRY_VOLUME ? &description->depth : &description->layers) = sizes[3];
    description->flags |= image->geometry == GEOMETRY_CUBE ? PTX2SPV_IMAGE_CUBE : 0;
    return ptx2spv_texel_bytes(description->format) ? NULL : "a texel has 1, 2 or 4 channels; give RGB an alpha";
}

exit_status load_image(argument *parsed)
{
    const char *path = parsed->input_path.size ? parsed->input_path.bytes : parsed->output_path.bytes;
    if (is_png_path(parsed->input_path.bytes)) {
        exit_status status = decode_png(parsed);
        if (status)
            return status;
    } else if (parsed->input_path.size) {
        parsed->array = npy_read_type(&parsed->input);
    }
    image_argument *image = &parsed->image;
    image->description.flags = parsed->output_path.size ? PTX2SPV_IMAGE_SURFACE : 0;
    const char *problem = choose_channel_type(parsed);
    if (!problem)
        problem = choose_geometry(&parsed->array.shape, image);
    if (problem)
        return fail(parsed->input_path.size ? EXIT_INPUT : EXIT_USAGE, "cannot make an image of '%s': %s", path,
                    problem);
    bool suits_png = image->geometry == GEOMETRY_PLANE && parsed->array.kind == 'u' && parsed->array.element_bytes == 1;
    if (is_png_path(parsed->output_path.bytes) && !suits_png)
        return fail(EXIT_USAGE, "'%s' can hold only a 2-D surface of u8; save others as .npy",
                    parsed->output_path.bytes);
    return EXIT_OK;
}

static ptx2spv_status copy_image(ptx2spv_device *device, const image_argument *image, void *host, bool to_image)
{
    const ptx2spv_image_description *whole = &image->description;
    const size_t size[] = {whole->width * ptx2spv_texel_bytes(whole->format), whole->height ? whole->height : 1,
                           whole->depth + whole->layers ? whole->depth + whole->layers : 1};
    const ptx2spv_place places[] = {{.host = host}, {image->created}};
    return ptx2spv_copy_box(device, &places[to_image], &places[!to_image], size);
}

/* A 1-D texture that is too long for an image is placed in linear memory, where tex1Dfetch() can read it. */
static ptx2spv_status create_texels(ptx2spv_device *device, argument *loaded, ptx2spv_texture_description *texture)
{
    image_argument *image = &loaded->image;
    char *texels = loaded->input.bytes + loaded->input.size - loaded->size;
    bool is_linear = image->geometry == GEOMETRY_LINE && image->description.width > PTX2SPV_MAX_IMAGE_SIDE &&
                     !loaded->output_path.size && !(image->texture_flags & PTX2SPV_TEXTURE_LINEAR_FILTER);
    ptx2spv_status status = is_linear ? ptx2spv_allocate(device, loaded->size, &texture->address)
                                      : ptx2spv_image_create(device, &image->description, &image->created);
    if (status)
        return status;
    texture->image = image->created;
    return is_linear ? ptx2spv_copy_to_device(device, texture->address, texels, loaded->size)
                     : copy_image(device, image, texels, true);
}

ptx2spv_status create_image(ptx2spv_device *device, argument *loaded)
{
    image_argument *image = &loaded->image;
    if (!loaded->input_path.size)
        loaded->input = (byte_buffer){memset(resize(NULL, loaded->size, 1), 0, loaded->size), loaded->size};
    ptx2spv_texture_description texture = {
        .width = image->description.width,
        .format = image->description.format,
        .flags = image->texture_flags,
        .address_modes = {image->address_mode, image->address_mode, image->address_mode},
    };
    ptx2spv_handle handle = 0;
    ptx2spv_status status = create_texels(device, loaded, &texture);
    if (!status)
        status = loaded->output_path.size ? ptx2spv_surface_create(image->created, 0, &handle)
                                          : ptx2spv_texture_create(device, &texture, &handle);
    memcpy(loaded->value.bytes, &handle, sizeof handle);
    return status;
}

exit_status save_surface(const invocation *call, const argument *surface, byte_buffer *file)
{
    static const png_uint_32 formats[] = {[1] = PNG_FORMAT_GRAY, [2] = PNG_FORMAT_GA, [4] = PNG_FORMAT_RGBA};
    char *texels = surface->input.bytes + surface->input.size - surface->size;
    exit_status status = report(call, copy_image(call->device, &surface->image, texels, false));
    if (status)
        return status;
    if (is_npy_path(surface->output_path.bytes)) {
        npy_write_header(file, surface->array.kind, surface->array.element_bytes, &surface->array.shape);
        append_bytes(file, texels, surface->size);
        return EXIT_OK;
    }
    const ptx2spv_image_description *whole = &surface->image.description;
    png_image png = {NULL, PNG_IMAGE_VERSION, whole->width, whole->height, formats[whole->format.channels]};
    file->size = PNG_IMAGE_PNG_SIZE_MAX(png);
    file->bytes = resize(NULL, file->size, 1);
    if (!png_image_write_to_memory(&png, file->bytes, &file->size, false, texels, 0, NULL))
        return fail(EXIT_INPUT, "cannot write '%s': %s", surface->output_path.bytes, png.message);
    return EXIT_OK;
}
