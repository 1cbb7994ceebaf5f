/* AMD's code objects, of version 5 (LLVM's "User Guide for AMDGPU Backend"). */
#ifndef RADEON_HIP_CODE_OBJECT_H
#define RADEON_HIP_CODE_OBJECT_H

#include "isa/address_space.h"
#include "isa/dispatch.h"

typedef struct kernel_descriptor {
    uint32_t lds_bytes;
    uint32_t scratch_bytes; /* For each lane. */
    uint32_t argument_bytes;
    uint32_t reserved;
    int64_t entry; /* From the descriptor. */
    uint8_t reserved_too[20];
    uint32_t third_resources;
    uint32_t resources[2];
    uint16_t properties;
    uint16_t preloaded_arguments;
} kernel_descriptor;

typedef struct loaded_kernel {
    char *name;
    kernel_descriptor descriptor;
    uint64_t entry;
    unsigned lanes;
    const struct code_object *owner;
} loaded_kernel;

typedef struct code_object {
    region image;
    uint64_t code_address;
    program *code;
    loaded_kernel *kernels;
    size_t kernel_count;
} code_object;

/* NULL if it is not for this processor, or has code that cannot run. */
code_object *code_object_load(const void *file, failure *cause);
void code_object_unload(code_object *loaded);

#endif
