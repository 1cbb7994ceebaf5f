/* The table for global value numbering. Pure instructions that apply the same operation to operands with the same
 * numbers are congruent: they share a number, and form a class. Any other value, such as a phi, a load or a constant,
 * is a leaf with a number of its own. An operand's number is always lower than its user's.
 *
 *     %a = add i32 %x, %y
 *     %b = add i32 %y, %x    // the same number, so %a replaces it
 *
 * A class's leader at a point is the member that is available there, meaning that its definition dominates the
 * point. */
#ifndef OPT_VALUE_TABLE_H
#define OPT_VALUE_TABLE_H

#include "cfg/dominators.h"
#include "ir/ir.h"

enum {
    MAX_NUMBERED_OPERANDS = 4,
    DIRECT_USERS = 2
};

typedef struct value_class {
    ir_value model; /* The leaf itself, or an instruction that shows the class's operation. */
    bool is_leaf;
    /* The numbers of the first expressions that have this class as their highest-numbered operand. Most lookups end
     * here, in memory that was touched recently. Only the further expressions go in the hash table. */
    uint32_t users[DIRECT_USERS];
    uint32_t operands[MAX_NUMBERED_OPERANDS];
    /* The instructions that compute the class, in the dominator tree's preorder. None of them dominates another. */
    u32_array leaders;
} value_class;

typedef struct value_slot {
    uint32_t hash;
    uint32_t number;
} value_slot;

typedef struct value_table {
    arena *memory;
    ir_function *function;
    const cfg_dominators *dominators;
    ARRAY(value_class) classes; /* Indexed by number. Number 0 means none. */
    u32_array numbers;          /* For each value, its number, or 0 if it has none yet. */
    value_slot *slots;          /* An open-addressed hash table of numbers, whose keys are in `classes`. */
    uint32_t slot_count;        /* A power of two. */
    uint32_t hashed_count;
    bool removed_any;
} value_table;

/* Numbers every value, and replaces each instruction that a leader of its class dominates. */
value_table value_table_build(arena *memory, ir_function *function, const cfg_dominators *dominators);

/* A value that has no number yet becomes a leaf. */
uint32_t value_number(value_table *table, ir_value value);

/* The number of the expression that applies the operation of `model` to the numbers in `operands`. A new expression
 * gets a number if `adds` is set, and otherwise the result is 0. */
uint32_t value_number_with(value_table *table, ir_value model, const uint32_t *operands, bool adds);

/* The leader of a number at the end of a block, or IR_NO_VALUE if the number is not available there. */
ir_value value_leader(const value_table *table, uint32_t number, ir_block block);

/* Makes `value` a leader of the class `number`, and replaces the leaders that it dominates. No leader may dominate
 * it. */
void value_add_leader(value_table *table, uint32_t number, ir_value value);

#endif
