/* usage: test-hardening-input [--large]
 * PTX as users save it, and PTX at and past the limits that docs/limits.md states. --large adds a module of 500 MB. */
#define _DEFAULT_SOURCE
#include "support/text.h"
#include "tests/runtime/fixture.h"

#include <stdlib.h>
#include <sys/mman.h>

#define KERNEL_START \
    ".entry k(.param .u64 out) {\n.reg .b64 to;\n.reg .b32 r;\n.reg .pred p;\nld.param.u64 to, [out];\n"
#define KERNEL_END "st.global.u32 [to], r;\n}\n"

static ptx2spv_context *context;
static arena *memory;

/* The first kernel as a C header, which holds its module and reflection, or else the error. */
static const char *translate(const char *name, const char *ptx, size_t size)
{
    ptx2spv_program *program = NULL;
    ptx2spv_translation *translation = NULL;
    const void *bytes;
    bool fails = ptx2spv_program_create(context, &program) || ptx2spv_program_add(program, name, ptx, size) ||
                 ptx2spv_translate(program, 0, NULL, &translation) ||
                 ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_C_HEADER, &bytes, &size);
    const char *result = fails ? ptx2spv_context_error(context) : bytes;
    result = arena_string(memory, result, strlen(result));
    ptx2spv_translation_destroy(translation);
    ptx2spv_program_destroy(program);
    return result;
}

static void assert_gives(const char *result, const char *words)
{
    if (!strstr(result, words))
        fail_msg("expected '%s', found %.300s", words, result);
}

typedef struct saving {
    const char *start;
    const char *line_end;
    const char *comment;
    size_t nuls;
} saving;

/* The trap puts a line's number in the module. */
static text save(saving how, const char *instruction)
{
    const char *const lines[] = {".version 7.0", ".target sm_75", ".address_size 64", ".file 1 \"caf\xc3\xa9.cu\"",
                                 ".entry k() {", ".loc 1 2 3",    instruction,        "}"};
    text file = {.memory = memory};
    text_printf(&file, "%s", how.start);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        text_printf(&file, "%s%s%s", lines[i], how.comment, i + 1 < COUNT_OF(lines) || how.nuls ? how.line_end : "");
    text_append(&file, "\0\0\0", how.nuls);
    return file;
}

static void reads_files_as_they_are_saved(void **state)
{
    (void)state;
    static const saving ways[] = {
        {"", "\r\n", ""},
        {"\xef\xbb\xbf", "\n", ""},
        {"", "\n", "", 1},
        {"", "\n", " // d\xc3\xa9j\xc3\xa0 \xe2\x82\xac } \""},
        {"", "\n", "\t/* Latin-1: \xe9\xff { */"},
        {"\xef\xbb\xbf", "\r\n", " // \xe6\x97\xa5", 3},
    };
    text clean = save((saving){"", "\n", ""}, "trap;");
    const char *expected = translate("clean.ptx", clean.bytes.items, clean.bytes.count);
    assert_gives(expected, "k_spirv");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        text file = save(ways[i], "trap;");
        assert_string_equal(translate("saved.ptx", file.bytes.items, file.bytes.count), expected);
        file = save(ways[i], "  tarp;");
        const char *error = translate("saved.ptx", file.bytes.items, file.bytes.count);
        assert_gives(error, "saved.ptx:7:3: error");
        assert_null(strchr(error, '\r'));
    }
}

static void refuses_what_is_not_text(void **state)
{
    (void)state;
    static const char inner_nul[] = PTX_HEADER ".entry k() { // \0 }\n \0 }";
    static const char wide[] = "\xff\xfe.\0v\0";
    static const char letter[] = PTX_HEADER ".entry caf\xc3\xa9() {}";
    assert_gives(translate("a.ptx", inner_nul, sizeof inner_nul), "a.ptx:4:");
    assert_gives(translate("a.ptx", wide, sizeof wide), "UTF-16");
    assert_gives(translate("a.ptx", letter, sizeof letter), "a.ptx:4:11: error");
    assert_gives(translate("a.ptx", "", 0), "error");
}

/* `before`, `count` times `open`, `middle`, as many times `close`, and `after`. */
typedef struct nest {
    const char *before;
    const char *open;
    const char *middle;
    const char *close;
    const char *after;
    unsigned allowed;
    const char *refusal;
} nest;

