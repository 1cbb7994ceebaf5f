/* Runs kernel tests, in a worker process that is replaced when it crashes or hangs. */
#include "supervise.h"
#include "worker.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    EXIT_USAGE = 2,
    EXIT_ALL_SKIPPED = 77, /* CTest's SKIP_RETURN_CODE. */
    DEFAULT_SECONDS_PER_CASE = 60
};

static const char usage[] =
    "usage: kernel-test [OPTION...] FILE_OR_FOLDER...\n"
    "  --on MODE,...    translate, interp, vulkan, portable, twin (the default), unified, bare, lockstep, cuda, hip\n"
    "  --device N       the Vulkan device\n"
    "  --hip-device N   the HIP device\n"
    "  --optimized      at -O2 alone\n"
    "  --having TEXT,...     only PTX that has one of these texts\n"
    "  --disable-pass NAMES  turn off these optimisations\n"
    "  --no-layer       without the Vulkan validation layer\n"
    "  --compiled DIR   where the build left what it made from .cu files\n"
    "  --record DIR     write each case's outputs there\n"
    "  --timeout N      seconds of CPU time, or asleep, for each case\n"
    "  --in-process     with no worker process, for a debugger\n"
    "  --verbose        list the cases that pass too\n";

static const struct option options[] = {
    {"on", required_argument, NULL, 'o'},
    {"device", required_argument, NULL, 'd'},
    {"hip-device", required_argument, NULL, 'h'},
    {"optimized", no_argument, NULL, 'O'},
    {"having", required_argument, NULL, 'g'},
    {"disable-pass", required_argument, NULL, 'p'},
    {"no-layer", no_argument, NULL, 'n'},
    {"compiled", required_argument, NULL, 'c'},
    {"record", required_argument, NULL, 'r'},
    {"timeout", required_argument, NULL, 't'},
    {"in-process", no_argument, NULL, 'i'},
    {"verbose", no_argument, NULL, 'v'},
    {0},
};

static bool parse_options(int argc, char **argv, settings *asked, bool *in_process)
{
    for (int option; (option = getopt_long(argc, argv, "v", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            asked->modes = optarg;
            break;
        case 'd':
            asked->vulkan_device = strtoul(optarg, NULL, 10);
            break;
        case 'h':
            asked->hip_device = strtoul(optarg, NULL, 10);
            break;
        case 'O':
            asked->only_optimized = true;
            break;
        case 'g':
            asked->wanted_texts = optarg;
            break;
        case 'p':
            asked->disabled_passes = optarg;
            break;
        case 'n':
            asked->validation_layer = false;
            break;
        case 'c':
            asked->compiled_root = optarg;
            break;
        case 'r':
            asked->record_folder = optarg;
            break;
        case 't':
            asked->seconds_per_case = (unsigned)strtoul(optarg, NULL, 10);
            break;
        case 'i':
            *in_process = true;
            break;
        case 'v':
            asked->verbose = true;
            break;
        default:
            return false;
        }
    }
    return optind < argc;
}

/* A worker that hangs or crashes fails the case that it was in. */
static void run_worker_process(const settings *asked, progress *shared)
{
    pid_t child = fork_supervised();
    if (child == 0) {
        worker_run(asked, shared);
        exit(EXIT_SUCCESS);
    }
    child_outcome outcome = supervise(child, (time_limit){asked->seconds_per_case, &shared->cases_begun});
    if (!outcome.exceeded && outcome.wait_status == 0)
        return;
    shared->failed++;
    printf("FAIL %s\n", shared->current_case);
    if (outcome.exceeded)
        printf("not finished after %u s %s\n\n", asked->seconds_per_case, outcome.exceeded);
    else if (WIFSIGNALED(outcome.wait_status))
        printf("crashed: %s\n\n", strsignal(WTERMSIG(outcome.wait_status)));
    else
        printf("the process ended with status %d\n\n", WEXITSTATUS(outcome.wait_status));
}

static int run_tests(const settings *asked, bool in_process)
{
    progress *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        perror("cannot share memory with a worker");
        return EXIT_FAILURE;
    }
    setenv("PTX2SPV_VERIFY_PASSES", "1", 0);
    if (asked->validation_layer)
        setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    if (in_process)
        worker_run(asked, shared);
    while (!in_process && shared->next_file < asked->files.count)
        run_worker_process(asked, shared);
    fprintf(in_process ? stderr : stdout, "%u files: %u cases passed, %u failed, %u skipped\n", shared->next_file,
            shared->passed, shared->failed, shared->skipped);
    if (shared->failed || !asked->files.count)
        return EXIT_FAILURE;
    return shared->passed ? EXIT_SUCCESS : EXIT_ALL_SKIPPED;
}

int main(int argc, char **argv)
{
    settings asked = {"translate,interp,vulkan,portable,twin", COMPILED_KERNELS, .validation_layer = true,
                      .seconds_per_case = DEFAULT_SECONDS_PER_CASE};
    bool in_process = false;
    ptx2spv_context *context = ptx2spv_context_create();
    int status = EXIT_USAGE;
    if (parse_options(argc, argv, &asked, &in_process) && !find_unknown_mode(context->arena, asked.modes)) {
        for (int i = optind; i < argc; i++)
            find_tests(context->arena, argv[i], &asked.files);
        status = run_tests(&asked, in_process);
    } else {
        fputs(usage, stderr);
    }
    ptx2spv_context_destroy(context);
    return status;
}
