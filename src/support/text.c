#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *extend(text *out, size_t size)
{
    array_reserve(out->memory, &out->bytes, out->bytes.count + size + 1);
    char *added = out->bytes.items + out->bytes.count;
    out->bytes.count += (uint32_t)size;
    added[size] = '\0';
    return added;
}

void text_append(text *out, const char *bytes, size_t size)
{
    if (size)
        memcpy(extend(out, size), bytes, size);
}

void text_printf(text *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size <= 0)
        return;
    char *added = extend(out, (size_t)size);
    va_start(arguments, format);
    vsnprintf(added, (size_t)size + 1, format, arguments);
    va_end(arguments);
}

const char *text_string(const text *out)
{
    return out->bytes.count ? out->bytes.items : "";
}