static const char *translate_nest(const nest *shape, unsigned count)
{
    text file = {.memory = memory};
    text_printf(&file, PTX_HEADER "%s", shape->before);
    for (unsigned i = 0; i < count; i++)
        text_append(&file, shape->open, strlen(shape->open));
    text_printf(&file, "%s", shape->middle);
    for (unsigned i = 0; i < count; i++)
        text_append(&file, shape->close, strlen(shape->close));
    text_printf(&file, "%s", shape->after);
    return translate("nest.ptx", file.bytes.items, file.bytes.count);
}

static void limits_nesting(void **state)
{
    (void)state;
    static const nest shapes[] = {
        {KERNEL_START, "{", "mov.b32 r, 1;", "}", KERNEL_END, 250, "deep"},
        {KERNEL_START "mov.b32 r, ", "(", "1", ")", ";" KERNEL_END, 250, "deep"},
        {KERNEL_START "mov.b32 r, ", "~", "1", "", ";" KERNEL_END, 250, "deep"},
        {KERNEL_START "mov.b32 r, ", "0 ? 0 : ", "1", "", ";" KERNEL_END, 100, "deep"},
        {".global .u8 a", "[1]", ";", "", KERNEL_START KERNEL_END, 250, "dimensions"},
        {KERNEL_START "mov", ".b32", " r, 1;", "", KERNEL_END, 1, "error"},
        {KERNEL_START "mov.b32 r, ", "{", "1", "}", ";" KERNEL_END, 1, "error"},
        {KERNEL_START "ld.global.b32 r, ", "[", "to", "]", ";" KERNEL_END, 1, "error"},
        {KERNEL_START "mov.b32 r, 1", ", r", ";", "", KERNEL_END, 0, "error"},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_gives(translate_nest(&shapes[i], shapes[i].allowed), "k_spirv");
        assert_gives(translate_nest(&shapes[i], 200000), shapes[i].refusal);
    }
}

static void limits_sizes(void **state)
{
    (void)state;
    static const struct {
        const char *ptx;
        const char *words;
    } cases[] = {
        {PTX_HEADER KERNEL_START ".reg .b32 x<16000000>; mov.b32 x15999999, 1;" KERNEL_END, "k_spirv"},
        {PTX_HEADER KERNEL_START ".reg .b32 x<16777217>;" KERNEL_END, "16777216"},
        {PTX_HEADER ".global .u64 a[0x1000000000][16];" KERNEL_START KERNEL_END, "error"},
        {PTX_HEADER ".global .u8 a[2][0x40000000] = {{1}, {1}};" KERNEL_START KERNEL_END, "error"},
        {PTX_HEADER KERNEL_START ".local .u8 a[0x1000001]; ld.local.u8 r, [a];" KERNEL_END, "16 MiB"},
        {PTX_HEADER ".entry k(.param .b8 a[32765]) {}", "32764"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_gives(translate("size.ptx", cases[i].ptx, strlen(cases[i].ptx)), cases[i].words);

    /* Its pages are never touched, past the first. */
    const size_t size = (size_t)INT32_MAX + 1;
    char *huge = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(huge, MAP_FAILED);
    assert_gives(translate("huge.ptx", huge, size), "larger than 2 GiB");
    munmap(huge, size);
}

static void reads_a_large_module(void **state)
{
    const size_t size = *state ? 500 << 20 : 2 << 20;
    text file = {.memory = memory};
    text_printf(&file, PTX_HEADER KERNEL_START KERNEL_END);
    for (unsigned number = 0; file.bytes.count < size; number++)
        text_printf(&file, ".global .u32 v%u = 1;\n.entry k%u() { .reg .b32 r; %2000s st.global.u32 [v%u], r; }\n",
                    number, number, "mov.b32 r, 1;", number);
    assert_gives(translate("large.ptx", file.bytes.items, file.bytes.count), "k_spirv");
}

int main(int argument_count, char **arguments)
{
    bool is_large = argument_count > 1 && strcmp(arguments[1], "--large") == 0;
    context = ptx2spv_context_create();
    memory = arena_try_create(context);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_files_as_they_are_saved),
        cmocka_unit_test(refuses_what_is_not_text),
        cmocka_unit_test(limits_nesting),
        cmocka_unit_test(limits_sizes),
        cmocka_unit_test_prestate(reads_a_large_module, is_large ? &is_large : NULL),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(memory);
    ptx2spv_context_destroy(context);
    return failures;
}
