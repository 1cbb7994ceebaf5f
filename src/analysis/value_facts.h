/* The lattice operations and transfer functions of the uniformity analysis. Only uniformity.c needs them. */
#ifndef ANALYSIS_VALUE_FACTS_H
#define ANALYSIS_VALUE_FACTS_H

#include "analysis/uniformity.h"

enum {
    ALL_LANE_BITS = WARP_SIZE - 1
};

/* The least upper bound: the facts of a value that may be either `a` or `b`. */
static inline value_facts facts_merge(value_facts a, value_facts b)
{
    return (value_facts){a.level > b.level ? a.level : b.level, a.lane_bits | b.lane_bits, a.varying | b.varying,
                         a.possible | b.possible};
}

/* The facts of a value that is selected from several alternatives. `facts` holds for all the alternatives, and `choice`
 * describes the selector. If the selector is divergent, any bit that can be set can differ between lanes. */
static inline value_facts facts_chosen(value_facts facts, value_facts choice)
{
    choice.varying = choice.level == DIVERGENT ? facts.possible : 0;
    choice.possible = 0;
    return facts_merge(facts, choice);
}

/* The transfer function: the facts of any value but a phi, from those of its operands. */
value_facts facts_derive(const uniformity_analysis *analysis, ir_value value);

#endif
