/* Value numbers. Pure instructions with the same operation and equally numbered operands have one number; any other
 * value is a leaf with a number of its own. An operand's number is lower than its user's. */
#ifndef OPT_VALUE_TABLE_H
#define OPT_VALUE_TABLE_H

#include "cfg/dominators.h"
#include "ir/ir.h"

enum {
    MAX_NUMBERED_OPERANDS = 4,
    DIRECT_USERS = 2
};

typedef struct value_class {
    ir_value model; /* The leaf, or an instruction that has the operation. */
    bool is_leaf;
    /* The first expressions whose highest operand this is. Most are found here, near what was touched last, and only
     * the others are hashed. */
    uint32_t users[DIRECT_USERS];
    uint32_t operands[MAX_NUMBERED_OPERANDS];
    /* The instructions that compute it. None dominates another, and they are in the dominator tree's preorder. */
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
    ARRAY(value_class) classes; /* Number 0 is not used. */
    u32_array numbers;          /* For each value, or 0. */
    value_slot *slots;          /* The expressions' numbers, hashed. The classes are the keys, so this is no `map`. */
    uint32_t slot_count;        /* A power of two. */
    uint32_t hashed_count;
    bool removed_any;
} value_table;

/* Numbers every value, and replaces each instruction that a leader of its class dominates. */
value_table value_table_build(arena *memory, ir_function *function, const cfg_dominators *dominators);

uint32_t value_number(value_table *table, ir_value value);

/* The number of the operation of `model` on other operands. If it has none yet, it gets one with `adds`, and is
 * otherwise 0. */
uint32_t value_number_with(value_table *table, ir_value model, const uint32_t *operands, bool adds);

/* What has that number at the end of a block, or IR_NO_VALUE. */
ir_value value_leader(const value_table *table, uint32_t number, ir_block block);

/* Makes a value that no leader dominates one of a class, and replaces those that it dominates. */
void value_add_leader(value_table *table, uint32_t number, ir_value value);

#endif
