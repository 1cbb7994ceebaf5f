/* One function on its way to structured form. The steps below run in their order. */
#ifndef SPIRV_REWRITE_H
#define SPIRV_REWRITE_H

#include "cfg/structurize.h"
#include "spirv/editor.h"

/* A new block. Offsets into the rewrite's `code` say where its parts start. */
typedef struct spirv_draft {
    uint32_t label;
    uint32_t body;       /* The old instructions, without phis and merge instructions. */
    uint32_t terminator; /* The old one, with its old labels. */
    uint32_t end;
    uint32_t flag; /* What its guard tests. */
} spirv_draft;

typedef struct spirv_old_phi {
    uint32_t id;
    uint32_t node;
    uint32_t operands; /* An offset into `code`, which has an id there for each of the node's predecessors. */
    uint32_t value;    /* What stands for it now. */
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
    uint32_t *assigned; /* For each of the structure's assignments, the id of the value. */
} spirv_rewrite;

/* Copies the blocks' instructions into drafts, and mends the uses that their definitions no longer dominate. */
void spirv_draft_blocks(spirv_rewrite *rewrite);

/* Gives the old phis and the guards their values. */
void spirv_route_phis_and_flags(spirv_rewrite *rewrite);

void spirv_write_blocks(const spirv_rewrite *rewrite, u32_array *out);

/* Adds the phis that cfg_build_ssa() asks for to `new_phis`. */
typedef struct spirv_phi_writer {
    spirv_rewrite *rewrite;
    cfg_ssa ssa;
    uint32_t *ids;          /* What was last added for each of the result's phis. */
    const uint32_t *values; /* The value of each definition is an index into this. The caller sets it. */
} spirv_phi_writer;

spirv_phi_writer spirv_start_phis(spirv_rewrite *rewrite, cfg_ssa ssa);

/* Adds the phis of a variable that carries the old id `model`. The one that `successor` answers with, if any, takes
 * that id itself. */
void spirv_write_phis(spirv_phi_writer *writer, uint32_t variable, uint32_t model, uint32_t successor);

uint32_t spirv_answer_id(const spirv_phi_writer *writer, uint32_t answer, uint32_t type);

static inline const spirv_block *spirv_old_block(const spirv_rewrite *rewrite, uint32_t node)
{
    return &rewrite->module->blocks.items[rewrite->function->first_block + node];
}

#endif
