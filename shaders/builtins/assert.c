/* The function that CUDA's assert() calls when it fails. The first thread to fail writes a report for the host, and
 * every thread that fails traps. */
#include "kernel_services.h"

static inline void copy_text(GLOBAL char *to, const char *from)
{
    KEEP_ROLLED
    for (uint32_t i = 0; from && i < ASSERTION_TEXT_BYTES - 1 && from[i]; i++)
        to[i] = from[i];
}

void __assertfail(const char *expression, const char *file, uint32_t line, const char *function, size_t character_size)
{
    (void)character_size;
    if (claim_failure(SERVICES_FAILED_ASSERTION)) {
        GLOBAL kernel_services *report = services();
        report->line = line;
        report->block[0] = __nvvm_read_ptx_sreg_ctaid_x();
        report->block[1] = __nvvm_read_ptx_sreg_ctaid_y();
        report->block[2] = __nvvm_read_ptx_sreg_ctaid_z();
        report->thread[0] = __nvvm_read_ptx_sreg_tid_x();
        report->thread[1] = __nvvm_read_ptx_sreg_tid_y();
        report->thread[2] = __nvvm_read_ptx_sreg_tid_z();
        copy_text(report->assertion[ASSERTION_EXPRESSION], expression);
        copy_text(report->assertion[ASSERTION_FILE], file);
        copy_text(report->assertion[ASSERTION_FUNCTION], function);
    }
    __builtin_trap();
}
