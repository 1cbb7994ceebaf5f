/* The optimisations. Each returns whether it changed anything; its file says what it does. */
#ifndef OPT_PASSES_H
#define OPT_PASSES_H

#include "compiler/compile.h"

bool opt_simplify(compilation *unit, ir_function *function);
bool opt_simplify_blocks(compilation *unit, ir_function *function);
bool opt_dead_code(compilation *unit, ir_function *function);
bool opt_promote_memory(compilation *unit, ir_function *function);
bool opt_forward_loads(compilation *unit, ir_function *function);
bool opt_dead_stores(compilation *unit, ir_function *function);
bool opt_value_numbers(compilation *unit, ir_function *function);
bool opt_redundancy(compilation *unit, ir_function *function);
bool opt_if_convert(compilation *unit, ir_function *function);
bool opt_sink_stores(compilation *unit, ir_function *function);
bool opt_unroll(compilation *unit, ir_function *function);
bool opt_narrow(compilation *unit, ir_function *function);
bool opt_type_phis(compilation *unit, ir_function *function);
bool opt_infer_spaces(compilation *unit);
bool opt_barriers(compilation *unit);

#endif
