/* The public API for containers: files that have fatbins in them, which are bare fatbins, ELF files and archives.
 * Reading one finds its fatbins, chooses the best entry of each, and groups those entries into units. A unit is the PTX
 * that must be linked together. Each ordinary fatbin is a unit of its own, and all the relocatable ones (nvcc -rdc)
 * form a single unit. */
#include "container/elf.h"
#include "container/fatbin.h"
#include "support/text.h"

#include <ptx2spv/container.h>
#include <string.h>

typedef ARRAY(fatbin_entry) code_unit;
typedef ARRAY(const char *) name_array;

enum {
    NEWEST_FULL_ARCHITECTURE = 89 /* The newest whose PTX is all translated. */
};

struct ptx2spv_container {
    arena *memory;
    uint32_t architecture; /* Which PTX is preferred. */
    span whole;
    ARRAY(code_unit) units;
    uint32_t relocatable_unit; /* One more than the index of the unit of relocatable PTX, or 0 if there is none. */
    name_array needs[PTX2SPV_NEED_SYMBOL + 1];
    bool registers_kernels;
    bool imports_registration;
};

int ptx2spv_is_container(const void *bytes, size_t size)
{
    span whole = {bytes, size};
    return span_starts_with(whole, FATBIN_MAGIC) || span_starts_with(whole, ELF_MAGIC) ||
           span_starts_with(whole, ARCHIVE_MAGIC);
}

size_t ptx2spv_fatbin_size(const void *image)
{
    if (strncmp(image, FATBIN_MAGIC, strlen(FATBIN_MAGIC)) != 0)
        return 0;
    return fatbin_size((span){image, FATBIN_HEADER_BYTES});
}

/* NVIDIA's linker leaves a cubin without functions in nearly every program. Such a cubin must not count as a unit. */
static bool holds_code(const ptx2spv_container *container, const fatbin_entry *entry)
{
    if (entry->kind != FATBIN_CUBIN)
        return entry->kind != FATBIN_NOTHING;
    arena *scratch = arena_create_child(container->memory);
    span cubin = fatbin_expand(scratch, entry);
    bool has_function = !span_starts_with(cubin, ELF_MAGIC);
    elf_file file = has_function ? (elf_file){0} : elf_open(cubin);
    for (uint64_t section = 0; section < file.section_count && !has_function; section++)
        has_function = !strncmp(elf_section_name(&file, section), ".text.", strlen(".text."));
    arena_destroy(scratch);
    return has_function;
}

static void add_entry(ptx2spv_container *container, fatbin_entry entry, bool is_relocatable)
{
    bool is_shared = is_relocatable && entry.kind == FATBIN_PTX;
    if (!is_shared || !container->relocatable_unit)
        array_push(container->memory, &container->units, (code_unit){0});
    if (is_shared && !container->relocatable_unit)
        container->relocatable_unit = container->units.count;
    code_unit *unit = &container->units.items[(is_shared ? container->relocatable_unit : container->units.count) - 1];
    array_push(container->memory, unit, entry);
}

typedef enum fatbin_role {
    WHOLE_PROGRAMS,
    RELOCATABLE,
    /* Ordinary fatbins in a file that also has relocatable ones. The first cubin among them was linked from the
     * relocatable code, so it is skipped. */
    BESIDE_RELOCATABLE
} fatbin_role;

static void read_fatbins(ptx2spv_container *container, span rest, fatbin_role role)
{
    while (rest.size) {
        if (!rest.bytes[0]) {
            rest = span_rest(rest, 1);
            continue;
        }
        if (!span_starts_with(rest, FATBIN_MAGIC))
            span_fail(rest, "something else stands where a fatbin should");
        span fatbin = span_part(rest, 0, fatbin_size(rest));
        rest = span_rest(rest, fatbin.size);
        fatbin_entry entry = fatbin_choose(fatbin, container->architecture);
        if (!holds_code(container, &entry))
            continue;
        if (role == BESIDE_RELOCATABLE && entry.kind == FATBIN_CUBIN)
            role = WHOLE_PROGRAMS;
        else
            add_entry(container, entry, role == RELOCATABLE);
    }
}

static void add_library(void *data, const char *name)
{
    ptx2spv_container *container = data;
    array_push(container->memory, &container->needs[PTX2SPV_NEED_LIBRARY], name);
}

static void add_symbol(void *data, const char *name)
{
    ptx2spv_container *container = data;
    array_push(container->memory, &container->needs[PTX2SPV_NEED_SYMBOL], name);
    container->imports_registration |= !strcmp(name, "__cudaRegisterFatBinary");
}

/* Returns the section's index, or 0, which no real section has, if it is absent. */
static uint64_t find_section(const elf_file *file, const char *name)
{
    for (uint64_t section = 1; section < file->section_count; section++) {
        if (!strcmp(elf_section_name(file, section), name))
            return section;
    }
    return 0;
}

static void read_elf(ptx2spv_container *container, span whole)
{
    elf_file file = elf_open(whole);
    if (file.is_cubin) {
        add_entry(container, (fatbin_entry){FATBIN_CUBIN}, false);
        return;
    }
    uint64_t relocatable = find_section(&file, "__nv_relfatbin");
    uint64_t plain = find_section(&file, ".nv_fatbin");
    if (relocatable)
        read_fatbins(container, elf_section_bytes(&file, relocatable), RELOCATABLE);
    if (plain)
        read_fatbins(container, elf_section_bytes(&file, plain),
                     container->relocatable_unit ? BESIDE_RELOCATABLE : WHOLE_PROGRAMS);
    container->registers_kernels |= file.is_linked && find_section(&file, ".nvFatBinSegment");
    elf_visit_needed_libraries(&file, add_library, container);
    elf_visit_undefined_symbols(&file, add_symbol, container);
}

