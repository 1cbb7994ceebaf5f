/* What a CUDA program needs besides its kernels, and whether the drop-in libraries have it. */
#ifndef CLI_IMPORTS_H
#define CLI_IMPORTS_H

#include "cli/input.h"

/* Returns why a program that needs this shared library cannot run, or NULL if it can. The text is worded to follow
 * "PROGRAM needs LIBRARY, ". */
const char *why_library_is_unusable(const char *library);

bool is_refused_call(const char *symbol);
bool links_cuda_library(const input_file *input);

/* Fails if the program has kernels and a statically linked cudart, which cannot be replaced. */
exit_status check_runtime_is_shared(invocation *call, const input_file *input);

/* Fails if the program has kernels, and PTX for none of them. */
exit_status check_has_ptx(invocation *call, const input_file *input);

#endif
