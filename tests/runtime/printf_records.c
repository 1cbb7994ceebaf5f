/* The host's half of printf, on records that no sound kernel writes. tests/kernels/services has the sound ones. */
#include "fixture.h"
#include "runtime/printf.h"

#define RECORD(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *printed;
} cases[] = {
    {RECORD("%d\x07\0\0\0!\0"), "7!"},
    {RECORD("no end"), "no end"},
    {RECORD("%d\x07"), "7"},
    {RECORD("%s\x01unended"), ""},
    {RECORD("%-4s\x01%n\0|\0"), "%n  |"},
    {RECORD("%n12345678|%5\0"), "%n|%5"},
    {RECORD("%1$s %hhhd\x07\0\0\0|%.-3d\x07\0\0\0|\0"), "%1$s %hhhd|%.-3d|"},
    {RECORD("%*\0\0\0\x80"
            "d\x07\0\0\0|\0"),
     "%*d|"},
    {RECORD("%*\x02\0\0\0*\x02\0\0\0*\x02\0\0\0d\x07\0\0\0|\0"), "%***d|"},
    {RECORD("%.99999999999999999999f\0\0\0\0\0\0\0\0|\0"), "%.99999999999999999999f|"},
    {RECORD("%#+ 0-#+ 0-#+ 0-3u\x07\0\0\0|%#03c%\0\0\0|\0"), "7  |  %|"},
};

static void comes_out_as_text(void **state)
{
    (void)state;
    ptx2spv_context *context = ptx2spv_context_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text out = {.memory = context->arena};
        printf_format_record(arena_copy(context->arena, cases[i].bytes, cases[i].size), cases[i].size, &out);
        assert_string_equal(text_string(&out), cases[i].printed);
    }
    ptx2spv_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(comes_out_as_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
