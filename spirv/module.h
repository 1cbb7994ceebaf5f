/* Reads a SPIR-V module as far as is needed for control flow: where each id is defined, and where the functions and
 * blocks are. Nothing else is interpreted, so unknown extensions pass through. An instruction is identified by the
 * offset of its first word, which is usually called `at`. */
#ifndef SPIRV_MODULE_H
#define SPIRV_MODULE_H

#include "cfg/graph.h"
#include "spirv/grammar.h"
#include "spirv/words.h"

enum {
    SPIRV_VERSION_WORD = 1,
    SPIRV_BOUND_WORD = 3
};

typedef struct spirv_definition {
    uint32_t at;    /* The defining instruction, or 0 if the id is not defined. */
    uint32_t type;  /* The id of its type, or 0 if it is not a value. */
    uint32_t block; /* An index into the module's `blocks`, or CFG_NONE outside any block. */
} spirv_definition;

typedef struct spirv_block {
    uint32_t label; /* The offset of the OpLabel. */
    uint32_t terminator;
} spirv_block;

typedef struct spirv_function {
    uint32_t start; /* OpFunction */
    uint32_t end;   /* OpFunctionEnd */
    uint32_t first_block;
    uint32_t block_count; /* 0 for a declaration. */
} spirv_function;

typedef struct spirv_module {
    arena *memory;
    spirv_grammar *grammar;
    const uint32_t *words; /* In the host's byte order. */
    uint32_t count;
    uint32_t bound;
    spirv_definition *ids;
    ARRAY(spirv_block) blocks;
    ARRAY(spirv_function) functions;
} spirv_module;

/* Copies and indexes the bytes. Fails with PTX2SPV_ERROR_INPUT if the header, ids or block layout are malformed. */
spirv_module spirv_read(arena *memory, spirv_grammar *grammar, const void *bytes, size_t size);

noreturn void spirv_malformed(const spirv_module *module, uint32_t at, const char *format, ...) PRINTF_LIKE(3);

/* Returns word `index` of an instruction. Fails if the instruction is too short. */
uint32_t spirv_word(const spirv_module *module, uint32_t at, uint32_t index);

/* Returns the definition of an id that the instruction at `user` refers to. Fails if there is none. */
const spirv_definition *spirv_find(const spirv_module *module, uint32_t user, uint32_t id);

/* Returns the index, within the function, of the block with this label, or CFG_NONE if it has no such block. */
uint32_t spirv_block_number(const spirv_module *module, const spirv_function *function, uint32_t label);

/* Where a terminator keeps its target labels: `count` words, starting at word `first` and `stride` words apart. The
 * first target of a switch is its default. */
typedef struct spirv_targets {
    uint32_t first;
    uint32_t stride;
    uint32_t count;
} spirv_targets;

spirv_targets spirv_targets_of(const spirv_module *module, uint32_t terminator);

cfg_graph spirv_graph(arena *memory, const spirv_module *module, const spirv_function *function);

static inline SpvOp spirv_op(const spirv_module *module, uint32_t at)
{
    return (SpvOp)(module->words[at] & SpvOpCodeMask);
}

static inline uint32_t spirv_length(const spirv_module *module, uint32_t at)
{
    return module->words[at] >> SpvWordCountShift;
}

#define spirv_for_each(module, start, end, at) \
    for (uint32_t at = (start); (at) < (end); (at) += spirv_length(module, at))

#endif
