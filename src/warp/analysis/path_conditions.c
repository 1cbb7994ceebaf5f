#include "warp/analysis/path_conditions.h"

#include "analysis/same_values.h"

enum {
    MAX_TEST_DEPTH = 6
};

/* Records that `test` is true, or false if not `holds`. Compilers fold nested ifs into one test, so this also records
 * both operands of a true AND or of a false OR. */
static void add_facts(const ir_function *function, path_condition *known, ir_value test, bool holds, unsigned depth)
{
    if (!depth || known->count == MAX_PATH_FACTS)
        return;
    ir_op op = ir_op_of(function, test);
    unsigned negation = holds ? 0 : IR_ORDERED;
    if (op == IR_NOT) {
        add_facts(function, known, ir_operand(function, test, 0), !holds, depth - 1);
    } else if (op == IR_COMPARE) {
        known->facts[known->count++] = (path_fact){{ir_operand(function, test, 0), ir_operand(function, test, 1)},
                                                   (ir_at(function, test)->mode.kind ^ negation) & IR_ORDERED};
    } else {
        known->facts[known->count++] = (path_fact){{test, test}, IR_EQUAL ^ negation};
        for (uint32_t i = 0; i < 2 && op == (holds ? IR_AND : IR_OR); i++)
            add_facts(function, known, ir_operand(function, test, i), holds, depth - 1);
    }
}

path_condition path_condition_of(const ir_function *function, const cfg_loops *forest, ir_block block)
{
    path_condition known = {0};
    ir_edge entry = {0};
    uint32_t entries = 0;
    array_for_each (&ir_block_at(function, block)->predecessors, edge) {
        if (!cfg_is_back_edge(forest, edge->block, block)) {
            entry = *edge;
            entries++;
        }
    }
    ir_value branch = entries == 1 ? ir_terminator(function, entry.block) : IR_NO_VALUE;
    if (branch && ir_op_of(function, branch) == IR_BRANCH)
        add_facts(function, &known, ir_operand(function, branch, 0), entry.index == 0, MAX_TEST_DEPTH);
    return known;
}

/* Two facts conflict if they compare the same values, in either order, and have no outcome (less, equal, greater) in
 * common. Signedness is ignored, so a signed and an unsigned comparison may be reported to conflict when they do
 * not. */
static bool facts_conflict(const ir_function *function, path_fact a, path_fact b)
{
    unsigned mirrored =
        (b.condition & IR_EQUAL) | (b.condition & IR_LESS ? IR_GREATER : 0) | (b.condition & IR_GREATER ? IR_LESS : 0);
    for (unsigned swaps = 0; swaps < 2; swaps++) {
        if (!(a.condition & (swaps ? mirrored : b.condition)) &&
            values_are_same(function, a.operands[0], b.operands[swaps]) &&
            values_are_same(function, a.operands[1], b.operands[!swaps]))
            return true;
    }
    return false;
}

bool path_conditions_conflict(const ir_function *function, const path_condition *a, const path_condition *b)
{
    for (uint32_t i = 0; i < a->count; i++) {
        for (uint32_t j = 0; j < b->count; j++) {
            if (facts_conflict(function, a->facts[i], b->facts[j]))
                return true;
        }
    }
    return false;
}
