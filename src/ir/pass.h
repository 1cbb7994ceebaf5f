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
    uint32_t block[3]; /* The size of a thread block if it is fixed, and otherwise zeros. */
    /* The public API cannot set the rest. The runtime does, when a launch needs a special variant of the kernel. */
    bool passes_grid_size;         /* Pass HIDDEN_GRID_SIZE, so that vkCmdDispatchBase can run a part of the grid. */
    bool splits_grid;              /* Pass HIDDEN_GRID_SIZE and HIDDEN_GRID_OFFSET. */
    uint32_t dynamic_shared_bytes; /* The translation must have room for this much dynamic shared memory. */
    uint32_t multiprocessors;      /* The value of %nsmid, if the launches keep to their occupancy. Otherwise 0. */
    uint32_t multiprocessor_warps; /* With that, the value of %nwarpid. */
} pass_options;

typedef struct pass_context {
    ir_module *module;
    const target *target;
    const pass_options *options;
    uint32_t (*link_builtin)(void *linker, const char *name);
    void *linker;
} pass_context;

/* Returns the function index of the named builtin, and links it into the module if it is not there yet. Its own calls
 * have been inlined and its locals promoted to registers, but no lowering has run on it. */
static inline uint32_t pass_link_builtin(const pass_context *pass, const char *name)
{
    return pass->link_builtin(pass->linker, name);
}

/* Whether a warp runs as before sm_70, where its lanes wait for one that spins and never for one that is elsewhere. */
static inline bool pass_has_one_counter(const pass_context *pass)
{
    return pass->module->is_before_sm_70 && pass->options->scheduling != PTX2SPV_SCHEDULING_INDEPENDENT;
}

static inline float_width float_width_of(ir_type type)
{
    return type == IR_F16 ? FLOAT_16 : type == IR_F64 ? FLOAT_64 : FLOAT_32;
}

/* Whether the target has instructions for a float type. None has any for bf16. */
static inline bool pass_computes_in(const pass_context *pass, ir_type type)
{
    return type != IR_BF16 && target_has_floats(pass->target, float_width_of(type));
}

/* A new arena for the pass's temporary data. The pass destroys it when it is done. */
static inline arena *pass_scratch(const pass_context *pass)
{
    return arena_create_child(pass->module->memory);
}

/* Tells the user of a slow emulation, if remarks were asked for. */
void pass_remark(const pass_context *pass, source_location location, const char *format, ...) PRINTF_LIKE(3);

#endif
