/* Gives a function structured control flow, within the target's limit on nesting. */
#include "ir/structurize.h"

#include "lower/passes.h"

bool lower_structurize(const pass_context *pass, ir_function *function)
{
    ir_structurize(function, pass->target->max_nesting);
    return true;
}
