/* How many bits a target's atomics can move at once. */
#ifndef IR_WIDEST_ATOMIC_H
#define IR_WIDEST_ATOMIC_H

#include "ir/pass.h"

static inline ir_type widest_atomic(const target *device, ir_space space)
{
    feature wide = space == IR_SPACE_SHARED ? FEATURE_SHARED_INT64_ATOMICS : FEATURE_BUFFER_INT64_ATOMICS;
    return target_has(device, wide) ? IR_I64 : IR_I32;
}

static inline bool is_wider_than_atomics(const target *device, const ir_function *function, ir_value access,
                                         ir_space space)
{
    return ir_type_bits(ir_accessed_type(function, access)) > ir_type_bits(widest_atomic(device, space));
}

#endif
