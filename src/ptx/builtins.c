#include "ptx/builtins.h"

#include "ptx/program.h"

const ptx_function *ptx_find_builtin(ptx2spv_context *context, const char *name)
{
    if (!context->builtins) {
        ptx_program *builtins = ptx_program_create(context->arena);
        for (const source_file *source = ptx_builtin_sources; source->name; source++)
            ptx_program_add(builtins, *source);
        context->builtins = builtins;
    }
    const ptx_function *function = ptx_find_export(context->builtins, name).function;
    if (!function)
        context_fail(context, PTX2SPV_ERROR_INTERNAL, NO_LOCATION, "there is no builtin '%s'", name);
    return function;
}
