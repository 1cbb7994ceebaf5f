/* usage: structurizer-benchmark families
 *        structurizer-benchmark ptx|spv|ll FAMILY BLOCKS    writes a generated program to standard output
 *        structurizer-benchmark translate|structurize FILE   prints milliseconds, peak KiB, and the blocks written
 *
 * The time is processor time, without validation. A translation runs once, so that every size pays for fresh memory.
 * Structurizing runs many times, and the least counts. */
#include "ir/ssa.h"
#include "spirv/words.h"
#include "tests/cfg/graphs.h"
#include "tests/cfg/program.h"

#include <ptx2spv/ptx2spv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    STRUCTURIZE_RUNS = 30,
    READ_BYTES = 65536
};

static void check(const ptx2spv_context *context, ptx2spv_status status)
{
    if (status == PTX2SPV_OK)
        return;
    fputs(ptx2spv_context_error(context), stderr);
    exit(1);
}

static uint32_t count_blocks(const uint32_t *words, size_t count)
{
    uint32_t blocks = 0;
    for (size_t at = SPIRV_HEADER_WORDS; at < count; at += words[at] >> SpvWordCountShift)
        blocks += (words[at] & SpvOpCodeMask) == SpvOpLabel;
    return blocks;
}

static uint32_t translate(ptx2spv_context *context, const text *input)
{
    ptx2spv_options *options;
    ptx2spv_program *parsed;
    ptx2spv_translation *translation;
    const void *bytes;
    size_t size;
    check(context, ptx2spv_options_create(context, &options));
    check(context, ptx2spv_options_set(options, PTX2SPV_OPTION_VALIDATE, 0));
    check(context, ptx2spv_program_create(context, &parsed));
    check(context, ptx2spv_program_add(parsed, "graph.ptx", input->bytes.items, input->bytes.count));
    check(context, ptx2spv_translate(parsed, 0, options, &translation));
    check(context, ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_SPIRV, &bytes, &size));
    uint32_t blocks = count_blocks(bytes, size / sizeof(uint32_t));
    ptx2spv_translation_destroy(translation);
    ptx2spv_program_destroy(parsed);
    ptx2spv_options_destroy(options);
    return blocks;
}

static uint32_t structurize(ptx2spv_context *context, const text *input)
{
    ptx2spv_binary *result;
    check(context, ptx2spv_structurize(context, input->bytes.items, input->bytes.count, PTX2SPV_STRUCTURIZE_NO_VALIDATE,
                                       0, &result));
    uint32_t blocks = count_blocks(ptx2spv_binary_words(result), ptx2spv_binary_word_count(result));
    ptx2spv_binary_destroy(result);
    return blocks;
}

static long peak_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* The memory is what the first run adds to the process, with the input. */
static bool measure(ptx2spv_context *context, const char *path, unsigned run_count,
                    uint32_t (*work)(ptx2spv_context *, const text *))
{
    long before = peak_kibibytes();
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    text input = {context->arena};
    char bytes[READ_BYTES];
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, file));)
        text_append(&input, bytes, size);
    fclose(file);
    long peak = 0;
    uint32_t blocks = 0;
    clock_t least = 0;
    for (unsigned runs = 0; runs < run_count; runs++) {
        clock_t start = clock();
        blocks = work(context, &input);
        clock_t taken = clock() - start;
        least = !runs || taken < least ? taken : least;
        peak = runs ? peak : peak_kibibytes() - before;
    }
    printf("%.3f %ld %u\n", 1000.0 * (double)least / CLOCKS_PER_SEC, peak, blocks);
    return true;
}

typedef struct order {
    arena *memory;
    const char *format;
    cfg_graph graph;
    text out;
} order;

static void spell_program(void *data)
{
    order *asked = data;
    program subject = build_program(asked->memory, &asked->graph);
    if (strcmp(asked->format, "ptx") == 0)
        write_ptx(&subject, &asked->out);
    ir_promote_variables(subject.function);
    if (strcmp(asked->format, "ll") == 0)
        write_llvm(&subject, &asked->out);
    if (strcmp(asked->format, "spv") == 0) {
        u32_array words = write_spirv(&subject);
        text_append(&asked->out, (const char *)words.items, words.count * sizeof *words.items);
    }
}

static bool write_program(ptx2spv_context *context, const char *format, const char *name, uint32_t size)
{
    graph_family family = 0;
    while (family < FAMILY_COUNT && strcmp(family_names[family], name) != 0)
        family++;
    if (family == FAMILY_COUNT || !size)
        return false;
    order asked = {context->arena, format, generate_graph(context->arena, family, size, 1), {context->arena}};
    check(context, context_try(context, spell_program, &asked));
    return asked.out.bytes.count && fwrite(asked.out.bytes.items, asked.out.bytes.count, 1, stdout);
}

int main(int argc, char **argv)
{
    ptx2spv_context *context = ptx2spv_context_create();
    bool done = argc == 2 && strcmp(argv[1], "families") == 0;
    for (graph_family family = 0; done && family < FAMILY_COUNT; family++)
        puts(family_names[family]);
    if (argc == 3 && strcmp(argv[1], "translate") == 0)
        done = measure(context, argv[2], 1, translate);
    if (argc == 3 && strcmp(argv[1], "structurize") == 0)
        done = measure(context, argv[2], STRUCTURIZE_RUNS, structurize);
    if (argc == 4)
        done = write_program(context, argv[1], argv[2], (uint32_t)strtoul(argv[3], NULL, 10));
    if (!done)
        fputs("usage: structurizer-benchmark families | ptx|spv|ll FAMILY BLOCKS | translate|structurize FILE\n",
              stderr);
    ptx2spv_context_destroy(context);
    return done ? 0 : 2;
}
