#include "hip/code_object.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ABI_VERSION_5 = 3,
    RELOCATION_RELATIVE = 13,
    USES_WAVE32 = 1 << 10,
    USES_DYNAMIC_STACK = 1 << 11
};

static const Elf64_Shdr *section_at(const Elf64_Ehdr *header, unsigned index)
{
    return (const Elf64_Shdr *)((const char *)header + header->e_shoff) + index;
}

static const void *contents_of(const Elf64_Ehdr *header, const Elf64_Shdr *section)
{
    return (const char *)header + section->sh_offset;
}

static void copy_segments(const Elf64_Ehdr *header, code_object *loaded)
{
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    uint64_t size = 1;
    for (unsigned i = 0; i < header->e_phnum; i++)
        size = max_u64(size, segments[i].p_vaddr + segments[i].p_memsz);
    loaded->image = allocate_region(WINDOW_FAR, size);
    if (!loaded->image.host)
        give_up("there is no room for a code object");
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD)
            memcpy(loaded->image.host + segment->p_vaddr, (const char *)header + segment->p_offset, segment->p_filesz);
    }
}

static const char *relocate(const Elf64_Ehdr *header, const Elf64_Shdr *section, code_object *loaded)
{
    const Elf64_Rela *first = contents_of(header, section);
    for (const Elf64_Rela *each = first; each < first + section->sh_size / sizeof *first; each++) {
        if (ELF64_R_TYPE(each->r_info) != RELOCATION_RELATIVE)
            return "the code object has a relocation that is not modelled";
        uint64_t address = loaded->image.address + (uint64_t)each->r_addend;
        memcpy(loaded->image.host + each->r_offset, &address, sizeof address);
    }
    return NULL;
}

/* Each kernel has a symbol NAME.kd. */
static const char *find_kernels(const Elf64_Ehdr *header, const Elf64_Shdr *section, code_object *loaded)
{
    const Elf64_Sym *first = contents_of(header, section);
    for (const Elf64_Sym *symbol = first; symbol < first + section->sh_size / sizeof *first; symbol++) {
        const char *name = (const char *)contents_of(header, section_at(header, section->sh_link)) + symbol->st_name;
        const char *suffix = strrchr(name, '.');
        if (!suffix || strcmp(suffix, ".kd") != 0)
            continue;
        loaded_kernel *kernel = APPEND(loaded->kernels, loaded->kernel_count);
        memcpy(&kernel->descriptor, loaded->image.host + symbol->st_value, sizeof kernel->descriptor);
        kernel->name = memcpy(allocate(strlen(name)), name, (size_t)(suffix - name));
        kernel->entry = loaded->image.address + symbol->st_value + (uint64_t)kernel->descriptor.entry;
        kernel->lanes = kernel->descriptor.properties & USES_WAVE32 ? 32 : 64;
        kernel->owner = loaded;
        if (kernel->descriptor.properties & USES_DYNAMIC_STACK || kernel->descriptor.preloaded_arguments)
            return "a stack of unknown size, and arguments in registers, are not modelled";
    }
    return NULL;
}

static const char *read_sections(const Elf64_Ehdr *header, code_object *loaded, failure *cause)
{
    const Elf64_Shdr *text = NULL;
    const char *refusal = NULL;
    copy_segments(header, loaded);
    for (unsigned i = 0; i < header->e_shnum && !refusal; i++) {
        const Elf64_Shdr *section = section_at(header, i);
        if (section->sh_type == SHT_RELA)
            refusal = relocate(header, section, loaded);
        else if (section->sh_type == SHT_DYNSYM)
            refusal = find_kernels(header, section, loaded);
        else if (section->sh_flags & SHF_EXECINSTR)
            text = section;
    }
    if (refusal || !text || !loaded->kernel_count)
        return refusal ? refusal : "the code object has no kernel";
    loaded->code_address = loaded->image.address + text->sh_addr;
    loaded->code =
        program_create(chosen_processor(), loaded->kernels->lanes, contents_of(header, text), text->sh_size, cause);
    return NULL;
}

code_object *code_object_load(const void *file, failure *cause)
{
    const Elf64_Ehdr *header = file;
    code_object *loaded = allocate(sizeof *loaded);
    const char *refusal = "this is no code object of version 5 for the device's processor";
    if (!memcmp(file, ELFMAG, SELFMAG) && header->e_machine == EM_AMDGPU &&
        header->e_ident[EI_ABIVERSION] >= ABI_VERSION_5 && (uint8_t)header->e_flags == chosen_processor()->elf_machine)
        refusal = read_sections(header, loaded, cause);
    if (refusal)
        snprintf(cause->text, sizeof cause->text, "%s", refusal);
    if (loaded->code)
        return loaded;
    code_object_unload(loaded);
    return NULL;
}

void code_object_unload(code_object *loaded)
{
    for (size_t i = 0; i < loaded->kernel_count; i++)
        free(loaded->kernels[i].name);
    if (loaded->image.host)
        free_region(loaded->image.address);
    program_destroy(loaded->code);
    free(loaded->kernels);
    free(loaded);
}
