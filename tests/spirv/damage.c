/* Modules that are wrong: cut short, with a word changed, and with merge instructions that name other blocks. */
#include "ir/ssa.h"
#include "spirv/module.h"
#include "spirv/validate.h"
#include "tests/cfg/graphs.h"
#include "tests/cfg/program.h"
#include "tests/harness/random.h"

#include <ptx2spv/structurize.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    SIZE = 12,
    CHANGED_WORDS = 10000,
    CHANGED_MERGES = 800,
    VULKAN_MINOR = 2
};

static ptx2spv_context *context;

static u32_array module_of(arena *memory, cfg_graph graph)
{
    program subject = build_program(memory, &graph);
    ir_promote_variables(subject.function);
    return write_spirv(&subject);
}

/* Replaces the words by the result, if there is one. */
static ptx2spv_status structurize(arena *memory, u32_array *words, unsigned flags)
{
    ptx2spv_binary *result;
    ptx2spv_status status =
        ptx2spv_structurize(context, words->items, words->count * sizeof(uint32_t), flags, 0, &result);
    assert_int_equal(result != NULL, status == PTX2SPV_OK);
    if (result) {
        *words = (u32_array){0};
        spirv_append(memory, words, ptx2spv_binary_words(result), ptx2spv_binary_word_count(result));
    }
    ptx2spv_binary_destroy(result);
    return status;
}

static void assert_error(const char *cause)
{
    if (!strstr(ptx2spv_context_error(context), cause))
        fail_msg("expected \"%s\", found %s", cause, ptx2spv_context_error(context));
}

static void a_module_that_is_cut_short_is_refused(void **state)
{
    (void)state;
    u32_array whole = module_of(context->arena, generate_graph(context->arena, FAMILY_JUMP_TABLES, SIZE, 1));
    for (size_t size = 0; size < whole.count * sizeof(uint32_t); size += 2) {
        ptx2spv_binary *result;
        assert_int_equal(ptx2spv_structurize(context, whole.items, size, 0, 0, &result), PTX2SPV_ERROR_INPUT);
        assert_error("SPIR-V");
    }
}

static void a_changed_word_is_refused_or_passed_on(void **state)
{
    (void)state;
    uint64_t seed = 1;
    unsigned refused = 0;
    for (unsigned i = 0; i < CHANGED_WORDS; i++) {
        arena *memory = arena_create(context);
        u32_array words = module_of(memory, generate_graph(memory, i % RANDOM_FAMILIES, SIZE, i));
        uint32_t *word = &words.items[random_below(&seed, words.count)];
        *word = i % 2 ? random_below(&seed, words.items[SPIRV_BOUND_WORD] + 1) : *word ^ 1U << random_below(&seed, 32);
        ptx2spv_status status = structurize(memory, &words, PTX2SPV_STRUCTURIZE_NO_VALIDATE);
        assert_true(status == PTX2SPV_OK || status == PTX2SPV_ERROR_INPUT);
        refused += status != PTX2SPV_OK;
        arena_destroy(memory);
    }
    assert_in_range(refused, CHANGED_WORDS / 4, CHANGED_WORDS - 1);
}

static void either_byte_order_gives_the_same(void **state)
{
    (void)state;
    cfg_graph graph = generate_graph(context->arena, FAMILY_IRREDUCIBLE, SIZE, 1);
    u32_array native = module_of(context->arena, graph);
    u32_array swapped = module_of(context->arena, graph);
    array_for_each (&swapped, word)
        *word = __builtin_bswap32(*word);
    assert_int_equal(structurize(context->arena, &native, 0), PTX2SPV_OK);
    assert_int_equal(structurize(context->arena, &swapped, 0), PTX2SPV_OK);
    assert_int_equal(swapped.count, native.count);
    assert_memory_equal(swapped.items, native.items, native.count * sizeof(uint32_t));
}

