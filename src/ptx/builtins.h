/* Finds builtins by name. They are the device code in shaders/builtins/, whose PTX is embedded in the library when it
 * is built. */
#ifndef PTX_BUILTINS_H
#define PTX_BUILTINS_H

#include "ptx/syntax.h"

/* The embedded files. A zeroed entry ends the list. */
extern const source_file ptx_builtin_sources[];

const ptx_function *ptx_find_builtin(ptx2spv_context *context, const char *name);

#endif
