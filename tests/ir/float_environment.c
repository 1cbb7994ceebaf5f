/* Evaluation neither depends on the caller's floating-point environment nor changes it. */
#include "ir/evaluate.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void evaluate_all(uint64_t *results)
{
    static const uint64_t operands[] = {0x3fb33333, 0x00000003, 0x40490fdb};
    for (unsigned op = IR_FADD; op <= IR_FTANH; op++) {
        ir_instruction instruction = {.op = op, .type = IR_F32, .operand_count = COUNT_OF(operands)};
        results[op] = ir_evaluate_float(&instruction, IR_F32, operands);
    }
}

static void ignores_and_keeps_the_environment(void **state)
{
    (void)state;
    static const int directions[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    uint64_t expected[IR_OP_COUNT] = {0};
    evaluate_all(expected);
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        uint64_t results[IR_OP_COUNT] = {0};
        fesetround(directions[i]);
        feclearexcept(FE_ALL_EXCEPT);
        evaluate_all(results);
        assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
        assert_int_equal(fegetround(), directions[i]);
        assert_memory_equal(results, expected, sizeof results);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ignores_and_keeps_the_environment)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
