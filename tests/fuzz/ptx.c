/* Reads any bytes as PTX, and takes the first kernels all the way to validated SPIR-V. The input's size chooses the
 * options, so that every file is plain PTX. */
#include "fuzz.h"
#include "tests/harness/random.h"

#include <string.h>

enum {
    MAX_KERNELS = 2,
    MAX_TRIES = 8,
    MAX_PIECE_BYTES = 256
};

static void translate(const ptx2spv_context *context, const ptx2spv_program *program, size_t kernel,
                      const ptx2spv_options *options)
{
    ptx2spv_translation *translation = NULL;
    const void *output;
    size_t size;
    if (succeeds(context, ptx2spv_translate(program, kernel, options, &translation)))
        succeeds(context, ptx2spv_translation_output(translation, PTX2SPV_OUTPUT_REFLECTION, &output, &size));
    ptx2spv_translation_destroy(translation);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    limit_cpu_time();
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_program *program = NULL;
    ptx2spv_options *options = NULL;
    if (ptx2spv_program_create(context, &program) || ptx2spv_options_create(context, &options) ||
        ptx2spv_options_set(options, PTX2SPV_OPTION_OPTIMIZE, size % 4 != 0) ||
        ptx2spv_options_set_target(options, size % 3 ? "vulkan1.2" : "gfx1100"))
        abort();
    if (succeeds(context, ptx2spv_program_add(program, "input.ptx", (const char *)bytes, size))) {
        for (size_t kernel = 0; kernel < ptx2spv_program_kernel_count(program) && kernel < MAX_KERNELS; kernel++)
            translate(context, program, kernel, options);
    }
    ptx2spv_options_destroy(options);
    ptx2spv_program_destroy(program);
    ptx2spv_context_destroy(context);
    return 0;
}

/* NOLINTBEGIN(readability-identifier-naming) */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned number);
/* NOLINTEND(readability-identifier-naming) */

typedef struct piece {
    size_t start;
    size_t end;
} piece;

static piece piece_around(const uint8_t *bytes, size_t size, size_t at, const char *separators)
{
    piece found = {at, at};
    while (found.start && !strchr(separators, bytes[found.start - 1]))
        found.start--;
    while (found.end < size && !strchr(separators, bytes[found.end]))
        found.end++;
    return found;
}

/* Most changes of bytes end in a syntax error. Putting one line, operand or modifier in the place of another that
 * starts alike gets past the parser far more often. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned number)
{
    static const char *const separators[] = {"\n", "\n", " \n,;[]{}()@!", ". \n"};
    uint64_t seed = number;
    if (!size || !random_below(&seed, 3))
        return LLVMFuzzerMutate(bytes, size, capacity);
    uint32_t kind = random_below(&seed, sizeof separators / sizeof *separators);
    piece to = piece_around(bytes, size, random_below(&seed, (uint32_t)size), separators[kind]);
    piece from;
    unsigned tries = 0;
    do
        from = piece_around(bytes, size, random_below(&seed, (uint32_t)size), separators[kind]);
    while (kind > 1 && bytes[from.start] != bytes[to.start] && ++tries < MAX_TRIES);
    if (kind == 0)
        to.end = to.start;
    size_t length = from.end - from.start;
    if (length > MAX_PIECE_BYTES || size - (to.end - to.start) + length > capacity)
        return LLVMFuzzerMutate(bytes, size, capacity);
    uint8_t copy[MAX_PIECE_BYTES];
    memcpy(copy, bytes + from.start, length);
    memmove(bytes + to.start + length, bytes + to.end, size - to.end);
    memcpy(bytes + to.start, copy, length);
    return size - (to.end - to.start) + length;
}
