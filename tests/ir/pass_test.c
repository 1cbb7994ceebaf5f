/* Runs the .ir files in the folders of tests/, or those that are named. docs/internals/testing.md has their format. */
#define _POSIX_C_SOURCE 200809L

#include "analysis/uniformity.h"
#include "compiler/pipeline.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"

#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct pass_test {
    arena *memory;
    const char *path;
    const char *content;
    source_file input;
    source_file printed;
    compilation unit;
} pass_test;

static const char *read_file(arena *memory, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        context_fail(arena_context(memory), PTX2SPV_ERROR_USAGE, NO_LOCATION, "cannot read %s", path);
    text content = {memory};
    char piece[BUFSIZ];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));)
        text_append(&content, piece, size);
    fclose(file);
    return text_string(&content);
}

/* What follows the first `marker` on its line, or NULL. */
static char *directive(const pass_test *test, const char *marker)
{
    const char *found = strstr(test->content, marker);
    return found ? arena_string(test->memory, found + strlen(marker), strcspn(found + strlen(marker), "\n")) : NULL;
}

/* Without comments, empty lines and the spaces at the ends of lines. */
static const char *bare(arena *memory, const char *lines)
{
    text out = {memory};
    while (*lines) {
        size_t whole = strcspn(lines, "\n");
        size_t length = strcspn(lines, "/\n");
        while (length && lines[length - 1] == ' ')
            length--;
        text_printf(&out, "%.*s%s", (int)length, lines, length ? "\n" : "");
        lines += whole + (lines[whole] != '\0');
    }
    return text_string(&out);
}

static const char *printed(arena *memory, const ir_module *module)
{
    text out = {memory};
    ir_print(module, &out);
    return text_string(&out);
}

static void require_same(const pass_test *test, const char *what, const char *expected, const char *found)
{
    if (strcmp(bare(test->memory, expected), bare(test->memory, found)) == 0)
        return;
    fprintf(stderr, "%s", found);
    context_fail(test->unit.context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "%s is the text above", what);
}

static void set_options(pass_test *test)
{
    ptx2spv_options *options = &test->unit.options;
    *options = default_options(test->unit.context);
    const char *name = directive(test, "// target: ");
    if (name && ptx2spv_options_set_target(options, name) != PTX2SPV_OK)
        context_rethrow(test->unit.context);
    char *block = directive(test, "// block: ");
    for (unsigned axis = 0; block && axis < 3; axis++)
        options->passes.block[axis] = *block ? (uint32_t)strtoul(block + (axis > 0), &block, 10) : 1;
}

static void check_uniformity(const pass_test *test)
{
    static const char *const levels[] = {"// block", "// warp", "// divergent"};
    const uint32_t *size = test->unit.options.passes.block;
    block_shape shape = {{size[0], size[1], size[2]}, size[0] ? size[0] * size[1] * size[2] : MAX_BLOCK_THREADS};
    const ir_function *kernel = ir_kernel(test->unit.module);
    uniformity_analysis analysis = uniformity_analyze(test->memory, kernel, shape);
    ir_for_each_value (kernel, value) {
        const ir_instruction *instruction = ir_at(kernel, value);
        const char *line = test->content;
        for (uint32_t number = 1; number < instruction->location.line; number++)
            line += strcspn(line, "\n") + 1;
        line = arena_string(test->memory, line, strcspn(line, "\n"));
        const char *level = levels[analysis.values[value].level];
        if (instruction->type != IR_VOID && !strstr(line, level))
            context_fail(test->unit.context, PTX2SPV_ERROR_USAGE, instruction->location, "the analysis says %s", level);
    }
}

static void run_passes(pass_test *test)
{
    char *names = directive(test, "// passes: ");
    char *rest = NULL;
    for (const char *name = names ? strtok_r(names, " ", &rest) : NULL; name; name = strtok_r(NULL, " ", &rest)) {
        if (strcmp(name, "uniformity") == 0)
            check_uniformity(test);
        else if (!pipeline_run_named(&test->unit, name))
            context_fail(test->unit.context, PTX2SPV_ERROR_USAGE, NO_LOCATION, "there is no pass named %s", name);
        ir_verify(test->unit.module, name);
    }
}

static void run(void *data)
{
    static const char marker[] = "// expect:\n";
    pass_test *test = data;
    test->content = read_file(test->memory, test->path);
    const char *expected = strstr(test->content, marker);
    size_t size = expected ? (size_t)(expected - test->content) : strlen(test->content);
    test->input = (source_file){test->path, arena_string(test->memory, test->content, size), size};
    set_options(test);
    test->unit.module = ir_parse(test->memory, &test->input);
    test->unit.reflection.signature = arena_new(test->memory, kernel_signature);
    ir_verify(test->unit.module, "parsing");
    run_passes(test);

    const char *result = printed(test->memory, test->unit.module);
    require_same(test, "the result", expected ? expected : test->input.text, result);
    test->printed = (source_file){"the result", result, strlen(result)};
    require_same(test, "the result, read back,", result, printed(test->memory, ir_parse(test->memory, &test->printed)));
}

static void test_file(void **state)
{
    ptx2spv_context *context = ptx2spv_context_create();
    pass_test test = {context->arena, *state, "", .unit = {context->arena, context}};
    ptx2spv_status status = context_try(context, run, &test);
    const char *error = directive(&test, "// error: ");
    /* The first line alone, since the excerpt after it may hold anything. */
    const char *message =
        arena_string(test.memory, ptx2spv_context_error(context), strcspn(ptx2spv_context_error(context), "\n"));
    bool passed = error ? status != PTX2SPV_ERROR_USAGE && strstr(message, error) : status == PTX2SPV_OK;
    if (!passed)
        print_error("%s", status == PTX2SPV_OK ? "there was no error\n" : ptx2spv_context_error(context));
    ptx2spv_context_destroy(context);
    assert_true(passed);
}

int main(int count, char **arguments)
{
    glob_t files = {0};
    if (count == 1)
        glob(TESTS_FOLDER "/*/*.ir", 0, NULL, &files);
    for (int i = 1; i < count; i++)
        glob(arguments[i], GLOB_NOCHECK | (i > 1 ? GLOB_APPEND : 0), NULL, &files);
    struct CMUnitTest *tests = calloc(files.gl_pathc + 1, sizeof *tests);
    for (size_t i = 0; tests && i < files.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){files.gl_pathv[i], test_file, .initial_state = files.gl_pathv[i]};
    int failures = tests && files.gl_pathc ? _cmocka_run_group_tests("ir", tests, files.gl_pathc, NULL, NULL) : 1;
    free(tests);
    globfree(&files);
    return failures != 0;
}
