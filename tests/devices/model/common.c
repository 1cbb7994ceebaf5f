#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LINE_CAPACITY = 2048
};

static void write_line(const char *format, va_list arguments)
{
    char line[LINE_CAPACITY];
    vsnprintf(line, sizeof line, format, arguments);
    fprintf(stderr, DRIVER_NAME ": %s\n", line);
}

void report(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        give_up("out of memory");
    return memory;
}

void *allocate(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *duplicate(const void *bytes, size_t size)
{
    return size ? memcpy(allocate(size), bytes, size) : NULL;
}

/* An array's capacity is the power of two that its count needs. */
void *grow(void *items, size_t count, size_t item_size)
{
    if (!count || is_power_of_two(count))
        items = checked(realloc(items, (count ? 2 * count : 1) * item_size));
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}

uint64_t host_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
