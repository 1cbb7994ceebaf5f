/* A kernel's arguments as the command line spells them. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/npy.h"

/* A line, a plane and a volume are also their number of axes. */
typedef enum image_geometry {
    GEOMETRY_OF_SHAPE,
    GEOMETRY_LINE,
    GEOMETRY_PLANE,
    GEOMETRY_VOLUME,
    GEOMETRY_LAYERS,
    GEOMETRY_CUBE
} image_geometry;

typedef enum channel_reading {
    READ_BY_FILE,
    READ_INTEGERS,
    READ_FRACTIONS
} channel_reading;

typedef struct image_argument {
    image_geometry geometry;
    channel_reading read_as;
    uint32_t texture_flags;
    ptx2spv_address_mode address_mode;
    ptx2spv_image_description description;
    ptx2spv_image *created; /* The device's to destroy. */
} image_argument;

/* A zeroed argument is empty. */
typedef struct argument {
    byte_buffer value; /* What the kernel gets. A buffer's is room for its address. */
    bool is_buffer;
    bool is_image; /* A surface if it has an output, and otherwise a texture. */
    image_argument image;
    array_type array;
    uint64_t size;
    byte_buffer input_path; /* Empty for a buffer that starts zeroed. */
    byte_buffer input;      /* The whole file. The buffer's bytes end it. */
    byte_buffer output_path;
    byte_buffer output_header; /* What comes before the buffer's bytes in that file. */
} argument;

/* Reads no file. */
exit_status parse_argument(const char *text, argument *out);

/* Reads the argument's file, if it has one. */
exit_status load_argument(argument *parsed);

void free_argument(argument *parsed);

#endif
