/* What the validator says of a module, by who wrote it. */
#include "spirv/validate.h"

#include "spirv/compatibility.h"
#include "spirv/words.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    VULKAN_MINOR = 2,
    SPIRV_1_0 = 0x10000
};

enum ids {
    MAIN = 1,
    VOID,
    ACTION,
    WORD,
    SEVEN,
    ENTRY,
    CALL,
    BOUND
};

typedef struct validation {
    void (*validate)(ptx2spv_context *context, const uint32_t *words, size_t count, unsigned vulkan_minor);
    const char *extension; /* If it is that of maximal reconvergence, the module also has the mode. */
    bool calls_a_constant;
    ptx2spv_context *context;
    unsigned warnings;
} validation;

#define WRITE(op, ...) spirv_write(memory, &words, SpvOp##op, SPIRV_WORDS(__VA_ARGS__))
#define LETTERS(a, b, c) ((a) | (b) << 8 | (c) << 16)

static void run(void *data)
{
    const validation *job = data;
    arena *memory = job->context->arena;
    u32_array words = {0};
    spirv_append(memory, &words, SPIRV_WORDS(SpvMagicNumber, SPIRV_1_0, 0, BOUND, 0));
    WRITE(Capability, SpvCapabilityShader);
    uint32_t start = spirv_begin(memory, &words, SpvOpExtension);
    spirv_append_string(memory, &words, job->extension);
    spirv_end(memory, &words, start);
    WRITE(MemoryModel, SpvAddressingModelLogical, SpvMemoryModelGLSL450);
    WRITE(EntryPoint, SpvExecutionModelGLCompute, MAIN, LETTERS('r', 'u', 'n'));
    WRITE(ExecutionMode, MAIN, SpvExecutionModeLocalSize, 1, 1, 1);
    if (strcmp(job->extension, SPIRV_MAXIMAL_RECONVERGENCE_EXTENSION) == 0)
        WRITE(ExecutionMode, MAIN, SPIRV_MODE_MAXIMALLY_RECONVERGES);
    WRITE(Name, SEVEN, LETTERS('b', 'a', 'd'));
    WRITE(TypeVoid, VOID);
    WRITE(TypeFunction, ACTION, VOID);
    WRITE(TypeInt, WORD, 32, 0);
    WRITE(Constant, WORD, SEVEN, 7);
    WRITE(Function, VOID, MAIN, SpvFunctionControlMaskNone, ACTION);
    WRITE(Label, ENTRY);
    if (job->calls_a_constant)
        WRITE(FunctionCall, VOID, CALL, SEVEN);
    spirv_write(memory, &words, SpvOpReturn, NULL, 0);
    spirv_write(memory, &words, SpvOpFunctionEnd, NULL, 0);
    job->validate(job->context, words.items, words.count, VULKAN_MINOR);
}

/* Only the first line of a message counts. The others show the instruction, and always with names. */
static void assert_refused(validation job, ptx2spv_status status, bool has_name)
{
    job.extension = "SPV_KHR_shader_clock";
    job.calls_a_constant = true;
    job.context = ptx2spv_context_create();
    assert_int_equal(context_try(job.context, run, &job), status);
    const char *message = ptx2spv_context_error(job.context);
    assert_non_null(strstr(message, "is not a function"));
    const char *name = strstr(message, "%bad");
    assert_int_equal(name && name < message + strcspn(message, "\n"), has_name);
    ptx2spv_context_destroy(job.context);
}

static void a_users_module_is_reported_with_its_names(void **state)
{
    (void)state;
    assert_refused((validation){spirv_validate_input}, PTX2SPV_ERROR_INPUT, true);
}

/* SPIRV-Tools makes the names before it knows of any fault, in a time that is quadratic in the ids that share one. */
static void no_names_are_made_for_our_own_module(void **state)
{
    (void)state;
    assert_refused((validation){spirv_validate}, PTX2SPV_ERROR_INTERNAL, false);
}

static void count_warning(void *user, ptx2spv_message_kind kind, const char *message, size_t size)
{
    (void)message, (void)size;
    ((validation *)user)->warnings += kind == PTX2SPV_MESSAGE_WARNING;
}

static unsigned warnings_with(const char *extension)
{
    validation job = {spirv_validate, extension, .context = ptx2spv_context_create()};
    ptx2spv_context_set_message_handler(job.context, count_warning, &job);
    assert_int_equal(context_try(job.context, run, &job), PTX2SPV_OK);
    ptx2spv_context_destroy(job.context);
    return job.warnings;
}

/* A warning has SPIRV-Tools make those names too. */
static void maximal_reconvergence_draws_no_warning(void **state)
{
    (void)state;
    assert_int_equal(warnings_with("SPV_XYZ_unheard_of"), 1);
    assert_int_equal(warnings_with(SPIRV_MAXIMAL_RECONVERGENCE_EXTENSION), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_users_module_is_reported_with_its_names),
                                       cmocka_unit_test(no_names_are_made_for_our_own_module),
                                       cmocka_unit_test(maximal_reconvergence_draws_no_warning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
