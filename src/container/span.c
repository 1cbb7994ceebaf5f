#include "container/span.h"

#include <string.h>

noreturn void span_fail(span whole, const char *what)
{
    context_fail(whole.context, PTX2SPV_ERROR_INPUT, NO_LOCATION, "%s is cut short or damaged: %s", whole.file_name,
                 what);
}

span span_part(span whole, uint64_t offset, uint64_t size)
{
    if (offset > whole.size || size > whole.size - offset)
        span_fail(whole, "a header names bytes that are not there");
    whole.bytes += offset;
    whole.size = size;
    return whole;
}

span span_rest(span whole, uint64_t offset)
{
    return span_part(whole, offset, whole.size - offset);
}

bool span_starts_with(span whole, const char *prefix)
{
    return whole.size >= strlen(prefix) && !memcmp(whole.bytes, prefix, strlen(prefix));
}

uint64_t span_number(span whole, uint64_t offset, unsigned width)
{
    span field = span_part(whole, offset, width);
    uint64_t value = 0;
    while (width--)
        value = value << 8 | field.bytes[width];
    return value;
}

const char *span_string(span whole, uint64_t offset)
{
    span rest = span_rest(whole, offset);
    if (!rest.size || whole.bytes[whole.size - 1])
        span_fail(whole, "a table of names has no end");
    return (const char *)rest.bytes;
}
