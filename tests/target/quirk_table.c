/* usage: quirk-table page | tests
 * Prints src/target/quirks.def as the page docs/internals/quirks.md, or as lines for tools/check-quirks. */
#include "target/quirks.h"

#include <stdio.h>
#include <string.h>

static const struct row {
    const char *name;
    unsigned drivers;
    uint32_t first;
    uint32_t fixed;
    const char *trigger;
    const char *cure;
    const char *file;
    const char *test_driver;
    const char *test;
} rows[] = {
#define QUIRK(constant, ...) {#constant, __VA_ARGS__},
#include "target/quirks.def"
#undef QUIRK
};

static const char introduction[] =
    "# Quirks\n\n"
    "A quirk is a fault of a driver or compiler that ptx2spv works around. This page is generated from\n"
    "`src/target/quirks.def`, and [CONTRIBUTING.md](../../CONTRIBUTING.md#add-a-quirk) says how to add one.\n\n"
    "A device gets the quirks of its own driver and version. A named AMD target gets all of RADV's, a portable one\n"
    "those of every Mesa driver, and HIP those of LLVM. `tools/check-quirks` shows that each test fails without its\n"
    "cure, wherever a driver is named below.\n\n"
    "| quirk | drivers | trigger | cure | test |\n"
    "|---|---|---|---|---|\n";

static void print_drivers(const struct row *quirk_row)
{
    static const struct {
        unsigned drivers;
        const char *name;
    } names[] = {{DRIVER_MESA, "all of Mesa"},           {DRIVER_RADV, "RADV"},
                 {DRIVER_LAVAPIPE, "lavapipe"},          {DRIVER_OTHER_MESA, "Mesa's others"},
                 {DRIVER_UNKNOWN, "those outside Mesa"}, {DRIVER_LLVM, "LLVM"}};
    unsigned rest = quirk_row->drivers;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if ((rest & names[i].drivers) == names[i].drivers) {
            printf("%s%s", rest == quirk_row->drivers ? "" : ", ", names[i].name);
            rest &= ~names[i].drivers;
        }
    }
    if (quirk_row->first != ANY_VERSION)
        printf(" from %u.%u", quirk_row->first >> 16, quirk_row->first & UINT16_MAX);
    if (quirk_row->fixed != NEVER)
        printf(" before %u.%u", quirk_row->fixed >> 16, quirk_row->fixed & UINT16_MAX);
}

static void print_row(const struct row *quirk_row)
{
    printf("| `%s` | ", quirk_row->name);
    print_drivers(quirk_row);
    printf(" | %s | %s See `%s`. | ", quirk_row->trigger, quirk_row->cure, quirk_row->file);
    if (*quirk_row->test_driver)
        printf("`%s` on `%s` |\n", quirk_row->test, quirk_row->test_driver);
    else
        printf("%s |\n", quirk_row->test);
}

int main(int count, char **arguments)
{
    int is_page = count == 2 && strcmp(arguments[1], "page") == 0;
    if (!is_page && (count != 2 || strcmp(arguments[1], "tests") != 0)) {
        fputs("usage: quirk-table page | tests\n", stderr);
        return 2;
    }
    fputs(is_page ? introduction : "", stdout);
    for (const struct row *each = rows; each < rows + QUIRK_COUNT; each++) {
        if (is_page)
            print_row(each);
        else
            printf("%s %s %s %s\n", each->name, each->file, *each->test_driver ? each->test_driver : "-", each->test);
    }
    return 0;
}
