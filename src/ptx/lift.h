/* What the files that lift instruction families share.
 *
 * A family is a table of rules. The first rule with the instruction's opcode and first type lifts it: its function
 * takes the modifiers that it knows, reads operands, builds IR and writes results. A modifier, type or operand that it
 * leaves untouched is an error, so nothing is passed over in silence. Guards are handled before it is called. Read
 * every source before writing any destination, as they may be one register. */
#ifndef PTX_LIFT_H
#define PTX_LIFT_H

#include "ir/builder.h"
#include "ptx/syntax.h"

typedef struct lifter lifter;

typedef struct lift_rule {
    const char *opcode;
    ptx_type_set types; /* For the first type. 0 for any, or none. */
    void (*lift)(lifter *state, ir_builder *builder);
    uint32_t variant;    /* For `lift` to tell its rules apart: often an ir_op. */
    const char *refusal; /* In place of `lift`: why the instruction is not translated. */
} lift_rule;

/* Each table ends with a zeroed rule. */
#define LIFT_FAMILY(name, title) extern const lift_rule lift_##name##_rules[];
#include "ptx/families.def"
#undef LIFT_FAMILY

/* A register's value in the block that last touched it. */
typedef struct lift_register {
    const char *name;
    ir_block block;
    ir_value value;
    uint32_t write;    /* In that block: an index in `writes` plus 1, or 0. */
    uint32_t variable; /* Plus 1. Only a register that some block reads before writing needs one. */
} lift_register;

typedef struct lift_last_write {
    uint32_t index;
    ir_block block;
    ir_value value;
} lift_last_write;

struct lifter {
    /* The instruction in hand. */
    const ptx_statement *statement;
    const lift_rule *rule;
    ptx_type type; /* Its first. */
    uint32_t unused_modifiers;
    uint32_t unused_types;
    uint32_t unused_operands;
    uint32_t unused_seconds; /* The q of p|q. */

    arena *scratch;
    struct ptx_linker *linker;
    const ptx_function *source;
    ptx_body *body;
    ir_builder builder;
    ARRAY(lift_register) registers;
    ARRAY(lift_last_write) writes;
    u32_array label_blocks;
    map symbols;    /* Of the function's own variables. */
    uint32_t carry; /* The IR variable for CC.CF. */
    bool uses_alloca;
    bool no_unroll;
};

/* Errors, at the instruction: the first for PTX that is wrong, the second for PTX that is not translated. */
noreturn void lift_invalid(const lifter *state, const char *format, ...) PRINTF_LIKE(2);
noreturn void lift_unsupported(const lifter *state, const char *format, ...) PRINTF_LIKE(2);

#define LIFT_NEWER_THAN_SM_89 "it needs hardware newer than sm_89; compile with -arch=sm_89 or lower"

/* Whether one of its modifiers shows that. It is then the cause of any error in the instruction. */
bool lift_is_newer_than_sm_89(const ptx_statement *statement);

/* Modifiers, spelled without the dot, in any order. */

typedef struct lift_choice {
    const char *modifier;
    uint32_t value;
} lift_choice;

bool lift_accept(lifter *state, const char *modifier);

/* The value of the first of `choices` that is present. The list ends with a NULL modifier, whose value is for when none
 * is; lift_require() fails then. */
uint32_t lift_choose(lifter *state, const lift_choice *choices);
uint32_t lift_require(lifter *state, const lift_choice *choices);

/* The instruction's type at `index`, which must be in `allowed`. */
ptx_type lift_type(lifter *state, uint32_t index, ptx_type_set allowed);

/* Takes .clamp or .wrap, and limits a 32-bit count to 32 or to its low five bits. */
ir_value lift_limited_count(lifter *state, ir_value count);

/* Operands. */

const ptx_operand *lift_operand(lifter *state, uint32_t index);

/* The q of an operand p|q, or NULL. */
const ptx_operand *lift_second(lifter *state, uint32_t index);

static inline bool lift_has_operand(const lifter *state, uint32_t index)
{
    return index < state->statement->operand_count;
}

/* An operand that must be an integer constant. */
uint64_t lift_integer_constant(lifter *state, uint32_t index);

