/* A module's stage is the set of lowerings that it has had, which stages.def lists. The pipeline uses it to check the
 * order of passes, and the verifier to check that no pass brings back what a lowering has removed. */
#ifndef IR_STAGE_H
#define IR_STAGE_H

#include "ir/ir.h"

enum {
#define LOWERED(constant, name, test) LOWERING_##constant,
#include "ir/stages.def"
#undef LOWERED
    LOWERING_COUNT
};

/* The bits of ir_module.stage. */
enum {
#define LOWERED(constant, name, test) LOWERED_##constant = 1 << LOWERING_##constant,
#include "ir/stages.def"
#undef LOWERED
};

/* The name, in the IR's text, of the first lowering in a set that is not empty. */
const char *ir_stage_name(uint32_t stage);

/* The lowerings of the module's stage that should have removed this instruction. */
uint32_t ir_stage_violations(const ir_function *function, ir_value value);

#endif
