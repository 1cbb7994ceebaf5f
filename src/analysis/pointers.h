/* Which shared or local symbol each 32-bit address is derived from. */
#ifndef ANALYSIS_POINTERS_H
#define ANALYSIS_POINTERS_H

#include "ir/ir.h"

#define NO_SYMBOL UINT32_MAX

typedef struct pointer_roots {
    const ir_function *function;
    uint32_t *roots; /* For each value: a symbol plus 1, or 0. */
    map escaped;     /* The symbols whose address gets where it cannot be followed. */
} pointer_roots;

/* The blocks are in reverse postorder. */
pointer_roots find_pointer_roots(arena *memory, const ir_function *function);

/* The symbol that an address points into, if all addresses into that symbol are known. Otherwise NO_SYMBOL. */
uint32_t pointer_root(const pointer_roots *pointers, ir_value address);

/* An address as a value plus a constant. */
typedef struct address_parts {
    ir_value base;
    int64_t offset;
} address_parts;

address_parts split_address(const ir_function *function, ir_value address);

#endif
