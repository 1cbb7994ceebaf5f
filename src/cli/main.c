/* The ptx2spv command: picks one of the commands, and cleans up after it. */
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command *const commands[] = {&translate_command,   &run_command,     &check_command,
                                          &structurize_command, &devices_command, &exec_command};

static const command *find_command(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (*word && strcmp(commands[i]->name, word) == 0)
            return commands[i];
    }
    return &translate_command;
}

static exit_status print_help(const command *chosen)
{
    printf("usage: ptx2spv %s\n\n%s\n\n", chosen->synopsis, chosen->summary);
    print_options(chosen->options | OPTION_BIT(HELP));
    if (chosen->details)
        printf("\n%s", chosen->details);
    if (*chosen->name)
        return EXIT_OK;
    printf("\nOther commands, each with its own --help:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (*commands[i]->name)
            printf("  %-12s %s\n", commands[i]->name, commands[i]->summary);
    }
    printf("  %-12s %s\n", "--version", "Shows the version.");
    printf("\nExit status: 0 for success, 1 for input that is wrong or not supported, 2 for wrong usage,\n"
           "3 when the device or the kernel fails.\n");
    return EXIT_OK;
}

static exit_status run_in_context(const command *chosen, invocation *call)
{
    call->context = ptx2spv_context_create();
    if (!call->context)
        return fail(EXIT_INPUT, "out of memory");
    ptx2spv_context_set_message_handler(call->context, print_message, NULL);
    exit_status status = chosen->run(call);
    ptx2spv_device_destroy(call->device);
    ptx2spv_program_destroy(call->program);
    ptx2spv_options_destroy(call->options);
    ptx2spv_context_destroy(call->context);
    return status;
}

static exit_status dispatch(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";
    if (strcmp(word, "--version") == 0) {
        printf("ptx2spv %s\n", ptx2spv_version());
        return EXIT_OK;
    }
    const command *chosen = find_command(word);
    int skipped = *chosen->name ? 1 : 0;
    invocation call = {0};
    exit_status status = parse_command_line(chosen, argc - skipped, argv + skipped, &call);
    if (!status)
        status = call.values[OPTION_HELP] ? print_help(chosen) : run_in_context(chosen, &call);
    free(call.links);
    return status;
}

int main(int argc, char **argv)
{
    exit_status status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !status)
        return fail(EXIT_INPUT, "cannot write to standard output: %s", strerror(errno));
    return status;
}
