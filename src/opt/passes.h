/* The optimisations. Each returns whether it changed anything; its file says what it does. */
#ifndef OPT_PASSES_H
#define OPT_PASSES_H

#include "ir/pass.h"

bool opt_simplify(const pass_context *pass, ir_function *function);
bool opt_simplify_blocks(const pass_context *pass, ir_function *function);
bool opt_dead_code(const pass_context *pass, ir_function *function);
bool opt_promote_memory(const pass_context *pass, ir_function *function);
bool opt_forward_loads(const pass_context *pass, ir_function *function);
bool opt_dead_stores(const pass_context *pass, ir_function *function);
bool opt_value_numbers(const pass_context *pass, ir_function *function);
bool opt_redundancy(const pass_context *pass, ir_function *function);
bool opt_if_convert(const pass_context *pass, ir_function *function);
bool opt_sink_stores(const pass_context *pass, ir_function *function);
bool opt_unroll(const pass_context *pass, ir_function *function);
bool opt_narrow(const pass_context *pass, ir_function *function);
bool opt_type_phis(const pass_context *pass, ir_function *function);
bool opt_infer_spaces(const pass_context *pass);
bool opt_barriers(const pass_context *pass);

#endif
