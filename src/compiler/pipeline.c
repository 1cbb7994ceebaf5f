/* The passes, in their order. */
#include "compiler/pipeline.h"

#include "ir/inline.h"
#include "lower/floats.h"
#include "lower/passes.h"
#include "opt/passes.h"
#include "ptx/linker.h"
#include "warp/passes.h"

#include <stdio.h>
#include <string.h>

#define MODULE_PASS(function) [PASS_##function] = {#function, function, NULL},
#define FUNCTION_PASS(function) [PASS_##function] = {#function, NULL, function},
#define RUN(function) pipeline_run_pass(unit, &passes[PASS_##function])

#define PASSES(MODULE, FUNCTION)        \
    MODULE(lower_inline)                \
    MODULE(opt_infer_spaces)            \
    FUNCTION(opt_simplify)              \
    FUNCTION(opt_simplify_blocks)       \
    FUNCTION(opt_dead_code)             \
    FUNCTION(opt_promote_memory)        \
    FUNCTION(opt_forward_loads)         \
    FUNCTION(opt_dead_stores)           \
    FUNCTION(opt_value_numbers)         \
    FUNCTION(opt_redundancy)            \
    FUNCTION(opt_if_convert)            \
    FUNCTION(opt_sink_stores)           \
    FUNCTION(opt_unroll)                \
    MODULE(opt_barriers)                \
    FUNCTION(opt_narrow)                \
    FUNCTION(opt_type_phis)             \
    FUNCTION(lower_indirect_calls)      \
    MODULE(lower_calls)                 \
    MODULE(lower_stack)                 \
    MODULE(lower_clocks)                \
    MODULE(lower_warp_synchronous)      \
    MODULE(lower_warps)                 \
    MODULE(lower_resume_masks)          \
    MODULE(lower_exits)                 \
    MODULE(lower_textures)              \
    MODULE(lower_generic)               \
    MODULE(lower_private_atomics)       \
    MODULE(lower_symbols)               \
    MODULE(lower_grid)                  \
    MODULE(lower_parameters)            \
    MODULE(lower_words)                 \
    MODULE(lower_atomics)               \
    MODULE(lower_floats)                \
    FUNCTION(lower_float_choices)       \
    FUNCTION(lower_untaken_loads)       \
    FUNCTION(lower_narrow_integers)     \
    FUNCTION(lower_integers)            \
    MODULE(lower_volatile_reads)        \
    MODULE(lower_stores_before_atomics) \
    FUNCTION(lower_structurize)         \
    FUNCTION(lower_narrow_phis)         \
    FUNCTION(lower_wrapping_loops)

#define PASS_NUMBER(function) PASS_##function,
enum {
    PASSES(PASS_NUMBER, PASS_NUMBER)
};

static const pass passes[] = {PASSES(MODULE_PASS, FUNCTION_PASS)};

enum {
    MAX_PASS_NAME = 64,
    MAX_MEMORY_ROUNDS = 16, /* Each follows pointers through one more level of local memory. */
    MAX_FORWARDING_ROUNDS = 2
};

const pass *pipeline_find_pass(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        if (!strcmp(passes[i].name, name))
            return &passes[i];
    }
    return NULL;
}

static bool is_optimization(const pass *which)
{
    static const char prefix[] = "opt_";
    return !strncmp(which->name, prefix, strlen(prefix));
}

bool pipeline_run_pass(compilation *unit, const pass *which)
{
    if (unit->options.disabled_passes >> (which - passes) & 1)
        return false;
    pass_context context = pipeline_context(unit);
    bool changed = which->run && which->run(&context);
    ir_for_each_function (unit->module, function) {
        if (which->run_on_function && !(function->is_optimized && is_optimization(which)))
            changed |= which->run_on_function(&context, function);
    }
    if (changed)
        compile_check(unit, which->name);
    return changed;
}

ptx2spv_status ptx2spv_options_disable_passes(ptx2spv_options *options, const char *names)
{
    uint64_t disabled = 0;
    do {
        char name[MAX_PASS_NAME];
        size_t length = strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        const pass *found = pipeline_find_pass(name);
        if (!found || !is_optimization(found))
            return context_error(options->context, PTX2SPV_ERROR_USAGE, NO_LOCATION,
                                 "'%s' is no optimisation that can be turned off; docs/optimizer.md lists them", name);
        disabled |= UINT64_C(1) << (found - passes);
        names += length;
    } while (*names++);
    options->disabled_passes |= disabled;
    return PTX2SPV_OK;
}

static bool is_simplified(const ir_module *module)
{
    ir_for_each_function (module, function) {
        if (!function->is_simplified && !function->is_optimized)
            return false;
    }
    return true;
}

