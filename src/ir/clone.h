/* Copies the body of one function into another, for inlining and for the lowering of calls. */
#ifndef IR_CLONE_H
#define IR_CLONE_H

#include "ir/ir.h"

typedef struct ir_cloner {
    arena *scratch;
    ir_function *into;
    map symbols; /* Maps a local symbol of a copied function to the index, plus 1, of its copy in `into`. */
} ir_cloner;

/* Appends a copy of each block of `from`, which must have no variables, and returns the copy of its entry block. Its
 * arguments become `arguments`, and its returns are left for the caller to replace. All copies of one function share
 * their local symbols, since a thread is never in two of them at once. An instruction without a source location gets
 * `location`. */
ir_block ir_clone_body(ir_cloner *cloner, const ir_function *from, const ir_value *arguments, source_location location);

#endif
