/* Which spaces each generic address can lie in. */
#ifndef ANALYSIS_ADDRESS_SPACES_H
#define ANALYSIS_ADDRESS_SPACES_H

#include "ir/ir.h"

/* A bit for each ir_space. */
typedef unsigned space_set;

#define SPACE_BIT(space) ((space_set)1 << (space))

typedef struct address_spaces {
    uint8_t **origins; /* By function, then by value. */
    space_set escaped; /* The windows whose addresses get where they cannot be followed, such as into memory. */
} address_spaces;

/* The windows that the module makes an address in. */
space_set find_windows(const ir_module *module);

address_spaces find_address_spaces(arena *memory, const ir_module *module);

/* Never empty. */
space_set spaces_of_address(const address_spaces *spaces, const ir_function *function, ir_value address);

#endif
