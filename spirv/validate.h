/* Wrappers around SPIRV-Tools' validator and disassembler, which report failures as this library's errors. */
#ifndef SPIRV_VALIDATE_H
#define SPIRV_VALIDATE_H

#include "support/text.h"

/* Checks a module that we generated against the rules of Vulkan 1.`vulkan_minor`. A failure is a bug in the translator,
 * and so is PTX2SPV_ERROR_INTERNAL. */
void spirv_validate(ptx2spv_context *context, const uint32_t *words, size_t count, unsigned vulkan_minor);

/* The same check for a module that someone else may have written. A failure is PTX2SPV_ERROR_INPUT, and scalar block
 * layout is allowed. */
void spirv_validate_input(ptx2spv_context *context, const uint32_t *words, size_t count, unsigned vulkan_minor);

/* Checks a module of any kind against SPIR-V's own rules, which hold in every environment. A failure is
 * PTX2SPV_ERROR_INPUT. A module that is newer than SPIRV-Tools gets a warning instead. */
void spirv_validate_universal(ptx2spv_context *context, const uint32_t *words, size_t count);

void spirv_disassemble(const uint32_t *words, size_t count, text *out);

#endif
