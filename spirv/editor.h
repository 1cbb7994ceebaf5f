/* Collects the changes to a module's functions and what they need outside them, and writes the changed module. */
#ifndef SPIRV_EDITOR_H
#define SPIRV_EDITOR_H

#include "spirv/module.h"
#include "support/map.h"

/* A new id that takes the decorations of an old one. */
typedef struct spirv_heir {
    uint32_t id;
    uint32_t model;
    bool is_phi; /* It takes only those that describe the value, and not the operation. */
} spirv_heir;

typedef struct spirv_editor {
    arena *memory;
    const spirv_module *module;
    uint32_t bound;
    u32_array *bodies; /* For each function, its new blocks; empty to keep the old. */
    bool *removed;     /* For each old id. */
    ARRAY(spirv_heir) heirs;
    u32_array declarations; /* The new types and constants. */
    map declared;
    uint32_t bool_type;
    uint32_t word_type;
} spirv_editor;

spirv_editor spirv_edit(arena *memory, const spirv_module *module);

uint32_t spirv_new_id(spirv_editor *editor);
uint32_t spirv_new_heir(spirv_editor *editor, uint32_t model, bool is_phi);

/* These find or add a declaration. */
uint32_t spirv_bool_type(spirv_editor *editor);
uint32_t spirv_word_type(spirv_editor *editor);
uint32_t spirv_bool_constant(spirv_editor *editor, bool value);
uint32_t spirv_word_constant(spirv_editor *editor, uint32_t value);

/* A value of the type that a phi may take on a path where it does not matter. */
uint32_t spirv_placeholder(spirv_editor *editor, uint32_t type);

u32_array spirv_write_edited(arena *memory, const spirv_editor *editor);

#endif
