/* usage: radeon-run <CODE_OBJECT
 * For the self-test. Runs 64 threads of the kernel `test`, with a buffer of the device's and one of the host's, and
 * prints the first words of the device's. */
#include "common.h"
#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 64,
    FILE_CAPACITY = 1 << 20
};

int main(void)
{
    static _Alignas(uint64_t) char file[FILE_CAPACITY];
    if (!fread(file, 1, sizeof file, stdin))
        give_up("standard input holds no code object");
    uint32_t words[THREADS] = {0};
    void *arguments[] = {engine_allocate(0, sizeof words, NULL), words};
    engine_write(arguments[0], words, sizeof words);
    engine_launch launch = {.grid = {1, 1, 1}, {THREADS, 1, 1}, .arguments = arguments, sizeof arguments};
    void *module = NULL;
    void *kernel = NULL;
    const char *cause = engine_load(file, &module);
    cause = cause ? cause : engine_find(module, "test", &kernel);
    cause = cause ? cause : engine_run(kernel, &launch);
    if (cause) {
        report("%s", cause);
        return EXIT_FAILURE;
    }
    engine_read(words, arguments[0], sizeof words);
    printf("%u %u %u %u\n", words[0], words[1], words[2], words[3]);
    return EXIT_SUCCESS;
}
