/* Copying one function's body into another. */
#ifndef IR_CLONE_H
#define IR_CLONE_H

#include "ir/ir.h"

typedef struct ir_cloner {
    arena *scratch;
    ir_function *into;
    map symbols; /* From a local symbol of a copied function to the one that `into` has for it, plus 1. */
} ir_cloner;

/* Appends a copy of each block of `from`, which has no variables, and returns the copy of its entry. Its returns stay
 * returns. All copies of one function share its local symbols, as they never run at once. An instruction that has no
 * location gets `location`. */
ir_block ir_clone_body(ir_cloner *cloner, const ir_function *from, const ir_value *arguments, source_location location);

#endif
