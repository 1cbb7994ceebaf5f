/* Stands in for a device that takes the liberties with floats that Vulkan allows and no driver here takes all of. */
#ifndef HARNESS_WORST_DEVICE_H
#define HARNESS_WORST_DEVICE_H

#include "ir/ir.h"

/* Rewrites a lowered module to do what it would there, with no specialization constant set. Each float instruction
 * flushes its operands and its result, of whatever type. Unless `fuses`, fma rounds twice. */
void emulate_worst_device(ir_module *module, bool fuses);

#endif
