/* Giving any SPIR-V module structured control flow. This has nothing to do with PTX, and needs no Vulkan driver. */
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
