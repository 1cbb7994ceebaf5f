/* Tells a loop that is at work from one that waits, where both read something volatile:
 *
 *     for (i = 0; i < n && !*cancelled; i++) sum += x[i];    // work: it ends by itself, and it computes something
 *     for (i = 0; i < n && !*ready; i++) {}                  // a wait that gives up
 *
 * This decides only how long other lanes are kept waiting for it, so a wrong answer costs no wait its end. */
#ifndef IR_COUNTED_LOOP_H
#define IR_COUNTED_LOOP_H

#include "ir/linear_order.h"

bool loop_is_counted_work(const ir_function *function, const linear_order *order, uint32_t loop);

#endif
