/* Structure as a user of the translator meets it: the limit on nesting, and the drawing. */
#include "graphs.h"
#include "program.h"
#include "tests/harness/launch.h"

#include <ptx2spv/compiler.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static ptx2spv_context *context;

/* The drawing, or NULL after a failure. */
static const char *draw(const char *ptx, const char *target)
{
    ptx2spv_options *options;
    ptx2spv_program *parsed;
    ptx2spv_translation *translation = NULL;
    const void *bytes = NULL;
    size_t size;
    assert_int_equal(ptx2spv_options_create(context, &options), PTX2SPV_OK);
    assert_int_equal(ptx2spv_options_set_target(options, target), PTX2SPV_OK);
    assert_int_equal(create_program(context, "graph.ptx", ptx, &parsed), PTX2SPV_OK);
    if (ptx2spv_translate(parsed, 0, options, &translation) == PTX2SPV_OK) {
        assert_int_equal(ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_DOT, &bytes, &size), PTX2SPV_OK);
        bytes = arena_string(context->arena, bytes, size);
    }
    ptx2spv_translation_destroy(translation);
    ptx2spv_program_destroy(parsed);
    ptx2spv_options_destroy(options);
    return bytes;
}

static const char *loops_as_ptx(uint32_t depth)
{
    cfg_graph graph = nested_loops(context->arena, depth);
    program subject = build_program(context->arena, &graph);
    text ptx = {context->arena};
    write_ptx(&subject, &ptx);
    return text_string(&ptx);
}

static void the_limit_on_nesting_is_the_targets(void **state)
{
    (void)state;
    const char *ptx = loops_as_ptx(100);
    assert_non_null(draw(ptx, "gfx1100"));
    assert_null(draw(ptx, "vulkan1.2"));
    assert_int_equal(context_this_thread(context)->status, PTX2SPV_ERROR_UNSUPPORTED);
    assert_non_null(strstr(ptx2spv_context_error(context), "graph.ptx:"));
    assert_non_null(strstr(ptx2spv_context_error(context), "which is the most that the target allows"));
}

static void the_drawing_nests_boxes_and_keeps_labels(void **state)
{
    (void)state;
    static const char *const in_order[] = {
        "digraph \"walk\" {", "label=\"loop\"", "[label=\"b1\\n", "label=\"loop\"",  "[label=\"b2\\n",    "  }\n",
        "[label=\"b4\\n",     "  }\n",          "[label=\"b5\\n", "label=\"merge\"", "label=\"continue\""};
    const char *at = draw(loops_as_ptx(2), "vulkan1.2");
    for (size_t i = 0; at && i < COUNT_OF(in_order); i++)
        at = strstr(at + (i != 0), in_order[i]);
    assert_non_null(at);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_limit_on_nesting_is_the_targets),
                                       cmocka_unit_test(the_drawing_nests_boxes_and_keeps_labels)};
    context = ptx2spv_context_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ptx2spv_context_destroy(context);
    return failures;
}
