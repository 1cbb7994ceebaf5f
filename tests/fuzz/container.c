/* Reads any bytes as a fatbin, an ELF file or an archive, and expands the PTX of its first units. */
#include "fuzz.h"

#include <string.h>

enum {
    MAX_UNITS = 4
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    limit_cpu_time();
    ptx2spv_context *context = ptx2spv_context_create();
    ptx2spv_container *container = NULL;
    if (succeeds(context, ptx2spv_container_read(context, "input", bytes, size, &container))) {
        for (ptx2spv_container_need kind = PTX2SPV_NEED_LIBRARY; kind <= PTX2SPV_NEED_SYMBOL; kind++) {
            const char *name;
            for (size_t i = 0; (name = ptx2spv_container_needs(container, kind, i)); i++) {
                if (strlen(name) >= size)
                    abort();
            }
        }
        for (size_t unit = 0; unit < ptx2spv_container_unit_count(container) && unit < MAX_UNITS; unit++) {
            ptx2spv_program *program = NULL;
            if (!ptx2spv_program_create(context, &program))
                succeeds(context, ptx2spv_program_add_unit(program, container, unit));
            ptx2spv_program_destroy(program);
        }
    }
    ptx2spv_container_destroy(container);
    ptx2spv_context_destroy(context);
    return 0;
}
