/* Modules, and the names that link them. */
#ifndef PTX_PROGRAM_H
#define PTX_PROGRAM_H

#include "ptx/syntax.h"

typedef ARRAY(const ptx_function *) ptx_function_array;

/* A body that declares no variable of the module's, as offsets in the text. */
typedef struct ptx_body_extent {
    uint32_t start;
    uint32_t next_token;
    uint32_t next_line_start;
    uint32_t next_line;
} ptx_body_extent;

/* Lets a text that was read before be read again without passing over its bodies. */
typedef struct ptx_outline {
    arena *memory;
    const ptx_body_extent *known; /* In order. The parser uses them up. */
    size_t known_count;
    ARRAY(ptx_body_extent) found; /* Those that were not known. */
} ptx_outline;

typedef struct ptx_program {
    arena *memory;
    ARRAY(ptx_module *) modules;
    map exported; /* To an index in `exports`, plus 1. */
    ARRAY(ptx_symbol) exports;
    ARRAY(ptx_function *) functions; /* Every definition, in order. */
    ptx_function_array kernels;
    ptx_variable_array variables; /* Every .global and .const definition. */
    uint64_t constant_bytes;      /* The .const variables come first. */
    uint64_t variable_bytes;
    uint32_t variable_alignment;
    bool has_managed;
    ptx_outline *outline; /* Of the module that is being added, or NULL. */
} ptx_program;

ptx_program *ptx_program_create(arena *memory);

/* Forgets the sources. The memory is the caller's. */
void ptx_program_release(ptx_program *program);

/* `source.text` must last as long as the program. */
void ptx_program_add(ptx_program *program, source_file source);

/* Enters a declaration or definition at module scope. */
void ptx_declare(ptx_module *module, ptx_symbol symbol);

/* A .global or .const variable in a function's body is known by the place of its name. */
void ptx_declare_in_body(ptx_module *module, ptx_variable *variable);
const ptx_variable *ptx_find_in_body(const ptx_module *module, source_location location);

/* What a name at module scope stands for: the definition that linking chooses, or else the module's declaration. */
ptx_symbol ptx_resolve(const ptx_module *module, ptx_word name);

/* The program's definition of a .visible or .weak name, if it has one. */
ptx_symbol ptx_find_export(const ptx_program *program, const char *name);

/* What an address in an initialiser refers to. Fails unless that is a function or a defined variable. */
ptx_symbol ptx_relocation_target(const ptx_variable *variable, const ptx_relocation *relocation);

/* The device functions whose address some initialiser or instruction takes. Reads every body. */
ptx_function_array ptx_find_addressed_functions(arena *memory, const ptx_program *program);

const reflected_variables *ptx_reflect_variables(arena *memory, const ptx_program *program);

#endif
