/* A program is a set of PTX modules that are linked together. It resolves names across them by their linkage, and lays
 * out their .global and .const variables in one buffer. */
#ifndef PTX_PROGRAM_H
#define PTX_PROGRAM_H

#include "ptx/syntax.h"

typedef ARRAY(const ptx_function *) ptx_function_array;

/* Where a function's body starts, and where lexing resumes after it, as offsets in the text. A body that declares a
 * .global or .const variable has none, because it cannot be skipped. */
typedef struct ptx_body_extent {
    uint32_t start;
    uint32_t next_token;
    uint32_t next_line_start;
    uint32_t next_line;
} ptx_body_extent;

/* A module's outline records where its function bodies are. With the outline from an earlier parse of the same text,
 * the parser jumps over each body instead of scanning for its closing brace. */
typedef struct ptx_outline {
    arena *memory;
    /* The extents from the earlier parse, in order. The parser advances this as it uses them. */
    const ptx_body_extent *known;
    size_t known_count;
    ARRAY(ptx_body_extent) found; /* The extents that this parse had to scan for. */
} ptx_outline;

typedef struct ptx_program {
    arena *memory;
    ARRAY(ptx_module *) modules;
    map exported; /* Maps a name to its index in `exports`, plus 1. */
    ARRAY(ptx_symbol) exports;
    ARRAY(ptx_function *) functions; /* Every definition, in order. */
    ptx_function_array kernels;
    ptx_variable_array variables; /* Every .global and .const definition. */
    uint64_t constant_bytes;      /* The size of the .const variables, which come first in the buffer. */
    uint64_t variable_bytes;
    uint32_t variable_alignment;
    bool has_managed;
    ptx_outline *outline; /* The outline of the module that is being added, or NULL. */
} ptx_program;

ptx_program *ptx_program_create(arena *memory);

/* Unregisters the source files from the context. The caller frees the arena. */
void ptx_program_release(ptx_program *program);

/* `source.text` must last as long as the program. */
void ptx_program_add(ptx_program *program, source_file source);

/* Adds a declaration or definition to the module's scope. */
void ptx_declare(ptx_module *module, ptx_symbol symbol);

/* A .global or .const variable that is declared in a function's body belongs to the module. Its name need not be unique
 * there, so it is identified by its source location. */
void ptx_declare_in_body(ptx_module *module, ptx_variable *variable);
const ptx_variable *ptx_find_in_body(const ptx_module *module, source_location location);

/* Resolves a name at module scope to the definition that linking chooses or, if there is none, to the module's own
 * declaration. */
ptx_symbol ptx_resolve(const ptx_module *module, ptx_word name);

/* The program's definition of a .visible or .weak name, if it has one. */
ptx_symbol ptx_find_export(const ptx_program *program, const char *name);

/* Returns the symbol whose address an initialiser holds. Fails unless that is a function or a defined variable. */
ptx_symbol ptx_relocation_target(const ptx_variable *variable, const ptx_relocation *relocation);

/* Returns the device functions whose address is taken by an initialiser or an instruction. This scans every body in the
 * program. */
ptx_function_array ptx_find_addressed_functions(arena *memory, const ptx_program *program);

/* The sync_words follow the variables in their buffer, at this offset. */
uint64_t ptx_sync_words_offset(const ptx_program *program);

/* A program with .managed variables has one more word after those: see `shift_offset` in reflected_variables. */
uint64_t ptx_managed_shift_offset(const ptx_program *program);

const reflected_variables *ptx_reflect_variables(arena *memory, const ptx_program *program);

#endif
