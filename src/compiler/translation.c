/* The public API for translating one kernel, or all the kernels of a program in parallel. A translation keeps its
 * compilation, and derives each kind of output from that when it is first asked for. */
#include "compiler/compile.h"
#include "compiler/rocm.h"
#include "emit/c_header.h"
#include "emit/dot.h"
#include "ir/print.h"
#include "spirv/validate.h"
#include "support/parallel.h"

struct ptx2spv_translation {
    arena *memory;
    compilation *compiled;
    text outputs[PTX2SPV_OUTPUT_CODE_OBJECT + 1]; /* Each is made when it is first asked for. */
};

typedef struct translation_job {
    const ptx2spv_program *program;
    size_t kernel;
    const ptx2spv_options *options;
    arena *memory;
    ptx2spv_translation *translation;
    ptx2spv_output kind;
} translation_job;

static void translate(void *data)
{
    translation_job *job = data;
    job->memory = arena_create(job->program->context);
    compilation *compiled = compile_lift(job->memory, job->program, job->kernel, job->options);
    compile_lower(compiled);
    compile_emit(compiled);
    job->translation =
        arena_copy(job->memory, &(ptx2spv_translation){job->memory, compiled}, sizeof(ptx2spv_translation));
}

ptx2spv_status ptx2spv_translate(const ptx2spv_program *program, size_t kernel, const ptx2spv_options *options,
                                 ptx2spv_translation **translation)
{
    translation_job job = {program, kernel, options};
    ptx2spv_status status = context_try(program->context, translate, &job);
    if (status)
        arena_destroy(job.memory);
    *translation = job.translation;
    return status;
}

void ptx2spv_translation_destroy(ptx2spv_translation *translation)
{
    if (translation)
        arena_destroy(translation->memory);
}

typedef struct all_kernels {
    const ptx2spv_program *program;
    const ptx2spv_options *options;
    ptx2spv_translation_handler handler;
    void *user;
} all_kernels;

static ptx2spv_status translate_one(void *data, size_t kernel, void **result)
{
    const all_kernels *all = data;
    ptx2spv_translation *translation;
    ptx2spv_status status = ptx2spv_translate(all->program, kernel, all->options, &translation);
    *result = translation;
    return status;
}

static bool hand_over(void *data, size_t kernel, ptx2spv_status status, void *translation)
{
    const all_kernels *all = data;
    return !all->handler(all->user, kernel, status, status ? NULL : translation);
}

static void release(void *translation)
{
    ptx2spv_translation_destroy(translation);
}

ptx2spv_status ptx2spv_translate_all(const ptx2spv_program *program, const ptx2spv_options *options, unsigned threads,
                                     ptx2spv_translation_handler handler, void *user)
{
    all_kernels all = {program, options, handler, user};
    parallel_jobs jobs = {ptx2spv_program_kernel_count(program), threads, &all, translate_one, hand_over, release};
    return parallel_run(program->context, &jobs);
}

static void write_output(void *data)
{
    const translation_job *job = data;
    const compilation *compiled = job->translation->compiled;
    text out = {.memory = compiled->memory};
    text json = out;
    switch (job->kind) {
    case PTX2SPV_OUTPUT_SPIRV_TEXT:
        spirv_disassemble(compiled->spirv.items, compiled->spirv.count, &out);
        break;
    case PTX2SPV_OUTPUT_REFLECTION:
        compile_write_reflection(compiled, &compiled->reflection, &out);
        break;
    case PTX2SPV_OUTPUT_C_HEADER:
        compile_write_reflection(compiled, &compiled->reflection, &json);
        emit_c_header(&compiled->reflection, &compiled->spirv, text_string(&json), &out);
        break;
    case PTX2SPV_OUTPUT_IR:
        ir_print(compiled->module, &out);
        break;
    case PTX2SPV_OUTPUT_HIP:
        out = compiled->hip_source;
        break;
    case PTX2SPV_OUTPUT_CODE_OBJECT:
        out = hip_compile(compiled->memory, &compiled->hip_source, &compiled->options.target);
        break;
    default:
        emit_dot(ir_kernel(compiled->module), &out);
    }
    job->translation->outputs[job->kind] = out;
}

ptx2spv_status ptx2spv_translation_output(ptx2spv_translation *translation, ptx2spv_output kind, const void **bytes,
                                          size_t *size)
{
    const compilation *compiled = translation->compiled;
    if ((unsigned)kind >= COUNT_OF(translation->outputs))
        return context_error(compiled->context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "there is no output of kind %d",
                             (int)kind);
    bool is_hip = compiled->options.target.language == LANGUAGE_HIP;
    bool is_shared = kind == PTX2SPV_OUTPUT_REFLECTION || kind == PTX2SPV_OUTPUT_IR || kind == PTX2SPV_OUTPUT_DOT;
    if (!is_shared && (kind >= PTX2SPV_OUTPUT_HIP) != is_hip)
        return context_error(compiled->context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "%s",
                             is_hip ? "a translation for HIP has no SPIR-V"
                                    : "this output needs a translation with PTX2SPV_OPTION_HIP");
    if (kind == PTX2SPV_OUTPUT_SPIRV) {
        *bytes = compiled->spirv.items;
        *size = compiled->spirv.count * sizeof(uint32_t);
        return PTX2SPV_OK;
    }
    const text *out = &translation->outputs[kind];
    translation_job job = {.translation = translation, .kind = kind};
    ptx2spv_status status = out->memory ? PTX2SPV_OK : context_try(compiled->context, write_output, &job);
    *bytes = text_string(out);
    *size = out->bytes.count;
    return status;
}
