/* Runs each form of the float instructions and of cvt, and compares the results with the oracle's.
 *
 *   test-float-conformance [--full] [--only TEXT] RUNNER...
 *
 * tests/harness/runner.h lists the runners. --only keeps the forms whose spelling holds the text. */
#include "batch.h"
#include "cases.h"
#include "oracle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RUNNERS = 8,
    MAX_BATCH_FORMS = 32,
    QUICK_RANDOM_CASES = 448,
    CASES_PER_LAUNCH = EDGE_CASES + ALL_16_BIT_VALUES
};

typedef struct subject {
    runner where;
    uint64_t checked;
    uint64_t wrong;
} subject;

static void judge(subject *tested, const batch *work, const form *instruction, const answer *expected,
                  const uint64_t *results)
{
    bool reported = false;
    for (size_t i = 0; i < work->case_count; i++) {
        tested->checked++;
        if (is_right(instruction, &expected[i], results[i]))
            continue;
        tested->wrong++;
        const uint64_t *sources = work->sources[i];
        if (!reported) {
            printf("%s: %s of %" PRIx64 " %" PRIx64 " %" PRIx64 " gives %" PRIx64 ", not %" PRIx64 "\n",
                   tested->where.name, instruction->text, sources[0], sources[1], sources[2], results[i],
                   expected[i].lanes[1].bits << instruction->result->bits % 64 | expected[i].lanes[0].bits);
        }
        reported = true;
    }
}

static void run_batch(batch work, bool full, subject *subjects, size_t subject_count)
{
    work.sources = calloc(work.case_count, sizeof *work.sources);
    answer *expected = calloc(work.case_count, sizeof *expected);
    if (!work.sources || !expected)
        abort();
    for (size_t i = 0; i < work.case_count; i++)
        make_case(work.forms->source, i, full, work.sources[i]);
    uint64_t *results[MAX_RUNNERS];
    for (size_t i = 0; i < subject_count; i++)
        results[i] = batch_run(&work, &subjects[i].where);
    for (size_t index = 0; index < work.form_count; index++) {
        for (size_t i = 0; i < work.case_count; i++)
            expected[i] = ask_oracle(&work.forms[index], work.sources[i]);
        for (size_t i = 0; i < subject_count; i++)
            judge(&subjects[i], &work, &work.forms[index], expected, results[i] + index * work.case_count);
    }
    for (size_t i = 0; i < subject_count; i++)
        free(results[i]);
    free(expected);
    free(work.sources);
}

/* A kernel of .ftz forms alone takes another path on some targets, so those get batches of their own. */
static size_t count_batch(const form *forms, size_t available)
{
    size_t count = 1;
    while (count < available && count < MAX_BATCH_FORMS && forms[count].source == forms->source &&
           forms[count].ftz == forms->ftz)
        count++;
    return count;
}

static size_t keep_matching(form *forms, size_t count, const char *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (strstr(forms[i].text, text))
            forms[kept++] = forms[i];
    }
    return kept;
}

int main(int count, char **arguments)
{
    size_t form_count = 0;
    form *forms = list_forms(&form_count);
    subject subjects[MAX_RUNNERS] = {0};
    size_t subject_count = 0;
    bool full = false;
    for (int i = 1; i < count; i++) {
        if (!strcmp(arguments[i], "--full"))
            full = true;
        else if (!strcmp(arguments[i], "--only") && i + 1 < count)
            form_count = keep_matching(forms, form_count, arguments[++i]);
        else if (subject_count < MAX_RUNNERS)
            subjects[subject_count++].where = runner_open(arguments[i]);
    }
    for (size_t first = 0; first < form_count;) {
        batch work = {forms + first, count_batch(forms + first, form_count - first),
                      full ? CASES_PER_LAUNCH : EDGE_CASES + QUICK_RANDOM_CASES};
        run_batch(work, full, subjects, subject_count);
        first += work.form_count;
    }
    bool passed = subject_count && form_count;
    for (size_t i = 0; i < subject_count; i++) {
        printf("%s: %zu forms, %" PRIu64 " results, %" PRIu64 " wrong\n", subjects[i].where.name, form_count,
               subjects[i].checked, subjects[i].wrong);
        passed &= !subjects[i].wrong;
        runner_close(&subjects[i].where);
    }
    free(forms);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
