/* Brings a kernel, and the functions and variables that it reaches, into one IR module. */
#ifndef PTX_LINKER_H
#define PTX_LINKER_H

#include "ir/ir.h"
#include "ptx/program.h"

typedef struct ptx_linker {
    arena *memory;
    const ptx_program *program;
    ir_module *module;
    map functions;              /* From a ptx_function's address in memory to its index in the module, plus 1. */
    map symbols;                /* Likewise for variables at module scope. */
    ptx_function_array waiting; /* Those that have an index but no body yet. */
    ptx_function_array addressed;
    bool found_addressed;
    uint32_t reserved_shared; /* The symbol behind %reserved_smem_offset_begin, plus 1. */
} ptx_linker;

/* The kernel becomes function 0 of the linker's module. */
ptx_linker *ptx_link_kernel(arena *memory, const ptx_program *program, const ptx_function *kernel);

/* Links a builtin and all that it calls, and returns its index. */
uint32_t ptx_link_builtin(ptx_linker *linker, const char *name);

/* For lifting. The function has its signature at once, and its body later. */
ir_function *ptx_link_function(ptx_linker *linker, const ptx_function *function, source_location use);

/* Links every function that an indirect call with this signature could reach. */
void ptx_link_call_targets(ptx_linker *linker, const ir_type_array *parameters, const ir_type_array *results);

/* A value crosses a call as `*count` integers of the returned type. */
ir_type ptx_passing_type(const ptx_variable *variable, uint32_t *count);

#endif
