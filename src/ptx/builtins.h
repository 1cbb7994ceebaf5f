/* The device code in shaders/builtins/, whose PTX the build embeds in the library. */
#ifndef PTX_BUILTINS_H
#define PTX_BUILTINS_H

#include "ptx/syntax.h"

/* Ends with a zeroed file. */
extern const source_file ptx_builtin_sources[];

const ptx_function *ptx_find_builtin(ptx2spv_context *context, const char *name);

#endif
