#include "cli/input.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LISTED_KERNELS = 8
};

exit_status open_input(invocation *call, const char *path, input_file *input)
{
    *input = (input_file){display_name(path), .unit_count = 1};
    const byte_buffer *contents = &input->contents;
    exit_status status = read_file(path, &input->contents);
    if (status || !ptx2spv_is_container(contents->bytes, contents->size))
        return status;
    status = report(
        call, ptx2spv_container_read(call->context, input->name, contents->bytes, contents->size, &input->container));
    input->unit_count = status ? 0 : ptx2spv_container_unit_count(input->container);
    return status;
}

void close_input(input_file *input)
{
    ptx2spv_container_destroy(input->container);
    free(input->contents.bytes);
}

static ptx2spv_status add_unit(invocation *call, const input_file *input, size_t unit)
{
    if (input->container)
        return ptx2spv_program_add_unit(call->program, input->container, unit);
    return ptx2spv_program_add(call->program, input->name, input->contents.bytes, input->contents.size);
}

static exit_status link_file(invocation *call, const char *path)
{
    input_file input;
    exit_status status = open_input(call, path, &input);
    if (!status && !input.unit_count)
        status = fail(EXIT_INPUT, "%s holds no CUDA device code", input.name);
    for (size_t unit = 0; unit < input.unit_count && !status; unit++)
        status = report(call, add_unit(call, &input, unit));
    close_input(&input);
    return status;
}

static exit_status link_files(invocation *call)
{
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < call->link_count && !status; i++)
        status = link_file(call, call->links[i]);
    return status;
}

exit_status check_links(invocation *call)
{
    exit_status status = report(call, ptx2spv_program_create(call->context, &call->program));
    return status ? status : link_files(call);
}

ptx2spv_status start_program(invocation *call, const input_file *input, size_t unit)
{
    ptx2spv_program_destroy(call->program);
    call->program = NULL;
    ptx2spv_status status = ptx2spv_program_create(call->context, &call->program);
    if (!status && call->uses_cache)
        status = ptx2spv_program_use_cache(call->program, NULL);
    return status ? status : add_unit(call, input, unit);
}

exit_status load_unit(invocation *call, const input_file *input, size_t unit)
{
    if (!input->unit_count)
        return fail(EXIT_INPUT, "%s holds no CUDA device code", input->name);
    exit_status status = report(call, start_program(call, input, unit));
    return status ? status : link_files(call);
}

/* The search for a kernel through all units. Every unit that uses a template has its own copy of the instance, so equal
 * names count as one match. */
typedef struct kernel_search {
    const char *part;
    bool is_exact;
    size_t unit;
    size_t match_count;
    byte_buffer matches; /* The names, indented, each between two newlines. */
} kernel_search;

static void search_unit(kernel_search *search, const ptx2spv_program *program, size_t unit)
{
    for (size_t i = 0; i < ptx2spv_program_kernel_count(program) && !search->is_exact; i++) {
        const char *name = ptx2spv_program_kernel_name(program, i);
        if (!strstr(name, search->part))
            continue;
        byte_buffer line = {0};
        append_string(&line, "\n  ");
        append_string(&line, name);
        append_string(&line, "\n");
        search->is_exact = !strcmp(name, search->part);
        if (search->is_exact || !strstr(search->matches.bytes, line.bytes)) {
            search->unit = unit;
            if (search->match_count++ < MAX_LISTED_KERNELS)
                append_string(&search->matches, line.bytes + 1);
        }
        free(line.bytes);
    }
}

/* Finds the unit that has the kernel which -k names. If none does, it picks the unit whose error will help most when it
 * is loaded: one that cannot be read, or else one that has kernels. */
static exit_status find_unit(invocation *call, const input_file *input, size_t *unit)
{
    const char *name = call->values[OPTION_KERNEL];
    kernel_search search = {name ? name : ""};
    append_string(&search.matches, "\n");
    bool is_any_unreadable = false;
    for (size_t i = 0; i < input->unit_count && !search.is_exact; i++) {
        bool is_unreadable = start_program(call, input, i) != PTX2SPV_OK;
        if (is_unreadable || (!is_any_unreadable && ptx2spv_program_kernel_count(call->program)))
            *unit = i;
        if (!is_unreadable)
            search_unit(&search, call->program, i);
        is_any_unreadable |= is_unreadable;
    }
    exit_status status = EXIT_OK;
    if (search.is_exact || search.match_count == 1)
        *unit = search.unit;
    else if (search.match_count)
        status = fail(name ? EXIT_INPUT : EXIT_USAGE, "%s; choose one of:%s'ptx2spv check' lists every kernel",
                      name ? "several kernels match" : "there are several kernels", search.matches.bytes);
    free(search.matches.bytes);
    return status;
}

exit_status load_program(invocation *call, const char *path)
{
    input_file input;
    size_t unit = 0;
    exit_status status = open_input(call, path, &input);
    if (!status && input.unit_count > 1)
        status = find_unit(call, &input, &unit);
    if (!status)
        status = load_unit(call, &input, unit);
    close_input(&input);
    return status;
}
