/* The lowerings: each removes something that Vulkan, or the target, lacks. Each returns whether it changed anything;
 * its file says what it does. */
#ifndef LOWER_PASSES_H
#define LOWER_PASSES_H

#include "compiler/compile.h"

bool lower_indirect_calls(compilation *unit, ir_function *function);
bool lower_inline(compilation *unit);
bool lower_structurize(compilation *unit, ir_function *function);
bool lower_calls(compilation *unit);
bool lower_stack(compilation *unit);
bool lower_clocks(compilation *unit);
bool lower_textures(compilation *unit);
bool lower_generic(compilation *unit);
bool lower_exits(compilation *unit);
bool lower_symbols(compilation *unit);
bool lower_grid(compilation *unit);
bool lower_parameters(compilation *unit);
bool lower_private_atomics(compilation *unit);
bool lower_words(compilation *unit);
bool lower_atomics(compilation *unit);
bool lower_untaken_loads(compilation *unit, ir_function *function);
bool lower_integers(compilation *unit, ir_function *function);
bool lower_narrow_integers(compilation *unit, ir_function *function);
bool lower_narrow_phis(compilation *unit, ir_function *function);
bool lower_stores_before_atomics(compilation *unit);
bool lower_volatile_reads(compilation *unit);
bool lower_wrapping_loops(compilation *unit, ir_function *function);

#endif
