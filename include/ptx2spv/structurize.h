/* Giving any SPIR-V module structured control flow. This has nothing to do with PTX, and needs no Vulkan driver.
 *
 * In a function that has to be restructured:
 *
 * - Ids, names, decorations, switches and terminators such as OpKill are kept. So are the controls and branch
 *   weights of a block that still heads a loop or a selection.
 * - A new phi is NonUniform or RelaxedPrecision if its value is. A phi with one value left becomes an OpCopyObject.
 * - A pointer, image or sampler whose definition no longer dominates a use is computed again there.
 * - An instruction that SPIRV-Tools does not know is kept, with a warning. Operands that look like ids are updated,
 *   with another warning.
 *
 * Input that is malformed in more than its merge instructions and its order of blocks is PTX2SPV_ERROR_INPUT. */
#ifndef PTX2SPV_STRUCTURIZE_H
#define PTX2SPV_STRUCTURIZE_H

#include <ptx2spv/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ptx2spv_structurize_flag {
    PTX2SPV_STRUCTURIZE_NO_VALIDATE = 1 /* Does not check the result with SPIRV-Tools. */
} ptx2spv_structurize_flag;

/* A SPIR-V module in memory. */
typedef struct ptx2spv_binary ptx2spv_binary;

/* Reads `size` bytes of SPIR-V in either byte order. Its merge instructions may be missing or wrong, and its blocks in
 * any order after the first. A function that is validly structured already is copied word for word; any other loses its
 * unreachable blocks. `flags` is a set of ptx2spv_structurize_flag. Constructs nest at most `max_nesting` deep, where 0
 * stands for SPIR-V's own limit of 1,023; loops that need more are PTX2SPV_ERROR_UNSUPPORTED. */
PTX2SPV_API ptx2spv_status ptx2spv_structurize(ptx2spv_context *context, const void *spirv, size_t size, unsigned flags,
                                               unsigned max_nesting, ptx2spv_binary **structured);

/* The words are in the host's byte order, and belong to the binary. */
PTX2SPV_API const uint32_t *ptx2spv_binary_words(const ptx2spv_binary *binary);
PTX2SPV_API size_t ptx2spv_binary_word_count(const ptx2spv_binary *binary);
PTX2SPV_API void ptx2spv_binary_destroy(ptx2spv_binary *binary);

#ifdef __cplusplus
}
#endif

#endif
