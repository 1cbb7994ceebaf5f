/* The builtins form a program of their own, one for each thread. A text search finds the file that defines a builtin,
 * so only the files that are needed are parsed. */
#include "ptx/builtins.h"

#include "ptx/program.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_NAME = 64
};

static const source_file *find_source(ptx2spv_context *context, const char *name)
{
    char header[MAX_NAME];
    snprintf(header, sizeof header, " %s(", name);
    for (const source_file *source = ptx_builtin_sources; source->name; source++) {
        if (strstr(source->text, header))
            return source;
    }
    context_fail(context, PTX2SPV_ERROR_INTERNAL, NO_LOCATION, "there is no builtin '%s'", name);
}

/* No file depends on another. While one is being added the thread's program is cleared, so that a failure does not
 * leave a half-built program behind. */
const ptx_function *ptx_find_builtin(ptx2spv_context *context, const char *name)
{
    context_thread *thread = context_this_thread(context);
    ptx_program *builtins = thread->builtins ? thread->builtins : ptx_program_create(thread->arena);
    if (!ptx_find_export(builtins, name).function) {
        thread->builtins = NULL;
        ptx_program_add(builtins, *find_source(context, name));
        thread->builtins = builtins;
    }
    return ptx_find_export(builtins, name).function;
}
