/* Edits a SPIR-V module without changing the original words. The editor collects new function bodies, and the ids,
 * types, constants and decorations that they need, and then writes the edited module in one pass. */
#ifndef SPIRV_EDITOR_H
#define SPIRV_EDITOR_H

#include "spirv/module.h"
#include "support/map.h"

/* A new id that inherits the decorations of an id in the original module. */
typedef struct spirv_derived_id {
    uint32_t id;
    uint32_t original;
    bool is_phi; /* A phi inherits only the decorations that describe the value, and not those of the operation. */
} spirv_derived_id;

typedef struct spirv_editor {
    arena *memory;
    const spirv_module *module;
    uint32_t bound;
    u32_array *bodies; /* For each function, the words of its new blocks. An empty array keeps the old blocks. */
    bool *removed;     /* For each original id, whether it is gone, so that its name and decorations must go too. */
    ARRAY(spirv_derived_id) derived_ids;
    u32_array declarations; /* The new types and constants. */
    map declared;
    uint32_t bool_type;
    uint32_t word_type;
} spirv_editor;

spirv_editor spirv_edit(arena *memory, const spirv_module *module);

uint32_t spirv_new_id(spirv_editor *editor);
uint32_t spirv_derive_id(spirv_editor *editor, uint32_t original, bool is_phi);

/* These return the id of a declaration, and add the declaration if necessary. A word is an unsigned 32-bit integer. */
uint32_t spirv_bool_type(spirv_editor *editor);
uint32_t spirv_word_type(spirv_editor *editor);
uint32_t spirv_bool_constant(spirv_editor *editor, bool value);
uint32_t spirv_word_constant(spirv_editor *editor, uint32_t value);

/* Returns a value of the given type for a phi to take on a path where its value does not matter. */
uint32_t spirv_placeholder(spirv_editor *editor, uint32_t type);

u32_array spirv_write_edited(arena *memory, const spirv_editor *editor);

#endif
