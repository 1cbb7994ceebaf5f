/* The hardware_* functions of the builtins, on the host. */
#ifndef TESTS_FLOATS_HARDWARE_H
#define TESTS_FLOATS_HARDWARE_H

#include "shaders/builtins/floats.h"

enum {
    LARGEST_HARDWARE_ERROR = 3 /* Vulkan allows 2.5 units in the last place. */
};

/* How many units in the last place they are off by. */
extern int hardware_error;
extern bool hardware_fuses;

#endif
