/* The limits on a program and on a launch that hold for every target. docs/limits.md lists them for users. Those of
 * SPIR-V itself are SPIRV_MAX_BOUND and CFG_SPIRV_MAX_DEPTH. */
#ifndef ABI_LIMITS_H
#define ABI_LIMITS_H

#include <stdint.h>

/* These are the same as CUDA's. */
enum {
    WARP_SIZE = 32,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_DEPTH = 64,
    MULTIPROCESSOR_WARPS = 48,             /* At compute capability 8.9. */
    MAX_PARAMETER_BYTES = 32764,           /* For all the parameters of a kernel. */
    MAX_LOCAL_BYTES = 512 * 1024,          /* For each thread, including its stack. */
    MAX_DYNAMIC_SHARED_BYTES = 227 * 1024, /* The most that any CUDA device allows. */
};

/* These are this translator's own. */
enum {
    MAX_WINDOW_BYTES = 1 << 24,  /* For one shared or local variable, and for a kernel's shared ones together. */
    MAX_PASSED_BYTES = 1 << 16,  /* For one parameter of a device function. */
    MAX_SERVICE_BYTES = 1 << 30, /* For the printf buffer, and for the heap. */
    PTX_MAX_MODULE_BYTES = INT32_MAX,
    PTX_MAX_NESTING = 256, /* For scopes, for parentheses and for an array's dimensions. */
    PTX_MAX_REGISTERS = 1 << 24,
    PTX_MAX_ALIGNMENT = 1 << 23,
    PTX_MAX_INITIALIZER_BYTES = 1 << 30,
    PTX_MAX_RANGE_PREFIX = 256,     /* The length of the prefix L in a range of labels such as L<8>. */
    PTX_MAX_RANGE_TARGETS = 1 << 16 /* The labels in all such ranges of one function. */
};

#define PTX_MAX_VARIABLE_BYTES (UINT64_C(1) << 40)

#endif
