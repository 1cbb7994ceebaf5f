/* ptx2spv INPUT: translates one kernel to a file, or every kernel to files in a directory. */
#define _POSIX_C_SOURCE 200809L
#include "cli/input.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STEM_BYTES = 220, /* This leaves room for a number and an extension in a 255-byte file name. */
    NEW_DIRECTORY_MODE = 0777
};

/* The values of --emit. Each is also the file's extension, except that a C header gets .h. */
static const char *const kind_names[] = {
    [PTX2SPV_OUTPUT_SPIRV] = "spv",
    [PTX2SPV_OUTPUT_SPIRV_TEXT] = "spvasm",
    [PTX2SPV_OUTPUT_REFLECTION] = "json",
    [PTX2SPV_OUTPUT_C_HEADER] = "c",
    [PTX2SPV_OUTPUT_IR] = "ir",
    [PTX2SPV_OUTPUT_DOT] = "dot",
    [PTX2SPV_OUTPUT_HIP] = "hip",
    [PTX2SPV_OUTPUT_CODE_OBJECT] = "hsaco",
    NULL,
};

typedef struct translation_job {
    invocation *call;
    ptx2spv_output kind;
    const char *path;
    bool to_directory;
    output_set outputs;
    size_t failures;
    exit_status first_failure;
    size_t earlier_kernels;    /* How many kernels the units before this one had. */
    byte_buffer earlier_names; /* Their names, each between two spaces. */
} translation_job;

static void append_word(byte_buffer *words, const char *word)
{
    append_string(words, " ");
    append_string(words, word);
    append_string(words, " ");
}

static bool is_in_earlier_unit(const translation_job *job, const char *name)
{
    byte_buffer word = {0};
    append_word(&word, name);
    bool is_found = job->earlier_names.size && strstr(job->earlier_names.bytes, word.bytes);
    free(word.bytes);
    return is_found;
}

/* Appends the kernel's name as a file name. If an earlier unit has the same name, or it had to be altered or shortened,
 * a dash and the kernel's number follow. No PTX name has a dash, so the result is unique. */
static void append_stem(byte_buffer *path, const translation_job *job, size_t kernel)
{
    const char *name = ptx2spv_program_kernel_name(job->call->program, kernel);
    bool is_changed = strlen(name) > MAX_STEM_BYTES || is_in_earlier_unit(job, name);
    for (size_t i = 0; name[i] && i < MAX_STEM_BYTES; i++) {
        bool is_plain = isalnum((unsigned char)name[i]) || name[i] == '_';
        append_bytes(path, is_plain ? &name[i] : "_", 1);
        is_changed |= !is_plain;
    }
    if (is_changed) {
        char number[sizeof "-18446744073709551615"];
        snprintf(number, sizeof number, "-%zu", job->earlier_kernels + kernel);
        append_string(path, number);
    }
}

static exit_status keep_output(translation_job *job, ptx2spv_translation *translation, size_t kernel,
                               ptx2spv_output kind)
{
    const void *bytes;
    size_t size;
    exit_status status = report(job->call, ptx2spv_translation_output(translation, kind, &bytes, &size));
    if (status)
        return status;
    byte_buffer path = {0};
    append_string(&path, job->path);
    if (job->to_directory) {
        append_string(&path, path.bytes[path.size - 1] == '/' ? "" : "/");
        append_stem(&path, job, kernel);
        append_string(&path, ".");
        append_string(&path, kind == PTX2SPV_OUTPUT_C_HEADER ? "h" : kind_names[kind]);
    }
    append_bytes(add_output(&job->outputs, path.bytes), bytes, size);
    free(path.bytes);
    return EXIT_OK;
}

static exit_status keep_outputs(translation_job *job, size_t kernel, ptx2spv_status outcome,
                                ptx2spv_translation *translation)
{
    exit_status status = report(job->call, outcome);
    if (!status)
        status = keep_output(job, translation, kernel, job->kind);
    bool needs_reflection =
        job->kind == PTX2SPV_OUTPUT_SPIRV || job->kind == PTX2SPV_OUTPUT_SPIRV_TEXT || job->kind >= PTX2SPV_OUTPUT_HIP;
    if (!status && job->to_directory && needs_reflection)
        status = keep_output(job, translation, kernel, PTX2SPV_OUTPUT_REFLECTION);
    return status;
}

static exit_status translate_kernel(translation_job *job, size_t kernel)
{
    ptx2spv_translation *translation = NULL;
    ptx2spv_status outcome = ptx2spv_translate(job->call->program, kernel, job->call->options, &translation);
    exit_status status = keep_outputs(job, kernel, outcome, translation);
    ptx2spv_translation_destroy(translation);
    return status;
}

static int take_translation(void *user, size_t kernel, ptx2spv_status outcome, ptx2spv_translation *translation)
{
    translation_job *job = user;
    exit_status status = keep_outputs(job, kernel, outcome, translation);
    if (status && !job->failures++)
        job->first_failure = status;
    show_progress(kernel + 1, ptx2spv_program_kernel_count(job->call->program));
    return 0;
}

