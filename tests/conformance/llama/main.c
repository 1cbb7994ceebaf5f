/* usage: test-llama LIBRARY DEVICE [FAMILY...] */
#include "llama.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_FAMILY_ARGUMENT = 3,
    EXIT_USAGE = 2
};

static const struct family {
    const char *name;
    void (*check)(library *llama);
} families[] = {
    {"norm", check_norms},          {"vector", check_vector_products}, {"matrix", check_matrix_products},
    {"attention", check_attention}, {"float", check_float_products},
};

static int usage(void)
{
    fputs("usage: test-llama LIBRARY DEVICE [FAMILY...]\n"
          "LIBRARY is libggml-cuda.so of llama.cpp 7880. DEVICE is vulkan, hip, interp, lockstep32 or the like.\n"
          "The families are norm, vector, matrix, attention and float.\n",
          stderr);
    return EXIT_USAGE;
}

/* A bit for each family that is named, or 0 if a name is unknown. */
static unsigned select_families(char *const *names)
{
    unsigned selected = 0;
    for (; *names; names++) {
        size_t i = 0;
        while (i < COUNT_OF(families) && strcmp(*names, families[i].name) != 0)
            i++;
        if (i == COUNT_OF(families))
            return 0;
        selected |= 1u << i;
    }
    return selected ? selected : ~0u;
}

int main(int argc, char **argv)
{
    unsigned selected = argc < FIRST_FAMILY_ARGUMENT ? 0 : select_families(argv + FIRST_FAMILY_ARGUMENT);
    if (!selected)
        return usage();
    library llama = library_open(argv[1], argv[2]);
    puts(ptx2spv_device_name(llama.where.device));
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        /* A family gets the same inputs when it runs alone. */
        llama.seed = i;
        if (selected >> i & 1)
            families[i].check(&llama);
    }
    library_close(&llama);
    return llama.failures > 0;
}
