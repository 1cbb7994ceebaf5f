/* The stages around the passes: lifting before them, and emitting after. */
#include "compiler/compile.h"

#include "compiler/pipeline.h"
#include "emit/hip/emit.h"
#include "emit/spirv/emit.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "ptx/linker.h"
#include "spirv/validate.h"

#include <string.h>

static void check_block(compilation *unit, const ptx_function *kernel)
{
    const kernel_signature *signature = &kernel->signature;
    uint32_t *block = unit->options.passes.block;
    const uint32_t *required = signature->required_block;
    if (required[0] && block[0] && memcmp(block, required, sizeof signature->required_block) != 0)
        context_fail(unit->context, PTX2SPV_ERROR_INPUT, kernel->location,
                     "the kernel's .reqntid asks for a block of %u,%u,%u", required[0], required[1], required[2]);
    if (required[0])
        memcpy(block, required, sizeof signature->required_block);
    uint32_t limit = signature->max_threads ? signature->max_threads : MAX_BLOCK_THREADS;
    if ((uint64_t)block[0] * block[1] * block[2] > limit)
        context_fail(unit->context, PTX2SPV_ERROR_INPUT, kernel->location,
                     "the kernel allows at most %u threads in a block", limit);
    memcpy(unit->reflection.block, block, sizeof unit->reflection.block);
}

static uint32_t find_services(const ir_module *module)
{
    uint32_t services = 0;
    ir_for_each_function (module, function) {
        if (function->location.line)
            continue;
        if (!strcmp(function->name, "vprintf"))
            services |= 1U << SERVICE_PRINTF;
        if (!strcmp(function->name, "malloc") || !strcmp(function->name, "free"))
            services |= 1U << SERVICE_HEAP;
    }
    return services;
}

compilation *compile_lift(arena *memory, const ptx2spv_program *program, size_t kernel, const ptx2spv_options *options)
{
    if (!program_signature(program, kernel))
        context_fail(program->context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "the program has no kernel number %zu",
                     kernel);
    const ptx_function *entry = program->parsed->kernels.items[kernel];
    compilation *unit = arena_new(memory, compilation);
    unit->memory = memory;
    unit->context = program->context;
    unit->program = program->parsed;
    unit->options = options ? *options : default_options(program->context);
    if (unit->options.hip)
        target_use_hip(&unit->options.target);
    unit->reflection.signature = &entry->signature;
    check_block(unit, entry);
    unit->linker = ptx_link_kernel(memory, program->parsed, entry);
    unit->module = unit->linker->module;
    unit->module->max_threads = entry->signature.max_threads;
    unit->reflection.services = find_services(unit->module);
    compile_check(unit, "lifting");
    return unit;
}

void compile_emit(compilation *unit)
{
    bool is_hip = unit->options.target.is_hip;
    pass_context context = pipeline_context(unit);
    if (is_hip)
        unit->hip_source = emit_hip(&context, &unit->reflection);
    else
        unit->spirv = emit_spirv(&context, &unit->reflection);
    if (unit->reflection.hidden_offsets[HIDDEN_VARIABLES] != NOT_PASSED)
        unit->reflection.variables = ptx_reflect_variables(unit->memory, unit->program);
    if (unit->options.validate && !is_hip)
        spirv_validate(unit->context, unit->spirv.items, unit->spirv.count, unit->options.target.vulkan_minor);
}

void compile_write_reflection(const compilation *unit, const reflection *module, text *out)
{
    const target *device = &unit->options.target;
    reflection_write_json(module, device->name, device->is_hip ? module->signature->name : "main", out);
}

void compile_check(compilation *unit, const char *after_pass)
{
    ptx2spv_context *context = unit->context;
    if (context->handler && context->prints_passes) {
        text out = {.memory = arena_create_child(unit->memory)};
        text_printf(&out, "// After %s:\n", after_pass);
        ir_print(unit->module, &out);
        context_send(context, PTX2SPV_MESSAGE_REMARK, text_string(&out), out.bytes.count);
        arena_destroy(out.memory);
    }
    if (context->verifies_passes)
        ir_verify(unit->module, after_pass);
}