/* Values have the type ptx_ir_type(type), and a register must be of that width. A written value is of any type of that
 * width. Writing to the sink does nothing. */
ir_value lift_read_operand(lifter *state, const ptx_operand *operand, ptx_type type);
void lift_write_operand(lifter *state, const ptx_operand *operand, ir_value value);
ir_value lift_read(lifter *state, uint32_t index, ptx_type type);
void lift_write(lifter *state, uint32_t index, ir_value value);

/* For ld, st and cvt, where a register may be wider than the type: it is chopped on reading, and extended by the
 * type's sign on writing (PTX ISA, "Operand Size Exceeding Instruction-Type Size"). */
ir_value lift_read_chopped(lifter *state, const ptx_operand *operand, ptx_type type);
void lift_write_extended(lifter *state, const ptx_operand *operand, ptx_type type, ir_value value);

/* The width of a register operand, or 0 for another kind. */
unsigned lift_register_bits(const lifter *state, const ptx_operand *operand);

/* .pred, or the .b type of that width. */
ptx_type lift_bit_type(unsigned bits);

enum {
    LIFT_MAX_ELEMENTS = 8
};

/* Takes .v2, .v4 or .v8, and gives its length or 1. */
uint32_t lift_vector_length(lifter *state);

/* The `count` items of a vector operand. For a count of 1 the braces are optional. */
const ptx_operand *lift_vector_items(const lifter *state, const ptx_operand *operand, uint32_t count);

/* `length` bits of an integer from bit `start`, extended to its own type. */
ir_value lift_field(ir_builder *builder, ir_value value, unsigned start, unsigned length, bool is_signed);

/* Clamps an integer, read as signed, to what `bits` bits of that signedness hold. */
ir_value lift_saturate(ir_builder *builder, ir_value value, unsigned bits, bool is_signed);

/* Memory. */

/* Takes the instruction's state space, if it names one. */
ptx_space lift_space(lifter *state);

/* The address that the operand gives in `space`. Sets the IR's space in `mode`, and IR_READ_ONLY for .const. */
ir_value lift_address(lifter *state, const ptx_operand *operand, ptx_space space, ir_mode *mode);

/* The address of a variable or array element in the variable's own space. */
ir_value lift_variable_address(lifter *state, const ptx_operand *operand);

/* An integer of any width, as an address in `space`. */
ir_value lift_fit_address(lifter *state, ptx_space space, ir_value address);

ir_space lift_ir_space(ptx_space space);
ir_value lift_to_generic(ir_builder *builder, ir_space space, ir_value address);
ir_scope lift_scope(lifter *state, ir_scope otherwise);

/* Takes the modifiers, and the cache policy at `operand`, that only tell NVIDIA's caches what to keep. */
void lift_cache_hints(lifter *state, uint32_t operand);

/* The instruction in hand as cp.async.mbarrier.arrive. */
void lift_arrive_for_copies(lifter *state);

/* Special registers: the value of one, at its own width. */
ir_value lift_special_register(lifter *state, const ptx_operand *operand);

/* The instruction in hand as an add, sub or mad that reads or writes the carry flag. */
void lift_add_with_carry(lifter *state, ir_op op, bool reads_carry, bool writes_carry);
void lift_multiply_with_carry(lifter *state, bool reads_carry, bool writes_carry);

/* Comparisons. */

/* Takes the modifier that names one, and gives its ir_condition for operands of `type`. */
unsigned lift_condition(lifter *state, ptx_type type);

/* Takes .and, .or or .xor, and gives its operation, or IR_CONSTANT if there is none. */
ir_op lift_boolean_operation(lifter *state);

/* Control flow. */

ir_block lift_label_block(lifter *state, const ptx_operand *operand);

/* Goes on in a new block, after a terminator. */
void lift_start_block(lifter *state);
void lift_enter_block(lifter *state, ir_block block);

/* Reads the function's arguments into its parameters, and returns its results. */
void lift_prologue(lifter *state);
void lift_return(lifter *state);

/* Has each return of a device function give back what alloca took. */
void lift_restore_stack(lifter *state);

/* Parses a function's body and lifts it into `function`, in SSA form. */
void lift_function(struct ptx_linker *linker, const ptx_function *source, ir_function *function);

#endif
