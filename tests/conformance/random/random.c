/* Runs random programs in several ways, and compares each with the interpreter at -O0. */
#include "generator.h"
#include "tests/harness/runner.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RUNNERS = 8,
    MAX_FAILURES = 10,
    EXIT_USAGE = 2
};

static const char usage[] =
    "usage: test-random [--first SEED] [--count N] [--without TOPIC]... [--independent] [--print] RUNNER...\n"
    "A runner is interp, lockstep8, lockstep32, lockstep64, vulkan, portable or hip, with -O0 after it or not.\n"
    "--independent sends each program that waits through the rendezvous.\n"
    "--print writes the first program as a kernel test, and compares nothing.\n";

typedef struct session {
    uint64_t first;
    uint64_t count;
    uint32_t topics;
    bool prints;
    ptx2spv_scheduling scheduling;
    runner reference;
    runner runners[MAX_RUNNERS];
    int runner_count;
} session;

static job make_job(arena *memory, const random_program *program)
{
    size_t threads = (size_t)program->grid * program->block;
    size_t size = COUNTER_BYTES + threads * THREAD_OUT_BYTES;
    return (job){program->ptx, "random",      threads, program->in, sizeof program->in, arena_allocate(memory, size, 1),
                 size,         program->block};
}

static bool run(const runner *where, const job *work, uint64_t seed)
{
    if (runner_try(where, work) == PTX2SPV_OK)
        return true;
    printf("seed %" PRIu64 ", %s: %s", seed, where->name, ptx2spv_context_error(where->context));
    return false;
}

static bool agree(const runner *where, const job *expected, const job *found, uint64_t seed)
{
    const uint32_t *right = expected->out;
    const uint32_t *words = found->out;
    for (size_t i = 0; i < expected->out_size / 4; i++) {
        if (words[i] != right[i]) {
            printf("seed %" PRIu64 ", %s: byte %zu of the output holds 0x%08x, not 0x%08x\n", seed, where->name, 4 * i,
                   words[i], right[i]);
            return false;
        }
    }
    return true;
}

static void print_words(const uint32_t *words, size_t size)
{
    for (size_t i = 0; i < size / 4; i++)
        printf(" 0x%x", words[i]);
}

static void print_test(const random_program *program, const job *done)
{
    printf("%s// run: --grid %u --block %u in:{u32", program->ptx, program->grid, program->block);
    print_words(done->in, done->in_size);
    printf("} out:%zu\n// expect: u32", done->out_size);
    print_words(done->out, done->out_size);
    printf("\n");
}

static bool check_seed(const session *all, arena *memory, uint64_t seed)
{
    random_program program = generate_program(memory, seed, all->topics);
    job expected = make_job(memory, &program);
    bool passes = run(&all->reference, &expected, seed);
    if (all->prints)
        print_test(&program, &expected);
    for (int i = 0; passes && i < all->runner_count; i++) {
        job found = make_job(memory, &program);
        passes = run(&all->runners[i], &found, seed) && agree(&all->runners[i], &expected, &found, seed);
    }
    return passes;
}

static bool remove_topic(session *all, const char *name)
{
#define TOPIC_NAME(constant, name) name,
    static const char *const names[] = {PROGRAM_TOPICS(TOPIC_NAME)};
    for (unsigned i = 0; i < TOPIC_COUNT; i++) {
        if (!strcmp(names[i], name)) {
            all->topics &= ~(1U << i);
            return true;
        }
    }
    return false;
}

static bool read_options(session *all, int count, char **arguments)
{
    static const struct option options[] = {
        {"first", required_argument, NULL, 'f'},   {"count", required_argument, NULL, 'c'},
        {"without", required_argument, NULL, 'w'}, {"print", no_argument, NULL, 'p'},
        {"independent", no_argument, NULL, 'i'},   {0}};
    for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1;) {
        if (option == 'f')
            all->first = strtoull(optarg, NULL, 0);
        else if (option == 'c')
            all->count = strtoull(optarg, NULL, 0);
        else if (option == 'p')
            all->prints = true;
        else if (option == 'i')
            all->scheduling = PTX2SPV_SCHEDULING_INDEPENDENT;
        else if (option != 'w' || !remove_topic(all, optarg))
            return false;
    }
    return all->prints ? optind == count : optind < count && count - optind <= MAX_RUNNERS;
}

int main(int count, char **arguments)
{
    session all = {.first = 1, .count = 1, .topics = UINT32_MAX};
    if (!read_options(&all, count, arguments)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    all.reference = runner_open("interp-O0");
    while (optind < count)
        all.runners[all.runner_count++] = runner_open(arguments[optind++]);
    for (int i = 0; i < all.runner_count; i++)
        ptx2spv_options_set(all.runners[i].options, PTX2SPV_OPTION_SCHEDULING, all.scheduling);
    uint64_t done = 0;
    unsigned failures = 0;
    for (; done < all.count && failures < MAX_FAILURES; done++) {
        arena *memory = arena_create(all.reference.context);
        failures += !check_seed(&all, memory, all.first + done);
        arena_destroy(memory);
    }
    if (!all.prints)
        printf("%" PRIu64 " programs, %u failed%s\n", done, failures,
               failures ? "; --first SEED --print writes one out" : "");
    for (int i = 0; i < all.runner_count; i++)
        runner_close(&all.runners[i]);
    runner_close(&all.reference);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
