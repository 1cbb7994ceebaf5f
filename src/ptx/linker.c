/* Declares and lifts the functions that a kernel reaches. A function that no module defines may still be one of CUDA's
 * system calls, which builtins implement. */
#include "ptx/linker.h"

#include "ptx/builtins.h"
#include "ptx/lift.h"

#include <string.h>

enum {
    MAX_PIECE_BYTES = 8,
    FIRST_INDEPENDENT_ARCHITECTURE = 70 /* The first whose threads each have a program counter. */
};

/* The functions that CUDA's driver supplies to every module (PTX Writer's Guide to Interoperability, "System calls"),
 * and two of its device runtime. */
static const char *const system_calls[] = {
    "vprintf", "malloc", "free", "__assertfail", "cudaCGGetIntrinsicHandle", "cudaCGSynchronize"};

ir_type ptx_passing_type(const ptx_variable *variable, uint32_t *count)
{
    if (variable->type == PTX_PRED || variable->is_unsized) {
        *count = 1;
        return variable->is_unsized ? ir_address_type(IR_SPACE_LOCAL) : IR_PRED;
    }
    if (variable->size > MAX_PASSED_BYTES)
        context_fail(arena_context(variable->module->program->memory), PTX2SPV_ERROR_UNSUPPORTED, variable->location,
                     "a function's parameter may have at most %d bytes", MAX_PASSED_BYTES);
    uint32_t piece = MAX_PIECE_BYTES;
    while (variable->size % piece)
        piece /= 2;
    *count = (uint32_t)variable->size / piece;
    return ir_integer_type(piece * 8);
}

static ir_type_array passing_types(arena *memory, const ptx_variable_array *variables)
{
    ir_type_array types = {0};
    array_for_each (variables, variable) {
        uint32_t count;
        ir_type type = ptx_passing_type(*variable, &count);
        while (count--)
            array_push(memory, &types, type);
    }
    return types;
}

static const ptx_function *find_definition(ptx_linker *linker, const ptx_function *function, source_location use)
{
    if (function->body.cursor)
        return function;
    ptx2spv_context *context = linker->module->context;
    for (size_t i = 0; i < COUNT_OF(system_calls); i++) {
        if (!strcmp(function->name, system_calls[i]))
            return ptx_find_builtin(context, function->name);
    }
    const char *advice = "link the module that does";
    if (!strncmp(function->name, "__nv_", strlen("__nv_")))
        advice = "it is libdevice's, so compile with nvcc, or with clang and no -nocudalib";
    else if (strstr(function->name, "cudaCDP") || strstr(function->name, "cudaLaunchDevice") ||
             strstr(function->name, "cudaGetParameterBuffer"))
        advice = "launching a kernel from a kernel is not supported";
    context_fail(context, PTX2SPV_ERROR_INPUT, use, "no module defines the function '%s'; %s", function->name, advice);
}

ir_function *ptx_link_function(ptx_linker *linker, const ptx_function *function, source_location use)
{
    function = find_definition(linker, function, use);
    uintptr_t key = (uintptr_t)function;
    uint32_t *slot = map_slot(linker->memory, &linker->functions, &key, sizeof key);
    if (*slot && linker->module->functions.items[*slot - 1])
        return linker->module->functions.items[*slot - 1];
    ir_function *linked = ir_add_function(linker->module, function->name);
    *slot = linked->index + 1;
    if (function->module->program == linker->program)
        linked->location = function->location;
    if (!function->is_kernel) {
        linked->parameters = passing_types(linked->memory, &function->parameters);
        linked->results = passing_types(linked->memory, &function->results);
    }
    array_push(linker->memory, &linker->waiting, function);
    return linked;
}

static bool passes_as(arena *memory, const ptx_variable_array *variables, const ir_type_array *expected)
{
    ir_type_array types = passing_types(memory, variables);
    return ir_same_types(&types, expected);
}

void ptx_link_call_targets(ptx_linker *linker, const ir_type_array *parameters, const ir_type_array *results)
{
    if (!linker->found_addressed)
        linker->addressed = ptx_find_addressed_functions(linker->memory, linker->program);
    linker->found_addressed = true;
    arena *scratch = arena_create_child(linker->memory);
    array_for_each (&linker->addressed, item) {
        const ptx_function *callee = *item;
        if (passes_as(scratch, &callee->parameters, parameters) && passes_as(scratch, &callee->results, results))
            ptx_link_function(linker, callee, callee->location)->address = callee->address;
    }
    arena_destroy(scratch);
}

/* Builtins are written for independent threads. They reach their own data as global memory, and their caller's through
 * generic addresses. */
static void mark_independent(const ir_function *builtin)
{
    ir_for_each_value (builtin, value) {
        ir_mode *mode = &ir_at(builtin, value)->mode;
        if (ir_accesses_memory(builtin, value) && mode->space == IR_SPACE_GLOBAL)
            mode->flags |= IR_INDEPENDENT;
    }
}

static void lift_waiting(ptx_linker *linker)
{
    for (uint32_t i = 0; i < linker->waiting.count; i++) {
        const ptx_function *function = linker->waiting.items[i];
        ir_function *linked = ptx_link_function(linker, function, NO_LOCATION);
        lift_function(linker, function, linked);
        if (linker->module->is_before_sm_70 && function->module->program != linker->program)
            mark_independent(linked);
    }
    linker->waiting.count = 0;
}

ptx_linker *ptx_link_kernel(arena *memory, const ptx_program *program, const ptx_function *kernel)
{
    if (kernel->cluster_directive.line)
        context_fail(arena_context(memory), PTX2SPV_ERROR_UNSUPPORTED, kernel->cluster_directive,
                     "clusters of blocks are not supported; compile with -arch=sm_89 or lower");
    ptx_linker *linker = arena_new(memory, ptx_linker);
    linker->memory = memory;
    linker->program = program;
    linker->module = ir_module_create(memory);
    linker->module->parameter_bytes = kernel->signature.parameter_bytes;
    linker->module->sync_words_offset = ptx_sync_words_offset(program);
    linker->module->is_before_sm_70 = kernel->module->architecture < FIRST_INDEPENDENT_ARCHITECTURE;
    ptx_link_function(linker, kernel, NO_LOCATION);
    lift_waiting(linker);
    return linker;
}

uint32_t ptx_link_builtin(ptx_linker *linker, const char *name)
{
    ir_function *builtin = ptx_link_function(linker, ptx_find_builtin(linker->module->context, name), NO_LOCATION);
    lift_waiting(linker);
    return builtin->index;
}
