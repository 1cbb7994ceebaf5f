/* How the validator reports an invalid module, by who wrote it. */
#include "spirv/validate.h"

#include "spirv/words.h"

#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    VULKAN_MINOR = 2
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

#define OP(name, operands) (((operands) + 1) << SpvWordCountShift | SpvOp##name)
#define LETTERS(a, b, c) ((a) | (b) << 8 | (c) << 16)

/* clang-format off */
static const uint32_t calls_a_constant[] = {
    SpvMagicNumber, 0x10000, 0, BOUND, 0,
    OP(Capability, 1), SpvCapabilityShader,
    OP(MemoryModel, 2), SpvAddressingModelLogical, SpvMemoryModelGLSL450,
    OP(EntryPoint, 3), SpvExecutionModelGLCompute, MAIN, LETTERS('r', 'u', 'n'),
    OP(ExecutionMode, 5), MAIN, SpvExecutionModeLocalSize, 1, 1, 1,
    OP(Name, 2), SEVEN, LETTERS('b', 'a', 'd'),
    OP(TypeVoid, 1), VOID,
    OP(TypeFunction, 2), ACTION, VOID,
    OP(TypeInt, 3), WORD, 32, 0,
    OP(Constant, 3), WORD, SEVEN, 7,
    OP(Function, 4), VOID, MAIN, SpvFunctionControlMaskNone, ACTION,
    OP(Label, 1), ENTRY,
    OP(FunctionCall, 3), VOID, CALL, SEVEN,
    OP(Return, 0),
    OP(FunctionEnd, 0)};
/* clang-format on */

typedef struct validation {
    void (*validate)(ptx2spv_context *context, const uint32_t *words, size_t count, unsigned vulkan_minor);
    ptx2spv_context *context;
} validation;

static void run(void *data)
{
    const validation *job = data;
    job->validate(job->context, calls_a_constant, COUNT_OF(calls_a_constant), VULKAN_MINOR);
}

/* Only the first line of a message counts. The others show the instruction, and always with names. */
static void assert_refused(validation job, ptx2spv_status status, bool has_name)
{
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_users_module_is_reported_with_its_names),
                                       cmocka_unit_test(no_names_are_made_for_our_own_module)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
