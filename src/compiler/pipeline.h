/* Running the passes. pipeline.c has their table. */
#ifndef COMPILER_PIPELINE_H
#define COMPILER_PIPELINE_H

#include "compiler/compile.h"

/* Runs the whole pipeline, or with `for_reference` only the rows that are marked for the reference interpreter. */
void pipeline_run(compilation *job, bool for_reference);

/* For tests: runs one pass, whatever the options and the target's quirks say. False if there is none of that name. */
bool pipeline_run_named(compilation *job, const char *name);

/* For tests: the name of pass number `index`, or NULL if there are no more. */
const char *pipeline_pass_name(size_t index);

/* The part of a compilation that passes and emitters may see. */
pass_context pipeline_context(compilation *job);

#endif
