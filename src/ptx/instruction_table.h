/* The opcode table: gathers the rules of all the instruction families, and finds the rule for an instruction. */
#ifndef PTX_INSTRUCTION_TABLE_H
#define PTX_INSTRUCTION_TABLE_H

#include "ptx/lift.h"

typedef struct lift_family {
    const char *title;
    const lift_rule *rules;
} lift_family;

/* A zeroed entry ends the list. */
extern const lift_family lift_families[];

/* Returns the first rule that matches the current instruction's opcode and first type. Fails if there is none. */
const lift_rule *ptx_find_rule(const lifter *state);

#endif
