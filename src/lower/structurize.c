/* Gives a function structured control flow, within the target's limit on nesting. */
#include "ir/structurize.h"

#include "lower/passes.h"

bool lower_structurize(compilation *unit, ir_function *function)
{
    ir_structurize(function, unit->options.target.max_nesting);
    return true;
}