static void clean_up(compilation *unit)
{
    RUN(opt_simplify);
    RUN(opt_dead_code);
    if (RUN(opt_simplify_blocks) && !is_simplified(unit->module) && RUN(opt_simplify))
        RUN(opt_dead_code);
}

/* Each step can uncover work for the others: a pointer that comes out of memory has a space, and an access that has a
 * space can come out of memory. */
static bool optimize_memory(compilation *unit)
{
    bool changed = false;
    for (int round = 0; round < MAX_MEMORY_ROUNDS; round++) {
        if (RUN(opt_infer_spaces)) {
            RUN(opt_simplify);
            RUN(opt_dead_code);
            changed = true;
        }
        if (RUN(opt_narrow)) {
            RUN(opt_simplify);
            RUN(opt_dead_code);
        }
        if (!RUN(opt_promote_memory) && !RUN(opt_unroll))
            break;
        clean_up(unit);
        changed = true;
    }
    return changed;
}

static void optimize(compilation *unit)
{
    clean_up(unit);
    optimize_memory(unit);
    RUN(lower_indirect_calls);
    if (RUN(lower_inline)) {
        clean_up(unit);
        optimize_memory(unit);
    }
    for (int round = 0; round < MAX_FORWARDING_ROUNDS; round++) {
        RUN(opt_value_numbers);
        bool forwarded = RUN(opt_forward_loads);
        if (RUN(opt_dead_stores) || forwarded)
            RUN(opt_dead_code);
        if (!forwarded || !optimize_memory(unit))
            break;
    }
    if (RUN(opt_type_phis))
        clean_up(unit);
}

void compile_optimize(compilation *unit)
{
    if (unit->options.passes.optimize)
        optimize(unit);
    RUN(lower_warp_synchronous);
}

void compile_lower_textures(compilation *unit)
{
    if (RUN(lower_textures) && unit->options.passes.optimize)
        clean_up(unit);
}

void compile_lower(compilation *unit)
{
    if (!unit->options.passes.optimize) {
        RUN(lower_indirect_calls);
        RUN(lower_inline);
        if (warps_need_registers(unit->module)) {
            clean_up(unit);
            optimize_memory(unit);
            RUN(lower_warp_synchronous);
        }
    }
    RUN(lower_calls);
    RUN(lower_stack);
    RUN(lower_clocks);
    if (RUN(lower_warps))
        RUN(lower_resume_masks);
    RUN(lower_exits);
    compile_lower_textures(unit);
    RUN(lower_generic);
    RUN(lower_private_atomics);
    RUN(lower_symbols);
    RUN(lower_grid);
    RUN(lower_parameters);
    RUN(lower_words);
    RUN(lower_atomics);
    RUN(lower_floats);
    if (unit->options.passes.optimize) {
        clean_up(unit);
        if (RUN(opt_if_convert))
            clean_up(unit);
        if (RUN(opt_sink_stores))
            RUN(opt_dead_code);
    }
    RUN(lower_untaken_loads);
    RUN(lower_narrow_integers);
    RUN(lower_integers);
    if (unit->options.passes.optimize) {
        RUN(opt_redundancy);
        RUN(opt_barriers);
    }
    RUN(lower_volatile_reads);
    RUN(lower_stores_before_atomics);
    RUN(lower_structurize);
    const ir_layout *layout = &unit->module->layout;
    reflection *module = &unit->reflection;
    module->push_constant_bytes = layout->push_constant_bytes;
    memcpy(module->hidden_offsets, layout->hidden_offsets, sizeof module->hidden_offsets);
    module->static_shared_bytes = layout->static_shared_bytes;
    module->local_bytes = layout->local_bytes;
    module->subgroup_size = layout->subgroup_size;
    module->block_width_multiple = layout->block_width_multiple;
    if (unit->options.target.is_hip)
        return;
    RUN(lower_narrow_phis);
    RUN(lower_float_choices);
    RUN(lower_wrapping_loops);
}

static uint32_t link_builtin(void *data, const char *name)
{
    compilation *unit = data;
    uint32_t first = unit->module->functions.count;
    uint32_t index = ptx_link_builtin(unit->linker, name);
    if (index < first)
        return index;
    ir_function *builtin = unit->module->functions.items[index];
    pass_context context = pipeline_context(unit);
    ir_inline_calls(builtin, index + 1);
    opt_promote_memory(&context, builtin);
    opt_simplify_blocks(&context, builtin);
    opt_simplify(&context, builtin);
    opt_dead_code(&context, builtin);
    builtin->is_optimized = true;
    return index;
}

pass_context pipeline_context(compilation *unit)
{
    return (pass_context){unit->module, &unit->options.target, &unit->options.passes, link_builtin, unit};
}
