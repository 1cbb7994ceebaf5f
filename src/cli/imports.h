/* What a CUDA program needs besides its kernels, and whether the drop-in libraries have it. */
#ifndef CLI_IMPORTS_H
#define CLI_IMPORTS_H

#include "cli/input.h"

/* Why a program that needs this shared library cannot run, or NULL. It completes "PROGRAM needs LIBRARY, ". */
const char *library_objection(const char *library);

bool is_refused_call(const char *symbol);
bool needs_drop_in(const input_file *input);

/* Fails if the program has kernels and a libcudart of its own. */
exit_status check_runtime_is_shared(invocation *call, const input_file *input);

/* Fails if the program has kernels, and PTX for none of them. */
exit_status check_has_ptx(invocation *call, const input_file *input);

#endif
