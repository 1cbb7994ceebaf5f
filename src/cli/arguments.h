/* A kernel's arguments as the command line spells them. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/npy.h"

/* The values of GEOMETRY_LINE, GEOMETRY_PLANE and GEOMETRY_VOLUME are also their numbers of axes. */
typedef enum image_geometry {
    GEOMETRY_FROM_SHAPE,
    GEOMETRY_LINE,
    GEOMETRY_PLANE,
    GEOMETRY_VOLUME,
    GEOMETRY_LAYERS,
    GEOMETRY_CUBE
} image_geometry;

typedef enum channel_reading {
    READ_BY_FILE_TYPE,
    READ_INTEGERS,
    READ_FRACTIONS
} channel_reading;

typedef struct image_argument {
    image_geometry geometry;
    channel_reading read_as;
    uint32_t texture_flags;
    ptx2spv_address_mode address_mode;
    ptx2spv_image_description description;
    ptx2spv_image *created; /* It is destroyed with the device. */
} image_argument;

/* A zeroed argument is empty. */
typedef struct argument {
    byte_buffer value; /* The bytes that the kernel gets. For a buffer, its address goes here. */
    bool is_buffer;    /* This is true of an image too. */
    bool is_image;     /* A surface if it has an output, and otherwise a texture. */
    image_argument image;
    array_type array;
    uint64_t size;          /* Of the buffer, in bytes. */
    byte_buffer input_path; /* Empty for a buffer that starts zeroed. */
    byte_buffer input;      /* The whole file, whose last `size` bytes are the buffer's. */
    byte_buffer output_path;
    byte_buffer output_header; /* The .npy header that precedes the buffer in the output file. */
} argument;

/* Parses the text only. No file is read until load_argument(). */
exit_status parse_argument(const char *text, argument *out);

/* Reads the argument's file, if it has one. */
exit_status load_argument(argument *parsed);

void free_argument(argument *parsed);

#endif
