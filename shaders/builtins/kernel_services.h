/* How the builtins reach the buffers of abi/services.h. Its pointers name the global space, so that no access
 * through them has to test for a window. */
#ifndef BUILTINS_KERNEL_SERVICES_H
#define BUILTINS_KERNEL_SERVICES_H

#include "abi/services.h"

#include <stdbool.h>
#include <stddef.h>

#define GLOBAL __attribute__((address_space(1)))

/* Drivers inline every call, so a loop stays one copy of its body. */
#define KEEP_ROLLED _Pragma("clang loop unroll(disable)")

/* The linker turns this into HIDDEN_SERVICES. */
unsigned long long __ptx2spv_services(void);

static inline GLOBAL kernel_services *services(void)
{
    return (GLOBAL kernel_services *)__ptx2spv_services();
}

/* True for the first thread to fail, which then owns the rest of the report. */
static inline bool claim_failure(uint32_t failure)
{
    return __sync_val_compare_and_swap(&services()->failure, 0, failure) == 0;
}

static inline uint32_t peek(const volatile GLOBAL uint32_t *word)
{
    return *word;
}

#endif
