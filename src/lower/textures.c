/* Lowers texture and surface operations to builtins (shaders/builtins/). A handle points to a record
 * (abi/texture_record.h), which says at run time whether the texels are a Vulkan image or lie in plain memory:
 *
 *     texture handle, ...    ->    any_in_memory && handle->slot == TEXTURE_IN_MEMORY ? sample_memory(handle, ...)
 *                                                                                     : sample_image(handle, ...)
 *
 * `any_in_memory` is a specialization constant, so a kernel pays for the software sampler only if some texture needs
 * it. A target that cannot index descriptors has only that sampler. It is large, and stays a function. The other
 * builtins are inlined. */
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "ir/inline.h"
#include "ir/texture.h"
#include "lower/passes.h"

#include <stddef.h>

enum {
    MAX_ARGUMENTS = 12
};

static const struct {
    const char *inlined;
    const char *for_memory; /* The software sampler. NULL if the inlined builtin handles memory too. */
} builtins[IR_TEXEL_ACCESS_COUNT] = {
    [IR_TEXEL_SAMPLE] = {"sample_image", "sample_memory"},
    [IR_TEXEL_GATHER] = {"gather_image", "gather_memory"},
    [IR_TEXEL_FETCH] = {"fetch_image", "fetch_memory"},
    [IR_TEXEL_LOAD] = {"load_surface"},
    [IR_TEXEL_STORE] = {"store_surface"},
    [IR_TEXEL_ENCODE] = {"encode_surface"},
    [IR_TEXEL_REDUCE] = {"reduce_surface"},
    [IR_TEXEL_REDUCE_WIDE] = {"reduce_wide_surface"},
};

typedef struct texture_lowering {
    const pass_context *pass;
    arena *scratch;
    uint32_t first_builtin;
    u32_array inlined;
} texture_lowering;

static bool uses_images(const texture_lowering *state, ir_op op)
{
    feature_set needed = op == IR_TEXTURE || op == IR_SAMPLED_IMAGE ? SAMPLED_IMAGE_FEATURES : STORAGE_IMAGE_FEATURES;
    return target_has_all(state->pass->target, needed);
}

/* Prepares a builtin that was just linked. Its float operations are meant as the device's own, so they are marked
 * IR_NATIVE. If the target has no storage images, its accesses to them can never run, and are removed. */
static void adapt(const texture_lowering *state, ir_function *builtin)
{
    ir_for_each_value (builtin, value) {
        ir_instruction *instruction = ir_at(builtin, value);
        if (ir_op_is_float(instruction->op))
            instruction->mode.flags = IR_NATIVE;
        else if (instruction->op == IR_STORAGE_IMAGE && !uses_images(state, instruction->op))
            ir_replace(builtin, value, ir_undefined(builtin, instruction->type));
    }
}

/* Makes the builtin return its four words as one vector, because IR_BUILTIN has only one result. */
static void return_vector(ir_function *builtin)
{
    ir_for_each_value (builtin, value) {
        if (ir_op_of(builtin, value) != IR_RETURN)
            continue;
        ir_value words[IR_MAX_LANES];
        for (uint32_t i = 0; i < IR_MAX_LANES; i++)
            words[i] = ir_operand(builtin, value, i);
        ir_builder builder = ir_builder_before(builtin, value);
        ir_at(builtin, value)->operands[0] = ir_build_vector(&builder, words, IR_MAX_LANES);
        ir_at(builtin, value)->operand_count = 1;
    }
    builtin->results.items[0] = ir_vector_type(IR_I32, IR_MAX_LANES);
    builtin->results.count = 1;
}

static const ir_function *link_builtin(texture_lowering *state, const char *name, bool is_inlined)
{
    ir_module *module = state->pass->module;
    uint32_t first_new = module->functions.count;
    uint32_t index = pass_link_builtin(state->pass, name);
    ir_function *builtin = module->functions.items[index];
    if (index >= first_new) {
        adapt(state, builtin);
        if (is_inlined)
            array_push(state->scratch, &state->inlined, index);
        else
            return_vector(builtin);
    }
    return builtin;
}

/* Lists a builtin's arguments and returns their number: the handle, the form (ir/texture.h), the `count` values in
 * `added`, and then the other operands of the access. */
static uint32_t list_arguments(ir_function *function, ir_value access, const ir_value *added, uint32_t count,
                               ir_value *arguments)
{
    const ir_instruction *instruction = ir_at(function, access);
    uint32_t total = 0;
    arguments[total++] = ir_operand(function, access, 0);
    arguments[total++] = ir_constant(function, IR_I32, instruction->immediate);
    for (uint32_t i = 0; i < count; i++)
        arguments[total++] = added[i];
    for (uint32_t i = 1; i < instruction->operand_count; i++)
        arguments[total++] = ir_operand(function, access, i);
    return total;
}

