/* Formats the records of a kernel's printf on the host. Each conversion specification is parsed, checked, and rebuilt
 * from its parts, so nothing that a kernel wrote reaches the host's printf as a format. */
#include "runtime/printf.h"

#include "abi/services.h"
#include "support/bits.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_FIELD = 4096, /* The largest width or precision. */
    NO_PRECISION = -1
};

typedef struct record_reader {
    const uint8_t *at;
    const uint8_t *end;
} record_reader;

typedef struct conversion {
    text written;
    int32_t stars[2];
    unsigned star_count;
    uint64_t bits;
    const char *string;
} conversion;

typedef struct field {
    unsigned flags; /* A bit for each of all_flags. */
    int64_t width;
    int64_t precision;
    unsigned bits; /* The width of an integer argument. */
    char letter;
} field;

static const char all_flags[] = "-+ #0";

/* Reading past the end of the record gives zeros. */
static uint64_t take_bytes(record_reader *in, size_t size)
{
    uint64_t bits = 0;
    size = min_u64(size, (size_t)(in->end - in->at));
    memcpy(&bits, in->at, size);
    in->at += size;
    return bits;
}

static const char *take_string(record_reader *in)
{
    if (!take_bytes(in, 1))
        return "(null)";
    const char *string = (const char *)in->at;
    const uint8_t *nul = memchr(in->at, 0, (size_t)(in->end - in->at));
    in->at = nul ? nul + 1 : in->end;
    return nul ? string : "";
}

static int64_t parse_amount(const char **at, const int32_t **stars)
{
    if (**at == '*') {
        ++*at;
        return *(*stars)++;
    }
    int64_t amount = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        amount = (int64_t)min_u64((uint64_t)amount * 10 + (uint64_t)(**at - '0'), INT32_MAX);
    return amount;
}

static unsigned parse_length(const char **at)
{
    static const struct {
        const char *spelling;
        unsigned bits;
    } lengths[] = {{"hh", 8}, {"h", 16}, {"ll", 64}, {"l", 64}, {"j", 64}, {"z", 64}, {"t", 64}, {"L", 64}};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t size = strlen(lengths[i].spelling);
        if (strncmp(*at, lengths[i].spelling, size) == 0) {
            *at += size;
            return lengths[i].bits;
        }
    }
    return 32;
}

static bool parse_field(const conversion *from, field *out)
{
    const char *at = text_string(&from->written) + 1;
    const int32_t *stars = from->stars;
    for (; *at && strchr(all_flags, *at); at++)
        out->flags |= 1U << (strchr(all_flags, *at) - all_flags);
    out->width = parse_amount(&at, &stars);
    out->precision = NO_PRECISION;
    if (*at == '.') {
        at++;
        out->precision = parse_amount(&at, &stars);
    }
    out->bits = parse_length(&at);
    out->letter = *at;
    bool precision_fits = out->precision <= MAX_FIELD || out->letter == 's';
    return *at && !at[1] && out->width <= MAX_FIELD && out->width >= -MAX_FIELD && precision_fits;
}

/* Builds a format for the field. It keeps only those of its flags that C defines for the conversion. */
static const char *spell(const field *parts, const char *defined_flags, const char *length, char format[16])
{
    char *at = format;
    *at++ = '%';
    for (unsigned i = 0; all_flags[i]; i++) {
        if (parts->flags >> i & 1 && strchr(defined_flags, all_flags[i]))
            *at++ = all_flags[i];
    }
    snprintf(at, sizeof "*.*llx", "*.*%s%c", length, parts->letter);
    return format;
}

static bool write_field(const conversion *from, field parts, text *out)
{
    char format[16];
    int width = (int)parts.width;
    int precision = (int)parts.precision;
    if (parts.letter == 'p') {
        char pointer[sizeof "0x0123456789abcdef"] = "(nil)";
        if (from->bits)
            snprintf(pointer, sizeof pointer, "0x%llx", (unsigned long long)from->bits);
        parts.letter = 's';
        text_printf(out, spell(&parts, "-", "", format), width, NO_PRECISION, pointer);
    } else if (parts.letter == 'c') {
        text_printf(out, parts.flags & 1 ? "%-*c" : "%*c", width, (int)(from->bits & UINT8_MAX));
    } else if (parts.letter == 's') {
        text_printf(out, spell(&parts, "-", "", format), width, precision, from->string);
    } else if (strchr("di", parts.letter)) {
        long long value = sign_extend(from->bits, parts.bits);
        text_printf(out, spell(&parts, "-+ 0", "ll", format), width, precision, value);
    } else if (strchr("ouxX", parts.letter)) {
        unsigned long long value = from->bits & low_mask(parts.bits);
        text_printf(out, spell(&parts, parts.letter == 'u' ? "-0" : "-#0", "ll", format), width, precision, value);
    } else if (strchr("aAeEfFgG", parts.letter)) {
        double value;
        memcpy(&value, &from->bits, sizeof value);
        text_printf(out, spell(&parts, all_flags, "", format), width, precision, value);
    } else if (parts.letter == '%') {
        text_append(out, "%", 1);
    } else {
        return false;
    }
    return true;
}

static void write_conversion(conversion *whole, text *out)
{
    field parts = {0};
    if (!parse_field(whole, &parts) || !write_field(whole, parts, out))
        text_append(out, whole->written.bytes.items, whole->written.bytes.count);
    whole->written.bytes.count = 0;
    whole->star_count = 0;
}

static void take_argument(record_reader *in, format_argument kind, char character, conversion *into)
{
    if (kind == FORMAT_STRING)
        into->string = take_string(in);
    else
        into->bits = take_bytes(in, kind);
    if (character == '*' && into->star_count < COUNT_OF(into->stars))
        into->stars[into->star_count++] = (int32_t)into->bits;
}

void printf_format_record(const uint8_t *record, size_t size, text *out)
{
    record_reader in = {record, record + size};
    format_scanner scanner = {0};
    arena *scratch = arena_create_child(out->memory);
    conversion current = {.written.memory = scratch};
    for (char character; (character = (char)take_bytes(&in, 1));) {
        bool was_in_conversion = scanner.in_conversion;
        format_argument kind = format_scan(&scanner, (uint8_t)character);
        text_append(was_in_conversion || scanner.in_conversion ? &current.written : out, &character, 1);
        take_argument(&in, kind, was_in_conversion ? character : '\0', &current);
        if (was_in_conversion && !scanner.in_conversion)
            write_conversion(&current, out);
    }
    text_append(out, current.written.bytes.items, current.written.bytes.count);
    arena_destroy(scratch);
}
