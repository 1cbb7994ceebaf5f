/* ptx2spv check: prints a line for each kernel, which says either that it translates or why it does not. */
#include "cli/imports.h"

#include <stdio.h>
#include <string.h>

typedef struct tally {
    const invocation *call;
    const char *path;
    size_t total;
    size_t passed;
} tally;

static int print_verdict(void *user, size_t kernel, ptx2spv_status status, ptx2spv_translation *translation)
{
    (void)translation;
    tally *kernels = user;
    const invocation *call = kernels->call;
    clear_progress();
    if (call->operand_count > 1)
        printf("%s: ", display_name(kernels->path));
    const char *verdict = status ? ptx2spv_context_error(call->context) : "ok";
    printf("%s: %.*s\n", ptx2spv_program_kernel_name(call->program, kernel), (int)strcspn(verdict, "\n"), verdict);
    fflush(stdout);
    kernels->total++;
    kernels->passed += !status;
    show_progress(kernel + 1, ptx2spv_program_kernel_count(call->program));
    return 0;
}

static bool check_imports(invocation *call, const input_file *input)
{
    bool is_usable = !check_runtime_is_shared(call, input);
    const char *name;
    for (size_t i = 0; (name = ptx2spv_container_needs(input->container, PTX2SPV_NEED_LIBRARY, i)); i++) {
        if (why_library_is_unusable(name))
            is_usable = !fail(EXIT_INPUT, "%s needs %s, %s", input->name, name, why_library_is_unusable(name));
    }
    for (size_t i = 0; (name = ptx2spv_container_needs(input->container, PTX2SPV_NEED_SYMBOL, i)); i++) {
        if (is_refused_call(name))
            is_usable = !fail(EXIT_INPUT, "%s imports %s, which is not supported", input->name, name);
    }
    return is_usable;
}

static bool check_input(invocation *call, const char *path, tally *kernels)
{
    input_file input;
    bool is_open = !open_input(call, path, &input);
    bool is_usable = is_open && (!input.container || check_imports(call, &input));
    if (is_open && !input.unit_count && !links_cuda_library(&input))
        is_usable = !load_unit(call, &input, 0);
    for (size_t unit = 0; is_open && unit < input.unit_count; unit++) {
        if (load_unit(call, &input, unit)) {
            is_usable = false;
            continue;
        }
        kernels->path = path;
        show_progress(0, ptx2spv_program_kernel_count(call->program));
        ptx2spv_translate_all(call->program, call->options, call->jobs, print_verdict, kernels);
    }
    close_input(&input);
    return is_usable;
}

static exit_status check(invocation *call)
{
    exit_status status = create_target_options(call);
    if (status)
        return status;
    tally kernels = {call};
    for (size_t i = 0; i < call->operand_count; i++) {
        if (!check_input(call, call->operands[i], &kernels))
            status = EXIT_INPUT;
    }
    printf("%zu of %zu kernels ok\n", kernels.passed, kernels.total);
    return kernels.passed < kernels.total ? EXIT_INPUT : status;
}

const command check_command = {
    .name = "check",
    .synopsis = "check INPUT... [OPTION]...",
    .summary = "Says of every kernel that it translates, or what stops it.",
    .options = TRANSLATION_OPTIONS | TARGET_OPTIONS | OPTION_BIT(JOBS),
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = check,
};