static void version_1_6_gets_no_branch_with_equal_labels(void **state)
{
    (void)state;
    static const cfg_pair edges[] = {{0, 1}, {0, 1}};
    u32_array words = module_of(context->arena, cfg_graph_from_edges(context->arena, 2, edges, COUNT_OF(edges)));
    words.items[SPIRV_VERSION_WORD] = 0x10600;
    assert_int_equal(structurize(context->arena, &words, 0), PTX2SPV_OK);
}

static void loops_past_the_limit_are_refused(void **state)
{
    (void)state;
    u32_array words = module_of(context->arena, nested_loops(context->arena, 1024));
    assert_int_equal(structurize(context->arena, &words, 0), PTX2SPV_ERROR_UNSUPPORTED);
    assert_error("nest more than 1023 deep, which is the most that SPIR-V allows");
}

static void validate(void *data)
{
    const u32_array *words = data;
    spirv_validate(context, words->items, words->count, VULKAN_MINOR);
}

/* Points one of the labels of a merge instruction at any block, or takes the instruction out. */
static void change_a_merge(arena *memory, u32_array *words, uint64_t *seed)
{
    spirv_grammar grammar = {memory};
    spirv_module module = spirv_read(memory, &grammar, words->items, words->count * sizeof(uint32_t));
    spirv_grammar_close(&grammar);
    u32_array merges = {0};
    spirv_for_each (&module, SPIRV_HEADER_WORDS, module.count, at) {
        if (spirv_op(&module, at) == SpvOpLoopMerge || spirv_op(&module, at) == SpvOpSelectionMerge)
            array_push(memory, &merges, at);
    }
    if (!merges.count)
        return;
    uint32_t at = merges.items[random_below(seed, merges.count)];
    uint32_t length = spirv_length(&module, at);
    uint32_t label = module.words[module.blocks.items[random_below(seed, module.blocks.count)].label + 1];
    if (random_below(seed, 8)) {
        words->items[at + 1 + random_below(seed, length - 2)] = label;
    } else {
        words->count = at;
        spirv_append(memory, words, module.words + at + length, module.count - at - length);
    }
}

/* Older validators pass some modules that break the rules, so a few that they pass may be changed. */
static void only_wrong_merges_are_replaced(void **state)
{
    (void)state;
    uint64_t seed = 1;
    unsigned valid = 0;
    unsigned valid_but_changed = 0;
    for (unsigned i = 0; i < CHANGED_MERGES; i++) {
        arena *memory = arena_create(context);
        u32_array wrong = module_of(memory, generate_graph(memory, i % RANDOM_FAMILIES, SIZE, i));
        assert_int_equal(structurize(memory, &wrong, PTX2SPV_STRUCTURIZE_NO_VALIDATE), PTX2SPV_OK);
        change_a_merge(memory, &wrong, &seed);
        u32_array mended = wrong;
        assert_int_equal(structurize(memory, &mended, PTX2SPV_STRUCTURIZE_NO_VALIDATE), PTX2SPV_OK);
        if (context_try(context, validate, &mended) != PTX2SPV_OK)
            fail_msg("case %u: %s", i, ptx2spv_context_error(context));
        if (context_try(context, validate, &wrong) == PTX2SPV_OK) {
            valid++;
            valid_but_changed +=
                mended.count != wrong.count || memcmp(mended.items, wrong.items, wrong.count * sizeof(uint32_t)) != 0;
        }
        arena_destroy(memory);
    }
    assert_in_range(valid, CHANGED_MERGES / 20, CHANGED_MERGES / 2);
    assert_in_range(valid_but_changed, 0, valid / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_that_is_cut_short_is_refused),
        cmocka_unit_test(a_changed_word_is_refused_or_passed_on),
        cmocka_unit_test(either_byte_order_gives_the_same),
        cmocka_unit_test(version_1_6_gets_no_branch_with_equal_labels),
        cmocka_unit_test(loops_past_the_limit_are_refused),
        cmocka_unit_test(only_wrong_merges_are_replaced),
    };
    context = ptx2spv_context_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ptx2spv_context_destroy(context);
    return failures;
}
