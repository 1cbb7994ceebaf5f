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

/* Each file stands alone, and is read when it is first needed. The context forgets a program that fails meanwhile. */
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
