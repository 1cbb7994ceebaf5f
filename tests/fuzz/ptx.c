/* Reads any bytes as PTX, and takes the first kernels all the way to validated SPIR-V. The input's size chooses the
 * options, so that every file is plain PTX. */
#include "fuzz.h"

enum {
    MAX_KERNELS = 2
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
