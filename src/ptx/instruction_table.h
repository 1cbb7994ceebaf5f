/* All the families' rules, and the way from an instruction to its rule. */
#ifndef PTX_INSTRUCTION_TABLE_H
#define PTX_INSTRUCTION_TABLE_H

#include "ptx/lift.h"

typedef struct lift_family {
    const char *title;
    const lift_rule *rules;
} lift_family;

/* Ends with a zeroed family. */
extern const lift_family lift_families[];

/* The rule for the instruction in hand. Fails if there is none. */
const lift_rule *ptx_find_rule(const lifter *state);

#endif
