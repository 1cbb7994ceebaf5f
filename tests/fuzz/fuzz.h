/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <ptx2spv/ptx2spv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size); /* NOLINT(readability-identifier-naming) */

/* Whether the call succeeded. Input may be refused, but it may not get the library to blame itself. */
static inline bool succeeds(const ptx2spv_context *context, ptx2spv_status status)
{
    if (status == PTX2SPV_ERROR_INTERNAL) {
        fputs(ptx2spv_context_error(context), stderr);
        abort();
    }
    return status == PTX2SPV_OK;
}

#endif
