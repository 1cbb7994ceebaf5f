/* The passes, by name. */
#ifndef COMPILER_PIPELINE_H
#define COMPILER_PIPELINE_H

#include "compiler/compile.h"

/* A pass has one of the two functions. */
typedef struct pass {
    const char *name;
    bool (*run)(compilation *unit);
    bool (*run_on_function)(compilation *unit, ir_function *function);
} pass;

const pass *pipeline_find_pass(const char *name);

/* Whether it changed anything. */
bool pipeline_run_pass(compilation *unit, const pass *which);

/* Inlines into, and optimises, a builtin that was just linked with all functions from `first` on. */
void pipeline_prepare_builtin(compilation *unit, ir_function *builtin, uint32_t first);

#endif
