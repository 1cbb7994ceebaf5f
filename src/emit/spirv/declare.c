/* The declarations that precede a module's code: capabilities, extensions, names, types, constants and variables. Each
 * is appended to its section when it is first needed. */
#include "emit/spirv/emitter.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 1024
};

spirv_id emit_new_id(emitter *out)
{
    return out->bound++;
}

void emit_to(emitter *out, spirv_section section, SpvOp op, const uint32_t *operands, size_t count)
{
    spirv_write(out->memory, &out->sections[section], op, operands, count);
}

spirv_id emit_recall(emitter *out, emit_key key, uint32_t detail)
{
    uint32_t words[] = {key, detail};
    return map_get(&out->declared, words, sizeof words);
}

spirv_id emit_remember(emitter *out, emit_key key, uint32_t detail, spirv_id id)
{
    uint32_t words[] = {key, detail};
    return *map_slot(out->memory, &out->declared, words, sizeof words) = id;
}

/* The instruction is written with a result id of 0 and looked up in that form. A duplicate is then taken back. */
spirv_id emit_unique(emitter *out, SpvOp op, spirv_id type, const uint32_t *operands, size_t count)
{
    u32_array *globals = &out->sections[SECTION_GLOBALS];
    uint32_t start = spirv_begin(out->memory, globals, op);
    spirv_append(out->memory, globals, (const uint32_t[]){type, 0}, type ? 2 : 1);
    uint32_t result = globals->count - 1;
    spirv_append(out->memory, globals, operands, count);
    uint32_t *slot =
        map_slot(out->memory, &out->declared, globals->items + start, (globals->count - start) * sizeof(uint32_t));
    if (*slot) {
        globals->count = start;
    } else {
        *slot = globals->items[result] = emit_new_id(out);
        spirv_end(out->memory, globals, start);
    }
    return *slot;
}

void emit_require(emitter *out, feature needed)
{
    const pass_context *pass = out->pass;
    const target *device = pass->target;
    if (!target_has(device, needed))
        context_fail(pass->module->context,
                     device->is_device ? PTX2SPV_ERROR_MISSING_FEATURE : PTX2SPV_ERROR_UNSUPPORTED,
                     out->instruction && out->instruction->location.line ? out->instruction->location
                                                                         : ir_kernel(pass->module)->location,
                     "'%s' needs the Vulkan feature %s, which %s lacks", ir_kernel(pass->module)->name,
                     feature_table[needed].name, device->name);
    out->reflection->features |= FEATURE_BIT(needed);
}

void emit_capability(emitter *out, SpvCapability capability)
{
    const u32_array *section = &out->sections[SECTION_CAPABILITIES];
    for (uint32_t i = 1; i < section->count; i += 2) {
        if (section->items[i] == (uint32_t)capability)
            return;
    }
    emit_to(out, SECTION_CAPABILITIES, SpvOpCapability, SPIRV_WORDS(capability));
}

void emit_extension(emitter *out, const char *name)
{
    uint32_t *is_declared = map_slot(out->memory, &out->declared, name, strlen(name));
    if (*is_declared)
        return;
    *is_declared = true;
    u32_array *section = &out->sections[SECTION_EXTENSIONS];
    uint32_t start = spirv_begin(out->memory, section, SpvOpExtension);
    spirv_append_string(out->memory, section, name);
    spirv_end(out->memory, section, start);
}

void emit_name(emitter *out, spirv_id id, const char *name)
{
    if (!name || strlen(name) > MAX_NAME_BYTES)
        return;
    u32_array *section = &out->sections[SECTION_NAMES];
    uint32_t start = spirv_begin(out->memory, section, SpvOpName);
    array_push(out->memory, section, id);
    spirv_append_string(out->memory, section, name + (name[0] == '%'));
    spirv_end(out->memory, section, start);
}

/* A bf16, or a float that the target lacks, is declared as an integer. After lowering such values are only moved. */
static spirv_id declare_scalar(emitter *out, ir_type type)
{
    static const struct {
        SpvCapability capability;
        feature needed;
    } optional[IR_SCALAR_COUNT] = {
        [IR_I8] = {SpvCapabilityInt8, FEATURE_INT8},        [IR_I16] = {SpvCapabilityInt16, FEATURE_INT16},
        [IR_I64] = {SpvCapabilityInt64, FEATURE_INT64},     [IR_F16] = {SpvCapabilityFloat16, FEATURE_FLOAT16},
        [IR_F64] = {SpvCapabilityFloat64, FEATURE_FLOAT64},
    };
    if (ir_type_is_float(type) && !pass_computes_in(out->pass, type))
        type = ir_integer_type(ir_type_bits(type));
    if (optional[type].capability) {
        emit_require(out, optional[type].needed);
        emit_capability(out, optional[type].capability);
    }
    if (type == IR_VOID || type == IR_PRED)
        return emit_unique(out, type == IR_VOID ? SpvOpTypeVoid : SpvOpTypeBool, 0, NULL, 0);
    if (!ir_type_is_float(type))
        return emit_unique(out, SpvOpTypeInt, 0, SPIRV_WORDS(ir_type_bits(type), 0));
    out->float_widths |= WIDTH_BIT(float_width_of(type));
    return emit_unique(out, SpvOpTypeFloat, 0, SPIRV_WORDS(ir_type_bits(type)));
}

spirv_id emit_type(emitter *out, ir_type type)
{
    if (!out->types[type]) {
        spirv_id scalar = declare_scalar(out, ir_scalar_type(type));
        unsigned lanes = ir_type_lanes(type);
        out->types[type] = lanes == 1 ? scalar : emit_unique(out, SpvOpTypeVector, 0, SPIRV_WORDS(scalar, lanes));
    }
    return out->types[type];
}

spirv_id emit_pointer_type(emitter *out, SpvStorageClass storage, spirv_id pointee)
{
    return emit_unique(out, SpvOpTypePointer, 0, SPIRV_WORDS(storage, pointee));
}

spirv_id emit_constant(emitter *out, ir_type type, uint64_t bits)
{
    if (type == IR_PRED)
        return emit_unique(out, bits ? SpvOpConstantTrue : SpvOpConstantFalse, emit_type(out, type), NULL, 0);
    uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return emit_unique(out, SpvOpConstant, emit_type(out, type), words, ir_type_bits(type) > 32 ? 2 : 1);
}

spirv_id emit_word(emitter *out, uint32_t value)
{
    return emit_constant(out, IR_I32, value);
}

spirv_id emit_variable(emitter *out, SpvStorageClass storage, spirv_id type, const char *name)
{
    spirv_id pointer = emit_pointer_type(out, storage, type);
    spirv_id variable = emit_new_id(out);
    emit_to(out, SECTION_GLOBALS, SpvOpVariable, SPIRV_WORDS(pointer, variable, storage));
    emit_name(out, variable, name);
    array_push(out->memory, &out->interface, variable);
    return variable;
}
