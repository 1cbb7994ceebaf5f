/* The compiler as the passes and the runtime see it. Everything here fails by context_fail(). */
#ifndef COMPILER_COMPILE_H
#define COMPILER_COMPILE_H

#include "abi/reflection.h"
#include "ir/pass.h"

#include <ptx2spv/compiler.h>

struct ptx2spv_options {
    ptx2spv_context *context;
    target target;
    pass_options passes;
    bool validate;
    bool hip;
    uint64_t disabled_passes; /* A bit for each row of the pipeline. */
};

ptx2spv_options default_options(ptx2spv_context *context);

struct ptx2spv_program {
    ptx2spv_context *context;
    arena *memory;
    struct ptx_program *parsed;
    /* From ptx2spv_program_use_cache(), which is the runtime's. */
    const struct disk_cache *cache;
    void (*add_by_cache)(ptx2spv_program *program, source_file source);
};

/* One kernel on its way through the pipeline. It refers to its program. */
typedef struct compilation {
    arena *memory;
    ptx2spv_context *context;
    const struct ptx_program *program;
    ptx2spv_options options;
    ir_module *module;
    reflection reflection;
    u32_array spirv;
    text hip_source; /* In its place, where the target is HIP. */
    struct ptx_linker *linker;
} compilation;

typedef ARRAY(source_location) location_array;

typedef struct kernel_survey {
    bool uses_floats; /* Its lowering then depends on the target's float traits and cooperative matrices. */
    bool uses_variables;
    bool uses_services;
    location_array traps; /* The instructions that may fail a launch. */
} kernel_survey;

/* Parses, lifts and links a kernel. The result has PTX's meaning. */
compilation *compile_lift(arena *memory, const ptx2spv_program *program, size_t kernel, const ptx2spv_options *options);

/* Of a kernel that was just lifted. The target may still be completed afterwards. */
kernel_survey compile_survey(const compilation *job);

/* Runs the pipeline, which leaves the kernel lowered for the target and structured, and its layout in the reflection.
 */
void compile_lower(compilation *job);

/* In place of that, prepares the kernel for the reference interpreter. */
void compile_for_reference(compilation *job);

/* Writes the lowered kernel's SPIR-V or HIP, completes the reflection, and validates if the options ask for that. */
void compile_emit(compilation *job);

/* Writes the reflection, which is the kernel's or a copy of it, as JSON. */
void compile_write_reflection(const compilation *job, const reflection *module, text *out);

/* Verifies the IR, and sends it to the message handler, if the context asks for those. */
void compile_check(const compilation *job, const char *after_pass);

ptx2spv_context *program_context(const ptx2spv_program *program);
const kernel_signature *program_signature(const ptx2spv_program *program, size_t kernel);

/* The layout and initial contents of the program's variables. */
const reflected_variables *program_variables(arena *memory, const ptx2spv_program *program);

#endif
