/* The passes, in their order. */
#include "compiler/pipeline.h"

#include "lower/floats.h"
#include "lower/passes.h"
#include "lower/structurize.h"
#include "lower/warps.h"
#include "opt/passes.h"

#include <string.h>

#define MODULE_PASS(function) [PASS_##function] = {#function, function, NULL},
#define FUNCTION_PASS(function) [PASS_##function] = {#function, NULL, function},
#define RUN(function) pipeline_run_pass(unit, &passes[PASS_##function])

#define PASSES(MODULE, FUNCTION)   \
    MODULE(opt_inline)             \
    MODULE(opt_infer_spaces)       \
    FUNCTION(opt_simplify)         \
    FUNCTION(opt_simplify_blocks)  \
    FUNCTION(opt_dead_code)        \
    FUNCTION(opt_promote_memory)   \
    FUNCTION(opt_narrow)           \
    FUNCTION(opt_type_phis)        \
    FUNCTION(lower_indirect_calls) \
    MODULE(lower_calls)            \
    MODULE(lower_stack)            \
    MODULE(lower_warps)            \
    MODULE(lower_resume_masks)     \
    MODULE(lower_exits)            \
    MODULE(lower_generic)          \
    MODULE(lower_private_atomics)  \
    MODULE(lower_symbols)          \
    MODULE(lower_grid)             \
    MODULE(lower_parameters)       \
    MODULE(lower_words)            \
    MODULE(lower_atomics)          \
    MODULE(lower_floats)           \
    MODULE(lower_guarded_loads)    \
    FUNCTION(lower_integers)       \
    MODULE(lower_structurize)

#define PASS_NUMBER(function) PASS_##function,
enum {
    PASSES(PASS_NUMBER, PASS_NUMBER)
};

static const pass passes[] = {PASSES(MODULE_PASS, FUNCTION_PASS)};

enum {
    MAX_MEMORY_ROUNDS = 16 /* Each follows pointers through one more level of local memory. */
};

const pass *pipeline_find_pass(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        if (!strcmp(passes[i].name, name))
            return &passes[i];
    }
    return NULL;
}

bool pipeline_run_pass(compilation *unit, const pass *which)
{
    bool changed = which->run && which->run(unit);
    ir_for_each_function (unit->module, function)
        changed |= which->run_on_function && which->run_on_function(unit, function);
    if (changed)
        compile_check(unit, which->name);
    return changed;
}

static void clean_up(compilation *unit)
{
    RUN(opt_simplify);
    RUN(opt_dead_code);
    if (RUN(opt_simplify_blocks) && RUN(opt_simplify))
        RUN(opt_dead_code);
}

static void promote_memory(compilation *unit)
{
    for (int round = 0; round < MAX_MEMORY_ROUNDS; round++) {
        if (RUN(opt_infer_spaces)) {
            RUN(opt_simplify);
            RUN(opt_dead_code);
        }
        if (!RUN(opt_promote_memory))
            return;
        clean_up(unit);
    }
}

void compile_optimize(compilation *unit)
{
    if (!unit->options.optimize)
        return;
    clean_up(unit);
    promote_memory(unit);
    RUN(lower_indirect_calls);
    if (RUN(opt_inline)) {
        clean_up(unit);
        promote_memory(unit);
    }
    bool changed = RUN(opt_narrow);
    changed |= RUN(opt_type_phis);
    if (changed)
        clean_up(unit);
}

void compile_lower(compilation *unit)
{
    if (!unit->options.optimize) {
        RUN(lower_indirect_calls);
        RUN(opt_inline);
    }
    RUN(lower_calls);
    RUN(lower_stack);
    if (RUN(lower_warps))
        RUN(lower_resume_masks);
    RUN(lower_exits);
    RUN(lower_generic);
    RUN(lower_private_atomics);
    RUN(lower_symbols);
    RUN(lower_grid);
    RUN(lower_parameters);
    RUN(lower_words);
    RUN(lower_atomics);
    RUN(lower_floats);
    if (unit->options.optimize)
        clean_up(unit);
    RUN(lower_guarded_loads);
    RUN(lower_integers);
    RUN(lower_structurize);
}

void pipeline_prepare_builtin(compilation *unit, ir_function *builtin, uint32_t first)
{
    opt_inline_from(builtin, first);
    opt_promote_memory(unit, builtin);
    opt_simplify_blocks(unit, builtin);
    opt_simplify(unit, builtin);
    opt_dead_code(unit, builtin);
}
