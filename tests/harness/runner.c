#include "runner.h"

#include "compiler/compile.h"
#include "interp/interp.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STACK_BYTES = 2048
};

static const struct named_device {
    const char *name;
    ptx2spv_backend backend;
    size_t index;
} devices[] = {
    {"interp", PTX2SPV_BACKEND_INTERPRETER, 0},
    {"lockstep32", PTX2SPV_BACKEND_INTERPRETER, 1},
    {"lockstep64", PTX2SPV_BACKEND_INTERPRETER, 2},
    {"lockstep8", PTX2SPV_BACKEND_INTERPRETER, 3},
    {"vulkan", PTX2SPV_BACKEND_VULKAN, 0},
    {"portable", PTX2SPV_BACKEND_VULKAN, 0},
    {"hip", PTX2SPV_BACKEND_HIP, 0},
};

static void exit_on_failure(const runner *where, ptx2spv_status status)
{
    if (status == PTX2SPV_OK)
        return;
    fprintf(stderr, "%s: %s", where->name, ptx2spv_context_error(where->context));
    exit(EXIT_FAILURE);
}

runner runner_open(const char *name)
{
    runner where = {name, ptx2spv_context_create()};
    if (!where.context)
        abort();
    const char *suffix = strstr(name, "-O0");
    const char *stem = arena_string(where.context->arena, name, suffix ? (size_t)(suffix - name) : strlen(name));
    where.is_portable = !strcmp(stem, "portable");
    exit_on_failure(&where, ptx2spv_options_create(where.context, &where.options));
    exit_on_failure(&where, ptx2spv_options_set(where.options, PTX2SPV_OPTION_OPTIMIZE, !suffix));
    exit_on_failure(&where, ptx2spv_options_set(where.options, PTX2SPV_OPTION_STACK_BYTES, STACK_BYTES));
    for (const struct named_device *known = devices; known < devices + COUNT_OF(devices); known++) {
        if (!strcmp(stem, known->name))
            exit_on_failure(&where, ptx2spv_device_open(where.context, known->backend, known->index, &where.device));
    }
    if (!where.device)
        exit_on_failure(&where, ptx2spv_options_set_target(where.options, stem));
    return where;
}

void runner_close(runner *where)
{
    ptx2spv_options_destroy(where->options);
    ptx2spv_device_destroy(where->device);
    ptx2spv_context_destroy(where->context);
}

/* What a run holds, so that it is freed after a failure too. */
typedef struct attempt {
    const runner *where;
    const job *work;
    ptx2spv_shape shape;
    arena *scratch;
    ptx2spv_program *program;
    size_t kernel;
    ptx2spv_translation *translation;
    ptx2spv_module *module;
    ptx2spv_address in;
    ptx2spv_address out;
} attempt;

static void check(const attempt *run, ptx2spv_status status)
{
    if (status != PTX2SPV_OK)
        context_rethrow(run->where->context);
}

static void run_lowered(attempt *run)
{
    const job *work = run->work;
    run->scratch = arena_create_child(run->where->context->arena);
    compilation *unit = compile_lift(run->scratch, run->program, run->kernel, run->where->options);
    compile_optimize(unit);
    compile_lower(unit);

    interp_memory *memory = interp_memory_create(run->scratch);
    uint64_t buffers[] = {interp_allocate(memory, work->in_size), interp_allocate(memory, work->out_size)};
    memcpy(interp_host_bytes(memory, buffers[0], work->in_size), work->in, work->in_size);
    interp_run(memory,
               &(interp_launch){.module = unit->module,
                                .grid = {run->shape.grid[0], 1, 1},
                                .block = {run->shape.block[0], 1, 1},
                                .stack_bytes = STACK_BYTES,
                                .parameters = buffers,
                                .subgroup_size = RUNNER_BLOCK,
                                .has_precise_functions = unit->options.target.floats[FLOAT_32].precise_functions});
    memcpy(work->out, interp_host_bytes(memory, buffers[1], work->out_size), work->out_size);
}

static void load_portable(attempt *run)
{
    const void *json = NULL;
    const void *spirv = NULL;
    size_t size = 0;
    check(run, ptx2spv_translate(run->program, run->kernel, run->where->options, &run->translation));
    check(run, ptx2spv_translation_output(run->translation, PTX2SPV_OUTPUT_REFLECTION, &json, &size));
    check(run, ptx2spv_translation_output(run->translation, PTX2SPV_OUTPUT_SPIRV, &spirv, &size));
    check(run, ptx2spv_module_load_spirv(run->where->device, spirv, size, json, &run->module));
}

static void run_on_device(attempt *run)
{
    const job *work = run->work;
    ptx2spv_device *device = run->where->device;
    ptx2spv_kernel *kernel = NULL;
    if (run->where->is_portable)
        load_portable(run);
    else
        check(run, ptx2spv_module_load(device, run->program, run->where->options, &run->module));
    check(run, ptx2spv_module_find_kernel(run->module, work->kernel, &kernel));
    check(run, ptx2spv_allocate(device, work->in_size, &run->in));
    check(run, ptx2spv_allocate(device, work->out_size, &run->out));
    check(run, ptx2spv_copy_to_device(device, run->in, work->in, work->in_size));
    check(run, ptx2spv_fill(device, run->out, 0, work->out_size));
    ptx2spv_argument arguments[] = {{&run->in, sizeof run->in}, {&run->out, sizeof run->out}};
    check(run, ptx2spv_launch(kernel, &run->shape, arguments, COUNT_OF(arguments)));
    check(run, ptx2spv_copy_to_host(device, work->out, run->out, work->out_size));
}

static void run_job(void *data)
{
    attempt *run = data;
    check(run, ptx2spv_program_create(run->where->context, &run->program));
    check(run, ptx2spv_program_add(run->program, "test.ptx", run->work->ptx, strlen(run->work->ptx)));
    check(run, ptx2spv_program_find_kernel(run->program, run->work->kernel, &run->kernel));
    if (run->where->device)
        run_on_device(run);
    else
        run_lowered(run);
}

ptx2spv_status runner_try(const runner *where, const job *work)
{
    uint32_t block = work->block ? work->block : RUNNER_BLOCK;
    attempt run = {where, work, {{(uint32_t)(work->threads / block), 1, 1}, {block, 1, 1}}};
    ptx2spv_status status = context_try(where->context, run_job, &run);
    /* A lost device frees nothing, and the caller has yet to say which job lost it. */
    if (where->device && status != PTX2SPV_ERROR_DEVICE) {
        exit_on_failure(where, ptx2spv_free(where->device, run.in));
        exit_on_failure(where, ptx2spv_free(where->device, run.out));
    }
    ptx2spv_module_destroy(run.module);
    ptx2spv_translation_destroy(run.translation);
    arena_destroy(run.scratch);
    ptx2spv_program_destroy(run.program);
    return status;
}

void runner_run(const runner *where, const job *work)
{
    exit_on_failure(where, runner_try(where, work));
}
