/* Choosing and expanding the PTX of a fatbin. */
#include "fatbins.h"

#include <ptx2spv/ptx2spv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The name of the first kernel in the only unit, or the error. The bytes are copied so that a read past them is seen.
 */
static const char *outcome(const fatbin *file, size_t size)
{
    static char text[512];
    void *bytes = memcpy(malloc(size), file->bytes, size);
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_container *container = NULL;
    ptx2spv_program *program = NULL;
    assert_int_equal(ptx2spv_program_create(context, &program), PTX2SPV_OK);
    if (ptx2spv_container_read(context, "file", bytes, size, &container) ||
        ptx2spv_program_add_unit(program, container, 0))
        snprintf(text, sizeof text, "%s", ptx2spv_context_error(context));
    else
        snprintf(text, sizeof text, "%s", ptx2spv_program_kernel_name(program, 0));
    ptx2spv_program_destroy(program);
    ptx2spv_container_destroy(container);
    ptx2spv_context_destroy(context);
    free(bytes);
    return text;
}

static void expands_each_packing(void **state)
{
    (void)state;
    const packing packings[] = {PLAIN, LZ4, ZSTD};
    for (size_t i = 0; i < sizeof packings / sizeof *packings; i++) {
        fatbin file = {0};
        add_entry(&file, 1, 75, packings[i], PTX_HEADER ".entry found() { ret; }");
        assert_int_equal(ptx2spv_fatbin_size(file.bytes), file.size);
        assert_string_equal(outcome(&file, file.size), "found");
        for (size_t size = 4; size < file.size; size++)
            assert_non_null(strstr(outcome(&file, size), "file is cut short or damaged"));
    }
    assert_int_equal(ptx2spv_fatbin_size(""), 0);
}

static void chooses_the_best_architecture(void **state)
{
    (void)state;
    static const struct {
        uint32_t offered[4];
        const char *chosen;
    } cases[] = {{{75, 86, 80}, "k86"}, {{120, 90, 100}, "k90"}, {{90, 50, 120}, "k50"}, {{52, 89, 90}, "k89"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fatbin file = {0};
        add_entry(&file, 2, 89, PLAIN, "machine code");
        for (const uint32_t *architecture = cases[i].offered; *architecture; architecture++) {
            char text[128];
            snprintf(text, sizeof text, PTX_HEADER ".entry k%u() { ret; }", *architecture);
            add_entry(&file, 1, *architecture, ZSTD, text);
        }
        assert_string_equal(outcome(&file, file.size), cases[i].chosen);
    }
}

static void names_what_is_wrong(void **state)
{
    (void)state;
    enum {
        EXPANDED_SIZE = 16 + 56,
        PAYLOAD = 16 + 64
    };
    fatbin file = {0};
    add_entry(&file, 2, 89, PLAIN, "machine code");
    assert_non_null(strstr(outcome(&file, file.size), "no PTX; rebuild it with '-gencode"));

    file = (fatbin){0};
    add_entry(&file, 1, 75, ZSTD, PTX_HEADER "nonsense");
    assert_non_null(strstr(outcome(&file, file.size), "file(1.1.sm_75.ptx):4:1: error"));
    file.bytes[PAYLOAD]++;
    assert_non_null(strstr(outcome(&file, file.size), "does not decompress"));
    file.bytes[EXPANDED_SIZE + 3] = 0x7f;
    assert_non_null(strstr(outcome(&file, file.size), "cannot be as large as its header says"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(expands_each_packing),
                                       cmocka_unit_test(chooses_the_best_architecture),
                                       cmocka_unit_test(names_what_is_wrong)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
