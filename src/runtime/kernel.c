/* The part of a kernel's translation that every back end shares, and what the runtime learns from its IR. */
#include "runtime/device.h"

#include <string.h>

typedef struct survey {
    arena *memory;
    executable *prepared;
    bool has_floats;
} survey;

static void survey_function(survey *found, const ir_function *function)
{
    ir_for_each_value (function, value) {
        const ir_instruction *instruction = ir_at(function, value);
        if (instruction->op == IR_TRAP)
            array_push(found->memory, &found->prepared->traps, instruction->location);
        if (instruction->op == IR_HIDDEN) {
            found->prepared->needs_variables |= instruction->mode.kind == IR_HIDDEN_VARIABLES;
            found->prepared->needs_services |= instruction->mode.kind == IR_HIDDEN_SERVICES;
        }
        bool is_arithmetic = strpbrk(ir_ops[instruction->op].signature, "Ff");
        found->has_floats |=
            is_arithmetic || (instruction->op == IR_ATOMIC && instruction->mode.kind == IR_ATOMIC_FADD);
    }
}

compilation *kernel_compile(arena *memory, const ptx2spv_kernel *kernel, ptx2spv_options options, executable *prepared)
{
    ptx2spv_module *module = kernel->module;
    ptx2spv_device *device = module->device;
    options.target = device->target;
    options.hip = false;
    compilation *unit = compile_lift(memory, module->program, kernel->index, &options);
    compile_optimize(unit);

    survey found = {module->memory, prepared};
    array_for_each (&unit->module->functions, function) {
        if (*function)
            survey_function(&found, *function);
    }
    array_for_each (&unit->module->symbols, symbol)
        prepared->needs_variables |= symbol->space == IR_SPACE_GLOBAL;
    prepared->services = unit->reflection.services;
    if (found.has_floats && device->backend->probe_floats) {
        device->backend->probe_floats(device);
        unit->options.target = device->target;
    }
    return unit;
}
