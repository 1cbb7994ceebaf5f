/* Builds one IR module from a kernel and all the functions and variables that it reaches. A function is declared when
 * it is first referred to, and its body is lifted later from a worklist, so unreachable code is never parsed. */
#ifndef PTX_LINKER_H
#define PTX_LINKER_H

#include "ir/ir.h"
#include "ptx/program.h"

typedef struct ptx_linker {
    arena *memory;
    const ptx_program *program;
    ir_module *module;
    map functions;                /* Maps a ptx_function pointer to the function's index in the module, plus 1. */
    map symbols;                  /* Maps a pointer to a module-scope ptx_variable to its IR symbol, plus 1. */
    ptx_function_array waiting;   /* The worklist: functions that are declared but not yet lifted. */
    ptx_function_array addressed; /* The functions whose address is taken, once `found_addressed` is set. */
    bool found_addressed;
    uint32_t reserved_shared; /* One more than the symbol that %reserved_smem_offset_begin points to, or 0. */
} ptx_linker;

/* The kernel becomes function 0 of the linker's module. */
ptx_linker *ptx_link_kernel(arena *memory, const ptx_program *program, const ptx_function *kernel);

/* Links a builtin and all that it calls, and returns its index. */
uint32_t ptx_link_builtin(ptx_linker *linker, const char *name);

/* Returns the IR function for a callee, while its caller is being lifted. It has its signature at once, but its body
 * only later. */
ir_function *ptx_link_function(ptx_linker *linker, const ptx_function *function, source_location use);

/* Links every function that an indirect call with this signature could reach. */
void ptx_link_call_targets(ptx_linker *linker, const ir_type_array *parameters, const ir_type_array *results);

/* A parameter or result is passed as `*count` integers of the returned type, which are called its pieces. A structure
 * of 12 bytes, for example, is three 32-bit pieces. */
ir_type ptx_passing_type(const ptx_variable *variable, uint32_t *count);

#endif
