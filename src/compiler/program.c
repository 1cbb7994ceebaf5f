/* The public API for programs. A program is one or more PTX modules that are linked together. This file checks and
 * copies their text, hands it to the parser, and answers questions about the kernels. */
#include "ptx/program.h"

#include "compiler/compile.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_LISTED_KERNELS = 8
};

typedef struct program_job {
    ptx2spv_program *program;
    source_file source;
} program_job;

static void create_program(void *data)
{
    program_job *job = data;
    arena *memory = job->program->memory = arena_create(job->program->context);
    job->program->parsed = ptx_program_create(memory);
    job->program = arena_copy(memory, job->program, sizeof *job->program);
}

ptx2spv_status ptx2spv_program_create(ptx2spv_context *context, ptx2spv_program **program)
{
    ptx2spv_program model = {context};
    program_job job = {&model};
    ptx2spv_status status = context_try(context, create_program, &job);
    if (status)
        arena_destroy(model.memory);
    *program = status ? NULL : job.program;
    return status;
}

void ptx2spv_program_destroy(ptx2spv_program *program)
{
    if (!program)
        return;
    ptx_program_release(program->parsed);
    arena_destroy(program->memory);
}

static bool has_prefix(source_file source, const char *prefix)
{
    return source.size >= strlen(prefix) && !memcmp(source.text, prefix, strlen(prefix));
}

static void refuse_other_formats(ptx2spv_context *context, source_file source)
{
    static const struct {
        const char *prefix;
        const char *description;
    } formats[] = {
        {"\xff\xfe", "UTF-16 text; save it as UTF-8"},
        {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
        {"\177ELF", "a binary; open it with ptx2spv_container_read()"},
        {"\x50\xed\x55\xba", "a fatbin; open it with ptx2spv_container_read()"},
        {"\x03\x02\x23\x07", "SPIR-V"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (has_prefix(source, formats[i].prefix))
            context_fail(context, PTX2SPV_ERROR_INPUT, NO_LOCATION, "%s is not PTX: it is %s", source.name,
                         formats[i].description);
    }
    if (source.size > PTX_MAX_MODULE_BYTES)
        context_fail(context, PTX2SPV_ERROR_UNSUPPORTED, NO_LOCATION, "%s is larger than 2 GiB", source.name);
}

/* Some editors add a byte-order mark, and PTX from NVRTC or a fatbin ends with NULs. Both are removed. */
static void add_source(void *data)
{
    program_job *job = data;
    source_file source = job->source;
    refuse_other_formats(job->program->context, source);
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (has_prefix(source, byte_order_mark)) {
        source.text += strlen(byte_order_mark);
        source.size -= strlen(byte_order_mark);
    }
    while (source.size && !source.text[source.size - 1])
        source.size--;
    source.name = arena_string(job->program->memory, source.name, strlen(source.name));
    source.text = arena_string(job->program->memory, source.text, source.size);
    if (job->program->cache)
        job->program->add_by_cache(job->program, source);
    else
        ptx_program_add(job->program->parsed, source);
}

ptx2spv_status ptx2spv_program_add(ptx2spv_program *program, const char *name, const char *ptx, size_t size)
{
    program_job job = {program, {name ? name : "<ptx>", ptx, size}};
    return context_try(program->context, add_source, &job);
}

ptx2spv_context *program_context(const ptx2spv_program *program)
{
    return program->context;
}

const kernel_signature *program_signature(const ptx2spv_program *program, size_t kernel)
{
    return kernel < ptx2spv_program_kernel_count(program) ? &program->parsed->kernels.items[kernel]->signature : NULL;
}

const reflected_variables *program_variables(arena *memory, const ptx2spv_program *program)
{
    return ptx_reflect_variables(memory, program->parsed);
}

size_t ptx2spv_program_kernel_count(const ptx2spv_program *program)
{
    return program->parsed->kernels.count;
}

const char *ptx2spv_program_kernel_name(const ptx2spv_program *program, size_t kernel)
{
    const kernel_signature *signature = program_signature(program, kernel);
    return signature ? signature->name : NULL;
}

size_t ptx2spv_program_parameter_count(const ptx2spv_program *program, size_t kernel)
{
    const kernel_signature *signature = program_signature(program, kernel);
    return signature ? signature->parameters.count : 0;
}

size_t ptx2spv_program_parameter_size(const ptx2spv_program *program, size_t kernel, size_t parameter)
{
    return signature_parameter(program_signature(program, kernel), parameter).size;
}

const char *ptx2spv_program_parameter_name(const ptx2spv_program *program, size_t kernel, size_t parameter)
{
    return signature_parameter(program_signature(program, kernel), parameter).name;
}

const char *ptx2spv_program_parameter_type(const ptx2spv_program *program, size_t kernel, size_t parameter)
{
    return signature_parameter(program_signature(program, kernel), parameter).type;
}

/* Lists the kernels whose names contain `part`. */
static ptx2spv_status fail_with_choices(const ptx2spv_program *program, const char *cause, const char *name,
                                        const char *part)
{
    char choices[MESSAGE_CAPACITY / 2] = "";
    size_t length = 0;
    size_t count = 0;
    array_for_each (&program->parsed->kernels, kernel) {
        if (strstr((*kernel)->name, part) && count++ < MAX_LISTED_KERNELS)
            length += (size_t)snprintf(choices + length, sizeof choices - length, "\n  %.200s", (*kernel)->name);
    }
    if (count > MAX_LISTED_KERNELS)
        snprintf(choices + length, sizeof choices - length, "\n  and %zu more", count - MAX_LISTED_KERNELS);
    if (!name)
        return context_error(program->context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "%s; choose one of:%s", cause,
                             choices);
    return context_error(program->context, PTX2SPV_ERROR_INPUT, NO_LOCATION, "%s '%.200s'; choose one of:%s", cause,
                         name, choices);
}

ptx2spv_status ptx2spv_program_find_kernel(const ptx2spv_program *program, const char *name, size_t *kernel)
{
    const ptx_function_array *kernels = &program->parsed->kernels;
    if (!kernels->count)
        return context_error(program->context, PTX2SPV_ERROR_INPUT, NO_LOCATION, "the PTX has no kernel (no .entry)");
    size_t matches = 0;
    for (size_t i = 0; i < kernels->count; i++) {
        if (name && !strstr(kernels->items[i]->name, name))
            continue;
        *kernel = i;
        matches++;
        if (name && !strcmp(kernels->items[i]->name, name))
            return PTX2SPV_OK;
    }
    if (matches == 1)
        return PTX2SPV_OK;
    if (!name)
        return fail_with_choices(program, "there are several kernels", NULL, "");
    return fail_with_choices(program, matches ? "several kernels match" : "no kernel matches", name,
                             matches ? name : "");
}
