/* Textures and surfaces as arguments, from and to PNG and NumPy files. */
#ifndef CLI_IMAGES_H
#define CLI_IMAGES_H

#include "cli/arguments.h"

bool is_image_path(const char *path);

/* Parses a trailing ":OPTION,..." and cuts it off `text`. `whole` is the entire argument, for messages. */
exit_status parse_image_options(const char *whole, byte_buffer *text, image_argument *out);

/* Decodes the argument's file, if it has one, and works out the image's description. */
exit_status load_image(argument *parsed);

/* Creates the texture or surface, and stores its handle as the argument's value. */
ptx2spv_status create_image(ptx2spv_device *device, argument *loaded);

/* Fills `file` with the surface, in the format that the argument's path names. */
exit_status save_surface(const invocation *call, const argument *surface, byte_buffer *file);

#endif
