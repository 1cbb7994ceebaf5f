/* The kernel's parameter list. It has the PTX's parameters and then the hidden values, each at the offset that the
 * reflection gives, so that a host can pass them all as one block of bytes. */
#include "emit/hip/emitter.h"

#include "support/bits.h"

#include <string.h>

/* The size of a C++ type is a multiple of its alignment, which PTX does not require. Such a parameter is declared with
 * a smaller alignment, and a padding parameter before it keeps it at its offset. */
static void add_parameter(hip_emitter *out, const char *name, hip_parameter added)
{
    const hip_parameter *last = out->parameters.count ? &array_last(&out->parameters) : NULL;
    uint32_t end = last ? last->offset + last->size : 0;
    while ((added.size | added.offset) % added.alignment)
        added.alignment /= 2;
    if (added.alignment != added.size)
        added.type = IR_VOID;
    if (align_up(end, added.alignment) != added.offset)
        array_push(out->memory, &out->parameters,
                   (hip_parameter){hip_new_name(out, "padding"), end, added.offset - end, 1});
    added.name = hip_new_name(out, name);
    array_push(out->memory, &out->parameters, added);
}

static ir_type scalar_type(const reflected_parameter *parameter)
{
    const char *width = parameter->type + 1;
    uint32_t bits = !strcmp(width, "8")    ? 8
                    : !strcmp(width, "16") ? 16
                    : !strcmp(width, "32") ? 32
                    : !strcmp(width, "64") ? 64
                                           : 0;
    if (bits != parameter->size * 8)
        return IR_VOID;
    if (parameter->type[0] == 'f' && bits >= 32)
        return bits == 32 ? IR_F32 : IR_F64;
    return ir_integer_type(bits);
}

/* CUDA compilers name a parameter after its kernel, as in saxpy_param_0. That prefix is dropped. */
static void add_own_parameters(hip_emitter *out, const kernel_signature *signature)
{
    size_t prefix = strlen(signature->name);
    array_for_each (&signature->parameters, parameter) {
        bool has_prefix = !strncmp(parameter->name, signature->name, prefix) && parameter->name[prefix] == '_';
        if (parameter->size)
            add_parameter(out, parameter->name + (has_prefix ? prefix : 0),
                          (hip_parameter){NULL, parameter->offset, parameter->size, parameter->alignment,
                                          scalar_type(parameter)});
    }
}

void hip_find_parameters(hip_emitter *out)
{
    const reflection *module = out->reflection;
    if (module->hidden_offsets[HIDDEN_PARAMETERS] == NOT_PASSED)
        add_own_parameters(out, module->signature);
    for (hidden_kind which = 0; which < HIDDEN_COUNT; which++) {
        uint32_t size = hidden_bytes(which);
        ir_type type = is_power_of_two(size) ? ir_integer_type(size * 8) : IR_VOID;
        if (module->hidden_offsets[which] != NOT_PASSED)
            add_parameter(out, hidden_names[which],
                          (hip_parameter){NULL, module->hidden_offsets[which], size, sizeof(uint64_t), type});
    }
}

const char *hip_parameter_list(hip_emitter *out)
{
    text list = {out->memory};
    array_for_each (&out->parameters, parameter) {
        const char *type = parameter->type ? hip_type(out, parameter->type)
                                           : hip_string(out, "bytes<%u, %u>", parameter->size, parameter->alignment);
        const char *before = list.bytes.count          ? ",\n    "
                             : out->indexes_parameters ? "\n    FIRST_PARAMETER "
                                                       : "\n    ";
        text_printf(&list, "%s%s %s", before, type, parameter->name);
    }
    return text_string(&list);
}

static const hip_parameter *find_holder(const hip_emitter *out, uint64_t offset, uint32_t size)
{
    array_for_each (&out->parameters, parameter) {
        if (offset >= parameter->offset && offset + size <= (uint64_t)parameter->offset + parameter->size)
            return parameter;
    }
    return NULL;
}

const char *hip_parameter_load(hip_emitter *out)
{
    ir_type type = out->instruction->type;
    const ir_instruction *address = ir_at(out->function, ir_operand(out->function, out->value, 0));
    const hip_parameter *holder =
        address->op == IR_CONSTANT ? find_holder(out, address->immediate, ir_type_bytes(type)) : NULL;
    if (holder && holder->type == type)
        return holder->name;
    if (holder)
        return hip_string(out, "field<%s>(%s, %u)", hip_type(out, type), holder->name,
                          (unsigned)(address->immediate - holder->offset));
    if (!out->parameters.count)
        return hip_constant(out, type, 0);
    out->indexes_parameters = true;
    return hip_expand(out, hip_string(out, "load<$T>(parameter_block(%s) + $0)", out->parameters.items[0].name));
}
