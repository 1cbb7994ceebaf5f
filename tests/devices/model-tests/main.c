/* Tests the memory that the strict driver and the virtual Radeon model, on whichever of them it runs. */
#define _GNU_SOURCE
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OUTPUT_CAPACITY = 4096,
    SETTING_CAPACITY = 64
};

static void run_child(const test_case *each, rig *inherited)
{
    char setting[SETTING_CAPACITY];
    if (each->setting) {
        snprintf(setting, sizeof setting, "%s_%s", is_strict() ? "STRICT" : "RADEON", each->setting);
        putenv(setting);
    }
    rig card = inherited ? *inherited : open_card(0, true);
    each->run(&card);
    _Exit(EXIT_SUCCESS);
}

static bool passes(const test_case *each, rig *inherited)
{
    FILE *log = tmpfile();
    CHECK(log);
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        dup2(fileno(log), STDERR_FILENO);
        run_child(each, inherited);
    }
    int status;
    char output[OUTPUT_CAPACITY] = {0};
    CHECK(waitpid(child, &status, 0) == child && pread(fileno(log), output, sizeof output - 1, 0) >= 0);
    fclose(log);
    bool has_passed = each->message ? status && strstr(output, each->message) : !status;
    printf("%s %s\n", has_passed ? "ok" : "FAILED", each->name);
    if (!has_passed)
        printf("expected %s, found status %d after:\n%s", each->message ? each->message : "success", status, output);
    fflush(stdout);
    return has_passed;
}

static unsigned count_failures(rig *inherited)
{
    const test_case *const lists[] = {working_cases, faulty_cases};
    unsigned failures = 0;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        for (const test_case *each = lists[i]; each->name; each++)
            failures += each->uses_no_queue == (inherited != NULL) && !passes(each, inherited);
    }
    return failures;
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    unsigned failures = count_failures(NULL);
    rig card = open_card(0, true);
    failures += count_failures(&card);
    _Exit(failures ? EXIT_FAILURE : EXIT_SUCCESS);
}
