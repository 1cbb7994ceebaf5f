/* usage: test-matrices [--every N] RUNNER...
 * Checks every form of the matrix instructions, or every Nth product, on each of runner.h's runners. */
#include "matrices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool check_runner(const char *name, size_t every)
{
    runner where = runner_open(name);
    arena *memory = arena_create(where.context);
    form_array forms = list_forms(memory);
    size_t checked = 0;
    size_t wrong = 0;
    for (size_t i = 0; i < forms.count; i += every, checked++) {
        arena *scratch = arena_create_child(memory);
        wrong += !check_product(scratch, &where, &forms.items[i]);
        arena_destroy(scratch);
    }
    bool moves_rows = check_rows(memory, &where);
    printf("%s: %zu of %zu products are right, and the rows are %s\n", name, checked - wrong, checked,
           moves_rows ? "too" : "wrong");
    arena_destroy(memory);
    runner_close(&where);
    return !wrong && moves_rows;
}

int main(int argc, char **argv)
{
    bool samples = argc > 2 && !strcmp(argv[1], "--every");
    size_t every = samples ? strtoul(argv[2], NULL, 10) : 1;
    int first = samples ? 3 : 1;
    if (!every || first == argc) {
        fprintf(stderr, "usage: test-matrices [--every N] RUNNER...\n");
        return 2;
    }
    bool passes = true;
    for (int i = first; i < argc; i++)
        passes &= check_runner(argv[i], every);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