static void read_archive(ptx2spv_container *container)
{
    for (span rest = span_rest(container->whole, strlen(ARCHIVE_MAGIC)); rest.size;) {
        span member = archive_next_member(&rest);
        if (span_starts_with(member, ELF_MAGIC))
            read_elf(container, member);
    }
}

typedef struct read_job {
    ptx2spv_container model;
    ptx2spv_container *result;
} read_job;

static void read_container(void *data)
{
    read_job *job = data;
    ptx2spv_container *container = &job->model;
    span *whole = &container->whole;
    container->memory = arena_create(whole->context);
    whole->file_name = arena_string(container->memory, whole->file_name, strlen(whole->file_name));
    if (span_starts_with(*whole, FATBIN_MAGIC))
        read_fatbins(container, *whole, WHOLE_PROGRAMS);
    else if (span_starts_with(*whole, ELF_MAGIC))
        read_elf(container, *whole);
    else if (span_starts_with(*whole, ARCHIVE_MAGIC))
        read_archive(container);
    else
        context_fail(whole->context, PTX2SPV_ERROR_INPUT, NO_LOCATION, "%s is not a fatbin, an ELF file or an archive",
                     whole->file_name);
    job->result = arena_copy(container->memory, container, sizeof *container);
}

ptx2spv_status ptx2spv_container_read(ptx2spv_context *context, const char *name, const void *bytes, size_t size,
                                      ptx2spv_container **container)
{
    return ptx2spv_container_read_for(context, name, bytes, size, NEWEST_FULL_ARCHITECTURE, container);
}

ptx2spv_status ptx2spv_container_read_for(ptx2spv_context *context, const char *name, const void *bytes, size_t size,
                                          uint32_t architecture, ptx2spv_container **container)
{
    read_job job = {
        .model = {.architecture = architecture, .whole = {bytes, size, context, name ? name : "<container>"}}};
    ptx2spv_status status = context_try(context, read_container, &job);
    if (status)
        arena_destroy(job.model.memory);
    *container = job.result;
    return status;
}

void ptx2spv_container_destroy(ptx2spv_container *container)
{
    if (container)
        arena_destroy(container->memory);
}

size_t ptx2spv_container_unit_count(const ptx2spv_container *container)
{
    return container->units.count;
}

typedef struct unit_job {
    ptx2spv_program *program;
    const ptx2spv_container *container;
    size_t unit;
    arena *scratch;
} unit_job;

/* nvcc links NVIDIA's libcudadevrt into programs compiled with -rdc. That library works only with NVIDIA's driver, so
 * it is left out. A kernel that launches another then fails with an error that names the missing function. */
static bool is_device_runtime(arena *scratch, span ptx)
{
    enum {
        SEARCHED_BYTES = 1 << 16
    };
    size_t size = ptx.size < SEARCHED_BYTES ? ptx.size : SEARCHED_BYTES;
    return strstr(arena_string(scratch, (const char *)ptx.bytes, size), "_cuda_device_runtime_cu_");
}

static void add_unit(void *data)
{
    unit_job *job = data;
    span whole = job->container->whole;
    if (job->unit >= job->container->units.count)
        context_fail(whole.context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "%s has no unit %zu", whole.file_name, job->unit);
    const code_unit *unit = &job->container->units.items[job->unit];
    if (unit->items[0].kind != FATBIN_PTX)
        context_fail(
            whole.context, PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION,
            "%s has NVIDIA machine code with no PTX; rebuild it with '-gencode arch=compute_75,code=compute_75'"
            " (in CMake, CUDA_ARCHITECTURES=75-virtual)",
            whole.file_name);
    job->scratch = arena_create(whole.context);
    for (uint32_t i = 0; i < unit->count; i++) {
        span ptx = fatbin_expand(job->scratch, &unit->items[i]);
        if (is_device_runtime(job->scratch, ptx))
            continue;
        text name = {.memory = job->scratch};
        text_printf(&name, "%s(%zu.%u.sm_%u.ptx)", whole.file_name, job->unit + 1, i + 1, unit->items[i].architecture);
        if (ptx2spv_program_add(job->program, text_string(&name), (const char *)ptx.bytes, ptx.size))
            context_rethrow(whole.context);
    }
}

ptx2spv_status ptx2spv_program_add_unit(ptx2spv_program *program, const ptx2spv_container *container, size_t unit)
{
    unit_job job = {program, container, unit};
    ptx2spv_status status = context_try(container->whole.context, add_unit, &job);
    arena_destroy(job.scratch);
    return status;
}

const char *ptx2spv_container_needs(const ptx2spv_container *container, ptx2spv_container_need kind, size_t index)
{
    if ((size_t)kind >= COUNT_OF(container->needs) || index >= container->needs[kind].count)
        return NULL;
    return container->needs[kind].items[index];
}

int ptx2spv_container_has_static_runtime(const ptx2spv_container *container)
{
    return container->registers_kernels && !container->imports_registration;
}