static void translate_unit(translation_job *job)
{
    const invocation *call = job->call;
    size_t count = ptx2spv_program_kernel_count(call->program);
    show_progress(0, count);
    ptx2spv_translate_all(call->program, call->options, call->jobs, take_translation, job);
    for (size_t kernel = 0; kernel < count; kernel++)
        append_word(&job->earlier_names, ptx2spv_program_kernel_name(call->program, kernel));
    job->earlier_kernels += count;
}

static exit_status translate_all(translation_job *job)
{
    input_file input;
    exit_status reading = open_input(job->call, job->call->operands[0], &input);
    for (size_t unit = 0; !reading && (unit == 0 || unit < input.unit_count); unit++) {
        reading = load_unit(job->call, &input, unit);
        if (!reading)
            translate_unit(job);
    }
    close_input(&input);
    if (reading)
        return reading;
    if (!job->earlier_kernels)
        return fail(EXIT_INPUT, "the PTX has no kernel (no .entry)");
    if (job->failures && job->earlier_kernels > 1)
        return fail(job->first_failure, "%zu of %zu kernels failed, so nothing was written; -k translates one",
                    job->failures, job->earlier_kernels);
    return job->first_failure;
}

static exit_status translate_chosen(translation_job *job)
{
    invocation *call = job->call;
    if (job->to_directory && !call->values[OPTION_KERNEL])
        return translate_all(job);
    size_t kernel = 0;
    exit_status status = load_program(call, call->operands[0]);
    if (!status)
        status = report(call, ptx2spv_program_find_kernel(call->program, call->values[OPTION_KERNEL], &kernel));
    return status ? status : translate_kernel(job, kernel);
}

static exit_status choose_output(translation_job *job)
{
    const invocation *call = job->call;
    ptx2spv_backend backend;
    if (choose_backend(call, &backend))
        return EXIT_USAGE;
    unsigned kind = backend == PTX2SPV_BACKEND_HIP ? PTX2SPV_OUTPUT_HIP : PTX2SPV_OUTPUT_SPIRV;
    if (option_choice(call, OPTION_EMIT, kind_names, &kind))
        return EXIT_USAGE;
    if (kind >= PTX2SPV_OUTPUT_HIP && call->values[OPTION_BACKEND] && backend != PTX2SPV_BACKEND_HIP)
        return fail(EXIT_USAGE, "--emit %s goes with --backend hip", kind_names[kind]);
    if (kind >= PTX2SPV_OUTPUT_HIP)
        job->call->values[OPTION_BACKEND] = "hip";
    job->kind = kind;
    job->path = call->values[OPTION_OUTPUT] ? call->values[OPTION_OUTPUT] : "-";
    if (!*job->path)
        return fail(EXIT_USAGE, "-o needs a path");
    job->to_directory = job->path[strlen(job->path) - 1] == '/' || is_directory(job->path);
    if (!call->values[OPTION_OUTPUT] && kind == PTX2SPV_OUTPUT_SPIRV && isatty(STDOUT_FILENO))
        return fail(EXIT_USAGE, "SPIR-V is binary: name a file with -o, or read it with --emit spvasm");
    if (!call->values[OPTION_OUTPUT] && kind == PTX2SPV_OUTPUT_CODE_OBJECT && isatty(STDOUT_FILENO))
        return fail(EXIT_USAGE, "a code object is binary: name a file with -o, or read its source with --emit hip");
    if (is_same_file(job->path, call->operands[0]))
        return fail(EXIT_USAGE, "the output '%s' is also the input", job->path);
    return EXIT_OK;
}

static exit_status create_directories(const char *path)
{
    byte_buffer prefix = {0};
    exit_status status = EXIT_OK;
    for (const char *at = path; *at && !status; at++) {
        append_bytes(&prefix, at, 1);
        if (*at == '/' && !is_directory(prefix.bytes) && mkdir(prefix.bytes, NEW_DIRECTORY_MODE) != 0)
            status = fail(EXIT_INPUT, "cannot create '%s': %s", prefix.bytes, strerror(errno));
    }
    free(prefix.bytes);
    return status;
}

static exit_status translate(invocation *call)
{
    translation_job job = {call};
    exit_status status = choose_output(&job);
    if (!status)
        status = create_target_options(call);
    if (!status)
        status = translate_chosen(&job);
    if (!status && job.to_directory)
        status = create_directories(job.path);
    if (!status)
        status = write_outputs(&job.outputs);
    free_outputs(&job.outputs);
    free(job.earlier_names.bytes);
    return status;
}

const command translate_command = {
    .name = "",
    .synopsis = "INPUT [-k KERNEL] [-o OUTPUT] [OPTION]...",
    .summary = "Translates a PTX kernel to Vulkan SPIR-V, or to HIP.",
    .details = "INPUT is PTX, or a fatbin, object, library or executable that holds PTX.\n"
               "An INPUT of - is standard input, and without -o the output goes to standard output.\n"
               "With several kernels and no -k, -o DIRECTORY/ writes a module and its reflection for each.\n"
               "Without --block, the block size is a specialization constant.\n",
    .options = TRANSLATION_OPTIONS | OPTION_BIT(KERNEL) | OPTION_BIT(OUTPUT) | OPTION_BIT(EMIT) | OPTION_BIT(JOBS) |
               TARGET_OPTIONS,
    .min_operands = 1,
    .max_operands = 1,
    .run = translate,
};
