/* Reads the sections and imports of a 64-bit little-endian ELF file (System V ABI, "Object Files"), and the members of
 * an `ar` archive. */
#ifndef CONTAINER_ELF_H
#define CONTAINER_ELF_H

#include "container/span.h"

#define ELF_MAGIC "\177ELF"
#define ARCHIVE_MAGIC "!<arch>\n"

typedef struct elf_file {
    span whole;
    span headers;
    span names;
    uint64_t section_count;
    bool is_linked; /* An executable or a shared library. */
    bool is_cubin;
} elf_file;

typedef void (*elf_name_visitor)(void *data, const char *name);

elf_file elf_open(span whole);
const char *elf_section_name(const elf_file *file, uint64_t section);
span elf_section_bytes(const elf_file *file, uint64_t section);

void elf_visit_needed_libraries(const elf_file *file, elf_name_visitor visit, void *data);
void elf_visit_undefined_symbols(const elf_file *file, elf_name_visitor visit, void *data);

/* Returns the first member of `rest`, and advances `rest` past it. Start just after the archive's magic string. */
span archive_next_member(span *rest);

#endif
