/* Keeps the lanes of a warp converged in the dispatch loop of calls (calls.c). Lanes go round that loop once for each
 * call and return, so those that make fewer calls would run ahead:
 *
 *     s[lane] = fibonacci(lane);
 *     x = s[lane ^ 1] + fibonacci(3);    // in the loop too, because a call follows
 *
 * So the dispatcher runs only the lanes that are deepest in calls, and of those the ones that are furthest behind in
 * their function. A block where lanes may come from different rounds *pauses*: it goes through the dispatcher as well.
 */
#ifndef LOWER_CALL_ORDER_H
#define LOWER_CALL_ORDER_H

#include "ir/builder.h"
#include "ir/pass.h"

/* Whether some instruction in the loop would depend on which lanes run it together. */
bool calls_need_order(arena *scratch, const ir_module *module);

/* Numbers a function's blocks in the linear order, and returns for each whether it must pause. */
const bool *find_pauses(arena *scratch, ir_function *function);

/* A variable for the number of calls that a lane is in, which starts at 0. */
uint32_t add_depth_variable(ir_function *kernel);

/* Whether the lane may go to its next place in this round. Places must be numbered in each function's linear order, and
 * all functions must be in the kernel by now. */
ir_value build_is_next(const pass_context *pass, ir_builder *builder, uint32_t depth, ir_value place);

#endif
