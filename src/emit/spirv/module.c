/* Drives the SPIR-V back end. It writes the kernel and the builtins that it calls, then the execution modes and the
 * entry point, which depend on what the code used. Last it joins the sections behind the module's header. */
#include "emit/spirv/emit.h"

#include "emit/spirv/emitter.h"

enum {
    VERSION_1_5 = 0x00010500 /* Vulkan 1.2's. */
};

static void write_entry_point(emitter *out, spirv_id entry)
{
    emit_to(out, SECTION_ENTRY, SpvOpMemoryModel,
            SPIRV_WORDS(SpvAddressingModelPhysicalStorageBuffer64, SpvMemoryModelVulkan));
    u32_array *section = &out->sections[SECTION_ENTRY];
    uint32_t start = spirv_begin(out->memory, section, SpvOpEntryPoint);
    spirv_append(out->memory, section, SPIRV_WORDS(SpvExecutionModelGLCompute, entry));
    spirv_append_string(out->memory, section, "main");
    spirv_append(out->memory, section, out->interface.items, out->interface.count);
    spirv_end(out->memory, section, start);
}

static u32_array assemble(emitter *out)
{
    const pass_context *pass = out->pass;
    if (out->bound > SPIRV_MAX_BOUND)
        context_fail(pass->module->context, PTX2SPV_ERROR_UNSUPPORTED, ir_kernel(pass->module)->location,
                     "this kernel needs %u ids, and SPIR-V allows %d", out->bound, SPIRV_MAX_BOUND);
    size_t total = SPIRV_HEADER_WORDS;
    for (spirv_section section = 0; section < SECTION_COUNT; section++)
        total += out->sections[section].count;
    u32_array spirv = {0};
    array_reserve(pass->module->memory, &spirv, total);
    spirv_append(pass->module->memory, &spirv, SPIRV_WORDS(SpvMagicNumber, VERSION_1_5, 0, out->bound, 0));
    for (spirv_section section = 0; section < SECTION_COUNT; section++)
        spirv_append(pass->module->memory, &spirv, out->sections[section].items, out->sections[section].count);
    return spirv;
}

u32_array emit_spirv(const pass_context *pass, reflection *described)
{
    const ir_module *module = pass->module;
    emitter out = {pass, described, pass_scratch(pass), .bound = 1};
    out.widens_scopes = emit_must_widen_scopes(pass);
    const feature_set for_warps = FEATURE_BIT(FEATURE_FULL_SUBGROUPS) | FEATURE_BIT(FEATURE_MAXIMAL_RECONVERGENCE) |
                                  FEATURE_BIT(FEATURE_SUBGROUP_SIZE_CONTROL);
    if (described->subgroup_size)
        described->features |= for_warps & pass->target->features;
    emit_require(&out, FEATURE_BUFFER_DEVICE_ADDRESS);
    emit_require(&out, FEATURE_MEMORY_MODEL);
    emit_capability(&out, SpvCapabilityShader);
    emit_capability(&out, SpvCapabilityPhysicalStorageBufferAddresses);
    emit_capability(&out, SpvCapabilityVulkanMemoryModel);

    out.function_ids = arena_new_array(out.memory, spirv_id, module->functions.count);
    spirv_id entry = out.function_ids[0] = emit_new_id(&out);
    emit_function(&out, ir_kernel(module));
    /* Only the kernel calls builtins, so by now exactly those that are called have an id. */
    ir_for_each_function (module, function) {
        if (function->index && out.function_ids[function->index])
            emit_function(&out, function);
    }
    out.instruction = NULL;
    emit_workgroup_size(&out, entry);
    emit_float_modes(&out, entry);
    emit_subgroup_modes(&out, entry);
    write_entry_point(&out, entry);
    u32_array spirv = assemble(&out);
    arena_destroy(out.memory);
    return spirv;
}
