/* The address of the sync_words, for the lowerings that need some. */
#ifndef LOWER_SYNC_WORDS_H
#define LOWER_SYNC_WORDS_H

#include "ir/builder.h"

#include <stddef.h>

/* In global memory, these are the program's sync_words from `offset` on. In shared memory they are `size` bytes that
 * are added to the block's, and start undefined. */
static inline ir_value add_sync_symbol(ir_function *kernel, const char *name, ir_space space, size_t offset,
                                       size_t size)
{
    bool is_shared = space == IR_SPACE_SHARED;
    ir_symbol added = {name,
                       .space = space,
                       .size = size,
                       .alignment = size < SYNC_ALIGNMENT ? sizeof(uint32_t) : SYNC_ALIGNMENT,
                       .offset = is_shared ? 0 : kernel->module->sync_words_offset + offset,
                       .owner = IR_NO_FUNCTION,
                       .is_added = is_shared};
    return ir_address(kernel, ir_add_symbol(kernel->module, added));
}

#endif
