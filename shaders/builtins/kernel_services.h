/* Gives the builtins access to the buffers that abi/services.h describes. The pointers are declared in the global
 * address space, so that accesses through them need none of the run-time tests that generic pointers do. */
#ifndef BUILTINS_KERNEL_SERVICES_H
#define BUILTINS_KERNEL_SERVICES_H

#include "abi/services.h"

#include <stdbool.h>
#include <stddef.h>

#define GLOBAL __attribute__((address_space(1)))

/* Drivers inline every call to a builtin, so loops are kept rolled to limit the size of the code. */
#define KEEP_ROLLED _Pragma("clang loop unroll(disable)")

/* The linker replaces a call to this by the hidden value HIDDEN_SERVICES. */
unsigned long long __ptx2spv_services(void);

static inline GLOBAL kernel_services *services(void)
{
    return (GLOBAL kernel_services *)__ptx2spv_services();
}

/* Records a failure. Returns true only for the first thread to fail, which may then write the rest of the report. */
static inline bool claim_failure(uint32_t failure)
{
    return __sync_val_compare_and_swap(&services()->failure, 0, failure) == 0;
}

static inline uint32_t peek(const volatile GLOBAL uint32_t *word)
{
    return *word;
}

#endif