/* Builds a call of the access's builtin, which lower_function() inlines afterwards. Returns the texel. */
static ir_value call_inlined(texture_lowering *state, ir_builder *builder, ir_value access, const ir_value *added,
                             uint32_t count)
{
    ir_function *function = builder->function;
    const ir_function *callee = link_builtin(state, builtins[ir_at(function, access)->mode.kind].inlined, true);
    ir_value arguments[MAX_ARGUMENTS];
    count = list_arguments(function, access, added, count, arguments);
    ir_value call = ir_build(builder, IR_CALL, IR_VOID, IR_PLAIN, arguments, count);
    ir_with_immediate(builder, call, callee->index);
    if (!callee->results.count)
        return ir_undefined(function, ir_type_of(function, access));
    ir_value words[IR_MAX_LANES];
    for (uint32_t i = 0; i < IR_MAX_LANES; i++)
        words[i] = ir_with_immediate(builder, ir_build(builder, IR_RESULT, IR_I32, IR_PLAIN, &call, 1), i);
    return ir_build_vector(builder, words, IR_MAX_LANES);
}

static ir_value sample_memory(texture_lowering *state, ir_builder *builder, ir_value access)
{
    ir_function *function = builder->function;
    const ir_function *callee = link_builtin(state, builtins[ir_at(function, access)->mode.kind].for_memory, false);
    ir_value arguments[MAX_ARGUMENTS];
    uint32_t count = list_arguments(function, access, NULL, 0, arguments);
    ir_value call = ir_build(builder, IR_BUILTIN, callee->results.items[0], IR_PLAIN, arguments, count);
    return ir_with_immediate(builder, call, callee->index);
}

static ir_value is_in_memory(const texture_lowering *state, ir_builder *builder, ir_value access)
{
    ir_function *function = builder->function;
    if (!uses_images(state, ir_op_of(function, access)))
        return ir_constant(function, IR_PRED, true);
    _Static_assert(offsetof(texture_record, slot) == 0, "a handle points at its slot");
    ir_mode mode = {.space = IR_SPACE_GLOBAL, .flags = IR_READ_ONLY};
    ir_value slot = ir_build_load(builder, IR_I32, mode, ir_operand(function, access, 0));
    ir_value has_no_slot = ir_build_compare_constant(builder, IR_EQUAL, slot, TEXTURE_IN_MEMORY);
    ir_value any = ir_build_special(builder, IR_SPECIAL_TEXTURES_IN_MEMORY, 0);
    return ir_build_binary(builder, IR_AND, has_no_slot, ir_build_compare_constant(builder, IR_NOT_EQUAL, any, 0));
}

static ir_value lower_texture(texture_lowering *state, ir_builder *builder, ir_value access)
{
    ir_function *function = builder->function;
    if (!uses_images(state, IR_TEXTURE))
        return sample_memory(state, builder, access);
    ir_value in_memory = is_in_memory(state, builder, access);
    ir_block rest = ir_open_gap(builder);
    ir_block arms[2];
    for (unsigned i = 0; i < COUNT_OF(arms); i++)
        arms[i] = ir_add_block(function, NULL);
    ir_build_branch(builder, in_memory, arms[0], arms[1]);
    ir_value texels[2];
    for (unsigned i = 0; i < COUNT_OF(arms); i++) {
        builder->block = arms[i];
        texels[i] = i ? call_inlined(state, builder, access, NULL, 0) : sample_memory(state, builder, access);
        ir_build_jump(builder, rest);
    }
    ir_value phi = ir_build_phi(builder, rest, ir_type_of(function, access));
    for (unsigned i = 0; i < COUNT_OF(arms); i++)
        ir_at(function, phi)->operands[i] = texels[i];
    return phi;
}

/* A surface's builtin handles both images and memory, and is told which this one is. It also gets the line of the
 * access, to report if that traps. */
static ir_value lower_surface(texture_lowering *state, ir_builder *builder, ir_value access)
{
    ir_function *function = builder->function;
    ir_value one = ir_constant(function, IR_I32, 1);
    ir_value zero = ir_constant(function, IR_I32, 0);
    ir_value in_memory = ir_build_select(builder, is_in_memory(state, builder, access), one, zero);
    function->module->layout.has_storage_images |= uses_images(state, IR_SURFACE);
    return call_inlined(state, builder, access,
                        IR_OPERANDS(in_memory, ir_constant(function, IR_I32, builder->location.line)));
}

static bool is_lookup(const ir_instruction *instruction)
{
    return instruction->op == IR_TEXTURE || instruction->op == IR_SURFACE;
}

static bool lower_function(texture_lowering *state, ir_function *function)
{
    if (!ir_has_any(function, is_lookup))
        return false;
    u32_array values = ir_list_backward(state->scratch, function);
    bool changed = false;
    array_for_each (&values, value) {
        ir_op op = ir_op_of(function, *value);
        if (!is_lookup(ir_at(function, *value)))
            continue;
        ir_builder builder = ir_builder_before(function, *value);
        if (!uses_images(state, op) && !changed)
            pass_remark(state->pass, builder.location,
                        "textures and surfaces are sampled in software, as %s has no descriptor indexing for them",
                        state->pass->target->name);
        ir_replace(function, *value, (op == IR_TEXTURE ? lower_texture : lower_surface)(state, &builder, *value));
        changed = true;
    }
    if (changed)
        ir_inline_builtins(function, state->first_builtin);
    return changed;
}

bool lower_textures(const pass_context *pass)
{
    ir_module *module = pass->module;
    texture_lowering state = {pass, pass_scratch(pass), module->functions.count};
    bool changed = false;
    ir_for_each_function (module, function) {
        if (function->index < state.first_builtin)
            changed |= lower_function(&state, function);
    }
    array_for_each (&state.inlined, index)
        ir_drop_function(module->functions.items[*index]);
    arena_destroy(state.scratch);
    return changed;
}
