/* The passes, by name. */
#ifndef COMPILER_PIPELINE_H
#define COMPILER_PIPELINE_H

#include "compiler/compile.h"

/* A pass has one of the two functions. */
typedef struct pass {
    const char *name;
    bool (*run)(const pass_context *pass);
    bool (*run_on_function)(const pass_context *pass, ir_function *function);
} pass;

const pass *pipeline_find_pass(const char *name);

/* Whether it changed anything. */
bool pipeline_run_pass(compilation *unit, const pass *which);

pass_context pipeline_context(compilation *unit);

#endif
