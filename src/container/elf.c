/* Reads ELF files and archives field by field, through bounds-checked spans, so that it needs neither <elf.h> nor
 * aligned or trustworthy input. */
#include "container/elf.h"

/* Each macro gives a field's offset and width in bytes, as arguments for span_number(). */
#define FILE_CLASS_AND_ORDER 4, 2
#define FILE_TYPE 16, 2
#define FILE_MACHINE 18, 2
#define FILE_SECTION_HEADERS 40, 8
#define FILE_SECTION_COUNT 60, 2
#define FILE_NAMES_SECTION 62, 2
#define SECTION_NAME 0, 4
#define SECTION_TYPE 4, 4
#define SECTION_OFFSET 24, 8
#define SECTION_SIZE 32, 8
#define SECTION_LINK 40, 4
#define SYMBOL_NAME 0, 4
#define SYMBOL_SECTION 6, 2
#define DYNAMIC_TAG 0, 8
#define DYNAMIC_VALUE 8, 8

enum {
    WIDE_AND_LITTLE_ENDIAN = 0x0102,
    TYPE_RELOCATABLE = 1,
    MACHINE_CUDA = 190,
    EXTENDED_INDEX = 0xffff,
    SECTION_HEADER_BYTES = 64,
    SYMBOL_BYTES = 24,
    DYNAMIC_ENTRY_BYTES = 16,
    TAG_NEEDED = 1,
    MEMBER_HEADER_BYTES = 60,
    MEMBER_SIZE_OFFSET = 48,
    MEMBER_SIZE_DIGITS = 10
};

typedef enum section_type {
    SYMBOLS = 2,
    DYNAMIC = 6,
    NO_BITS = 8,
    DYNAMIC_SYMBOLS = 11
} section_type;

static span header_of(const elf_file *file, uint64_t section)
{
    return span_part(file->headers, section * SECTION_HEADER_BYTES, SECTION_HEADER_BYTES);
}

/* In a file with 65,280 sections or more, the header of section 0 holds the section count and the index of the section
 * name table. */
elf_file elf_open(span whole)
{
    if (span_number(whole, FILE_CLASS_AND_ORDER) != WIDE_AND_LITTLE_ENDIAN)
        context_fail(whole.context, PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
                     "%s is not for a 64-bit little-endian machine", whole.file_name);
    elf_file file = {whole, .is_linked = span_number(whole, FILE_TYPE) != TYPE_RELOCATABLE,
                     .is_cubin = span_number(whole, FILE_MACHINE) == MACHINE_CUDA};
    uint64_t offset = span_number(whole, FILE_SECTION_HEADERS);
    if (!offset)
        return file;
    file.headers = span_rest(whole, offset);
    file.section_count = span_number(whole, FILE_SECTION_COUNT);
    if (!file.section_count)
        file.section_count = span_number(header_of(&file, 0), SECTION_SIZE);
    if (file.section_count > file.headers.size / SECTION_HEADER_BYTES)
        span_fail(whole, "its table of sections is incomplete");
    uint64_t names = span_number(whole, FILE_NAMES_SECTION);
    if (names == EXTENDED_INDEX)
        names = span_number(header_of(&file, 0), SECTION_LINK);
    file.names = elf_section_bytes(&file, names);
    return file;
}

const char *elf_section_name(const elf_file *file, uint64_t section)
{
    return span_string(file->names, span_number(header_of(file, section), SECTION_NAME));
}

span elf_section_bytes(const elf_file *file, uint64_t section)
{
    span header = header_of(file, section);
    if (span_number(header, SECTION_TYPE) == NO_BITS)
        return span_part(file->whole, 0, 0);
    return span_part(file->whole, span_number(header, SECTION_OFFSET), span_number(header, SECTION_SIZE));
}

/* Returns the section of the given type, of which a file has at most one, and stores its string table in `strings`.
 * Both are empty if there is no such section. */
static span find_table(const elf_file *file, section_type type, span *strings)
{
    for (uint64_t section = 0; section < file->section_count; section++) {
        if (span_number(header_of(file, section), SECTION_TYPE) != type)
            continue;
        *strings = elf_section_bytes(file, span_number(header_of(file, section), SECTION_LINK));
        return elf_section_bytes(file, section);
    }
    return *strings = span_part(file->whole, 0, 0);
}

void elf_visit_needed_libraries(const elf_file *file, elf_name_visitor visit, void *data)
{
    span strings;
    for (span rest = find_table(file, DYNAMIC, &strings); rest.size; rest = span_rest(rest, DYNAMIC_ENTRY_BYTES)) {
        if (span_number(rest, DYNAMIC_TAG) == TAG_NEEDED)
            visit(data, span_string(strings, span_number(rest, DYNAMIC_VALUE)));
    }
}

void elf_visit_undefined_symbols(const elf_file *file, elf_name_visitor visit, void *data)
{
    span strings;
    span rest = find_table(file, file->is_linked ? DYNAMIC_SYMBOLS : SYMBOLS, &strings);
    for (; rest.size; rest = span_rest(rest, SYMBOL_BYTES)) {
        if (!span_number(rest, SYMBOL_SECTION) && span_number(rest, SYMBOL_NAME))
            visit(data, span_string(strings, span_number(rest, SYMBOL_NAME)));
    }
}

span archive_next_member(span *rest)
{
    span digits = span_part(*rest, MEMBER_SIZE_OFFSET, MEMBER_SIZE_DIGITS);
    uint64_t size = 0;
    for (size_t i = 0; i < digits.size && digits.bytes[i] != ' '; i++) {
        if (digits.bytes[i] < '0' || digits.bytes[i] > '9')
            span_fail(*rest, "a member's size is not a number");
        size = size * 10 + (digits.bytes[i] - '0');
    }
    span member = span_part(*rest, MEMBER_HEADER_BYTES, size);
    *rest = span_rest(*rest, MEMBER_HEADER_BYTES + size);
    if (size % 2 && rest->size)
        *rest = span_rest(*rest, 1);
    return member;
}
