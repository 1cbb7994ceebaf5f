#define _GNU_SOURCE
#include "translate.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const targets[] = {"vulkan1.2", "gfx1100"};

static const struct {
    const char *name;
    ptx2spv_output output;
} text_kinds[] = {{"spvasm", PTX2SPV_OUTPUT_SPIRV_TEXT},
                  {"ir", PTX2SPV_OUTPUT_IR},
                  {"json", PTX2SPV_OUTPUT_REFLECTION},
                  {"hip", PTX2SPV_OUTPUT_HIP}};

/* What translating a subject's kernels for one target gave. */
typedef struct harvest {
    ptx2spv_output kind;
    ARRAY(source_file) outputs;
    text remarks;
} harvest;

static void keep_remark(void *user, ptx2spv_message_kind kind, const char *message, size_t size)
{
    /* The source line that follows a remark is not part of it. */
    (void)size;
    if (kind == PTX2SPV_MESSAGE_REMARK)
        text_printf(user, "%.*s\n", (int)strcspn(message, "\n"), message);
}

/* Whether a run expects this kernel to be refused. */
static bool is_refused(const test_file *test, const ptx2spv_program *program, size_t kernel)
{
    array_for_each (&test->runs, run) {
        size_t named;
        bool expects_refusal =
            run->error.status == PTX2SPV_ERROR_INPUT || run->error.status == PTX2SPV_ERROR_UNSUPPORTED;
        if (expects_refusal && ptx2spv_program_find_kernel(program, run->kernel, &named) == PTX2SPV_OK &&
            named == kernel)
            return true;
    }
    return false;
}

static ptx2spv_status translate_kernel(arena *memory, const subject_input *input, size_t kernel, harvest *result)
{
    ptx2spv_translation *translation;
    TRY(ptx2spv_translate(input->program, kernel, input->options, &translation));
    const void *bytes;
    size_t size;
    ptx2spv_status status = ptx2spv_translation_output(translation, result->kind, &bytes, &size);
    if (status == PTX2SPV_OK) {
        const char *name = format_string(memory, "%s", ptx2spv_program_kernel_name(input->program, kernel));
        array_push(memory, &result->outputs, (source_file){name, arena_string(memory, bytes, size), size});
    }
    ptx2spv_translation_destroy(translation);
    return status;
}

static ptx2spv_status translate_kernels(arena *memory, const subject *what, const subject_input *input,
                                        const char *target, harvest *result)
{
    TRY(ptx2spv_options_set_target(input->options, target));
    TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_REMARKS, 1));
    TRY(ptx2spv_options_set(input->options, PTX2SPV_OPTION_HIP, result->kind >= PTX2SPV_OUTPUT_HIP));
    for (size_t kernel = 0; kernel < ptx2spv_program_kernel_count(input->program); kernel++) {
        if (!is_refused(what->test, input->program, kernel))
            TRY(translate_kernel(memory, input, kernel, result));
    }
    return PTX2SPV_OK;
}

static harvest translate_for(arena *memory, ptx2spv_context *library, const subject *what, const char *target,
                             ptx2spv_output kind)
{
    harvest result = {kind, .remarks.memory = memory};
    ptx2spv_context_set_message_handler(library, keep_remark, &result.remarks);
    subject_input input;
    ptx2spv_status status = subject_input_create(library, what, &input);
    if (status == PTX2SPV_OK)
        status = translate_kernels(memory, what, &input, target, &result);
    subject_input_destroy(&input);
    ptx2spv_context_set_message_handler(library, NULL, NULL);
    const char *message = format_string(memory, "for %s: %s", target, ptx2spv_context_error(library));
    check_outcome(memory, &what->test->error, status, message);
    return result;
}

/* The validator says what is wrong on standard error. */
static bool passes_validator(const char *validator, const char *target, const source_file *module)
{
    FILE *input = tmpfile();
    if (!input)
        return false;
    fwrite(module->text, 1, module->size, input);
    rewind(input);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    char *const arguments[] = {"spirv-val", "--target-env", starts_with(target, "gfx") ? "vulkan1.3" : "vulkan1.2", "-",
                               NULL};
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, validator, &actions, NULL, arguments, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    fclose(input);
    return status == 0;
}

static ptx2spv_output output_kind(arena *memory, const text_check *check)
{
    for (size_t i = 0; i < COUNT_OF(text_kinds); i++) {
        if (strcmp(text_kinds[i].name, check->kind) == 0)
            return text_kinds[i].output;
    }
    if (strcmp(check->kind, "remarks") != 0)
        fail_at(memory, check->location, "expected spvasm, ir, json, hip or remarks after the target");
    return PTX2SPV_OUTPUT_SPIRV;
}

static void check_text(arena *memory, ptx2spv_context *library, const subject *what, const text_check *check)
{
    const char *suffix = strstr(check->target, "-O0");
    if (what->optimize != !suffix)
        return;
    int length = (int)(suffix ? (size_t)(suffix - check->target) : strlen(check->target));
    const char *target = format_string(memory, "%.*s", length, check->target);
    harvest result = translate_for(memory, library, what, target, output_kind(memory, check));
    bool is_there = false;
    if (result.kind == PTX2SPV_OUTPUT_SPIRV) {
        is_there = strstr(text_string(&result.remarks), check->text);
    } else {
        array_for_each (&result.outputs, output)
            is_there |= strstr(output->text, check->text) != NULL;
    }
    if (is_there != check->wanted)
        fail_at(memory, check->location, "the text is %s", is_there ? "there" : "not there");
}

void check_translation(arena *memory, ptx2spv_context *library, const subject *what)
{
    const char *validator = getenv("PTX2SPV_SPIRV_VAL");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        harvest result = translate_for(memory, library, what, targets[i], PTX2SPV_OUTPUT_SPIRV);
        array_for_each (&result.outputs, module) {
            if (validator && *validator && !passes_validator(validator, targets[i], module))
                fail_at(memory, NO_LOCATION, "%s does not pass %s for %s", validator, module->name, targets[i]);
        }
    }
    translate_for(memory, library, what, targets[0], PTX2SPV_OUTPUT_HIP);
    array_for_each (&what->test->checks, check)
        check_text(memory, library, what, check);
}
