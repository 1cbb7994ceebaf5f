/* A SPIR-V module, read as far as control flow needs: where each id is defined, and where functions and blocks lie.
 * An instruction is named by the offset of its first word. Whatever else the module holds is not interpreted. */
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
    uint32_t at;    /* 0 if the id has none. */
    uint32_t type;  /* 0 if it is no value. */
    uint32_t block; /* Among the module's, or CFG_NONE. */
} spirv_definition;

typedef struct spirv_block {
    uint32_t label; /* The instruction. */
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

/* Copies the bytes. A module that is malformed in these respects fails with PTX2SPV_ERROR_INPUT. */
spirv_module spirv_read(arena *memory, spirv_grammar *grammar, const void *bytes, size_t size);

noreturn void spirv_malformed(const spirv_module *module, uint32_t at, const char *format, ...) PRINTF_LIKE(3);

/* Word `index` of an instruction, which is malformed if it has none. */
uint32_t spirv_word(const spirv_module *module, uint32_t at, uint32_t index);

/* The definition of an id that instruction `user` names, which is malformed if there is none. */
const spirv_definition *spirv_find(const spirv_module *module, uint32_t user, uint32_t id);

/* The function's own number for the block with this label, or CFG_NONE. */
uint32_t spirv_block_number(const spirv_module *module, const spirv_function *function, uint32_t label);

/* A terminator's labels are word `first` and then each `stride`-th, `count` in all. A switch has its default first. */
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
