/* Parses the arguments of 'ptx2spv run', such as f32:1.5 and in:FILE, and reads the files that they name. */
#define _POSIX_C_SOURCE 200809L
#include "cli/arguments.h"

#include "cli/images.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct scalar_type {
    const char *name;
    char kind; /* NumPy's letter. */
    unsigned bytes;
} scalar_type;

static const scalar_type scalar_types[] = {
    {"u8", 'u', 1},  {"u16", 'u', 2}, {"u32", 'u', 4}, {"u64", 'u', 8}, {"s8", 'i', 1},  {"s16", 'i', 2},
    {"s32", 'i', 4}, {"s64", 'i', 8}, {"f16", 'f', 2}, {"f32", 'f', 4}, {"f64", 'f', 8},
};

enum {
    HALF_FRACTION_BITS = 10,
    HALF_MIN_EXPONENT = -14,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7e00,
    HALF_SIGN = 0x8000
};

/* Returns the text after `word` and `separator`, or NULL if it does not start with them. */
static const char *after_prefix(const char *text, const char *word, char separator)
{
    size_t length = strlen(word);
    return strncmp(text, word, length) == 0 && text[length] == separator ? text + length + 1 : NULL;
}

static const scalar_type *scan_type(const char *text, char separator, const char **rest)
{
    for (size_t i = 0; i < COUNT_OF(scalar_types); i++) {
        if ((*rest = after_prefix(text, scalar_types[i].name, separator)))
            return &scalar_types[i];
    }
    return NULL;
}

static bool parse_integer(const char *text, const scalar_type *type, uint64_t *bits)
{
    bool is_negative = *text == '-';
    uint64_t magnitude;
    if (!scan_number(text + (is_negative || *text == '+'), &text, &magnitude) || *text)
        return false;
    uint64_t all_ones = UINT64_MAX >> (64 - 8 * type->bytes);
    *bits = is_negative ? 0 - magnitude : magnitude;
    if (type->kind == 'i')
        return magnitude <= all_ones / 2 + is_negative;
    return magnitude <= (is_negative ? 0 : all_ones);
}

/* Rounds to the nearest f16, and returns false if a finite value overflows. The exponent and the fraction are added, so
 * that a fraction which rounds up carries into the exponent. */
static bool round_to_half(double value, uint64_t *bits)
{
    uint64_t magnitude = isnan(value) ? HALF_NAN : HALF_INFINITY;
    if (isfinite(value)) {
        int exponent = fabs(value) < ldexp(1, HALF_MIN_EXPONENT) ? HALF_MIN_EXPONENT : ilogb(value);
        magnitude = ((uint64_t)(exponent - HALF_MIN_EXPONENT) << HALF_FRACTION_BITS) +
                    (uint64_t)nearbyint(ldexp(fabs(value), HALF_FRACTION_BITS - exponent));
    }
    *bits = magnitude | (signbit(value) ? HALF_SIGN : 0);
    return !isfinite(value) || magnitude < HALF_INFINITY;
}

static bool parse_float(const char *text, const scalar_type *type, uint64_t *bits)
{
    char *end;
    errno = 0;
    double value = type->bytes == sizeof(float) ? strtof(text, &end) : strtod(text, &end);
    if (end == text || *end || (errno == ERANGE && isinf(value)))
        return false;
    if (type->bytes == sizeof(float))
        memcpy(bits, &(float){(float)value}, sizeof(float));
    else if (type->bytes == sizeof(double))
        memcpy(bits, &value, sizeof value);
    else
        return round_to_half(value, bits);
    return true;
}

static bool parse_hex(const char *digits, argument *out)
{
    for (; isxdigit((unsigned char)digits[0]) && isxdigit((unsigned char)digits[1]); digits += 2) {
        uint8_t byte = (uint8_t)strtoul((const char[]){digits[0], digits[1], '\0'}, NULL, 16);
        append_bytes(&out->value, &byte, 1);
    }
    return !*digits;
}

static bool parse_in(const char *path, argument *out)
{
    append_string(&out->input_path, path);
    return *path;
}

static void describe_as_bytes(argument *out)
{
    npy_write_header(&out->output_header, 'u', 1, &(array_shape){{out->size}, 1});
}

static bool parse_out(const char *text, argument *out)
{
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text)
        return false;
    append_bytes(&out->output_path, text, (size_t)(colon - text));
    const char *rest;
    array_shape shape = {.count = 1};
    const scalar_type *type = scan_type(colon + 1, '[', &rest);
    if (type ? !scan_shape(rest, ']', &rest, &shape) : !scan_number(colon + 1, &rest, &shape.sizes[0]))
        return false;
    type = type ? type : &scalar_types[0];
    out->array = (array_type){type->kind, type->bytes, shape};
    if (is_npy_path(out->output_path.bytes))
        npy_write_header(&out->output_header, type->kind, type->bytes, &shape);
    return !*rest && shape_bytes(&shape, type->bytes, &out->size);
}

