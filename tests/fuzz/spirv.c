/* Reads any bytes as SPIR-V and structurizes them, and then does the same to the result. */
#include "fuzz.h"

static bool structurize(ptx2spv_context *context, const void *bytes, size_t size, ptx2spv_binary **binary)
{
    return succeeds(context, ptx2spv_structurize(context, bytes, size, PTX2SPV_STRUCTURIZE_NO_VALIDATE, 0, binary));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    limit_cpu_time();
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_binary *once = NULL;
    ptx2spv_binary *twice = NULL;
    if (structurize(context, bytes, size, &once))
        structurize(context, ptx2spv_binary_words(once), ptx2spv_binary_word_count(once) * sizeof(uint32_t), &twice);
    ptx2spv_binary_destroy(twice);
    ptx2spv_binary_destroy(once);
    ptx2spv_context_destroy(context);
    return 0;
}
