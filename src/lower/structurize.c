/* Gives a function the structured control flow that SPIR-V requires, and fails if that nests deeper than the target
 * allows. cfg/structurize.h has the algorithm, and ir/structurize.c applies it to the IR. */
#include "ir/structurize.h"

#include "lower/passes.h"

bool lower_structurize(const pass_context *pass, ir_function *function)
{
    ir_structurize(function, pass->target->max_nesting);
    return true;
}
