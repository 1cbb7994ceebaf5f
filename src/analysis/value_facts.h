/* How each operation passes uniformity on. Only uniformity.c needs this. */
#ifndef ANALYSIS_VALUE_FACTS_H
#define ANALYSIS_VALUE_FACTS_H

#include "analysis/uniformity.h"

enum {
    ALL_LANE_BITS = WARP_SIZE - 1
};

/* What holds of a value that may be either. */
static inline value_facts facts_merge(value_facts a, value_facts b)
{
    return (value_facts){a.level > b.level ? a.level : b.level, a.sources | b.sources, a.lane_bits | b.lane_bits,
                         a.varying | b.varying, a.ones | b.ones};
}

/* What holds of a value that `choice` picks, from several of which `facts` holds. */
static inline value_facts facts_chosen(value_facts facts, value_facts choice)
{
    choice.varying = choice.level == DIVERGENT ? facts.ones : 0;
    choice.ones = 0;
    return facts_merge(facts, choice);
}

/* Of any value but a phi, from what is known of its operands. */
value_facts facts_derive(const uniformity_analysis *analysis, ir_value value);

#endif
