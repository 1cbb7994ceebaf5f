/* The contract of a pass. A pass is a function that gets a pass_context, changes the module in it, and returns whether
 * it changed anything. It can reach nothing else: whatever it decides for later passes or for the emitter, it records
 * in the module (ir/layout.h), where the IR's text shows it and a test can give it.
 *
 * A pass leaves the IR valid (verify.c) and the module's stage true (stages.def). It takes scratch memory from a child
 * of the module's arena, and fails by context_fail(). compiler/pipeline.c says when each pass runs. */
#ifndef IR_PASS_H
#define IR_PASS_H

#include "ir/ir.h"
#include "target/target.h"

#include <ptx2spv/compiler.h>

typedef struct pass_options {
    bool optimize;
    bool fast_math;
    bool remarks;
    ptx2spv_scheduling scheduling;
    uint32_t stack_bytes;
    uint32_t block[3]; /* Zeros unless the block's size is fixed. */
    /* The runtime sets the rest, for a launch that needs them. */
    bool passes_grid_size;         /* Pass HIDDEN_GRID_SIZE, so that vkCmdDispatchBase can run a part of the grid. */
    bool splits_grid;              /* Pass HIDDEN_GRID_SIZE and HIDDEN_GRID_OFFSET. */
    uint32_t dynamic_shared_bytes; /* The least that a launch will ask for. */
} pass_options;

typedef struct pass_context {
    ir_module *module;
    const target *target;
    const pass_options *options;
    uint32_t (*link_builtin)(void *linker, const char *name);
    void *linker;
} pass_context;

/* The index of the builtin of that name, which is linked into the module if it is not there yet. It comes with its own
 * calls inlined and its locals in registers, but with no lowering done. */
static inline uint32_t pass_link_builtin(const pass_context *pass, const char *name)
{
    return pass->link_builtin(pass->linker, name);
}

/* Memory for the pass's own use, which it destroys when it is done. */
static inline arena *pass_scratch(const pass_context *pass)
{
    return arena_create_child(pass->module->memory);
}

/* Tells the user of a slow emulation, if remarks were asked for. */
void pass_remark(const pass_context *pass, source_location location, const char *format, ...) PRINTF_LIKE(3);

#endif
