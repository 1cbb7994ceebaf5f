/* Address space inference: which state spaces each generic address can point into.
 *
 * A generic address is global unless it lies in a window, the range of generic addresses that stands for the shared,
 * local or param space (ir/mode.h). Only to_generic makes an address in a window, so the analysis follows those
 * results:
 *
 *     %a = to_generic.shared i64 @buffer    // shared
 *     %b = add i64 %a, %offset              // shared
 *     %c = select i64 %p, %b, @table        // shared or global
 *
 * A window escapes when one of its addresses goes where the analysis cannot follow it, such as into memory or a
 * call. */
#ifndef ANALYSIS_ADDRESS_SPACES_H
#define ANALYSIS_ADDRESS_SPACES_H

#include "ir/ir.h"

/* A set of spaces, with a bit for each ir_space. */
typedef unsigned space_set;

#define SPACE_BIT(space) ((space_set)1 << (space))

typedef struct address_spaces {
    uint8_t **origins; /* The lattice value of each value, indexed by function and then by value. */
    space_set escaped; /* The windows that escape anywhere in the module. */
} address_spaces;

/* The spaces that some to_generic of the module converts from. No generic address lies in any other window. */
space_set find_windows(const ir_module *module);

address_spaces find_address_spaces(arena *memory, const ir_module *module);

/* The spaces that a generic address may point into. The set is never empty. */
space_set spaces_of_address(const address_spaces *spaces, const ir_function *function, ir_value address);

#endif
