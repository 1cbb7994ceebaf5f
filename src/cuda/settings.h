/* The values that libcuda's settings may have, which `ptx2spv exec` checks too before it starts a program. */
#ifndef CUDA_SETTINGS_H
#define CUDA_SETTINGS_H

#include <ctype.h>
#include <stdlib.h>

enum {
    MAX_BUFFER_BYTES = 1 << 30, /* For the heap, and for printf. */
    OLDEST_CAPABILITY = 20,
    NEWEST_CAPABILITY = 129
};

#define CAPABILITY_FORM "X.Y from 2.0 to 12.9"
#define LINK_SEPARATOR ":"

/* Gives 86 for "8.6", and 0 for text that is not of CAPABILITY_FORM. */
static inline unsigned parse_capability(const char *text)
{
    char *dot;
    unsigned long major = strtoul(text, &dot, 10);
    if (!isdigit((unsigned char)*text) || major > NEWEST_CAPABILITY / 10 || *dot != '.' ||
        !isdigit((unsigned char)dot[1]) || dot[2])
        return 0;
    unsigned capability = (unsigned)major * 10 + (unsigned)(dot[1] - '0');
    return capability >= OLDEST_CAPABILITY ? capability : 0;
}

#endif