/* Splits FILE:RESULT. Either path may contain colons too, so the split is at the first colon that follows the name of
 * an existing file, or else at the last colon. */
static bool parse_inout(const char *text, argument *out)
{
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        out->input_path.size = 0;
        append_bytes(&out->input_path, text, (size_t)(colon - text));
        if (!strchr(colon + 1, ':') || access(out->input_path.bytes, F_OK) == 0) {
            append_string(&out->output_path, colon + 1);
            return out->input_path.size && out->output_path.size;
        }
    }
    return false;
}

static bool parse_texture(const char *path, argument *out)
{
    return parse_in(path, out) && is_image_path(path);
}

static bool parse_surface(const char *text, argument *out)
{
    if (*text && text[strlen(text) - 1] == ']')
        return parse_out(text, out) && is_image_path(out->output_path.bytes);
    return parse_inout(text, out) && is_image_path(out->input_path.bytes) && is_image_path(out->output_path.bytes);
}

static const struct form {
    const char *name;
    bool is_buffer;
    bool is_image;
    bool (*parse)(const char *rest, argument *out);
    const char *spelling;
} forms[] = {
    {"hex", false, false, parse_hex, "hex: and two hexadecimal digits for each byte"},
    {"in", true, false, parse_in, "in:FILE"},
    {"out", true, false, parse_out, "out:FILE:BYTES or out:FILE:TYPE[SIZE,...]"},
    {"inout", true, false, parse_inout, "inout:FILE:RESULT"},
    {"tex", true, true, parse_texture, "tex:FILE, with a .png or .npy file"},
    {"surf", true, true, parse_surface, "surf:FILE:TYPE[SIZE,...] or surf:FILE:RESULT, with .png or .npy files"},
};

static exit_status parse_form(const char *text, const struct form *form, const char *rest, argument *out)
{
    out->is_buffer = form->is_buffer;
    out->is_image = form->is_image;
    if (form->is_buffer)
        append_bytes(&out->value, &(ptx2spv_address){0}, sizeof(ptx2spv_address));
    byte_buffer body = {0};
    append_string(&body, rest);
    exit_status status = form->is_image ? parse_image_options(text, &body, &out->image) : EXIT_OK;
    if (!status && !form->parse(body.bytes, out))
        status = fail(EXIT_USAGE, "expected %s, found '%s'", form->spelling, text);
    free(body.bytes);
    return status;
}

exit_status parse_argument(const char *text, argument *out)
{
    const char *rest;
    uint64_t bits = 0;
    const scalar_type *type = scan_type(text, ':', &rest);
    if (type && !(type->kind == 'f' ? parse_float : parse_integer)(rest, type, &bits))
        return fail(EXIT_USAGE, "in the argument '%s', '%s' is not a number that %s can hold", text, rest, type->name);
    if (type) {
        append_bytes(&out->value, &bits, type->bytes);
        return EXIT_OK;
    }
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if ((rest = after_prefix(text, form->name, ':')))
            return parse_form(text, form, rest, out);
    }
    return fail(EXIT_USAGE, "expected an argument such as u32:7, f32:1.5, in:FILE or out:FILE:BYTES, found '%s'", text);
}

static exit_status load_file(argument *parsed)
{
    if (!parsed->input_path.size)
        return EXIT_OK;
    const char *path = parsed->input_path.bytes;
    size_t header_size = 0;
    exit_status status = read_file(path, &parsed->input);
    if (!status && is_npy_path(path))
        status = npy_read_header(path, &parsed->input, &header_size);
    if (status)
        return status;
    parsed->size = parsed->input.size - header_size;
    if (!parsed->output_path.size || !is_npy_path(parsed->output_path.bytes))
        return EXIT_OK;
    if (header_size)
        append_bytes(&parsed->output_header, parsed->input.bytes, header_size);
    else
        describe_as_bytes(parsed);
    return EXIT_OK;
}

exit_status load_argument(argument *parsed)
{
    exit_status status = load_file(parsed);
    return !status && parsed->is_image ? load_image(parsed) : status;
}

void free_argument(argument *parsed)
{
    free(parsed->value.bytes);
    free(parsed->input_path.bytes);
    free(parsed->input.bytes);
    free(parsed->output_path.bytes);
    free(parsed->output_header.bytes);
}
