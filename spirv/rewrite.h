/* Applies the structurizer's result to one SPIR-V function. There are three steps, declared below in the order in which
 * they run: draft the blocks, add the phis, and write the words. As in cfg/structurize.h, a node is a block of the
 * original function. */
#ifndef SPIRV_REWRITE_H
#define SPIRV_REWRITE_H

#include "cfg/structurize.h"
#include "spirv/editor.h"

/* A block of the new function, before it has its phis and merge instruction. `body`, `terminator` and `end` are offsets
 * into the rewrite's `code`. */
typedef struct spirv_draft {
    uint32_t label;
    uint32_t body;       /* The old instructions, without phis and merge instructions. */
    uint32_t terminator; /* The old terminator, which still has its old target labels. */
    uint32_t end;
    uint32_t flag; /* If the block ends in a flag test, the id of the flag's value. */
} spirv_draft;

typedef struct spirv_old_phi {
    uint32_t id;
    uint32_t node;
    uint32_t operands; /* An offset into `code`, where there is one id for each of the node's predecessors. */
    uint32_t value;    /* The id that holds the phi's value in the new function. */
} spirv_old_phi;

typedef struct spirv_new_phi {
    uint32_t id;
    uint32_t type;
    uint32_t block;
    uint32_t operands; /* An offset into `phi_operands`. */
} spirv_new_phi;

typedef struct spirv_rewrite {
    arena *scratch;
    spirv_editor *editor;
    const spirv_module *module;
    const spirv_function *function;
    cfg_source source;
    cfg_structure structure;
    spirv_draft *drafts;
    u32_array code;
    ARRAY(spirv_old_phi) old_phis; /* In the order of their new blocks. */
    ARRAY(spirv_new_phi) new_phis;
    u32_array phi_operands;
    uint32_t *assigned; /* For each of the structure's flag assignments, the id of the assigned value. */
} spirv_rewrite;

/* Copies each node's instructions into a draft, and repairs the uses that their definitions no longer dominate. */
void spirv_draft_blocks(spirv_rewrite *rewrite);

/* Adds the phis that carry the operands of the old phis, and the flags, through the new blocks. */
void spirv_route_phis_and_flags(spirv_rewrite *rewrite);

void spirv_write_blocks(const spirv_rewrite *rewrite, u32_array *out);

/* Turns the phis that cfg_build_ssa() planned into entries of `new_phis`. */
typedef struct spirv_phi_writer {
    spirv_rewrite *rewrite;
    cfg_ssa ssa;
    uint32_t *ids;          /* For each planned phi, the id that it was given most recently. */
    const uint32_t *values; /* Maps the `value` of each definition to an id. The caller sets this. */
} spirv_phi_writer;

spirv_phi_writer spirv_start_phis(spirv_rewrite *rewrite, cfg_ssa ssa);

/* Adds the phis of a variable that carries the value of the id `original`. If the answer `replacement` names one of
 * those phis, that phi takes over the id itself. Pass CFG_UNDEFINED for none. */
void spirv_write_phis(spirv_phi_writer *writer, uint32_t variable, uint32_t original, uint32_t replacement);

/* Converts an answer (see cfg/ssa.h) to an id. */
uint32_t spirv_answer_id(const spirv_phi_writer *writer, uint32_t answer, uint32_t type);

static inline const spirv_block *spirv_old_block(const spirv_rewrite *rewrite, uint32_t node)
{
    return &rewrite->module->blocks.items[rewrite->function->first_block + node];
}

#endif
