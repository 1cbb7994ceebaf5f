/* usage: test-structurizer-shaders MODULE.spv...
 *
 * Takes the merge instructions out of what glslang made of shaders/, shuffles the blocks, structurizes, and expects the
 * same results on the device. The shaders check for themselves that threads reconverge. */
#include "spirv/module.h"
#include "tests/harness/launch.h"
#include "tests/harness/random.h"

#include <ptx2spv/structurize.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum {
    THREADS = 64,
    FAILED_SHIFT = 31
};

static ptx2spv_context *context;
static ptx2spv_device *device;

static void assert_ok(ptx2spv_status status)
{
    if (status != PTX2SPV_OK)
        fail_msg("%s", ptx2spv_context_error(context));
}

static u32_array read_words(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    u32_array words = {0};
    for (uint32_t word; fread(&word, sizeof word, 1, file);)
        array_push(context->arena, &words, word);
    fclose(file);
    return words;
}

static void copy_without_merges(const spirv_module *module, uint32_t start, uint32_t end, u32_array *out)
{
    spirv_for_each (module, start, end, at) {
        if (spirv_op(module, at) != SpvOpSelectionMerge && spirv_op(module, at) != SpvOpLoopMerge)
            spirv_append(context->arena, out, module->words + at, spirv_length(module, at));
    }
}

static u32_array scramble(const u32_array *words, uint64_t *seed)
{
    spirv_grammar grammar = {context->arena};
    spirv_module module = spirv_read(context->arena, &grammar, words->items, words->count * sizeof(uint32_t));
    spirv_grammar_close(&grammar);
    u32_array out = {0};
    spirv_append(context->arena, &out, words->items, SPIRV_HEADER_WORDS);
    uint32_t copied = SPIRV_HEADER_WORDS;
    array_for_each (&module.functions, function) {
        spirv_block *blocks = module.blocks.items + function->first_block;
        copy_without_merges(&module, copied, blocks[0].label, &out);
        for (uint32_t i = 0; i < function->block_count; i++) {
            uint32_t chosen = i ? i + random_below(seed, function->block_count - i) : 0;
            spirv_block block = blocks[chosen];
            blocks[chosen] = blocks[i];
            copy_without_merges(&module, block.label, block.terminator + 1, &out);
        }
        copied = function->end;
    }
    copy_without_merges(&module, copied, module.count, &out);
    return out;
}

static void run(const uint32_t *words, size_t count, uint32_t *results)
{
    uint32_t seeds[THREADS];
    uint64_t seed = 1;
    for (uint32_t i = 0; i < THREADS; i++)
        seeds[i] = random_below(&seed, UINT32_MAX);
    ptx2spv_module *module;
    const shader code = {words, count * sizeof *words, &(shader_parameter){0, sizeof(ptx2spv_address)}, 1};
    const ptx2spv_shape shape = {{1, 1, 1}, {THREADS, 1, 1}};
    assert_ok(load_shader(device, &code, &module));
    assert_ok(run_kernel(device, module, NULL, &shape, &(host_buffer){seeds, results, sizeof seeds}, 1));
    ptx2spv_module_destroy(module);
    for (uint32_t i = 0; i < THREADS; i++)
        assert_false(results[i] >> FAILED_SHIFT);
}

static ptx2spv_binary *structurize(const u32_array *words)
{
    ptx2spv_binary *result;
    assert_ok(ptx2spv_structurize(context, words->items, words->count * sizeof(uint32_t), 0, 0, &result));
    return result;
}

static void test_shader(void **state)
{
    u32_array original = read_words(*state);
    ptx2spv_binary *result = structurize(&original);
    assert_int_equal(ptx2spv_binary_word_count(result), original.count);
    assert_memory_equal(ptx2spv_binary_words(result), original.items, original.count * sizeof(uint32_t));
    ptx2spv_binary_destroy(result);

    uint64_t seed = original.count;
    u32_array scrambled = scramble(&original, &seed);
    assert_true(scrambled.count < original.count);
    result = structurize(&scrambled);
    uint32_t expected[THREADS];
    uint32_t found[THREADS];
    run(original.items, original.count, expected);
    run(ptx2spv_binary_words(result), ptx2spv_binary_word_count(result), found);
    assert_memory_equal(found, expected, sizeof expected);
    ptx2spv_binary_destroy(result);
}

/* Loading a module validates it for Vulkan. */
int main(int argc, char **argv)
{
    context = ptx2spv_context_create();
    int failures = argc < 2 || open_named_device(context, "vulkan", 0, &device);
    fputs(ptx2spv_context_error(context), stderr);
    for (int i = 1; device && i < argc; i++) {
        const struct CMUnitTest tests[] = {{argv[i], test_shader, .initial_state = argv[i]}};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    ptx2spv_device_destroy(device);
    ptx2spv_context_destroy(context);
    return failures != 0;
}
