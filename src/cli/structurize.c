/* ptx2spv structurize: any SPIR-V control flow to structured form. */
#include "cli/files.h"

#include <limits.h>
#include <stdlib.h>

static exit_status write_binary(const char *path, const ptx2spv_binary *binary)
{
    output_set outputs = {0};
    append_bytes(add_output(&outputs, path), ptx2spv_binary_words(binary),
                 ptx2spv_binary_word_count(binary) * sizeof(uint32_t));
    exit_status status = write_outputs(&outputs);
    free_outputs(&outputs);
    return status;
}

static exit_status structurize(invocation *call)
{
    if (!call->values[OPTION_OUTPUT])
        return fail(EXIT_USAGE, "say where to write with -o OUTPUT.spv, or -o - for standard output");
    uint64_t max_nesting = 0;
    byte_buffer input = {0};
    ptx2spv_binary *structured = NULL;
    unsigned flags = call->values[OPTION_NO_VALIDATE] ? PTX2SPV_STRUCTURIZE_NO_VALIDATE : 0;
    exit_status status = option_number(call, OPTION_MAX_NESTING, UINT_MAX, &max_nesting);
    if (!status)
        status = read_file(call->operands[0], &input);
    if (!status)
        status = report(call, ptx2spv_structurize(call->context, input.bytes, input.size, flags, (unsigned)max_nesting,
                                                  &structured));
    if (!status)
        status = write_binary(call->values[OPTION_OUTPUT], structured);
    ptx2spv_binary_destroy(structured);
    free(input.bytes);
    return status;
}

const command structurize_command = {
    .name = "structurize",
    .synopsis = "structurize INPUT.spv -o OUTPUT.spv [OPTION]...",
    .summary = "Gives any SPIR-V module structured control flow.",
    .details = "Merge instructions may be missing or wrong. A function that is validly structured is left alone.\n",
    .options = OPTION_BIT(OUTPUT) | OPTION_BIT(MAX_NESTING) | OPTION_BIT(NO_VALIDATE),
    .min_operands = 1,
    .max_operands = 1,
    .run = structurize,
};
