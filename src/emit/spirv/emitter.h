/* What the files of the SPIR-V back end share. Lowering has left only operations that map to SPIR-V one to one. Types,
 * constants, variables and capabilities are declared when first needed, so a module asks only for what it uses.
 *
 * Asking for an id may declare something, and C leaves the order of a call's arguments open: so that every compiler
 * gives the same module, at most one argument of a call asks for one. */
#ifndef EMIT_SPIRV_EMITTER_H
#define EMIT_SPIRV_EMITTER_H

#include "abi/reflection.h"
#include "ir/pass.h"
#include "spirv/words.h"

typedef uint32_t spirv_id;

/* In the order of a module's layout. */
typedef enum spirv_section {
    SECTION_CAPABILITIES,
    SECTION_EXTENSIONS,
    SECTION_IMPORTS,
    SECTION_ENTRY,
    SECTION_MODES,
    SECTION_NAMES,
    SECTION_DECORATIONS,
    SECTION_GLOBALS,
    SECTION_CODE,
    SECTION_COUNT
} spirv_section;

enum {
    EMIT_MAX_OPERANDS = 9
};

typedef struct emitter {
    const pass_context *pass;
    reflection *reflection;
    arena *memory;
    u32_array sections[SECTION_COUNT];
    spirv_id bound;
    map declared; /* From an instruction without its result, or from an emit_key, to its id. */
    spirv_id types[IR_TYPE_LIMIT];
    spirv_id extended_instructions;
    u32_array interface;
    spirv_id *function_ids;
    uint32_t float_types; /* A bit for each scalar type that float operations use. */
    bool flushes_denormals;

    const ir_function *function;
    spirv_id *value_ids;
    spirv_id first_label;

    /* The instruction in hand, with the ids of its result, its type and its first operands. */
    ir_value value;
    const ir_instruction *instruction;
    spirv_id result;
    spirv_id result_type;
    spirv_id operands[EMIT_MAX_OPERANDS];
} emitter;

/* What emit_remember() keeps ids for. */
typedef enum emit_key {
    KEY_BUILT_IN = 1 << 16, /* Above every opcode. */
    KEY_SPECIALIZATION,
    KEY_ARRAY,
    KEY_READ_ONLY,
    KEY_GLOBAL_ARRAY,
    KEY_DESCRIPTORS,
    KEY_PRIVATE_PARAMETERS
} emit_key;

/* declare.c */
spirv_id emit_new_id(emitter *out);
void emit_to(emitter *out, spirv_section section, SpvOp op, const uint32_t *operands, size_t count);

/* The id that was remembered under a key, or 0. */
spirv_id emit_recall(emitter *out, emit_key key, uint32_t detail);
spirv_id emit_remember(emitter *out, emit_key key, uint32_t detail, spirv_id id);

/* A type, or with `type` a constant, that exists once. */
spirv_id emit_unique(emitter *out, SpvOp op, spirv_id type, const uint32_t *operands, size_t count);
spirv_id emit_type(emitter *out, ir_type type);
spirv_id emit_pointer_type(emitter *out, SpvStorageClass storage, spirv_id pointee);
spirv_id emit_constant(emitter *out, ir_type type, uint64_t bits);
spirv_id emit_word(emitter *out, uint32_t value);
spirv_id emit_variable(emitter *out, SpvStorageClass storage, spirv_id type, const char *name);
void emit_name(emitter *out, spirv_id id, const char *name);
void emit_capability(emitter *out, SpvCapability capability);
void emit_extension(emitter *out, const char *name);

/* Records that the module needs a feature, and fails at the instruction in hand if the target lacks it. */
void emit_require(emitter *out, feature needed);

/* function.c */
void emit_function(emitter *out, const ir_function *function);
noreturn void emit_fail_unlowered(const emitter *out);

/* An instruction with a new result. */
spirv_id emit_value(emitter *out, SpvOp op, spirv_id type, const uint32_t *operands, size_t count);

/* The id of any operand of the instruction in hand. */
spirv_id emit_operand(emitter *out, uint32_t index);

/* These write the instruction that defines the result in hand. The last two take the operands in hand. */
void emit_result(emitter *out, SpvOp op, const uint32_t *operands, size_t count);
void emit_direct(emitter *out, SpvOp op);
void emit_extended(emitter *out, uint32_t number);

/* integer.c, float.c, memory.c, special.c: each writes the instruction in hand. */
void emit_integer(emitter *out);
void emit_float(emitter *out);
void emit_access(emitter *out);
void emit_fence(emitter *out);
void emit_barrier(emitter *out);
void emit_special(emitter *out);
void emit_clock(emitter *out);

/* Declares how the kernel's floats round and what they keep. */
void emit_float_modes(emitter *out, spirv_id entry);

/* storage.c: a pointer to the `type` at the address in hand, in the space of the instruction in hand. */
spirv_id emit_pointer(emitter *out, ir_type type);

/* Likewise at any global or shared address, and into an array: a cooperative matrix's stride counts its elements, and
 * without one RADV takes every row from the same place. */
spirv_id emit_pointer_at(emitter *out, ir_type type, spirv_id address);

/* At the top of the kernel, copies the push constants if it indexes them at run time. */
void emit_parameter_copy(emitter *out);

/* image.c: each writes the instruction in hand. */
void emit_sampled_image(emitter *out);
void emit_storage_image(emitter *out);

/* coopmat.c: each writes the instruction in hand. */
void emit_coopmat_transfer(emitter *out);
void emit_coopmat_product(emitter *out);
void emit_staged_product(emitter *out);
void emit_fragment(emitter *out);

/* special.c */
spirv_id emit_specialization(emitter *out, uint32_t number, uint32_t default_value);
spirv_id emit_load_built_in(emitter *out, SpvBuiltIn built_in, ir_type type);
void emit_workgroup_size(emitter *out, spirv_id entry);

/* subgroup.c. The first four write the instruction in hand. */
void emit_subgroup_shuffle(emitter *out);
void emit_subgroup_ballot(emitter *out);
void emit_subgroup_reduce(emitter *out);
void emit_subgroup_id(emitter *out);
void emit_subgroup_modes(emitter *out, spirv_id entry);

/* Turns the constants of a block's size into those of one row of whole subgroups. */
void emit_flatten_workgroup(emitter *out, spirv_id sizes[3]);

#endif
