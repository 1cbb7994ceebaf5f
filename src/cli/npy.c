#include "cli/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char magic[] = "\x93NUMPY";

enum {
    MAGIC_BYTES = sizeof magic - 1,
    LENGTH_OFFSET = MAGIC_BYTES + 2, /* After the version. The length has 2 bytes in version 1, and 4 after it. */
    NEWEST_VERSION = 3,
    HEADER_ALIGNMENT = 64,
    UNICODE_CHARACTER_BYTES = 4
};

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " ");
}

bool scan_shape(const char *text, char close, const char **end, array_shape *shape)
{
    shape->count = 0;
    const char *at = skip_spaces(text);
    while (*at != close) {
        if (shape->count == NPY_MAX_DIMENSIONS || !scan_number(at, &at, &shape->sizes[shape->count++]))
            return false;
        at = skip_spaces(at + (*at == 'L')); /* As Python 2 wrote long integers. */
        if (*at == ',')
            at = skip_spaces(at + 1);
        else if (*at != close)
            return false;
    }
    *end = at + 1;
    return true;
}

bool shape_bytes(const array_shape *shape, uint64_t element_bytes, uint64_t *bytes)
{
    *bytes = element_bytes;
    for (unsigned i = 0; i < shape->count; i++) {
        if (__builtin_mul_overflow(*bytes, shape->sizes[i], bytes))
            return false;
    }
    return *bytes <= INT64_MAX;
}

bool is_npy_path(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".npy") == 0;
}

static bool is_quote(char character)
{
    return character == '\'' || character == '"';
}

/* Returns the text after "'key':" in the header's dictionary, or an empty string. */
static const char *find_value(const char *dictionary, const char *key)
{
    for (const char *at = dictionary; (at = strstr(at, key)); at++) {
        const char *after = at + strlen(key);
        if (at > dictionary && is_quote(at[-1]) && is_quote(*after) && *skip_spaces(after + 1) == ':')
            return skip_spaces(skip_spaces(after + 1) + 1);
    }
    return "";
}

static bool is_transposed(const char *dictionary, const array_shape *shape)
{
    unsigned long_axes = 0;
    for (unsigned i = 0; i < shape->count; i++)
        long_axes += shape->sizes[i] > 1;
    return long_axes > 1 && strncmp(find_value(dictionary, "fortran_order"), "True", strlen("True")) == 0;
}

/* Returns why the array cannot be used, or NULL if it can. The length of an array of structures is not checked. */
static const char *check_array(const char *dictionary, uint64_t data_bytes, array_type *found)
{
    const char *type = find_value(dictionary, "descr");
    const char *sizes = find_value(dictionary, "shape");
    array_shape shape;
    if (*sizes != '(' || !scan_shape(sizes + 1, ')', &sizes, &shape) || (!is_quote(*type) && *type != '['))
        return "its header has no type or no shape";
    if (strstr(type, "|O"))
        return "it holds Python objects; save an array of numbers";
    if (strstr(type, "'>") || strstr(type, "\">"))
        return "it is big-endian; save a.astype(a.dtype.newbyteorder('<'))";
    if (is_transposed(dictionary, &shape))
        return "it is in Fortran order, so the kernel would see it transposed; save numpy.ascontiguousarray(a)";
    found->shape = shape;
    if (*type == '[')
        return NULL;
    const char *letter = type + 1 + strspn(type + 1, "<|=");
    const char *end;
    uint64_t element_bytes;
    uint64_t bytes;
    if (!*letter || !scan_number(letter + 1, &end, &element_bytes))
        return "its type has no size";
    if (!shape_bytes(&shape, element_bytes * (*letter == 'U' ? UNICODE_CHARACTER_BYTES : 1), &bytes) ||
        bytes != data_bytes)
        return "its length is not what its type and shape give";
    found->kind = *letter;
    found->element_bytes = (unsigned)element_bytes;
    return NULL;
}

static const char *check_file(const byte_buffer *file, size_t *header_size, array_type *found)
{
    if (file->size < LENGTH_OFFSET + sizeof(uint32_t) || memcmp(file->bytes, magic, MAGIC_BYTES) != 0)
        return "it does not start as a NumPy file does; give raw bytes another name";
    uint8_t version = (uint8_t)file->bytes[MAGIC_BYTES];
    if (!version || version > NEWEST_VERSION)
        return "its version is unknown";
    size_t start = LENGTH_OFFSET + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    uint32_t length = 0;
    memcpy(&length, file->bytes + LENGTH_OFFSET, start - LENGTH_OFFSET);
    if (length > file->size - start)
        return "it ends inside its header";
    *header_size = start + length;
    byte_buffer dictionary = {0};
    append_bytes(&dictionary, file->bytes + start, length);
    const char *problem = check_array(dictionary.bytes, file->size - *header_size, found);
    free(dictionary.bytes);
    return problem;
}

exit_status npy_read_header(const char *path, const byte_buffer *file, size_t *header_size)
{
    const char *problem = check_file(file, header_size, &(array_type){0});
    return problem ? fail(EXIT_INPUT, "cannot use the array '%s': %s", path, problem) : EXIT_OK;
}

array_type npy_read_type(const byte_buffer *file)
{
    array_type found = {0};
    check_file(file, &(size_t){0}, &found);
    return found;
}

void npy_write_header(byte_buffer *out, char kind, unsigned element_bytes, const array_shape *shape)
{
    char piece[HEADER_ALIGNMENT];
    append_string(out, magic);
    append_bytes(out, (const char[]){1, 0, 0, 0}, 2 + sizeof(uint16_t));
    size_t start = out->size;
    snprintf(piece, sizeof piece, "{'descr': '%c%c%u', ", element_bytes > 1 ? '<' : '|', kind, element_bytes);
    append_string(out, piece);
    append_string(out, "'fortran_order': False, 'shape': (");
    for (unsigned i = 0; i < shape->count; i++) {
        snprintf(piece, sizeof piece, "%s%" PRIu64, i ? ", " : "", shape->sizes[i]);
        append_string(out, piece);
    }
    append_string(out, shape->count == 1 ? ",), }" : "), }");
    while ((out->size + 1) % HEADER_ALIGNMENT)
        append_string(out, " ");
    append_string(out, "\n");
    uint16_t length = (uint16_t)(out->size - start);
    memcpy(out->bytes + LENGTH_OFFSET, &length, sizeof length);
}
